"""Judging a model while it trains, to keep the best. No reported figure uses these games."""

import math
from collections.abc import Callable
from itertools import accumulate
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from dqn_checkpoint import Model
from dqn_evaluation import GameResult, Match, Step, games_per_match, split_games, summarise
from dqn_snake.game.engine import Boards
from dqn_snake.game.records import Record
from dqn_snake.game.rules import PLAIN, START_LENGTH
from dqn_snake.game.strategy.traffic import lane_share
from dqn_snake.inputs import Size, format_board
from dqn_snake.training.config import Config
from dqn_snake.training.mixes import MIXES, Trial, level_under_rules
from env_snake import VALIDATION
from snake_observations import OBSERVATIONS

MIN_UPDATES = 100  # between two evaluations; fewer would show nothing new
STUDIED_GAMES = 16
SMALL_BOARD = (10, 10)
HORIZONS = 3  # a return is 95% complete after this many times 1 / (1 - gamma) moves


class Validation(NamedTuple):
    figures: dict[str, Any]
    last_board: Boards  # as one game left it
    game: Record | None  # a small one, to keep


class Interrupted(Exception):
    pass


def trials(config: Config) -> tuple[Trial, ...]:
    """What to play. The first trial gives the figures that are shown."""
    if config.board:
        return tuple(Trial(size, rules=config.rules) for size in dict.fromkeys(config.board))
    fitted = []
    for trial in MIXES[config.mix].trials:
        board, rules = level_under_rules(config.rules, trial.board, trial.rules)
        goal = trial.goal if board == trial.board else None  # it was meant for odd sides
        fitted.append(Trial(board, goal, trial.max_moves, rules))
    return tuple(dict.fromkeys(fitted))


def studied_board(config: Config) -> Size:
    return config.board[0] if config.board else SMALL_BOARD


def merit(result: GameResult, trial: Trial) -> float:
    """The share of the goal reached, plus 1 for a win.

    Speed does not count, unless the trial limits the moves: a few games cannot tell it from luck.
    """
    full = trial.board[0] * trial.board[1] - result.walls - START_LENGTH
    goal = min(trial.goal or full, full)
    return result.score / goal + (result.ending == "win")


def validate(model: Model, config: Config, go_on: Callable[[], bool]) -> Validation | None:
    """None once `go_on` says no."""

    def play(trial: Trial, games: int, **options: Any) -> tuple[list[GameResult], Boards]:
        results = []
        options |= {
            "max_moves": trial.max_moves or config.eval_moves or None,
            "purpose": VALIDATION,
        }
        options |= {"goal": trial.goal} if trial.goal else {}
        for numbers in split_games(games, most=games_per_match(trial.board)):
            match = Match(model, trial.board, numbers, config.seed, rules=trial.rules, **options)
            while len(match.play(0.1).numbers):
                if not go_on():
                    raise Interrupted
            results += match.results
        return results, match.last_board

    board, study = studied_board(config), Study()
    whole_game, games = Trial(board, rules=config.rules), min(STUDIED_GAMES, config.eval_games)
    one_size = OBSERVATIONS[config.observation].one_size or config.rules.board
    is_kept = bool(max(board) <= 16 or one_size)  # or else a small game is played for the record
    try:
        studied, last_board = play(whole_game, games, paid=True, watch=study.note, record=is_kept)
        known = {whole_game: (studied, last_board)} if games == config.eval_games else {}
        played = {t: known.get(t) or play(t, config.eval_games) for t in trials(config)}
        small_game = whole_game._replace(board=SMALL_BOARD)
        recorded = studied if is_kept else play(small_game, 1, record=True)[0]
    except Interrupted:
        return None
    first, (results, last_board) = next(iter(played.items()))
    merits = [fmean(merit(game, trial) for game in games) for trial, (games, _) in played.items()]
    figures = summarise(results, first.board) | {"board": format_board(first.board)}
    figures |= study.figures(studied, config.gamma)
    figures |= {"lane_share": None} if config.rules.cuts_lanes else {}
    figures |= {"rules": str(first.rules) * (first.rules != PLAIN)}
    figures |= {"lane_board": format_board(board), "lane_games": games}
    game = next((r.record for r in recorded if r.number == 0 and r.ending != "cut"), None)
    return Validation(figures | {"merit": fmean(merits)}, last_board, game)


class Study:
    """Watches a `Match`, for two measurements that the learner never sees."""

    def __init__(self) -> None:
        self.moves: list[tuple[np.ndarray, ...]] = []

    def note(self, numbers: np.ndarray, step: Step) -> None:
        self.moves.append((numbers, step.head, step.heading, step.value, step.reward))

    def figures(self, results: list[GameResult], gamma: float) -> dict[str, float]:
        numbers, heads, headings, values, rewards = map(
            np.concatenate, zip(*self.moves, strict=True)
        )
        predicted, earned = [], []
        for result in results:
            own = numbers == result.number
            returns = earned_returns(rewards[own], gamma, result.ending in ("stall", "cut"))
            predicted.append(values[own][: len(returns)].mean())
            earned.append(returns.mean())
        return {
            "lane_share": lane_share(heads, headings),
            "predicted_q": float(np.mean(predicted)),
            "earned_return": float(np.mean(earned)),
        }


def earned_returns(rewards: np.ndarray, gamma: float, truncated: bool) -> np.ndarray:
    """What Q should have said at each move of one game: the discounted sum of all that followed.

    If the game was cut off, the sums of its last moves are unfinished, and are left out.
    """
    backwards = accumulate(rewards[::-1].tolist(), lambda later, reward: reward + gamma * later)
    returns = np.array(list(backwards))[::-1]
    unfinished = math.ceil(HORIZONS / max(1 - gamma, 1e-9)) if truncated else 0
    return returns[: max(1, len(returns) - unfinished)]
