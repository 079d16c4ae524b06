"""The foods of one board.

`foods` lists their cells, oldest first, and each of those cells has the expiry FOOD. That counts
as free, like every expiry in the past. `game.food` is the one nearest to the head.
"""

import numpy as np

from dqn_snake.game.dice import randint, turn_to_rule
from dqn_snake.game.geometry import Game, cell_at, distance, point_of
from dqn_snake.jit import helper, kernel

FOOD = -1
NOWHERE = -(2**20)  # the x and y of no cell


@helper
def foods_missing(game: Game) -> int:
    """As many foods lie as the rules ask for, or as there are free cells."""
    return min(game.at_once, game.open_cells - game.length) - game.lying


@helper
def draw_foods(game: Game, expiry: np.ndarray, foods: np.ndarray) -> None:
    """Lay foods at random until none is missing. There is a free cell for each."""
    while foods_missing(game) > 0:
        add_food(game, expiry, foods, _random_empty(game, expiry))
    game.food, game.scented = nearest_food(game, foods), False


@helper
def _random_empty(game: Game, expiry: np.ndarray) -> int:
    while True:
        cell = randint(game, 0, cell_at(game, game.width - 1, game.height - 1))
        if is_empty(game, expiry, cell):
            return cell


@kernel
def random_empty_points(
    games: np.ndarray, expiry: np.ndarray, wanted: np.ndarray, draw: int
) -> np.ndarray:
    points = np.full((len(games), 2), NOWHERE)
    for i in range(len(games)):
        game, state = games[i], games[i].random
        if wanted[i] and game.length + game.lying < game.open_cells:
            turn_to_rule(game, draw)
            points[i, 0], points[i, 1] = point_of(game, _random_empty(game, expiry[i]))
            game.random = state
    return points


@kernel
def is_empty(game: Game, expiry: np.ndarray, cell: int) -> bool:
    return FOOD < expiry[cell] <= game.clock


@helper
def add_food(game: Game, expiry: np.ndarray, foods: np.ndarray, cell: int) -> None:
    expiry[cell], foods[game.lying] = FOOD, cell
    game.lying += 1


@helper
def forget_eaten(game: Game, foods: np.ndarray) -> None:
    """Take the food under the head off the list."""
    kept = 0
    for n in range(game.lying):
        foods[kept] = foods[n]
        kept += foods[n] != game.head
    game.lying = kept


@kernel
def set_foods(game: Game, expiry: np.ndarray, foods: np.ndarray, cells: np.ndarray) -> None:
    """Put foods on these cells in place of all that lie, and draw any that are still missing."""
    for n in range(game.lying):
        expiry[foods[n]] = 0
    game.lying = 0
    for cell in cells:
        add_food(game, expiry, foods, cell)
    draw_foods(game, expiry, foods)


@helper
def nearest_food(game: Game, foods: np.ndarray) -> int:
    """Of two that are as near to the head, the older. On a full board, the head's own cell."""
    nearest, least = game.head, game.width + game.height
    for n in range(game.lying):
        away = distance(game, game.head, foods[n])
        nearest, least = foods[n] if away < least else nearest, min(away, least)
    return nearest


@helper
def distance_to_food(game: Game, foods: np.ndarray, cell: int) -> int:
    """From any cell to the food that is nearest to it."""
    least = distance(game, cell, game.food)
    for n in range(game.lying if game.lying > 1 else 0):
        least = min(least, distance(game, cell, foods[n]))
    return least
