"""Soft target updates (Lillicrap et al., 2016): the target network trails the main one."""

from dqn_snake.learning.base import Addition
from dqn_snake.learning.layers import blend


class SoftTarget(Addition):
    tau: float = 1.0  # the share of the way that it moves each time; 1 is a plain copy

    def update_target(self) -> None:
        blend(self.target_q_net, self.q_net, self.tau)
