"""Optimisers: what turns a gradient into a change of the weights.

An entry of OPTIMISERS takes the network and the learning rate, and gives a torch optimiser.
"""

from collections.abc import Callable
from typing import Annotated, Any

import torch
from torch import nn

from dqn_snake.settings import Needs, Positive

TOWERS = Needs("--network towers", lambda run: hasattr(run.q_net, "value_tower"))

# Weight decay shrinks every weight a little at each step, so that only what is needed stays.
WeightDecay = Annotated[Positive, "How fast the weights shrink, as in AdamW."]
ValueDecay = Annotated[Positive, TOWERS, "The same for the tower that gives the value."]


def adam(
    network: nn.Module, lr: float, *, weight_decay: WeightDecay = 0.0, value_decay: ValueDecay = 0.0
) -> torch.optim.Optimizer:
    if not (weight_decay or value_decay):
        return torch.optim.Adam(network.parameters(), lr=lr, fused=True)
    return torch.optim.AdamW(_groups(network, weight_decay, value_decay), lr=lr, fused=True)


def _groups(network: nn.Module, weight_decay: float, value_decay: float) -> list[dict[str, Any]]:
    """The value tower has a decay of its own, because it has to fit larger numbers."""
    by_decay: dict[float, list[nn.Parameter]] = {}
    for name, weights in network.named_parameters():
        decay = value_decay if name.startswith("value_tower.") else weight_decay
        by_decay.setdefault(decay, []).append(weights)
    return [{"params": group, "weight_decay": decay} for decay, group in by_decay.items()]


OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": adam,
}
