"""Checks of what the game is given.

What an observation or a reward returns is also copied, for the function may reuse its array.
"""

from typing import Any

import numpy as np

from dqn_snake.inputs import InputError
from dqn_snake.jit import helper, kernel

FLOAT = np.dtype(np.float32)


def check_states(result: Any, boards: int, source: str) -> np.ndarray:
    """Floats with one row per board, or pictures as bytes."""
    states = _numbers(result, source)
    if states.ndim < 2 or len(states) != boards or not states.size:
        raise InputError(
            f"{source} must give a row of numbers for each board, "
            f"but for {boards} it gave the shape {states.shape}"
        )
    if states.ndim > 2 and states.dtype == np.uint8:
        return states.copy()
    states = states.astype(FLOAT, "C")
    if not _all_finite(states.ravel()):
        raise InputError(f"{source} gave NaN or infinity; look for a division by zero")
    return states


def check_rewards(result: Any, boards: int, source: str) -> np.ndarray:
    rewards = _numbers(result, source).astype(FLOAT)
    if rewards.shape != (boards,):
        raise InputError(
            f"{source} must give one number for each board, "
            f"but for {boards} it gave the shape {rewards.shape}"
        )
    return rewards


def check_actions(actions: Any, boards: int, choices: int) -> np.ndarray:
    """One whole number for each board. `Boards.preview` sees that each is among the choices."""
    actions = np.asarray(actions)
    if actions.dtype.kind not in "iu" or actions.shape != (boards,):
        raise wrong_actions(actions, choices)
    return actions.astype(np.int64, copy=False)


def wrong_actions(actions: Any, choices: int) -> InputError:
    return InputError(f"each board takes one action from 0 to {choices - 1}, not {actions}")


def check_whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def _numbers(result: Any, source: str) -> np.ndarray:
    try:
        array = np.asarray(result)
    except ValueError:
        raise InputError(f"{source} gave rows of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} must return numbers, not {str(result)[:40]}")
    return array


@helper
def all_below(numbers: np.ndarray, limit: int) -> bool:
    """Do all lie from 0 to just under `limit`? One pass, where NumPy's min and max take two."""
    fine = True
    for n in range(len(numbers)):
        fine &= (numbers[n] >= 0) & (numbers[n] < limit)
    return fine


@kernel
def _all_finite(numbers: np.ndarray) -> bool:
    fine = True
    for n in range(len(numbers)):
        fine &= abs(numbers[n]) < np.float32(np.inf)
    return fine
