"""How closely a game keeps to one-way lanes. This only measures: no learner sees it.

There are two systems of lanes: the one of lanes.py, and its mirror image, in which every lane is
reversed. Each move follows exactly one of them, so aimless play follows each half of the time.
"""

from typing import NamedTuple

import numpy as np

from dqn_snake.game.geometry import REVERSE
from dqn_snake.game.strategy.lanes import lane_headings


class Lanes(NamedTuple):
    """A system of lanes. It repeats after two cells, so each field has two headings."""

    columns: np.ndarray  # of the even and the odd columns
    rows: np.ndarray

    def followed(self, cells: np.ndarray, headings: np.ndarray) -> np.ndarray:
        """Whether each move keeps to a lane. `cells` holds the x and y at which it begins."""
        x, y = cells.T % 2
        return (headings == self.columns[x]) | (headings == self.rows[y])


def fitting_lanes(cells: np.ndarray, headings: np.ndarray) -> Lanes:
    """The system that more of these moves follow."""
    lanes = Lanes(*np.array([lane_headings(2, 2, n, n) for n in range(2)]).T)
    if 2 * lanes.followed(cells, headings).sum() >= len(headings):
        return lanes
    return Lanes(REVERSE[lanes.columns], REVERSE[lanes.rows])


def lane_share(cells: np.ndarray, headings: np.ndarray) -> float:
    """The share of the moves that follow the better-fitting system: from 0.5 to 1."""
    return float(fitting_lanes(cells, headings).followed(cells, headings).mean())
