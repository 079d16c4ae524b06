"""Board to numbers: what a network is shown.

An observation is a function from `Boards` to an array with one row per board. To add one, write
it in plain Python or NumPy and name it in OBSERVATIONS; docs/tinkering.md has an example.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dqn_snake.game import labels, sight
from dqn_snake.game.engine import (
    TURN_LEFT,
    TURN_RIGHT,
    TURNED,
    Boards,
    cell_at,
    neighbour,
    seen_from_head,
)
from dqn_snake.game.features import features, open_space
from dqn_snake.game.labels import Inputs
from dqn_snake.game.nearby import VALUE_ONLY, nearby, no_parity
from dqn_snake.jit import kernel


class Observation(NamedTuple):
    function: Callable[[Boards], np.ndarray]  # numbers, or a picture of uint8 from 0 to 255
    turns: bool = False  # the actions are left, straight and right, not the four headings
    frames: int = 1  # the state stacks this many of the latest results
    one_size: bool = False  # a model only fits the board size that it was trained on
    bounds: tuple[float, float] = (-1.0, 1.0)  # of the numbers; only Gymnasium asks
    value_only: int = 0  # the network `towers` keeps the last so many from its choice of move
    inputs: tuple[Inputs, ...] = ()  # what the numbers are, in order; only the window asks

    @property
    def action_dim(self) -> int:
        return 3 if self.turns else 4


def ten(boards: Boards) -> np.ndarray:
    """The tutorial's state: danger and food to the right, ahead and left, then the heading."""
    return _ten(boards.games, boards.expiry)


def ten_and_turn(boards: Boards) -> np.ndarray:
    """The ten numbers and the previous action, from which a memory can retrace the body."""
    return np.column_stack([ten(boards), boards.games["turn"][:, None] == np.arange(3)])


def pixels(boards: Boards) -> np.ndarray:
    """A grey picture, one pixel a cell: black ground, grey body, light head and white food."""
    picture = np.where(boards.life() > 0, np.uint8(85), np.uint8(0))
    each = np.arange(len(boards))
    for (x, y), grey in ((boards.food.T, 255), (boards.head.T, 170)):
        picture[each, y, x] = grey
    return picture[:, None]


def image(boards: Boards) -> np.ndarray:
    """Planes of the board, centred on the head and turned so that the snake faces up.

    The view wraps round, with the wall as one row and one column. That shows the whole board
    from anywhere in a quarter of the pixels that padding would take.
    """
    return _image(boards.games, boards.expiry)


OBSERVATIONS = {
    "nearby": Observation(nearby, turns=True, value_only=VALUE_ONLY, inputs=labels.NEARBY),
    "no-parity": Observation(no_parity, turns=True, value_only=VALUE_ONLY, inputs=labels.NEARBY),
    "sight": Observation(sight.sight, turns=True, value_only=sight.VALUE_ONLY, inputs=labels.SIGHT),
    "ten": Observation(ten, inputs=labels.TEN),
    "ten-and-turn": Observation(ten_and_turn, turns=True, inputs=labels.TEN_AND_TURN),
    "features": Observation(features, turns=True, inputs=labels.FEATURES),
    "open-space": Observation(open_space, turns=True, inputs=labels.OPEN_SPACE),
    "pixels": Observation(pixels, frames=2, one_size=True, inputs=labels.PIXELS),
    "image": Observation(image, turns=True, one_size=True, inputs=labels.IMAGE),
}

DANGER, FOOD_RAY, HEADING = 0, 3, 6  # where each group of the ten numbers starts
BLOCKED_PLANE, LIFE_PLANE, FOOD_PLANE, TAIL_PLANE = range(4)


@kernel
def _ten(games: np.ndarray, expiry: np.ndarray) -> np.ndarray:
    states = np.zeros((len(games), 10), np.float32)
    for i, game in enumerate(games):
        # The tutorial's first side, which it calls left, is the snake's right hand on the screen.
        for side, turn in enumerate(range(TURN_RIGHT, TURN_LEFT - 1, -1)):
            cell = neighbour(game, game.head, TURNED[game.heading, turn])
            states[i, DANGER + side] = expiry[i, cell] > game.clock
        ahead, right = seen_from_head(game, game.food)
        states[i, FOOD_RAY] = ahead == 0 and right > 0
        states[i, FOOD_RAY + 1] = right == 0 and ahead > 0
        states[i, FOOD_RAY + 2] = ahead == 0 and right < 0
        states[i, HEADING + game.heading] = 1
    return states


@kernel
def _image(games: np.ndarray, expiry: np.ndarray) -> np.ndarray:
    side = max(games[0].width, games[0].height) + 1  # square, so that it can be turned
    planes = np.zeros((len(games), 4, side, side), np.uint8)
    for i, game in enumerate(games):
        planes[i, BLOCKED_PLANE] = 255
        for y in range(game.height):
            for x in range(game.width):
                cell = cell_at(game, x, y)
                ahead, right = seen_from_head(game, cell)
                row, column = (side // 2 - ahead) % side, (side // 2 + right) % side
                life = expiry[i, cell] - game.clock
                if life > 0:
                    planes[i, LIFE_PLANE, row, column] = 255 * life // game.length
                    planes[i, TAIL_PLANE, row, column] = 255 * (life == 1)
                else:
                    planes[i, BLOCKED_PLANE, row, column] = 0
                    planes[i, FOOD_PLANE, row, column] = 255 * (cell == game.food)
    return planes
