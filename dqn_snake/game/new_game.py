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
from dqn_snake.game.scent import has_walls
from dqn_snake.jit import helper, kernel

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
    for cell in range(expiry.shape[1]):
        expiry[i, cell] = NEVER
    for y in range(game.height):
        for x in range(game.width):
            expiry[i, cell_at(game, x, y)] = NEVER * walls[y, x]
    game.open_cells = 0  # until `lay_snake` counts them


@kernel
def restart(
    games: np.ndarray,
    expiry: np.ndarray,
    trail: np.ndarray,
    foods: np.ndarray,
    marks: np.ndarray,
    which: np.ndarray,
) -> None:
    body = np.empty(START_LENGTH, np.int64)
    for i in which:
        game = games[i]
        x, y, heading = _draw_start(game, expiry[i])
        for behind in range(START_LENGTH):
            body[behind] = cell_at(game, x - behind * DX[heading], y - behind * DY[heading])
        lay_snake(game, expiry[i], trail[i], foods[i], marks[i], body, heading)


@helper
def _draw_start(game: Game, expiry: np.ndarray) -> tuple[int, int, int]:
    """The head's x and y, and its heading: as in the tutorial, unless walls are in the way."""
    small = game.width < 11 or game.height < 11
    left, right, top, bottom = (2, 2, 0, 1) if small else (3, 8, 3, 8)  # the margins
    ahead = _without_dead_ends(game, expiry) if has_walls(game) else expiry
    for _ in range(START_TRIES):
        x, y = randint(game, left, game.width - right), randint(game, top, game.height - bottom)
        if _can_start(game, expiry, ahead, x, y, RIGHT):
            return x, y, RIGHT
    start, found = (0, 0, RIGHT), 0
    while not found:
        for cell in range(cell_count(game)):
            x, y = point_of(game, cell)
            for heading in range(4):
                if _can_start(game, expiry, ahead, x, y, heading):
                    found += 1
                    if randint(game, 1, found) == 1:  # so that each has the same chance in the end
                        start = x, y, heading
        ahead = expiry  # on a map without a loop every start is lost, so any will do
    return start


@helper
def _without_dead_ends(game: Game, expiry: np.ndarray) -> np.ndarray:
    """A copy in which each dead end is walled up. From what is left, a snake can go on for ever."""
    left = expiry.copy()
    for first in range(cell_count(game)):
        cell, ways = first, 0
        while left[cell] != NEVER and ways < 2:
            ways, onward = 0, cell
            for heading in range(4):
                if left[neighbour(game, cell, heading)] != NEVER:
                    ways, onward = ways + 1, neighbour(game, cell, heading)
            if ways < 2:
                left[cell], cell = NEVER, onward
    return left


@helper
def _can_start(
    game: Game, expiry: np.ndarray, ahead: np.ndarray, head_x: int, head_y: int, heading: int
) -> bool:
    """Are the cells of a straight snake open, and in `ahead` the one in front of it?"""
    for behind in range(-1, START_LENGTH):
        x, y = head_x - behind * DX[heading], head_y - behind * DY[heading]
        inside = 0 <= x < game.width and 0 <= y < game.height
        if not inside or (ahead if behind < 0 else expiry)[cell_at(game, x, y)] == NEVER:
            return False
    return True


@kernel
def lay_snake(
    game: Game,
    expiry: np.ndarray,
    trail: np.ndarray,
    foods: np.ndarray,
    marks: np.ndarray,
    body: np.ndarray,
    heading: int,
) -> None:
    """Clear the board of all but its walls, and lay this snake and new food on it."""
    game.open_cells = 0
    for cell in range(cell_count(game)):
        game.open_cells += expiry[cell] != NEVER
        expiry[cell] = NEVER * (expiry[cell] == NEVER)
        marks[cell].visits, marks[cell].meal = 0, False
    for behind in range(len(body)):
        expiry[body[behind]] = len(body) - behind
        trail[ring_place(trail, len(body) - behind)] = body[behind]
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
