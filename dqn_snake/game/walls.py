"""The walls that have a name, as in `--walls rocks`.

An entry is a function of the board's size and a random generator. It is called for each new game,
and returns a (height, width) array that is true on a wall.
"""

from collections.abc import Callable

import numpy as np

from dqn_snake.inputs import Size
from dqn_snake.jit import kernel

ROCK = 2  # cells along a rock's side
ROCK_COVER = 0.08  # the share of the board that rocks take, on average
TRIES_PER_ROCK = 10


def rocks(size: Size, rng: np.random.Generator) -> np.ndarray:
    """Blocks of 2 x 2 on even coordinates, which touch neither each other nor an edge."""
    width, height = size
    count = int(ROCK_COVER * width * height / ROCK**2 + rng.random())
    return _scatter_rocks(width, height, count, rng.random((count * TRIES_PER_ROCK, 2)))


def pillars(size: Size, rng: np.random.Generator) -> np.ndarray:
    """A hall with rows of 2 x 2 pillars."""
    x, y = _blocks(size)
    return (x % 3 == 1) & (y % 3 == 1) & (x < x.max()) & (y < y.max())


def cross(size: Size, rng: np.random.Generator) -> np.ndarray:
    """A plus sign in the middle, with a way round each of its arms."""
    x, y = _blocks(size)
    return ((x == x.max() // 2) | (y == y.max() // 2)) & _inner(x) & _inner(y)


def rooms(size: Size, rng: np.random.Generator) -> np.ndarray:
    """Four rooms, each with a door to both of its neighbours."""
    x, y = _blocks(size)
    return ((x == x.max() // 2) & ~_doors(y)) | ((y == y.max() // 2) & ~_doors(x))


WALLS: dict[str, Callable[[Size, np.random.Generator], np.ndarray]] = {
    "rocks": rocks,
    "pillars": pillars,
    "cross": cross,
    "rooms": rooms,
}


def _blocks(size: Size) -> tuple[np.ndarray, np.ndarray]:
    """The column and the row of each cell's 2 x 2 block. Walls of whole blocks can be filled."""
    return np.arange(size[0])[None] // 2, np.arange(size[1])[:, None] // 2


def _inner(blocks: np.ndarray) -> np.ndarray:
    margin = max(1, blocks.max() // 4)
    return (blocks >= margin) & (blocks <= blocks.max() - margin)


def _doors(blocks: np.ndarray) -> np.ndarray:
    door = (blocks.max() - 1) // 4
    return (blocks == door) | (blocks == blocks.max() - door)


@kernel
def _scatter_rocks(width: int, height: int, count: int, lots: np.ndarray) -> np.ndarray:
    walls = np.zeros((height, width), np.bool_)
    columns, rows = width // ROCK - 2, height // ROCK - 2  # the places that touch no edge
    if columns < 1 or rows < 1:
        return walls
    for n in range(len(lots)):
        x, y = ROCK * (1 + int(lots[n, 0] * columns)), ROCK * (1 + int(lots[n, 1] * rows))
        if count and not walls[y - 1 : y + ROCK + 1, x - 1 : x + ROCK + 1].any():
            walls[y : y + ROCK, x : x + ROCK] = True
            count -= 1
    return walls
