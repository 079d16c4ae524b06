"""Judging a model while it trains, to keep the best. No reported figure uses these games."""

from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

from dqn_checkpoint import Model
from dqn_evaluation import Match, Result, split_games
from dqn_snake.game.engine import START_LENGTH, Boards
from dqn_snake.inputs import Size, format_board
from dqn_snake.training.config import Config
from env_snake import VALIDATION


class Trial(NamedTuple):
    board: Size
    goal: int  # the score that counts as success
    max_moves: int


def trials(config: Config) -> list[Trial]:
    """What to play. The first trial gives the figures that are shown.

    Whole games on a large board are too slow to play often, and small boards alone hide a model
    that circles for ever in open space. So a run on mixed boards also plays large openings.
    """
    boards = dict.fromkeys(config.board or [(16, 16), (10, 10)])
    whole_games = [Trial((w, h), w * h - START_LENGTH, config.eval_moves) for w, h in boards]
    return whole_games if config.board else [*whole_games, Trial((64, 48), 10, 1000)]


def merit(result: Result, trial: Trial) -> float:
    """The share of the goal reached, plus 1 for a win.

    Speed does not count: a few games cannot tell it from luck, and would pick an early model.
    """
    return result.score / trial.goal + (result.ending == "win")


def validate(
    model: Model, config: Config, go_on: Callable[[], bool]
) -> tuple[dict[str, Any], Boards] | None:
    """Return the figures and one game's last position, or None once `go_on` says no."""
    merits, shown = [], None
    for trial in trials(config):
        results = []
        for numbers in split_games(config.eval_games):
            limits: dict[str, Any] = {"goal": trial.goal, "max_moves": trial.max_moves}
            match = Match(model, trial.board, numbers, config.seed, purpose=VALIDATION, **limits)
            while len(match.play(0.1).numbers):
                if not go_on():
                    return None
            results += match.results
        merits.append(fmean(merit(result, trial) for result in results))
        shown = shown or (_figures(results, trial), match.last_board)
    assert shown
    return shown[0] | {"merit": fmean(merits)}, shown[1]


def _figures(results: list[Result], trial: Trial) -> dict[str, Any]:
    wins = [result.moves for result in results if result.ending == "win"]
    return {
        "board": format_board(trial.board),
        "games": len(results),
        "wins": len(wins),
        "cut": sum(result.ending == "cut" for result in results),
        "mean_score": fmean(result.score for result in results),
        "mean_steps_to_win": fmean(wins) if wins else None,
    }
