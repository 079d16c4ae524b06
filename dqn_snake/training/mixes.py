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
    least: int  # the boards that it takes to have all of the mix


def small(boards: int, seed: int) -> list[Size]:
    """Squares with even sides from 4 to 20, in equal shares."""
    sides = range(4, 21, 2)
    return [(sides[i % len(sides)],) * 2 for i in range(boards)]


def varied(boards: int, seed: int) -> list[Size]:
    """Even squares up to 24 x 24, and boards with one odd side or two."""
    even = [(side, side) for side in (6, 8, 10, 12, 14, 16, 18, 20, 20, 22, 22, 24, 24)]
    sizes = [*even, (7, 8), (12, 15), (17, 16), (20, 21), (23, 22), (9, 9), (15, 15)]
    return [sizes[i % len(sizes)] for i in range(boards)]


def wide(boards: int, seed: int) -> list[Size]:
    """Even sides from 4 to 30. On 30% of the boards one or both are one longer."""
    rng = np.random.default_rng(seed)
    even = 2 * rng.integers(2, 16, size=(boards, 2))
    extra = rng.choice([(0, 0), (1, 0), (0, 1), (1, 1)], boards, p=[0.7, 0.1, 0.1, 0.1])
    return [(width, height) for width, height in (even + extra).tolist()]


MIXES = {
    "small": Mix(small, (Trial((16, 16)), Trial((40, 30), 40, 2500)), 9),
    "varied": Mix(
        varied,
        (
            Trial((16, 16)),
            Trial((15, 16)),
            Trial((15, 15), goal=220),  # within two cells of full
            Trial((20, 20), max_moves=12_000),  # only a quick player wins in time
        ),
        20,
    ),
    "wide": Mix(wide, (Trial((16, 16)), Trial((10, 10)), Trial((64, 48), 10, 1000)), 16),
}
