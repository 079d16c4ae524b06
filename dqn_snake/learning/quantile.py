"""Quantile regression (Dabney et al., 2018): learn the spread of the return, not only its mean.

For each action the network gives QUANTILES values, each as likely as the others. Q is their mean.
The quantiles are the first axis, so that the plain agent's target works on them unchanged.
"""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from dqn_snake.learning.base import Addition
from dqn_snake.learning.double import Double
from dqn_snake.learning.huber import huber
from dqn_snake.learning.layers import AsFloats, dense_layers, dueling, pick
from dqn_snake.learning.noisy import noisy_layers
from replay_buffer import Batch

if TYPE_CHECKING:
    from q_network import Architecture

QUANTILES = 16


class QuantileQNetwork(nn.Module):
    def __init__(self, architecture: "Architecture") -> None:
        super().__init__()
        self.layers = nn.Sequential(*self.make_layers(architecture))

    def make_layers(self, architecture: "Architecture") -> list[nn.Module]:
        widths = (architecture.state_dim, *architecture.hidden)
        head = nn.Linear(widths[-1], QUANTILES * architecture.action_dim)
        return [AsFloats(architecture), *dense_layers(widths), head]

    def quantiles(self, state: Tensor) -> Tensor:  # (..., state) -> (QUANTILES, ..., actions)
        return self.layers(state).unflatten(-1, (QUANTILES, -1)).movedim(-2, 0)

    def forward(self, state: Tensor) -> Tensor:
        return self.quantiles(state).mean(dim=0)


class RainbowQNetwork(QuantileQNetwork):
    """Noisy, dueling and distributional, after Hessel et al. (2018), who use fixed atoms."""

    def make_layers(self, architecture: "Architecture") -> list[nn.Module]:
        return noisy_layers(architecture, QUANTILES * (1 + architecture.action_dim))

    def quantiles(self, state: Tensor) -> Tensor:
        return dueling(super().quantiles(state))


def quantile_huber(quantiles: Tensor, targets: Tensor) -> Tensor:
    """(quantiles, batch) twice -> (batch,). Too low weighs `level`, too high 1 - `level`."""
    levels = (torch.arange(len(quantiles), device=quantiles.device) + 0.5) / len(quantiles)
    guess, target = torch.broadcast_tensors(quantiles[:, None], targets[None])  # every pair
    weights = (levels[:, None, None] - (target < guess).float()).abs()
    return (weights * huber(guess, target)).mean(dim=1).sum(dim=0)


class Quantile(Addition):
    def adopt(self, network: nn.Module) -> None:
        super().adopt(network)
        self.loss = quantile_huber

    def next_value(self, batch: Batch) -> Tensor:
        target_net: Any = self.target_q_net
        quantiles = target_net.quantiles(batch["next_state"])
        q = self.q_net(batch["next_state"]) if isinstance(self, Double) else quantiles.mean(dim=0)
        return pick(quantiles, q.argmax(dim=-1).expand(len(quantiles), -1))

    def predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        network: Any = self.q_net
        quantiles = network.quantiles(batch["state"])
        return quantiles.mean(dim=0), pick(quantiles, batch["action"].expand(len(quantiles), -1))
