"""Part 3: beat the baseline. This is the baseline. Change the state, the reward or both.

README.md has the level, the marks, and what your functions can read.
"""

import numpy as np

from dqn_snake.game.engine import Boards, Move
from snake_observations import ten

TURNS = False  # False: the actions are up, down, left and right. True: left, straight and right.


def my_state(boards: Boards) -> np.ndarray:
    """One row of numbers for each board."""
    return ten(boards)


def my_reward(boards: Boards, move: Move) -> np.ndarray:
    """One number for each board. `boards` is as it was before the move."""
    return 1.0 * move.ate - 4.0 * move.died
