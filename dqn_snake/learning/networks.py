"""Layers that several networks share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from dqn_snake.learning.exploration import NoisyLinear

Linear = Callable[[int, int], nn.Module]


@dataclass(frozen=True)
class Sizes:
    """What a network is built from. The defaults are the tutorial's."""

    kind: str = "mlp"
    state_shape: tuple[int, ...] = (10,)
    action_dim: int = 4
    hidden: tuple[int, ...] = (128, 128, 128)
    in_bytes: bool = False  # states are pictures from 0 to 255
    value_only: int = 0  # the last so many inputs should not sway the choice of action

    @property
    def state_dim(self) -> int:
        return math.prod(self.state_shape)


class AsFloats(nn.Module):
    """Makes a state into floats. Pictures stay bytes until here, which keeps the buffer small."""

    def __init__(self, sizes: Sizes, flatten: bool = True) -> None:
        super().__init__()
        self.in_bytes = sizes.in_bytes
        self.axes = len(sizes.state_shape) if flatten else 1

    def forward(self, state: Tensor) -> Tensor:
        x = state.flatten(-self.axes)
        return x.to(torch.float32, copy=True).mul_(1 / 255) if self.in_bytes else x


def dense_layers(widths: tuple[int, ...], linear: Linear = nn.Linear) -> list[nn.Module]:
    pairs = pairwise(widths)
    return [layer for pair in pairs for layer in (linear(*pair), nn.ReLU(inplace=True))]


def noisy_layers(sizes: Sizes, outputs: int) -> list[nn.Module]:
    """Only the last two layers are noisy, as in the paper. More would drown the state in noise."""
    widths = (sizes.state_dim, *sizes.hidden)
    hidden = *dense_layers(widths[:-1]), *dense_layers(widths[-2:], NoisyLinear)
    return [AsFloats(sizes), *hidden, NoisyLinear(widths[-1], outputs)]


class NoisyQNetwork(nn.Sequential):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(*noisy_layers(sizes, sizes.action_dim))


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
