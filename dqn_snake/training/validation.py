"""Judging a model while it trains, to keep the best. No reported figure uses these games."""

from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

from dqn_checkpoint import Model
from dqn_evaluation import GameResult, Match, games_per_match, split_games, summarise
from dqn_snake.game.engine import START_LENGTH, Boards
from dqn_snake.game.records import Record
from dqn_snake.inputs import Size, format_board
from dqn_snake.training.config import Config
from dqn_snake.training.mixes import MIXES, Trial
from dqn_snake.training.study import Study
from env_snake import VALIDATION
from snake_observations import OBSERVATIONS

STUDIED_GAMES = 16
SMALL_BOARD = (10, 10)


class Validation(NamedTuple):
    figures: dict[str, Any]
    last_board: Boards  # as one game left it
    game: Record | None  # a small one, to keep


class Interrupted(Exception):
    pass


def trials(config: Config) -> tuple[Trial, ...]:
    """What to play. The first trial gives the figures that are shown."""
    return tuple(map(Trial, dict.fromkeys(config.board))) or MIXES[config.mix].trials


def merit(result: GameResult, trial: Trial) -> float:
    """The share of the goal reached, plus 1 for a win.

    Speed does not count, unless the trial limits the moves: a few games cannot tell it from luck.
    """
    goal = trial.goal or trial.board[0] * trial.board[1] - START_LENGTH
    return result.score / goal + (result.ending == "win")


def validate(model: Model, config: Config, go_on: Callable[[], bool]) -> Validation | None:
    """None once `go_on` says no."""

    def play(trial: Trial, games: int, **options: Any) -> tuple[list[GameResult], Boards]:
        results = []
        options |= {"max_moves": trial.max_moves or config.eval_moves, "purpose": VALIDATION}
        options |= {"goal": trial.goal} if trial.goal else {}
        for numbers in split_games(games, most=games_per_match(trial.board)):
            match = Match(model, trial.board, numbers, config.seed, **options)
            while len(match.play(0.1).numbers):
                if not go_on():
                    raise Interrupted
            results += match.results
        return results, match.last_board

    def one_game(board: Size) -> Record | None:
        (result,), _ = play(Trial(board), 1, record=True)
        return result.record if result.ending != "cut" else None

    one_size = OBSERVATIONS[config.observation].one_size
    try:
        played = {trial: play(trial, config.eval_games) for trial in trials(config)}
        board, study = config.board[0] if config.board else SMALL_BOARD, Study()
        games = min(STUDIED_GAMES, config.eval_games)
        studied, _ = play(Trial(board), games, paid=True, watch=study.note)
        game = one_game(board if max(board) <= 16 or one_size else SMALL_BOARD)
    except Interrupted:
        return None
    first, (results, last_board) = next(iter(played.items()))
    merits = [fmean(merit(game, trial) for game in games) for trial, (games, _) in played.items()]
    figures = summarise(results, first.board) | {"board": format_board(first.board)}
    figures |= study.figures(studied, config.gamma)
    return Validation(figures | {"merit": fmean(merits)}, last_board, game)
