"""What an observation or a reward returns, checked and copied: it may reuse its array."""

from typing import Any

import numpy as np

from dqn_snake.inputs import InputError
from dqn_snake.jit import kernel


def check_states(result: Any, boards: int, source: str, fresh: bool = False) -> np.ndarray:
    """Floats with one row per board, or pictures as bytes. A `fresh` array needs no copy."""
    states = result if fresh else _numbers(result, source)
    if states.ndim < 2 or len(states) != boards or not states.size:
        raise InputError(
            f"{source} must give a row of numbers for each board, "
            f"but for {boards} it gave the shape {states.shape}"
        )
    if states.dtype == np.uint8 and states.ndim > 2:
        return states
    states = states.astype(np.float32, copy=False)
    if not _all_finite(states.ravel()):
        raise InputError(f"{source} gave NaN or infinity; look for a division by zero")
    return states


def check_rewards(result: Any, boards: int, source: str) -> np.ndarray:
    rewards = _numbers(result, source).astype(np.float32, copy=False)
    if rewards.shape != (boards,):
        raise InputError(
            f"{source} must give one number for each board, "
            f"but for {boards} it gave the shape {rewards.shape}"
        )
    return rewards


def _numbers(result: Any, source: str) -> np.ndarray:
    try:
        array = np.array(result)
    except ValueError:
        raise InputError(f"{source} gave rows of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} must return numbers, not {str(result)[:40]}")
    return array


@kernel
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
