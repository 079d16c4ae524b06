"""Mixes of board sizes to train on, each with the games by which its best model is chosen.

No board gets as many moves in a whole run as one large game takes, so endgames are learned on the
small ones. But small boards hide a model that circles or slips in open space, so the
openings of games on a large board are tried too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dqn_snake.inputs import Size


class Trial(NamedTuple):
    board: Size
    goal: int | None = None  # the score that counts as success, if not a full board
    max_moves: int | None = None  # if not the run's `eval_moves`


class Mix(NamedTuple):
    sizes: Callable[[int, int], list[Size]]  # for this many boards and this seed
    trials: tuple[Trial, ...]  # the first gives the figures that are shown


def small(boards: int, seed: int) -> list[Size]:
    """Squares with even sides from 4 to 20, in equal shares."""
    sides = range(4, 21, 2)
    return [(sides[i % len(sides)],) * 2 for i in range(boards)]


def wide(boards: int, seed: int) -> list[Size]:
    """Even sides from 4 to 30. On 30% of the boards one or both are one longer."""
    rng = np.random.default_rng(seed)
    even = 2 * rng.integers(2, 16, size=(boards, 2))
    extra = rng.choice([(0, 0), (1, 0), (0, 1), (1, 1)], boards, p=[0.7, 0.1, 0.1, 0.1])
    return [(width, height) for width, height in (even + extra).tolist()]


MIXES = {
    "small": Mix(small, (Trial((16, 16)), Trial((40, 30), 40, 2500))),
    "wide": Mix(wide, (Trial((16, 16)), Trial((10, 10)), Trial((64, 48), 10, 1000))),
}
