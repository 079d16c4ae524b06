"""Noisy networks (Fortunato et al., 2018): exploration by learned noise in the weights.

The noise is drawn anew for each step of all boards and for each update. Unlike in the paper, the
target is computed without it, as is greedy play.
"""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.learning.base import Addition
from dqn_snake.learning.layers import AsFloats, dense_layers

if TYPE_CHECKING:
    from q_network import Architecture

FIRST_SIGMA = 0.5  # over the root of the number of inputs


class NoisyLinear(nn.Linear):
    """Each weight is mean + sigma * noise, with the noise a product of its input's and output's."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        sigma = FIRST_SIGMA / inputs**0.5
        self.weight_sigma = nn.Parameter(torch.full((outputs, inputs), sigma))
        self.bias_sigma = nn.Parameter(torch.full((outputs,), sigma))

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        noise = torch.randn(self.in_features + self.out_features).to(x.device)
        ins, outs = (noise.sign() * noise.abs().sqrt()).split([self.in_features, self.out_features])
        weight = self.weight + self.weight_sigma * torch.outer(outs, ins)
        return nn.functional.linear(x, weight, self.bias + self.bias_sigma * outs)


class NoisyQNetwork(nn.Sequential):
    def __init__(self, architecture: "Architecture") -> None:
        widths = (architecture.state_dim, *architecture.hidden)
        layers = dense_layers(widths, NoisyLinear)
        super().__init__(
            AsFloats(architecture), *layers, NoisyLinear(widths[-1], architecture.action_dim)
        )


class Noisy(Addition):
    def acting_values(self, states: np.ndarray) -> np.ndarray:
        layers = [layer for layer in self.q_net.modules() if isinstance(layer, NoisyLinear)]
        for layer in layers:
            layer.train()
        q = super().acting_values(states)
        for layer in layers:
            layer.eval()
        return q
