"""What an observation shows of fixed positions: does a model's state still mean the same?

released.npz holds the states from the release whose files (format 1) did not carry any.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dqn_snake.game.engine import DX, DY, TURN_FOR
from dqn_snake.game.positions import quiet_positions
from dqn_snake.inputs import Size
from dqn_snake.tutorial_envs import make_envs

RELEASED_BOARD = (9, 7)


def states(observation: str, board: Size, snake_env: bool = False) -> np.ndarray:
    """The state of each quiet position after its move onward, so that a stack of frames differs."""
    positions = quiet_positions(board)
    envs = make_envs([board] * len(positions), observation, None, seed=0, snake_env=snake_env)
    envs.reseed(everyone := np.arange(len(envs)), 0)
    for index, (snake, food, _) in enumerate(positions):
        envs.boards.place(index, snake, food)
    envs.observe_afresh(everyone)
    steps = np.array([np.subtract(onward, snake[0]) for snake, _, onward in positions])
    headings = ((steps[:, :1] == DX) & (steps[:, 1:] == DY)).argmax(axis=1)
    turns = TURN_FOR[envs.boards.heading, headings]
    return envs.move(turns if envs.observation.turns else headings).next_states


def steady(measure: Callable[[], np.ndarray]) -> np.ndarray | None:
    """What `measure` gives, or None if it is noisy, for then a difference tells nothing."""
    first = measure()
    return first if close(first, measure()) else None


def close(first: Any, second: Any, tolerance: float = 1e-4) -> bool:
    """Are two arrays equal but for rounding?"""
    first, second = np.asarray(first, np.float32), np.asarray(second, np.float32)
    return first.shape == second.shape and np.allclose(first, second, 1e-4, tolerance)


def released_states(observation: str) -> np.ndarray | None:
    """`states` on RELEASED_BOARD as the first release gave them. None for a user's own."""
    with np.load(Path(__file__).with_name("released.npz")) as arrays:
        return arrays.get(f"observation {observation}")
