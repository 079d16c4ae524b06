"""Small parts that several networks and additions share."""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from q_network import Architecture

Linear = Callable[[int, int], nn.Module]


class AsFloats(nn.Module):
    """Makes a state into floats. Pictures stay bytes until here, which keeps the buffer small."""

    def __init__(self, architecture: "Architecture", flatten: bool = True) -> None:
        super().__init__()
        self.in_bytes = architecture.in_bytes
        self.axes = len(architecture.state_shape) if flatten else 1

    def forward(self, state: Tensor) -> Tensor:
        x = state.flatten(-self.axes)
        return x.to(torch.float32, copy=True).mul_(1 / 255) if self.in_bytes else x


def dense_layers(widths: tuple[int, ...], linear: Linear = nn.Linear) -> list[nn.Module]:
    pairs = pairwise(widths)
    return [layer for pair in pairs for layer in (linear(*pair), nn.ReLU(inplace=True))]


def dueling(outputs: Tensor) -> Tensor:
    """Q = the state's value + each action's advantage, so that every sample teaches the value."""
    value, advantages = outputs[..., :1], outputs[..., 1:]
    return value + advantages - advantages.mean(dim=-1, keepdim=True)


class DuelingHead(nn.Module):
    """The last layer of Wang et al. (2016)."""

    def __init__(self, inputs: int, action_dim: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, 1 + action_dim)
        self.combine: Tensor  # `dueling` is linear, and as one product it is far quicker
        self.register_buffer("combine", dueling(torch.eye(1 + action_dim)), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) @ self.combine


def pick(q: Tensor, actions: Tensor) -> Tensor:
    """Each row's Q-value for its own action: (..., actions) and (...) -> (...)."""
    return q.gather(-1, actions[..., None])[..., 0]


def blend(network: nn.Module, towards: nn.Module, share: float) -> None:
    """Move a network's weights this share of the way to another's."""
    for own, other in zip(*(n.state_dict().values() for n in (network, towards)), strict=True):
        own.copy_(own.lerp(other, share) if own.is_floating_point() else other)
