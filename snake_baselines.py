"""Scripted players, to give a model's results a scale. No model ever learns from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

import snake_features as features
from env_snake import VectorSnakeEnv
from snake_engine import DOWN, DX, DY, LEFT, REVERSE, RIGHT, UP
from snake_input import TUTORIAL_BOARD, InputError, Size, format_board


@dataclass(frozen=True)
class Script:
    """A rule that rates each action on each board. As with a model, the highest is played."""

    name: str
    preferences: Callable[[VectorSnakeEnv], np.ndarray]
    observation: str = "ten"
    reward: str = "tutorial"
    board: Size = TUTORIAL_BOARD

    def check_board(self, board: Size) -> None:
        if self.preferences is cycle and board[0] % 2 and board[1] % 2:
            raise InputError(f"no cycle covers a {format_board(board)} board; make one side even")


def random(envs: VectorSnakeEnv) -> np.ndarray:
    """Any heading. The lots come from the game's own state, so it depends on no other game."""
    seeds = zip(envs.boards.games["random"].tolist(), envs.boards.moves.tolist(), strict=True)
    return np.array([np.random.default_rng(seed).random(4) for seed in seeds])


def greedy(envs: VectorSnakeEnv) -> np.ndarray:
    """Towards the food by any safe move."""
    offset = envs.boards.food - envs.boards.head
    distance = abs(offset[:, :1] - DX) + abs(offset[:, 1:] - DY)
    return np.where(_open_headings(envs), -distance, -np.inf)


def cycle(envs: VectorSnakeEnv) -> np.ndarray:
    """One fixed tour of all cells. It always wins, and takes about cells ** 2 / 4 moves."""
    boards = envs.boards
    x, y = boards.head.T
    onward = _tour(int(boards.width[0]), int(boards.height[0]))[y, x]
    # A new snake may face against the tour. It then joins it by any safe move.
    return 2.0 * _open_headings(envs) + (onward[:, None] == np.arange(4))


def lanes(envs: VectorSnakeEnv) -> np.ndarray:
    """A rule over the default model's own features. Each line outweighs all the later ones."""
    move = features.per_move(envs.states).transpose(2, 0, 1)
    return (
        -1e4 * move[features.FATAL]
        + 1e3 * move[features.LANE]
        - 500 * move[features.DEAD_END]
        - 100 * move[features.COSTLY]
        + 10 * move[features.SHORTEST]
        + move[features.HUG]
        + 0.01 * np.arange(3)  # keep right
    )


AGENTS = {
    "random": Script("the random agent", random),
    "greedy": Script("the greedy agent", greedy),
    "cycle": Script("the cycle agent", cycle),
    "lanes": Script("the lanes agent", lanes, "features", "lanes"),
}


def _open_headings(envs: VectorSnakeEnv) -> np.ndarray:
    return envs.safe_moves & (np.arange(4) != REVERSE[envs.boards.heading, None])


@cache
def _tour(width: int, height: int) -> np.ndarray:
    """(height, width): the heading out of each cell. To and fro by rows, and back up column 0."""
    if height % 2:
        return np.array([LEFT, RIGHT, UP, DOWN])[_tour(height, width).T]  # the same, mirrored
    tour = np.empty((height, width), np.int64)
    tour[0::2], tour[1::2] = RIGHT, LEFT
    tour[0::2, -1] = tour[1:-1:2, 1] = DOWN
    tour[1:, 0] = UP
    return tour
