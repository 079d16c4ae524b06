"""Two additions to the gradient step."""

import torch
from torch import nn

from dqn_snake.learning.base import Addition


class WeightDecay(Addition):
    """AdamW shrinks every weight a little at each step, so that only what is needed stays."""

    weight_decay: float = 0.0

    def adopt(self, network: nn.Module) -> None:
        super().adopt(network)
        self.optimizer.param_groups[0].update(
            weight_decay=self.weight_decay, decoupled_weight_decay=True
        )


class Clipping(Addition):
    """A gradient that is longer than `max_grad_norm` is shortened to that."""

    max_grad_norm: float = 0.0

    def adopt(self, network: nn.Module) -> None:
        super().adopt(network)
        self.optimizer.register_step_pre_hook(self._clip)

    def _clip(self, optimizer: torch.optim.Optimizer, *arguments: object) -> None:
        nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
