"""Events to reward: r(s, a).

A reward is a function of the `Boards` before a move and of the `Move`, which says what happens.
It returns one number per board. To add one, write it in plain Python or NumPy and name it in
REWARDS; docs/tinkering.md has an example.
"""

from collections.abc import Callable

import numpy as np

from snake_engine import BODY, WALL, Boards, Move
from snake_lanes import judge_moves


def tutorial(boards: Boards, move: Move) -> np.ndarray:
    """Pays for nearing the food and for being near it, so circling it earns for ever."""
    closer = move.distance_before - move.distance_after
    reward = 0.5 * closer + 1 / (move.distance_after + 1) + 10 * move.ate
    reward[move.ending == WALL] = -10
    reward[move.ending == BODY] = -20
    return reward


def plain(boards: Boards, move: Move) -> np.ndarray:
    """Food, death and the win, with no hint of how to play."""
    return 1.0 * move.ate + 4.0 * move.won - 4.0 * move.died


def lanes(boards: Boards, move: Move) -> np.ndarray:
    on_lane, wait = judge_moves(boards, move.heading)
    strands = wait > (boards.width * boards.height - boards.length) / 2
    return np.where(move.died, -8.0, 1.0 * move.ate + move.won - 3.0 * ~on_lane - 2.0 * strands)


REWARDS: dict[str, Callable[[Boards, Move], np.ndarray]] = {
    "tutorial": tutorial,
    "plain": plain,
    "lanes": lanes,
}
