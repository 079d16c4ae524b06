"""The walls that have a name, as in `--walls rocks`.

An entry is a function of the board's size and a random generator. It is called for each new game,
and returns a (height, width) array that is true on a wall.
"""

from collections.abc import Callable

import numpy as np

from dqn_snake.game.geometry import DX, DY
from dqn_snake.inputs import Size
from dqn_snake.jit import kernel

ROCK = 2  # cells along a rock's side
ROCK_COVER = 0.08  # the share of the board that rocks take, on average
TRIES_PER_ROCK = 10
MAZE_COVER = 0.05, 0.35  # each maze draws its share of walls from this range
MAZE_TRIES, LONGEST_WALL = 30, 0.7  # the latter as a share of the longer side


def rocks(size: Size, rng: np.random.Generator) -> np.ndarray:
    """Blocks of 2 x 2 on even coordinates, which touch neither each other nor an edge."""
    width, height = size
    count = int(ROCK_COVER * width * height / ROCK**2 + rng.random())
    return _scatter_rocks(width, height, count, rng.random((count * TRIES_PER_ROCK, 2)))


def maze(size: Size, rng: np.random.Generator) -> np.ndarray:
    """Straight walls of 2 x 2 blocks, which leave every open cell within reach of the others."""
    blocks = np.zeros((size[1] // 2, size[0] // 2), bool)
    wanted = rng.uniform(*MAZE_COVER) * blocks.size
    blocks = _build_maze(blocks, wanted, rng.random((MAZE_TRIES, 4)), wrap=False)
    x, y = _blocks(size)  # on an odd side, the last blocks are 3 cells wide
    return blocks[np.minimum(y, len(blocks) - 1), np.minimum(x, blocks.shape[1] - 1)]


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
    "maze": maze,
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


@kernel
def _build_maze(blocks: np.ndarray, wanted: float, lots: np.ndarray, wrap: bool) -> np.ndarray:
    """A wall is taken back if it cuts the board in two, or covers half of it."""
    (rows, columns), built = blocks.shape, 0
    for n in range(len(lots)):
        x, y = int(lots[n, 0] * columns), int(lots[n, 1] * rows)
        heading, trial, added = int(lots[n, 2] * 4), blocks.copy(), 0
        for _ in range(1 + int(lots[n, 3] * int(LONGEST_WALL * max(rows, columns)))):
            if 0 <= x < columns and 0 <= y < rows and not trial[y, x]:
                trial[y, x], added = True, added + 1
            x, y = x + DX[heading], y + DY[heading]
        if 2 * (built + added) < blocks.size and not cut_off(trial, wrap):
            blocks, built = trial, built + added
        if built >= wanted:
            break
    return blocks


@kernel
def cut_off(walls: np.ndarray, wrap: bool) -> int:
    """In reading order, the first open cell that the very first cannot reach, or else 0."""
    (height, width), seen = walls.shape, walls.copy()
    stack, waiting, started = np.empty(walls.size, np.int64), 0, False
    for first in range(walls.size):
        if not seen[first // width, first % width]:
            if started:
                return first
            stack[0], seen[first // width, first % width], waiting, started = first, True, 1, True
        while waiting:
            waiting -= 1
            here_y, here_x = divmod(stack[waiting], width)
            for heading in range(4):
                x, y = here_x + DX[heading], here_y + DY[heading]
                x, y = (x % width, y % height) if wrap else (x, y)
                if 0 <= x < width and 0 <= y < height and not seen[y, x]:
                    stack[waiting], seen[y, x], waiting = y * width + x, True, waiting + 1
    return 0
