"""Lanes: the hand-designed prior of `--preset lanes`.

Traffic is one-way. Even columns run down, odd columns up, even rows left and odd rows right, so
each cell has two exits and each 2 x 2 block is a small ring. A snake that keeps to the lanes
leaves gaps that it can fill later. The idea is from the "cell" agents of twanvl/snake.

Nothing here chooses a move: these facts only feed the observation and the reward.
"""

from typing import NamedTuple

import numpy as np

from dqn_snake.game.geometry import DOWN, LEFT, RIGHT, UP, Game, cell_at, neighbour
from dqn_snake.game.strategy.search import SEEN, flood, unsee
from dqn_snake.jit import helper, kernel


class Pocket(NamedTuple):
    """The free cells that a move strands, by passing the last way into them."""

    cells: int  # 0 if it strands nothing
    wait: int  # moves until the tail opens them again
    has_food: bool
    room_with_food: int  # the free cells left to the snake if the food is among them, else 0


@kernel
def lane_headings(width: int, height: int, x: int, y: int) -> tuple[int, int]:
    """A cell's two exits. An odd side stretches the last blocks into 2 x 3 rings, with fewer."""
    if width % 2 and height % 2 and x >= width - 2 and y == height - 1:
        return (UP, RIGHT) if x == width - 2 else (UP, UP)
    if height % 2:
        if y == height - 1:
            return (UP, UP) if x % 2 else (RIGHT, RIGHT)
        if y == height - 2 and x % 2 == 0 and x < width - 1:
            return DOWN, DOWN
    if width % 2:
        if x == width - 1:
            return (UP, UP) if y % 2 else (LEFT, LEFT)
        if x == width - 2 and y % 2:
            return RIGHT, RIGHT
    return UP if x % 2 else DOWN, RIGHT if y % 2 else LEFT


@helper
def fill_lane_exits(game: Game, exits: np.ndarray) -> None:
    """Write `lane_headings` as the table of cells that the searches read."""
    width, height = game.width, game.height
    for y in range(height):
        start = cell_at(game, 0, y)
        upright, sideways = exits[0, start : start + width], exits[1, start : start + width]
        for x in range(width):  # the plain pattern first: it is many times quicker to lay
            upright[x] = start + x + (width + 2) * (-1 if x % 2 else 1)
            sideways[x] = start + x + (1 if y % 2 else -1)
        stretched_from = 0 if height % 2 and y >= height - 2 else width - 2 * (width % 2)
        for x in range(0 if game.wrap else stretched_from, width):
            first, second = lane_headings(width, height, x, y)
            upright[x] = neighbour(game, start + x, first)
            sideways[x] = neighbour(game, start + x, second)


@helper
def stranded_by(
    game: Game, expiry: np.ndarray, exits: np.ndarray, cell: int, scratch: np.ndarray
) -> Pocket:
    """What is stranded if the head takes `cell` at a fork, where both its lane exits are free.

    That is the case when the other exit leads round to `cell`, but `cell` not to the other exit.
    """
    nothing, seen = Pocket(0, 0, False, 0), scratch[SEEN]
    other = exits[1, game.head] if cell == exits[0, game.head] else exits[0, game.head]
    unsee(game, scratch)
    room = len(flood(game, expiry, exits, cell, other, scratch))
    if seen[other]:
        return nothing
    room_with_food = room if seen[game.food] else 0

    pocket = flood(game, expiry, exits, other, game.head, scratch)
    wait, has_food, leads_round = game.length, False, False
    for inside in pocket:
        has_food |= inside == game.food
        for way in range(2):
            leads_round |= exits[way, inside] == cell
            life = expiry[exits[way, inside]] - game.clock
            if life > 0:
                wait = min(wait, life)
    return Pocket(len(pocket), wait, has_food, room_with_food) if leads_round else nothing
