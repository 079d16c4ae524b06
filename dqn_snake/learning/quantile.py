"""Quantile regression (Dabney et al., 2018): learn the spread of the return, not only its mean.

For each action the network gives QUANTILES values, each as likely as the others. Q is their mean.
The quantiles are the first axis, so that the agent's target works on them unchanged.
"""

import torch
from torch import Tensor, nn

from dqn_snake.learning.networks import AsFloats, Sizes, dense_layers, dueling, noisy_layers

QUANTILES = 16


class QuantileQNetwork(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.layers = nn.Sequential(*self.make_layers(sizes))

    def make_layers(self, sizes: Sizes) -> list[nn.Module]:
        widths = (sizes.state_dim, *sizes.hidden)
        head = nn.Linear(widths[-1], QUANTILES * sizes.action_dim)
        return [AsFloats(sizes), *dense_layers(widths), head]

    def quantiles(self, state: Tensor) -> Tensor:  # (..., state) -> (QUANTILES, ..., actions)
        return self.layers(state).unflatten(-1, (QUANTILES, -1)).movedim(-2, 0)

    def forward(self, state: Tensor) -> Tensor:
        return self.quantiles(state).mean(dim=0)


class RainbowQNetwork(QuantileQNetwork):
    """Noisy, dueling and distributional, after Hessel et al. (2018), who use fixed atoms."""

    def make_layers(self, sizes: Sizes) -> list[nn.Module]:
        return noisy_layers(sizes, QUANTILES * (1 + sizes.action_dim))

    def quantiles(self, state: Tensor) -> Tensor:
        return dueling(super().quantiles(state))


def quantile_huber(quantiles: Tensor, targets: Tensor) -> Tensor:
    """(quantiles, batch) twice -> (batch,). Too low weighs `level`, too high 1 - `level`."""
    levels = (torch.arange(len(quantiles), device=quantiles.device) + 0.5) / len(quantiles)
    guess, target = torch.broadcast_tensors(quantiles[:, None], targets[None])  # all pairs
    weights = (levels[:, None, None] - (target < guess).float()).abs()
    return (
        (weights * nn.functional.huber_loss(guess, target, reduction="none")).mean(dim=1).sum(dim=0)
    )
