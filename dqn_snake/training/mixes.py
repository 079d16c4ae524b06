"""Mixes of boards to train on, each with the games by which its best model is chosen.

No board gets as many moves in a whole run as one large game takes, so endgames are learned on the
small ones. But small boards hide a model that circles or slips in open space, so games on a large
board are tried too, whole or in part.
"""

from collections.abc import Callable
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from dqn_snake.game.rules import PLAIN, Level, Rules
from dqn_snake.inputs import Size, Table
from dqn_snake.storage import earlier


class Trial(NamedTuple):
    board: Size
    goal: int | None = None  # the score that counts as success, if not a full board
    max_moves: int | None = None  # if not the run's `eval_moves`
    rules: Rules = PLAIN


class Mix(NamedTuple):
    levels: Callable[[int, int], list[Level]]  # for this many boards and this seed
    least: int  # the boards that it takes to have all of the mix
    trials: tuple[Trial, ...]  # the first gives the figures that are shown


def squares(*sides: int, rules: Rules = PLAIN) -> list[Level]:
    return [Level((side, side), rules) for side in sides]


def oblongs(*sizes: Size) -> list[Level]:
    return [Level(size, PLAIN) for size in sizes]


def in_turn(levels: list[Level], *trials: Trial) -> Mix:
    """A mix in which each of these levels has an equal share of the boards."""
    each_once = list(dict.fromkeys(levels))  # for a run with too few boards to repeat any

    def deal(boards: int, seed: int) -> list[Level]:
        return list(islice(cycle(levels if boards >= len(levels) else each_once), boards))

    return Mix(deal, len(each_once), trials)


def wide(boards: int, seed: int) -> list[Level]:
    """Even sides from 4 to 30. On 30% of the boards one or both are one longer."""
    rng = np.random.default_rng(seed)
    even = 2 * rng.integers(2, 16, size=(boards, 2))
    extra = rng.choice([(0, 0), (1, 0), (0, 1), (1, 1)], boards, p=[0.7, 0.1, 0.1, 0.1])
    return oblongs(*((width, height) for width, height in (even + extra).tolist()))


BEGINNERS = squares(4, 6, 8, 10, 12, 14)  # what --begin-small plays on
SMALL = squares(4, 6, 8, 10, 12, 14, 16, 18, 20)
ODD = oblongs((5, 6), (7, 8), (9, 8), (11, 10), (12, 13), (15, 14), (17, 16))
ROCKS, MAZE, WRAP, FOODS = Rules("rocks"), Rules("maze"), Rules(wrap=True), Rules(foods=3)
OPENING = Trial((40, 30), goal=40, max_moves=2500)

MIXES = Table(
    {
        "tiny": in_turn(BEGINNERS, Trial((12, 12)), OPENING),
        "any-sides": in_turn(
            SMALL + ODD, Trial((16, 16)), Trial((11, 12)), Trial((16, 16), max_moves=6500)
        ),
        "mazes": in_turn(
            2 * SMALL + squares(6, 8, 10, 12, 14, 16, 18, 20, rules=MAZE) + 2 * ODD,
            Trial((16, 16)),
            Trial((11, 12)),
            Trial((12, 12), rules=MAZE),
            Trial((12, 12), max_moves=2300),  # so that speed counts: late models are the quick ones
        ),
        "everything": in_turn(
            2 * squares(10, 14, 16, 18, 20, 22, 24, 26, 28, 32)
            + oblongs((7, 8), (12, 15), (17, 16), (15, 14), (20, 21), (23, 22))
            + squares(5, 9, 15)
            + squares(12, 18, 24, 28, rules=MAZE)
            + squares(12, 20, rules=WRAP)
            + squares(16, rules=FOODS)
            + squares(20, rules=ROCKS)
            + squares(14, rules=Rules("rocks", True, 3)),
            Trial((16, 16)),
            Trial((15, 16)),
            Trial((15, 15), goal=220),  # within two cells of full
            Trial((20, 20), rules=MAZE),
            Trial((30, 30)),
        ),
        "large-even": in_turn(
            squares(10, 14, 16, 18, 20, 22, 24, 26, 28, 32), Trial((16, 16)), Trial((30, 30))
        ),
        "wide": Mix(wide, 16, (Trial((16, 16)), Trial((10, 10)), Trial((64, 48), 10, 1000))),
    }
)
MIXES.retired = {
    name: in_turn(levels, *(Trial(*trial) for trial in trials))
    for name, (levels, trials) in earlier.MIXES.items()
}


def level_under_rules(rules: Rules, size: Size, own: Rules) -> Level:
    """A board of a mix in a run that has rules of its own.

    Walls and wrapping edges get even sides, because on odd ones they break the lanes.
    """
    if rules.walls or rules.wrap:
        size = size[0] // 2 * 2, size[1] // 2 * 2
    return Level(size, own if rules == PLAIN else rules)
