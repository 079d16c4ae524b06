"""What an observation shows of fixed positions: does a model's state still mean the same?

released.npz holds the same figures for the observations of earlier releases, whose model files
carry fewer of them (format 2) or none (format 1).
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from dqn_snake.game.geometry import DX, DY, TURN_FOR
from dqn_snake.game.positions import Point, Position, quiet_positions
from dqn_snake.game.rules import PLAIN, Rules, map_of
from dqn_snake.inputs import MIN_SIDE, Size
from dqn_snake.tutorial_envs import make_envs

RELEASED_BOARD = (9, 7)
EVEN = "with even sides"
BOARDS = {EVEN: (8, 8), "with an odd width": (9, 8), "with an odd height": (8, 7)}
BOARDS |= {"with two odd sides": RELEASED_BOARD}
SUMS = 3  # of each state on a further level, a model keeps only this many weighted sums


def states(
    observation: str, board: Size, snake_env: bool = False, rules: Rules = PLAIN
) -> np.ndarray:
    """The state of each quiet position after its move onward, so that a stack of frames differs."""
    positions = quiet_positions((board[0] - bool(rules.walls), board[1]))  # beside the walls
    sizes = [board] * len(positions)
    envs = make_envs(sizes, observation, None, seed=0, snake_env=snake_env, **asdict(rules))
    for index, position in enumerate(positions):
        foods = _foods(position, board)[: rules.foods] if rules.foods > 1 else position.food
        envs.boards.place(index, position.snake, foods)
    envs.observe_afresh(np.arange(len(envs)))
    steps = np.array([np.subtract(onward, snake[0]) for snake, _, onward in positions])
    headings = ((steps[:, :1] == DX) & (steps[:, 1:] == DY)).argmax(axis=1)
    turns = TURN_FOR[envs.boards.heading, headings]
    return envs.move(turns if envs.observation.turns else headings).next_states


def levels(only_board: Size | None) -> dict[str, tuple[Size, Rules]]:
    """Where an edit may show that the model's own board hides, by the words for a message."""
    width, height = board = only_board or BOARDS[EVEN]
    found = {} if only_board else {words: (size, PLAIN) for words, size in BOARDS.items()}
    found["with wrapping edges"] = board, Rules(wrap=True)
    found["with several foods"] = board, Rules(foods=3)
    if width > MIN_SIDE:
        walls = map_of(board, [(width - 1, y) for y in range(1, height, 3)])
        found["with walls"] = board, Rules(walls)
    return found


def sums(observation: str, board: Size, rules: Rules, snake_env: bool) -> np.ndarray | None:
    """A short form of `states`. None if the observation does not work on this level."""
    with suppress(Exception), np.errstate(all="ignore"):  # a user's own may raise anything
        shown = states(observation, board, snake_env, rules)
        rows = shown.reshape(len(shown), -1).astype(np.float64)
        return rows @ np.sin(np.outer(np.arange(1, rows.shape[1] + 1), range(1, SUMS + 1)) ** 2.0)
    return None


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
    return _released().get(f"observation {observation}")


def released_sums(observation: str) -> dict[str, np.ndarray]:
    """`sums` on each of BOARDS as they were released. Empty for a user's own observation."""
    keys = {words: f"{observation} {words}" for words in BOARDS}
    return {words: _released()[key] for words, key in keys.items() if key in _released()}


@cache
def _released() -> dict[str, np.ndarray]:
    with np.load(Path(__file__).with_name("released.npz")) as arrays:
        return dict(arrays)


def _foods(position: Position, board: Size) -> list[Point]:
    """The position's own food, and then some more cells that its move does not take."""
    taken = {*position.snake, position.food, position.onward}
    free = [(x, y) for x, y in product(*map(range, board)) if (x, y) not in taken]
    return [position.food, *free[:: max(1, len(free) // 2)]]
