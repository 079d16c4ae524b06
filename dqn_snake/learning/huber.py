"""The Huber loss, which Mnih et al. (2015) describe as clipping the error to -1 .. 1."""

from torch import Tensor, nn


def huber(q: Tensor, target: Tensor) -> Tensor:
    """error ** 2 / 2 up to an error of 1, then |error| - 1 / 2: a surprise pulls no harder."""
    return nn.functional.huber_loss(q, target, reduction="none")
