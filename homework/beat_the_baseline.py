"""Part 3: beat the baseline. This is the baseline. Change the state, the reward or both.

README.md has the level, the marks, and what your functions can read.
"""

import numpy as np

from boards_view import BoardsView
from dqn_snake.game.engine import Move

TURNS = False  # False: the actions are up, down, left and right. True: left, straight and right.
WAYS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])  # how x and y change under each heading


def my_state(boards: BoardsView) -> np.ndarray:
    """One row of numbers for each board. These are the ten of part 1."""
    (dx, dy), (x, y) = WAYS[boards.heading].T, boards.food_offset.T
    ahead, right = x * dx + y * dy, y * dx - x * dy
    danger = ~boards.safe_turns[:, ::-1]
    food = [(ahead == 0) & (right > 0), (right == 0) & (ahead > 0), (ahead == 0) & (right < 0)]
    return np.column_stack([danger, *food, np.eye(4)[boards.heading]])


def my_reward(boards: BoardsView, move: Move) -> np.ndarray:
    """One number for each board. `boards` is as it was before the move."""
    return 1.0 * move.ate - 4.0 * move.died
