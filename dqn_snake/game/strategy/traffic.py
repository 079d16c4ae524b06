"""Which way a game travels over its cells. This only measures: no learner sees it.

There are two systems of lanes: the one of lanes.py, and its mirror image, in which every lane is
reversed. Each move follows exactly one of them, so aimless play follows each half of the time.

Moves are given as the cells at which they begin, and their headings. `ways[x, y, heading]` is true
where an arrow leaves a cell.
"""

import numpy as np

from dqn_snake.game.geometry import DOWN, LEFT, RIGHT, UP
from dqn_snake.inputs import Size


def lane_share(cells: np.ndarray, headings: np.ndarray) -> float:
    """The share of the moves that follow the better-fitting system: from 0.5 to 1."""
    followed = _on_lane(cells[:, 0], cells[:, 1], headings)
    return float(max(followed.mean(), (~followed).mean()))


def fitting_lanes(size: Size, cells: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """The ways of the system that more of these moves follow."""
    ways = _on_lane(*np.indices((*size, 4)))
    return ways if 2 * ways[*cells.T, headings].sum() >= len(headings) else ~ways


def usual_ways(size: Size, cells: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """For each cell that was left, the one way by which it was left most often."""
    counts = np.zeros((*size, 4), int)
    np.add.at(counts, (*cells.T, headings), 1)
    return (counts.argmax(axis=2, keepdims=True) == np.arange(4)) & (counts > 0)


def _on_lane(x: np.ndarray, y: np.ndarray, heading: np.ndarray) -> np.ndarray:
    return (heading == np.where(x % 2, UP, DOWN)) | (heading == np.where(y % 2, RIGHT, LEFT))
