"""Naming the mistake behind one of torch's errors.

The answer is run again under a changed condition. If the error is then gone, that was its cause.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from given import Batch
from marking.reference import ACTIONS, ROWS, new_batch
from marking.verdict import Mistake, Words

MAXIMA = (torch.max, torch.Tensor.max, torch.amax, torch.Tensor.amax)
PAIR = Words(
    "It uses the result of `max` along a dimension as a tensor, but that is a pair of "
    "`values` and `indices`.",
    "它把 `max` 沿某一维的结果当作张量来用，但那是一对结果：`values` 和 `indices`。",
)
VALUE_AS_ACTION = Words(
    "It uses the highest Q-value where it needs the action that has this value.",
    "在需要最佳动作的地方，它用了最大的 Q 值本身。",
)
DIMENSION = Words(
    "It only runs if there are as many transitions as actions, so it mixes up the dimensions. "
    "Q-values have the shape (batch, actions), and each row must give one number.",
    "只有经验条数恰好等于动作个数时它才能运行，可见它弄混了维度。"
    "Q 值的形状是 (batch, actions)，每一行应当给出一个数。",
)


class MaxGives(TorchFunctionMode):
    """Inside, a maximum along a dimension is only its "values", or only its "indices"."""

    def __init__(self, half: str) -> None:
        super().__init__()
        self.half = half

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in MAXIMA and (args[1:] or kwargs):
            return getattr(torch.max(*args, **kwargs or {}), self.half)
        return func(*args, **kwargs or {})


class MaxSwapped(TorchFunctionMode):
    """Inside, a maximum along a dimension has its indices where its values should be."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if isinstance(result, torch.return_types.max):
            return torch.return_types.max((result.indices, result.indices))
        return torch.argmax(*args, **kwargs or {}) if func in MAXIMA else result


def run_with_hints(answer: Callable[[Batch], Any], batch: Batch) -> Any:
    """`answer(batch)`. An error of a known cause becomes a Mistake, and any other is raised."""
    try:
        return answer(batch)
    except (TypeError, AttributeError, IndexError, RuntimeError):
        for condition, size, hint in (
            (MaxSwapped(), ROWS, VALUE_AS_ACTION),
            (nullcontext(), ACTIONS, DIMENSION),
            (MaxGives("values"), ACTIONS, PAIR),
            (MaxGives("indices"), ACTIONS, PAIR),
        ):
            if _runs(answer, condition, size):
                raise Mistake(hint) from None
        raise


def _runs(answer: Callable[[Batch], Any], condition: AbstractContextManager, size: int) -> bool:
    batch = new_batch(size)
    try:
        with condition:
            answer(batch)
    except Exception:
        return False
    return True
