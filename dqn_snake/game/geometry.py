"""Where things lie on a board: headings, neighbours and offsets, with or without wrapping edges.

A board is a flat row of cells with a border of wall round it, so no step needs a bounds check.
Where the edges wrap, a step jumps to the opposite edge, and the border is never reached.
"""

from typing import Any, NamedTuple

import numpy as np

from dqn_snake.jit import helper, kernel

Game = Any  # one record of the engine's GAME type. Only its width, height and wrap matter here.
Point = tuple[int, int]  # (x, y), from the top left

UP, DOWN, LEFT, RIGHT = range(4)
DX = np.array([0, 0, -1, 1])
DY = np.array([-1, 1, 0, 0])
REVERSE = np.array([DOWN, UP, RIGHT, LEFT])

TURN_LEFT, STRAIGHT, TURN_RIGHT = range(3)
TURNED = np.array(  # TURNED[heading, turn] is the new heading
    [[LEFT, UP, RIGHT], [RIGHT, DOWN, LEFT], [DOWN, LEFT, UP], [UP, RIGHT, DOWN]]
)
# TURN_FOR[heading, asked] is the turn that gives a heading. Asking for the reverse goes straight.
TURN_FOR = np.full((4, 4), STRAIGHT)
TURN_FOR[np.arange(4)[:, None], TURNED] = range(3)


class Line(NamedTuple):
    """A row or a column of a board, as it is walked from one of its cells."""

    place: int  # of that cell, counted from the edge behind it
    cells: int  # from edge to edge
    step: int  # what one move adds to a cell's number
    wrap: bool


@kernel
def points_of(games: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(cells, 2): the x and y of a cell on each board, or of many cells on a single board."""
    points = np.empty((len(cells), 2), np.int64)
    for n in range(len(cells)):
        points[n, 0], points[n, 1] = point_of(games[n if len(games) > 1 else 0], cells[n])
    return points


@helper
def cell_count(game: Game) -> int:
    """The cells of a board's row, with the border."""
    return (game.width + 2) * (game.height + 2)


@kernel
def cell_at(game: Game, x: int, y: int) -> int:
    return (y + 1) * (game.width + 2) + x + 1


@kernel
def point_of(game: Game, cell: int) -> Point:
    row: Any = np.int64(np.uint32(cell) // np.uint32(game.width + 2))  # quicker than in 64 bits
    return cell - row * (game.width + 2) - 1, row - 1


@helper
def line_from(game: Game, x: int, y: int, heading: int) -> Line:
    dx, dy = DX[heading], DY[heading]
    place, cells = (x, game.width) if dx else (y, game.height)
    place = place if dx + dy > 0 else cells - 1 - place
    return Line(place, cells, dx + dy * (game.width + 2), game.wrap)


@helper
def to_edge(line: Line) -> int:
    """The number of cells between the line's own cell and the edge ahead."""
    return line.cells - 1 - line.place


@helper
def along(line: Line, moves: int) -> int:
    """What so many moves, at most a lap either way, add to a cell's number. A border stops them."""
    place = line.place + moves
    if line.wrap:
        place += line.cells * (int(place < 0) - int(place >= line.cells))
    else:
        place = min(max(place, -1), line.cells)
    return (place - line.place) * line.step


@kernel
def neighbour(game: Game, cell: int, heading: int) -> int:
    if game.wrap:
        x, y = point_of(game, cell)
        return cell + along(line_from(game, x, y, heading), 1)
    return cell + DX[heading] + DY[heading] * (game.width + 2)


@helper
def offset(game: Game, start: int, end: int) -> tuple[int, int]:
    """How far one cell lies from another in x and in y, the short way round."""
    (x, y), (end_x, end_y) = point_of(game, start), point_of(game, end)
    if game.wrap:
        return _short_way(end_x - x, game.width), _short_way(end_y - y, game.height)
    return end_x - x, end_y - y


@helper
def distance(game: Game, cell: int, other: int) -> int:
    x, y = offset(game, cell, other)
    return abs(x) + abs(y)


@helper
def seen_from_head(game: Game, cell: int) -> tuple[int, int]:
    """How far a cell lies ahead of the snake, and how far to its right hand."""
    x, y = offset(game, game.head, cell)
    dx, dy = DX[game.heading], DY[game.heading]
    return x * dx + y * dy, y * dx - x * dy


@helper
def _short_way(difference: int, cells: int) -> int:
    return difference + cells * (int(2 * difference < -cells) - int(2 * difference > cells))
