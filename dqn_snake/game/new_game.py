"""The rules of a start: laying the walls, the snake and the first food."""

import numpy as np

from dqn_snake.game.dice import randint, random_bits
from dqn_snake.game.food import draw_foods
from dqn_snake.game.geometry import (
    DX,
    DY,
    RIGHT,
    STRAIGHT,
    Game,
    cell_at,
    cell_count,
    neighbour,
    point_of,
)
from dqn_snake.game.moves import NEVER, PLAYING, ring_place
from dqn_snake.game.rules import START_LENGTH
from dqn_snake.jit import kernel

START_TRIES = 64  # at the tutorial's starting places, before any other place will do


@kernel
def to_draw(games: np.ndarray, which: np.ndarray) -> np.ndarray:
    """The index, the level and a seed for each of these boards whose walls are drawn."""
    rows, count = np.empty((len(which), 3), np.int64), 0
    for i in which:
        if games[i].drawn:
            rows[count, 0], rows[count, 1], rows[count, 2] = (
                i,
                games[i].level,
                random_bits(games[i]),
            )
            count += 1
    return rows[:count]


@kernel
def lay_walls(games: np.ndarray, expiry: np.ndarray, i: int, walls: np.ndarray) -> None:
    game = games[i]
    expiry[i, : cell_count(game)] = NEVER
    for y in range(game.height):
        row = expiry[i, cell_at(game, 0, y) :]
        for x in range(walls.shape[1]):
            row[x] = NEVER * walls[y, x]
    game.open_cells = walls.size - walls.sum()


@kernel
def restart(
    games: np.ndarray, expiry: np.ndarray, trail: np.ndarray, foods: np.ndarray, which: np.ndarray
) -> None:
    body = np.empty(START_LENGTH, np.int64)
    for i in which:
        game = games[i]
        x, y, heading = _draw_start(game, expiry[i])
        for behind in range(START_LENGTH):
            body[behind] = cell_at(game, x - behind * DX[heading], y - behind * DY[heading])
        lay_snake(game, expiry[i], trail[i], foods[i], body, heading)


@kernel
def _draw_start(game: Game, expiry: np.ndarray) -> tuple[int, int, int]:
    """The head's x and y, and its heading: as in the tutorial, unless walls are in the way."""
    for _ in range(START_TRIES):
        if game.width < 11 or game.height < 11:
            x, y = randint(game, 2, game.width - 2), randint(game, 0, game.height - 1)
        else:
            x, y = randint(game, 3, game.width - 8), randint(game, 3, game.height - 8)
        if _can_start(game, expiry, x, y, RIGHT):
            return x, y, RIGHT
    start, found = (0, 0, RIGHT), 0  # there is one, for the level was checked
    for cell in range(cell_count(game)):
        x, y = point_of(game, cell)
        for heading in range(4):
            if _can_start(game, expiry, x, y, heading):
                found += 1
                if randint(game, 1, found) == 1:  # so that each has the same chance in the end
                    start = x, y, heading
    return start


@kernel
def _can_start(game: Game, expiry: np.ndarray, head_x: int, head_y: int, heading: int) -> bool:
    """Are the cells of a straight snake open, and the one ahead of it too?"""
    for behind in range(-1, START_LENGTH):
        x, y = head_x - behind * DX[heading], head_y - behind * DY[heading]
        inside = 0 <= x < game.width and 0 <= y < game.height
        if not inside or expiry[cell_at(game, x, y)] == NEVER:
            return False
    return True


@kernel
def lay_snake(
    game: Game,
    expiry: np.ndarray,
    trail: np.ndarray,
    foods: np.ndarray,
    body: np.ndarray,
    heading: int,
) -> None:
    """Clear the board of all but its walls, and lay this snake and new food on it."""
    for cell in range(cell_count(game)):
        expiry[cell] = NEVER * (expiry[cell] == NEVER)
    for behind, cell in enumerate(body):
        expiry[cell] = len(body) - behind
        trail[ring_place(trail, expiry[cell])] = cell
    game.head, game.heading, game.turn, game.length = body[0], heading, STRAIGHT, len(body)
    game.clock, game.moves, game.hunger, game.lying, game.ending = 0, 0, 0, 0, PLAYING
    draw_foods(game, expiry, foods)


@kernel
def headings_along(game: Game, body: np.ndarray) -> np.ndarray:
    """The heading that leads into each cell of a body from the one behind it, or -1."""
    headings = np.full(len(body) - 1, -1)
    for n in range(len(headings)):
        for heading in range(4):
            if neighbour(game, body[n + 1], heading) == body[n]:
                headings[n] = heading
    return headings
