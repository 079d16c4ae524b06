"""A few fixed, varied positions on any board, on which to try an observation or a reward.

Stored models hold the states of these positions, so a change here needs a new model format.
"""

import hashlib
from functools import cache
from typing import NamedTuple

from dqn_snake.inputs import Size

Point = tuple[int, int]
SHORTEST = 5
TANGLES = (*range(24), 98, 480, 576, 770)  # the last ones shut off a pocket, which is rare


class Position(NamedTuple):
    snake: list[Point]  # head first
    food: Point
    onward: Point  # a free cell beside the head


@cache
def quiet_positions(board: Size) -> list[Position]:
    """Snakes long and short, tidy and tangled, whose move onward is no meal and no death."""
    paths = [_zigzag(board, way) for way in range(8)]
    paths = [path[: max(SHORTEST + 1, len(path) * n // 8 - 1)] for n, path in enumerate(paths, 1)]
    paths += [_tangle(board, number) for number in TANGLES]
    return [Position(p[-2::-1], _food(board, p, n), p[-1]) for n, p in enumerate(paths)]


def _zigzag(board: Size, way: int) -> list[Point]:
    """To and fro through the whole board, in one of eight ways."""
    across, along = board[::-1] if way & 4 else board
    path = [(across - 1 - a if b % 2 else a, b) for b in range(along) for a in range(across)]
    return _mirrored([(b, a) for a, b in path] if way & 4 else path, board, way)


def _tangle(board: Size, number: int) -> list[Point]:
    """A walk at random from a corner, until it is stuck or long enough. It stops short."""
    path = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2) if number % 2 else (3, 2)]
    while len(path) < SHORTEST + 3 + 2 * (number % 32):
        x, y = path[-1]
        beside = [(x, y - 1), (x, y + 1), (x - 1, y), (x + 1, y)]
        free = [c for c in beside if 0 <= c[0] < board[0] and 0 <= c[1] < board[1]]
        if not (free := [cell for cell in free if cell not in path]):
            break
        path.append(free[_lot(number, len(path)) % len(free)])
    return _mirrored(path[: max(SHORTEST + 1, len(path) - 1 - number % 3)], board, number // 3)


def _mirrored(path: list[Point], board: Size, way: int) -> list[Point]:
    right, bottom = board[0] - 1, board[1] - 1
    return [(right - x if way & 1 else x, bottom - y if way & 2 else y) for x, y in path]


def _food(board: Size, path: list[Point], number: int) -> Point:
    """Beside the path's end, in line with it, where the tutorial's snake sees it, or anywhere."""
    (x, y), (width, height), taken = path[-1], board, set(path)
    line = [(i, y) for i in range(width)] + [(x, i) for i in range(height)]
    near = [(i, j) for i, j in line if abs(i - x) + abs(j - y) == 1]
    anywhere = [(i % width, i // width) for i in range(width * height)]
    choices = (near, line, line, anywhere)[number % 4]
    free = [cell for cell in choices if cell not in taken]
    free = free or [cell for cell in anywhere if cell not in taken]
    return free[_lot(number, 0) % len(free)]


def _lot(*key: int) -> int:
    """A number that looks random, and is the same for ever."""
    return int.from_bytes(hashlib.sha256(str(key).encode()).digest()[:4])
