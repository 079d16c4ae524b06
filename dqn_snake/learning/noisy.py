"""Noisy networks (Fortunato et al., 2018): exploration by learned noise in the weights.

Each pass through a network draws new noise, which its whole batch shares: in choosing moves, in the
target and in the prediction. Unlike in the paper, greedy play has none.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.learning.base import Addition
from dqn_snake.learning.layers import AsFloats, dense_layers
from replay_buffer import Batch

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


def noisy_layers(architecture: "Architecture", outputs: int) -> list[nn.Module]:
    """Only the last two layers are noisy, as in the paper. More would drown the state in noise."""
    widths = (architecture.state_dim, *architecture.hidden)
    hidden = *dense_layers(widths[:-1]), *dense_layers(widths[-2:], NoisyLinear)
    return [AsFloats(architecture), *hidden, NoisyLinear(widths[-1], outputs)]


class NoisyQNetwork(nn.Sequential):
    def __init__(self, architecture: "Architecture") -> None:
        super().__init__(*noisy_layers(architecture, architecture.action_dim))


@contextmanager
def noise_on(*networks: nn.Module) -> Iterator[None]:
    layers = [each for net in networks for each in net.modules() if isinstance(each, NoisyLinear)]
    for layer in layers:
        layer.train()
    yield
    for layer in layers:
        layer.eval()


class Noisy(Addition):
    def acting_values(self, states: np.ndarray) -> np.ndarray:
        with noise_on(self.q_net):
            return super().acting_values(states)

    def learning_target(self, batch: Batch) -> Tensor:
        with noise_on(self.q_net, self.target_q_net):
            return super().learning_target(batch)
