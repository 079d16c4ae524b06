"""Two measurements of greedy play. The learner never sees them."""

import math
from itertools import accumulate

import numpy as np

from dqn_evaluation import GameResult, Step
from dqn_snake.game.traffic import lane_share

HORIZONS = 3  # a return is 95% complete after this many times 1 / (1 - gamma) moves


class Study:
    """Watches a `Match`."""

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
