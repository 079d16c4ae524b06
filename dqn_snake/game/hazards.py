"""What a rule can do: lay and lift hazards, which are deadly cells, and end a game."""

from typing import Any, NamedTuple

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.food import FOOD, NOWHERE
from dqn_snake.game.geometry import Game, cell_at, cell_count
from dqn_snake.game.moves import HAZARD, PLAYING, RULE
from dqn_snake.inputs import InputError
from dqn_snake.jit import kernel

FINE, OFF_BOARD, ON_SNAKE, ON_FOOD = range(4)
FAULTS = {OFF_BOARD: "off the board", ON_SNAKE: "on the snake", ON_FOOD: "on a food"}


class Lay(NamedTuple):
    """Lay a hazard on each board for which `when` is true. A wall stays a wall."""

    when: Any  # one bool for each board
    cells: Any  # (boards, 2): x and y


class Lift(NamedTuple):
    when: Any
    cells: Any = None  # without them, all the board's hazards


class End(NamedTuple):
    """End these games, as a death."""

    when: Any


Change = Lay | Lift | End


def carry_out(changes: Any, boards: Boards, ruled: np.ndarray, source: str) -> None:
    """Make a rule's changes in their order, on the `ruled` boards whose games go on."""
    changes = [changes] if isinstance(changes, Change) else changes
    if not (isinstance(changes, list | tuple) and all(isinstance(c, Change) for c in changes)):
        raise InputError(
            f"{source} must return a list of Lay, Lift and End, not {type(changes).__name__}"
        )
    for change in changes:
        when = _shaped(change.when, (len(boards),), "b", f"{source} must give `when` as a bool")
        when = when & ruled & (boards.games["ending"] == PLAYING)
        if isinstance(change, End):
            boards.games["ending"][when] = RULE
        elif isinstance(change, Lift) and change.cells is None:
            _lift_all(boards.games, boards.expiry, when)
        else:
            wanted = f"{source} must give `cells` as a whole x and y"
            points = _shaped(change.cells, (len(boards), 2), "iu", wanted).astype(np.int64, "C")
            board, fault = _set_each(
                boards.games, boards.expiry, when, points, isinstance(change, Lay)
            )
            if fault:
                raise InputError(
                    f"{source} gave the cell {tuple(points[board].tolist())}, which is "
                    f"{FAULTS[fault]}; ask boards.is_empty(cells) first"
                )


def _shaped(given: Any, shape: tuple[int, ...], kinds: str, wanted: str) -> np.ndarray:
    """One value stands for all boards."""
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"{wanted} for each board, but its rows differ in length") from None
    if array.dtype.kind not in kinds or array.shape not in (shape, shape[1:]):
        raise InputError(
            f"{wanted} for each board, but for {shape[0]} it gave {array.dtype} of the shape "
            f"{array.shape}"
        )
    return np.broadcast_to(array, shape)


@kernel
def set_hazard(game: Game, expiry: np.ndarray, x: int, y: int, lay: bool) -> int:
    """Lay or lift one hazard. Return FINE, or what is wrong."""
    if not (0 <= x < game.width and 0 <= y < game.height):
        return OFF_BOARD
    cell = cell_at(game, x, y)
    if lay and expiry[cell] < HAZARD:
        if expiry[cell] == FOOD or expiry[cell] > game.clock:
            return ON_FOOD if expiry[cell] == FOOD else ON_SNAKE
        expiry[cell], game.open_cells, game.scented = HAZARD, game.open_cells - 1, False
    elif not lay and expiry[cell] == HAZARD:
        expiry[cell], game.open_cells, game.scented = 0, game.open_cells + 1, False
    return FINE


@kernel
def _set_each(
    games: np.ndarray, expiry: np.ndarray, when: np.ndarray, points: np.ndarray, lay: bool
) -> tuple[int, int]:
    """Stop at the first fault, and return its board and the fault."""
    for i in range(len(games)):
        if when[i] and points[i, 0] != NOWHERE:
            fault = set_hazard(games[i], expiry[i], points[i, 0], points[i, 1], lay)
            if fault:
                return i, fault
    return 0, FINE


@kernel
def _lift_all(games: np.ndarray, expiry: np.ndarray, when: np.ndarray) -> None:
    for i in range(len(games)):
        game = games[i]
        for cell in range(cell_count(game) if when[i] else 0):
            if expiry[i, cell] == HAZARD:
                expiry[i, cell], game.open_cells, game.scented = 0, game.open_cells + 1, False
