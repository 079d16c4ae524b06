"""Lanes: the hand-designed prior of the default preset, and the searches along them.

Traffic is one-way. Even columns run down, odd columns up, even rows left and odd rows right, so
each cell has two exits and each 2 x 2 block is a small ring. A snake that keeps to the lanes
leaves gaps that it can fill later. The idea is from the "cell" agents of twanvl/snake.

Nothing here chooses a move: these facts only feed the observation and the reward.
"""

from typing import NamedTuple

import numpy as np

from snake_engine import DOWN, LEFT, RIGHT, UP, Boards, Game, cell_at, neighbour, point_of
from snake_jit import kernel

UNREACHABLE = 10**6
u = np.uint64


class Stranding(NamedTuple):
    """What a move cuts off by passing the last way into a pocket of free cells."""

    cells: int  # the size of the pocket; 0 if nothing is cut off
    wait: int  # moves until the tail opens it again
    food: bool  # the food is in it
    room: int  # the free cells that the snake can still reach


def lane_map(width: int, height: int) -> np.ndarray:
    """(height, width, 2): the headings by which each cell may be left. They can be the same."""
    exits = np.empty((height, width, 2), np.int64)
    for y in range(height):
        for x in range(width):
            exits[y, x] = lane_headings(width, height, x, y)
    return exits


def judge_moves(boards: Boards, headings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each board's move follows the lane, and the wait for what it strands, if anything."""
    return _judge_moves(boards.games, boards.expiry, headings)


@kernel
def lane_headings(width: int, height: int, x: int, y: int) -> tuple[int, int]:
    # An odd side stretches the last blocks into 2 x 3 rings.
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


@kernel
def fill_exits(game: Game, exits: np.ndarray) -> None:
    """Set exits[:, cell] to the two cells that the lanes lead to."""
    width, height = game.width, game.height
    for y in range(height):
        start = cell_at(game, 0, y)
        upright, sideways = exits[0, start : start + width], exits[1, start : start + width]
        for x in range(width):  # the plain pattern, which is quick to lay
            upright[x] = start + x + (width + 2) * (-1 if x % 2 else 1)
            sideways[x] = start + x + (1 if y % 2 else -1)
        detour = 0 if height % 2 and y >= height - 2 else width - 2 * (width % 2)
        for x in range(detour, width):
            first, second = lane_headings(width, height, x, y)
            upright[x] = neighbour(game, start + x, first)
            sideways[x] = neighbour(game, start + x, second)


@kernel
def moves_to_food(
    game: Game, expiry: np.ndarray, exits: np.ndarray, start: int, scratch: np.ndarray
) -> int:
    """The moves from `start` to the food, by a breadth-first search along `exits`.

    It knows the time: a body cell is open if the tail has left it when the search arrives.
    """
    queue, arrival, seen = scratch[0], scratch[1], scratch[2]
    seen[: cell_at(game, 0, game.height + 1)] = 0
    queue[0], arrival[0], seen[start] = start, 0, 1
    done, found, food, clock = u(0), u(1), game.food, game.clock
    while done < found:
        here, moves = queue[done], arrival[done]
        if here == food:
            return moves
        for way in range(2):
            cell = exits[way, here]
            if expiry[cell] <= clock + moves + 1 and not seen[cell]:
                queue[found], arrival[found], seen[cell] = cell, moves + 1, 1
                found += u(1)
        done += u(1)
    return UNREACHABLE


@kernel
def flood(
    game: Game, expiry: np.ndarray, exits: np.ndarray, start: int, goal: int, scratch: np.ndarray
) -> int:
    queue, seen = scratch[0], scratch[2]
    queue[0], seen[start] = start, 1
    done, found, clock = u(0), u(1), game.clock
    while done < found:
        here = queue[done]
        if here == goal:
            break
        for way in range(2):
            cell = exits[way, here]
            if expiry[cell] <= clock and not seen[cell]:
                queue[found], seen[cell] = cell, 1
                found += u(1)
        done += u(1)
    return np.int64(found)


@kernel
def stranding(
    game: Game, expiry: np.ndarray, exits: np.ndarray, cell: int, scratch: np.ndarray
) -> Stranding:
    """What is cut off if the head takes its free lane exit `cell` and not the other one."""
    queue, seen = scratch[0], scratch[2]
    other = np.int64(exits[0, game.head] + exits[1, game.head]) - cell
    if other == cell or expiry[other] > game.clock:
        return Stranding(0, 0, False, 0)
    seen[: cell_at(game, 0, game.height + 1)] = False
    room = flood(game, expiry, exits, cell, other, scratch)
    if seen[other]:
        return Stranding(0, 0, False, 0)
    cells = flood(game, expiry, exits, other, game.head, scratch)
    wait, food = game.length, False
    for inside in queue[:cells]:
        food |= inside == game.food
        for way in range(2):
            life = expiry[exits[way, inside]] - game.clock
            if life > 0:
                wait = min(wait, life)
    return Stranding(cells, wait, food, room)


@kernel
def _judge_moves(
    games: np.ndarray, expiry: np.ndarray, headings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    on_lane, waits = np.zeros(len(games), np.bool_), np.zeros(len(games), np.int64)
    exits = np.empty((2, expiry.shape[1]), np.uint32)
    scratch = np.empty((3, expiry.shape[1]), np.uint32)
    for i, game in enumerate(games):
        x, y = point_of(game, game.head)
        on_lane[i] = headings[i] in lane_headings(game.width, game.height, x, y)
        cell = neighbour(game, game.head, headings[i])
        if on_lane[i] and expiry[i, cell] <= game.clock:
            fill_exits(game, exits)
            waits[i] = stranding(game, expiry[i], exits, cell, scratch).wait
    return on_lane, waits
