"""Board to numbers: what a network is shown.

An observation is a function from `Boards` to an array with one row per board. To add one, write
it in plain Python or NumPy and name it in OBSERVATIONS; docs/tinkering.md has an example.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dqn_snake.game import labels
from dqn_snake.game.engine import Boards
from dqn_snake.game.food import FOOD
from dqn_snake.game.geometry import (
    TURN_LEFT,
    TURN_RIGHT,
    TURNED,
    Line,
    along,
    line_from,
    point_of,
    seen_from_head,
)
from dqn_snake.game.groups import State
from dqn_snake.game.labels import Inputs
from dqn_snake.game.moves import HAZARD, is_safe
from dqn_snake.game.strategy.features import features, open_space
from dqn_snake.game.strategy.lookahead import look_ahead
from dqn_snake.inputs import Table
from dqn_snake.jit import kernel
from dqn_snake.storage import earlier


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


# These groups go beyond 1.
LOUD = {
    "loud_parity",
    "loud_odd_walls",
    "loud_hunger",
    "loud_visits",
    "visits",
    "idle",
    "scent",
    "far_scent",
}


def from_groups(state: State) -> Observation:
    """A list of groups from dqn_snake/game/groups.py knows its own labels."""
    bounds = (-2, 16) if LOUD & set(state.names) else (-1, 1)
    return Observation(state, True, bounds=bounds, value_only=state.value_only, inputs=state.inputs)


FOR_THE_VALUE = ("far_tail", "far_walls", "board")

close = State(
    "blocked", "stays", "food", "lap_hunger", "parity", "odd_walls", "far_food", *FOR_THE_VALUE
)
scout = close.without("lap_hunger", "parity", "odd_walls", "far_food").plus(
    "loud_hunger", "loud_parity", "loud_odd_walls", "scent", "loud_visits", "far_scent"
)
far_scout = (
    close.without("parity", "odd_walls", "far_food")
    .plus("loud_parity", "loud_odd_walls", "scent", "visits", "far_scent")
    .plus("distances", "lines", "food_sides", "age", "food_rays")
)
peek = State("blocked", "food", "hunger", "loud_parity", "far_food", *FOR_THE_VALUE)
rover = scout.without("loud_parity", "loud_odd_walls").plus("idle")  # lanes would mislead it


def lookahead(boards: Boards) -> np.ndarray:
    """For a map with thin walls: what searches say of each move, and what lies round the head."""
    return np.hstack([2 * look_ahead(boards).reshape(len(boards), -1), rover(boards)])


def ten(boards: Boards) -> np.ndarray:
    """The tutorial's state: danger and food to the right, ahead and left, then the heading."""
    return _ten(boards.games, boards.expiry)


def ten_and_turn(boards: Boards) -> np.ndarray:
    """The ten numbers and the previous action, from which a memory can retrace the body."""
    return np.column_stack([ten(boards), boards.games["turn"][:, None] == np.arange(3)])


def pixels(boards: Boards) -> np.ndarray:
    """A grey picture, one pixel a cell: from black ground over walls, body and head to the food."""
    life, (x, y) = boards.life(), boards.head.T
    picture = np.zeros(life.shape, np.uint8)
    picture[life < 0], picture[life > 0], picture[boards.food_map()] = 40, 85, 255
    picture[np.arange(len(boards)), y, x] = 170
    return picture[:, None]


def image(boards: Boards) -> np.ndarray:
    """Planes of the board, centred on the head and turned so that the snake faces up.

    The view wraps round, with the wall as one row and one column. That shows the whole board
    from anywhere in a quarter of the pixels that padding would take.
    """
    return _image(boards.games, boards.expiry)


OBSERVATIONS = Table(
    {
        "scout": from_groups(scout),
        "far-scout": from_groups(far_scout),
        "peek": from_groups(peek),
        "close": from_groups(close),
        "lookahead": from_groups(rover)._replace(
            function=lookahead, inputs=labels.LOOKAHEAD + rover.inputs
        ),
        "ten": Observation(ten, inputs=labels.TEN),
        "ten-and-turn": Observation(ten_and_turn, turns=True, inputs=labels.TEN_AND_TURN),
        "features": Observation(features, turns=True, inputs=labels.FEATURES),
        "open-space": Observation(open_space, turns=True, inputs=labels.OPEN_SPACE),
        "pixels": Observation(pixels, frames=2, one_size=True, inputs=labels.PIXELS),
        "image": Observation(image, turns=True, one_size=True, inputs=labels.IMAGE),
    }
)
OBSERVATIONS.retired = {name: from_groups(State(*g.split())) for name, g in earlier.STATES.items()}

DANGER, FOOD_RAY, HEADING = 0, 3, 6  # where each group of the ten numbers starts
BLOCKED_PLANE, LIFE_PLANE, FOOD_PLANE, TAIL_PLANE = range(4)


@kernel
def _ten(games: np.ndarray, expiry: np.ndarray) -> np.ndarray:
    states = np.zeros((len(games), 10), np.float32)
    for i, game in enumerate(games):
        # The tutorial's first side, which it calls left, is the snake's right hand on the screen.
        for side, turn in enumerate(range(TURN_RIGHT, TURN_LEFT - 1, -1)):
            states[i, DANGER + side] = not is_safe(game, expiry[i], turn)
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
        x, y = point_of(game, game.head)
        forth = line_from(game, x, y, game.heading)
        aside = line_from(game, x, y, TURNED[game.heading, TURN_RIGHT])
        for row in range(side):
            middle = game.head + _in_view(forth, side // 2 - row, side)
            for column in range(side):
                until = expiry[i, middle + _in_view(aside, column - side // 2, side)]
                life = 0 if until >= HAZARD else max(until - game.clock, 0)
                planes[i, BLOCKED_PLANE, row, column] = 255 * (until > game.clock)
                planes[i, LIFE_PLANE, row, column] = 255 * life // game.length
                planes[i, FOOD_PLANE, row, column] = 255 * (until == FOOD)
                planes[i, TAIL_PLANE, row, column] = 255 * (life == 1)
    return planes


@kernel
def _in_view(line: Line, moves: int, side: int) -> int:
    """`along`, in a view that shows the far side of the board behind its wall."""
    if line.wrap:
        return along(line, moves % line.cells)
    place = line.place + moves
    return along(line, moves + side * (int(place < 0) - int(place >= side)))
