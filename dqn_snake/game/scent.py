"""The scent of the food: for each cell, the fewest moves to a food round the walls.

This is a search, and the only one in the default's state. It ignores the body and knows no lanes.
"""

import numpy as np

from dqn_snake.game.geometry import Game, cell_count, neighbour
from dqn_snake.game.moves import HAZARD
from dqn_snake.jit import helper, kernel

NO_SCENT = 2**16 - 1  # on a wall, and wherever hazards have cut the way


@kernel
def spread_scents(
    games: np.ndarray, expiry: np.ndarray, foods: np.ndarray, marks: np.ndarray
) -> None:
    """Search anew where the foods or the hazards have changed. Without walls there is no need."""
    for i in range(len(games)):
        if has_walls(games[i]) and not games[i].scented:
            _spread(games[i], expiry[i], foods[i], marks[i])


@helper
def has_walls(game: Game) -> bool:
    return game.open_cells < game.width * game.height


@helper
def _spread(game: Game, expiry: np.ndarray, foods: np.ndarray, marks: np.ndarray) -> None:
    queue, done, found = np.empty(cell_count(game), np.int64), 0, game.lying
    for cell in range(cell_count(game)):
        marks[cell].scent = NO_SCENT
    for n in range(game.lying):
        queue[n], marks[foods[n]].scent = foods[n], 0
    while done < found:
        here = queue[done]
        for heading in range(4):
            cell = neighbour(game, here, heading)
            if marks[cell].scent == NO_SCENT and expiry[cell] < HAZARD:
                queue[found], marks[cell].scent = cell, marks[here].scent + 1
                found += 1
        done += 1
    game.scented = True
