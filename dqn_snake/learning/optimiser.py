"""Two additions to the gradient step."""

import torch
from torch import nn

from dqn_snake.learning.base import Addition


class WeightDecay(Addition):
    """AdamW shrinks every weight a little at each step, so that only what is needed stays."""

    weight_decay: float = 0.0
    value_decay: float = 0.0  # for a network's `value_tower`, which has to fit larger numbers

    def adopt(self, network: nn.Module) -> None:
        super().adopt(network)
        by_decay: dict[float, list[nn.Parameter]] = {}
        for name, weights in network.named_parameters():
            decay = self.value_decay if name.startswith("value_tower.") else self.weight_decay
            by_decay.setdefault(decay, []).append(weights)
        groups = [{"params": group, "weight_decay": decay} for decay, group in by_decay.items()]
        self.optimizer = torch.optim.AdamW(groups, lr=self.lr, fused=True)


class Clipping(Addition):
    """A gradient that is longer than `max_grad_norm` is shortened to that."""

    max_grad_norm: float = 0.0

    def adopt(self, network: nn.Module) -> None:
        super().adopt(network)
        self.optimizer.register_step_pre_hook(self._clip)

    def _clip(self, optimizer: torch.optim.Optimizer, *arguments: object) -> None:
        nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
