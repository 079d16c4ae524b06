"""What an observation and a reward do on fixed positions: do they still mean the same?

released.npz holds the same figures from the release whose files (format 1) did not carry any.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dqn_snake.game.engine import DX, DY, TURN_FOR, TURNED, Boards
from dqn_snake.game.positions import eventful_positions, quiet_positions
from dqn_snake.inputs import Size
from dqn_snake.tutorial_envs import SnakeEnvBatch
from env_snake import Outcome, VectorSnakeEnv

RELEASED_BOARD = (9, 7)
SUMS = 3  # a run notes this many weighted sums of each state, not a whole picture


def states(observation: str, board: Size, snake_env: bool = False) -> np.ndarray:
    """The state of each quiet position after its move onward, so that a stack of frames differs."""
    positions = quiet_positions(board)
    envs = _placed(board, np.arange(len(positions)), observation, None, snake_env)
    steps = np.array([np.subtract(onward, snake[0]) for snake, _, onward in positions])
    headings = ((steps[:, :1] == DX) & (steps[:, 1:] == DY)).argmax(axis=1)
    return _move(envs, TURN_FOR[envs.boards.heading, headings]).next_states


def rewards(observation: str, reward: str, board: Size, snake_env: bool = False) -> np.ndarray:
    """(3, positions): the pay for each turn. There are meals, both deaths and a win among them."""

    def pay(which: np.ndarray) -> list[np.ndarray]:
        batches = (_placed(board, which, observation, reward, snake_env) for _ in range(3))
        return [_move(envs, turn).rewards for turn, envs in enumerate(batches)]

    boards = _boards(board)
    can_win = boards.length == board[0] * board[1] - 1
    paid = np.zeros((3, len(boards)), np.float32)
    paid[:, ~can_win] = pay(np.flatnonzero(~can_win))
    # A reader's state may divide by the distance to the food. Only a win, which their run may never
    # come near, makes that 0.
    with suppress(ArithmeticError, ValueError, LookupError), np.errstate(all="ignore"):
        paid[:, can_win] = pay(np.flatnonzero(can_win))
    return paid


def steady(measure: Callable[[], np.ndarray]) -> np.ndarray | None:
    """What `measure` gives, or None if it is noisy, for then a difference tells nothing."""
    first = measure()
    return first if close(first, measure()) else None


def close(first: Any, second: Any, tolerance: float = 1e-4) -> bool:
    """Are two arrays equal but for rounding?"""
    first, second = np.asarray(first, np.float32), np.asarray(second, np.float32)
    return first.shape == second.shape and np.allclose(first, second, 1e-4, tolerance)


def behaviour(
    observation: str, reward: str, board: Size, snake_env: bool = False
) -> dict[str, Any]:
    """JSON data for `same`: the states and the rewards of the fixed positions."""
    shown = steady(lambda: states(observation, board, snake_env))
    return _as_data(shown, steady(lambda: rewards(observation, reward, board, snake_env)))


def same(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Do two results of `behaviour` agree?"""
    pairs = ((first.get(part), second.get(part)) for part in ("shape", "states", "rewards"))
    return all(a is b if a is None or b is None else close(a, b) for a, b in pairs)


def released_states(observation: str) -> np.ndarray | None:
    """`states` on RELEASED_BOARD as the first release gave them. None for a user's own."""
    return _released().get(f"observation {observation}")


def released_behaviour(observation: str, reward: str, board: Size) -> dict[str, Any] | None:
    """What to compare `behaviour` with for a run of format 1. None for a user's own functions.

    Only one board's figures are shipped. Where today's code gives those, it speaks for any board.
    """
    shown, paid = released_states(observation), _released().get(f"reward {reward}")
    if shown is None or paid is None:
        return None
    released = _as_data(shown, paid)
    unedited = same(released, behaviour(observation, reward, RELEASED_BOARD))
    return behaviour(observation, reward, board) if unedited else released


@cache
def _released() -> dict[str, np.ndarray]:
    with np.load(Path(__file__).with_name("released.npz")) as arrays:
        return dict(arrays)


@cache
def _boards(board: Size) -> Boards:
    positions = quiet_positions(board) + eventful_positions(board)
    boards = Boards([board] * len(positions), np.zeros(len(positions), np.uint64))
    for index, (snake, food, _) in enumerate(positions):
        boards.place(index, snake, food)
    return boards


def _placed(
    board: Size, which: np.ndarray, observation: str, reward: str | None, snake_env: bool
) -> VectorSnakeEnv:
    kind = SnakeEnvBatch if snake_env else VectorSnakeEnv
    envs = kind([board] * len(which), observation, reward, seed=0)
    envs.boards.put(np.arange(len(envs)), _boards(board).take(which))
    envs.observe_afresh(np.arange(len(envs)))
    return envs


def _move(envs: VectorSnakeEnv, turns: np.ndarray | int) -> Outcome:
    turns = np.broadcast_to(turns, len(envs)).copy()
    return envs.move(turns if envs.observation.turns else TURNED[envs.boards.heading, turns])


def _as_data(shown: np.ndarray | None, paid: np.ndarray | None) -> dict[str, Any]:
    data = {"shape": None, "states": None, "rewards": None if paid is None else _rounded(paid)}
    if shown is None:
        return data
    rows = shown.reshape(len(shown), -1).astype(np.float64)
    weights = np.sin(np.outer(np.arange(1, rows.shape[1] + 1), np.arange(1, SUMS + 1)) ** 2.0)
    return data | {"shape": list(shown.shape[1:]), "states": _rounded(rows @ weights)}


def _rounded(values: np.ndarray) -> list[float]:
    return values.astype(np.float64).round(6).ravel().tolist()
