"""What an observation or a reward returns, checked and copied: it may reuse its array."""

from typing import Any

import numpy as np

from dqn_snake.inputs import InputError


def check_states(result: Any, boards: int, source: str) -> np.ndarray:
    """Floats with one row per board, or pictures as bytes."""
    states = _numbers(result, source)
    if states.ndim < 2 or len(states) != boards or not states.size:
        raise InputError(
            f"{source} must give a row of numbers for each board, "
            f"but for {boards} it gave the shape {states.shape}"
        )
    if states.dtype == np.uint8 and states.ndim > 2:
        return states
    states = states.astype(np.float32, copy=False)
    if not np.isfinite(states).all():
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
