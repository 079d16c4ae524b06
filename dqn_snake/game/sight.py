"""The bundled model's state: `nearby`, with the walls of odd sides and some lines of sight.

A line of sight is a fixed row of cells that is read off the board. Nothing is searched.
"""

import numpy as np

from dqn_snake.game import nearby as near
from dqn_snake.game.engine import (
    DX,
    DY,
    NEVER,
    REVERSE,
    TURN_RIGHT,
    TURNED,
    Boards,
    Game,
    neighbour,
    point_of,
    seen_from_head,
)
from dqn_snake.jit import kernel

ODD_REACH = 4  # the far wall of an odd side shows from fewer cells away than this

# Where each group of numbers starts. Those of `nearby` that the choice of move sees come first.
ODD_WALLS = near.FAR_FOOD
ODD_SIDE, ODD_AREA, CORNERS = range(ODD_WALLS + 4, ODD_WALLS + 7)
# The rest is for the value only: that of `nearby`, and then the view from the food.
NEARBY_VALUE = CORNERS + 2 * 2
FOOD_RAYS = NEARBY_VALUE + near.VALUE_ONLY
OPENS = FOOD_RAYS + 2 * 4
OPENS_IN_MOVES, TIGHT, INPUTS = range(OPENS + 1, OPENS + 4)
VALUE_ONLY = INPUTS - NEARBY_VALUE


def sight(boards: Boards) -> np.ndarray:
    states, close_by = np.empty((len(boards), INPUTS), np.float32), near.nearby(boards)
    states[:, :ODD_WALLS] = close_by[:, :ODD_WALLS]
    states[:, NEARBY_VALUE:FOOD_RAYS] = close_by[:, ODD_WALLS:]
    _note_the_rest(boards.games, boards.expiry, states)
    return states


@kernel
def _note_the_rest(games: np.ndarray, expiry: np.ndarray, states: np.ndarray) -> None:
    for i in range(len(games)):
        _note_odd_sides(games[i], states[i])
        _note_corners(games[i], expiry[i], states[i])
        _note_food_rays(games[i], expiry[i], states[i])


@kernel
def _note_odd_sides(game: Game, state: np.ndarray) -> None:
    """The parities count as if the right or bottom wall of an odd side stood one cell further out.

    So what was learned on even boards holds on odd ones too, except near that wall.
    """
    (x, y), heading = point_of(game, game.head), game.heading
    for side in range(4):  # ahead, right, behind, left
        place, cells = (x, game.width) if DX[heading] else (y, game.height)
        state[ODD_WALLS + side] = 0
        if cells % 2 and DX[heading] + DY[heading] > 0:
            state[near.PARITY + side] = 1 - state[near.PARITY + side]
            state[ODD_WALLS + side] = max(1 - (cells - 1 - place) / ODD_REACH, 0)
        heading = TURNED[heading, TURN_RIGHT]
    state[ODD_SIDE] = game.width % 2 or game.height % 2
    state[ODD_AREA] = game.width * game.height % 2


@kernel
def _note_corners(game: Game, expiry: np.ndarray, state: np.ndarray) -> None:
    """Whether the body lies on each of the two L-shaped lines to the food, and for how long."""
    ahead, right = seen_from_head(game, game.food)
    rightward = TURNED[game.heading, TURN_RIGHT]
    along = game.heading if ahead > 0 else REVERSE[game.heading], abs(ahead)
    across = rightward if right > 0 else REVERSE[rightward], abs(right)
    for line, legs in enumerate(((along, across), (across, along))):
        cell, life = game.head, 0
        for heading, cells in legs:
            for _ in range(cells):
                cell = neighbour(game, cell, heading)
                life = max(life, expiry[cell] - game.clock)
        state[CORNERS + line], state[CORNERS + 2 + line] = life > 0, _stays(game, life)


@kernel
def _note_food_rays(game: Game, expiry: np.ndarray, state: np.ndarray) -> None:
    """What lies round the food, which hints at a meal that has to wait for the tail."""
    heading, room, soonest = game.heading, 0, game.length
    for side in range(4):
        cells, life = _ray_from_food(game, expiry, heading)
        state[FOOD_RAYS + side], state[FOOD_RAYS + 4 + side] = 1 / cells, _stays(game, life)
        room, soonest = room + cells, min(soonest, life) if life else soonest
        heading = TURNED[heading, TURN_RIGHT]
    state[OPENS], state[OPENS_IN_MOVES] = _stays(game, soonest), soonest / (soonest + 100)
    state[TIGHT] = 4 / room


@kernel
def _ray_from_food(game: Game, expiry: np.ndarray, heading: int) -> tuple[int, int]:
    """How many cells away the first blocked one lies, and its life: 0 for a wall."""
    cell, cells = neighbour(game, game.food, heading), 1
    while expiry[cell] <= game.clock:
        cell, cells = neighbour(game, cell, heading), cells + 1
    return cells, 0 if expiry[cell] == NEVER else expiry[cell] - game.clock


@kernel
def _stays(game: Game, life: int) -> float:
    return life / max(life + game.width * game.height - game.length, 1)
