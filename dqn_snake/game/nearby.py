"""The default's state: what is near the head, turned so that the snake faces up.

Every number is read straight off the board. Nothing is searched, and nothing names a strategy.
"""

import numpy as np

from dqn_snake.game.engine import DX, DY, NEVER, Boards, Game, point_of, seen_from_head, tail_of
from dqn_snake.jit import kernel

REACH = 2  # of the window, in cells from the head
SIDE = 2 * REACH + 1
NEAR = 3  # offsets beyond this many cells all look alike
STEPS = 2 * NEAR + 1

# Where each group of numbers starts. These mean the same on a board of any size...
BLOCKED = 0
STAYS = BLOCKED + SIDE * SIDE
FOOD = STAYS + SIDE * SIDE
TAIL = FOOD + 2 * STEPS
HUNGER = TAIL + 2 * STEPS
PARITY = HUNGER + 1
# ...and these tell its size. They help to value a position, but the choice of move never sees them.
FAR_FOOD = PARITY + 4
FAR_TAIL = FAR_FOOD + 2
WALLS = FAR_TAIL + 2
FILLED, NEARLY_FULL, SMALL, INPUTS = range(WALLS + 4, WALLS + 8)
VALUE_ONLY = INPUTS - FAR_FOOD


def nearby(boards: Boards) -> np.ndarray:
    return _nearby(boards.games, boards.expiry, boards.trail)


def no_parity(boards: Boards) -> np.ndarray:
    """The same without the parities, to show what that hint is worth."""
    states = nearby(boards)
    states[:, PARITY : PARITY + 4] = 0
    return states


@kernel
def _nearby(games: np.ndarray, expiry: np.ndarray, trail: np.ndarray) -> np.ndarray:
    states = np.zeros((len(games), INPUTS), np.float32)
    for i in range(len(games)):
        game, state = games[i], states[i]
        _note_window(game, expiry[i], state)
        _note_offset(game, game.food, state, FOOD, FAR_FOOD)
        _note_offset(game, tail_of(game, trail[i]), state, TAIL, FAR_TAIL)
        _note_walls(game, state)
        _note_sizes(game, state)
    return states


@kernel
def _note_window(game: Game, expiry: np.ndarray, state: np.ndarray) -> None:
    """Which cells are blocked, and for how long the body will stay on each."""
    width, height, clock = game.width, game.height, game.clock
    head_x, head_y = point_of(game, game.head)
    dx, dy = DX[game.heading], DY[game.heading]
    free = np.float32(width * height - game.length)
    for row in range(SIDE):
        for column in range(SIDE):
            ahead, right = REACH - row, column - REACH
            # Whatever lies beyond the wall reads as the wall.
            x = min(max(head_x + ahead * dx - right * dy, -1), width)
            y = min(max(head_y + ahead * dy + right * dx, -1), height)
            until = expiry[np.uint64((y + 1) * (width + 2) + x + 1)]
            life = np.float32(max(until - clock, 0) * (until != NEVER))
            state[BLOCKED + row * SIDE + column] = until > clock
            state[STAYS + row * SIDE + column] = life / max(life + free, np.float32(1))


@kernel
def _note_offset(game: Game, cell: int, state: np.ndarray, near: int, far: int) -> None:
    """How far a cell lies ahead and to the right: one-hot up to NEAR, and as plain numbers."""
    ahead, right = seen_from_head(game, cell)
    state[near + NEAR + min(max(ahead, -NEAR), NEAR)] = 1
    state[near + STEPS + NEAR + min(max(right, -NEAR), NEAR)] = 1
    longest = max(game.width, game.height)
    state[far], state[far + 1] = ahead / longest, right / longest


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
    state[HUNGER] = game.hunger / (game.hunger + area)
    state[FILLED] = game.length / area
    state[NEARLY_FULL] = 8 / (8 + area - game.length)
    state[SMALL] = 50 / (50 + area)
