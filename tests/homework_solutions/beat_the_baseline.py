"""Solutions to part 3 of the homework: a state for each mark. The reward stays as it was."""

import numpy as np
from numba import njit

from dqn_snake.game.geometry import DX, DY, TURNED

TURNS = True
NO_WAY = 1000


def bronze(boards):
    """For each turn: is it safe, and does it lead toward the food?"""
    ways, (x, y) = TURNED[boards.heading], boards.food_offset.T
    toward = DX[ways] * x[:, None] + DY[ways] * y[:, None] > 0
    return np.column_stack([boards.safe_turns, toward])


def silver(boards):
    """In place of the straight line, the shortest way round the walls and the body."""
    moves = moves_after_each_turn(boards, boards.life(), boards.food)
    is_shortest = (moves == moves.min(axis=1, keepdims=True)) & (moves < NO_WAY)
    return np.column_stack([boards.safe_turns, is_shortest, moves == 0])


def gold(boards):
    """Also whether the tail can still be reached, for behind it there is always room."""
    life = boards.life()
    moves = moves_after_each_turn(boards, life, np.argwhere(life == 1)[:, :0:-1])
    return np.column_stack([silver(boards), (moves < NO_WAY) & boards.safe_turns])


def moves_after_each_turn(boards, life, goals):
    moves = np.full((len(life), life.shape[1] + 2, life.shape[2] + 2), NO_WAY)
    search(life, np.array(goals, np.int64, order="C"), moves[:, 1:-1, 1:-1])
    ways, (x, y) = TURNED[boards.heading], boards.head.T[:, :, None]
    return moves[np.arange(len(boards))[:, None], y + 1 + DY[ways], x + 1 + DX[ways]]


@njit
def search(life, goals, moves):
    """Breadth first, from each board's goal."""
    _, height, width = life.shape
    for i in range(len(life)):
        queue = [(goals[i, 0], goals[i, 1])]
        moves[i, goals[i, 1], goals[i, 0]] = 0
        while queue:
            x, y = queue.pop(0)
            for a, b in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)):
                is_free = 0 <= a < width and 0 <= b < height and life[i, b, a] == 0
                if is_free and moves[i, b, a] == NO_WAY:
                    moves[i, b, a] = moves[i, y, x] + 1
                    queue.append((a, b))


def my_reward(boards, move):
    return 1.0 * move.ate - 4.0 * move.died


my_state = gold
