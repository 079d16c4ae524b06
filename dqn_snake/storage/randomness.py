"""Building a network without disturbing a run that trains in another thread."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

DRAWING = {"uniform", "normal", "kaiming_uniform", "bernoulli", "multinomial", "random"}
DRAWING |= {"rand", "randn", "randint", "randperm"}


class OwnRandomNumbers(TorchFunctionMode):
    """Inside, this thread's random numbers on the CPU do not come from torch's one generator.

    Saving that generator and putting it back would undo the other threads' draws too.
    """

    def __init__(self) -> None:
        super().__init__()
        self.generator = torch.Generator()

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "").removesuffix("_like").rstrip("_")
        if name in DRAWING and not kwargs.get("generator"):
            kwargs = kwargs | {"generator": self.generator}
        return function(*args, **kwargs)
