"""The default's state: what is near the head, turned so that the snake faces up.

Every number is read straight off the board. Nothing is searched, and nothing names a strategy.
"""

import numpy as np

from dqn_snake.game.engine import DX, DY, Boards, Game, cell_at, point_of, seen_from_head, tail_of
from dqn_snake.jit import kernel

REACH = 2  # of the window, in cells from the head
SIDE = 2 * REACH + 1
NEAR = 3  # offsets beyond this many cells all look alike
STEPS = 2 * NEAR + 1

# Where each group of numbers starts. These do not tell how large the board is...
BLOCKED = 0
FOOD = BLOCKED + SIDE * SIDE
TAIL = FOOD + 2 * STEPS
SHORT = TAIL + 2 * STEPS
PARITY = SHORT + 1
# ...and these do. They help to value a position, but the choice of move never sees them.
FAR_FOOD = PARITY + 4
FAR_TAIL = FAR_FOOD + 2
WALLS = FAR_TAIL + 2
FILLED, NEARLY_FULL, SMALL, INPUTS = range(WALLS + 4, WALLS + 8)
VALUE_ONLY = INPUTS - FAR_FOOD


def nearby(boards: Boards) -> np.ndarray:
    return _nearby(boards.games, boards.expiry, boards.trail)


@kernel
def _nearby(games: np.ndarray, expiry: np.ndarray, trail: np.ndarray) -> np.ndarray:
    states = np.zeros((len(games), INPUTS), np.float32)
    for i, game in enumerate(games):
        _note_window(game, expiry[i], states[i])
        _note_offset(game, game.food, states[i], FOOD, FAR_FOOD)
        _note_offset(game, tail_of(game, trail[i]), states[i], TAIL, FAR_TAIL)
        _note_walls(game, states[i])
        _note_sizes(game, states[i])
    return states


@kernel
def _note_window(game: Game, expiry: np.ndarray, state: np.ndarray) -> None:
    head_x, head_y = point_of(game, game.head)
    dx, dy = DX[game.heading], DY[game.heading]
    for row in range(SIDE):
        for column in range(SIDE):
            ahead, right = REACH - row, column - REACH
            x, y = head_x + ahead * dx - right * dy, head_y + ahead * dy + right * dx
            inside = 0 <= x < game.width and 0 <= y < game.height
            blocked = not inside or expiry[cell_at(game, x, y)] > game.clock
            state[BLOCKED + row * SIDE + column] = blocked


@kernel
def _note_offset(game: Game, cell: int, state: np.ndarray, near: int, far: int) -> None:
    """How far a cell lies ahead and to the right: one-hot up to NEAR, and as plain numbers."""
    for axis, offset in enumerate(seen_from_head(game, cell)):
        state[near + axis * STEPS + NEAR + min(max(offset, -NEAR), NEAR)] = 1
        state[far + axis] = offset / max(game.width, game.height)


@kernel
def _note_walls(game: Game, state: np.ndarray) -> None:
    x, y = point_of(game, game.head)
    dx, dy = DX[game.heading], DY[game.heading]
    for side in range(4):  # ahead, right, behind, left
        place, cells = (x, game.width) if dx else (y, game.height)
        to_wall = place if dx + dy < 0 else cells - 1 - place
        state[PARITY + side] = to_wall % 2
        state[WALLS + side] = to_wall / max(game.width, game.height)
        dx, dy = -dy, dx


@kernel
def _note_sizes(game: Game, state: np.ndarray) -> None:
    area = game.width * game.height
    state[SHORT] = 8 / (8 + game.length)
    state[FILLED] = game.length / area
    state[NEARLY_FULL] = 8 / (8 + area - game.length)
    state[SMALL] = 50 / (50 + area)
