"""Double DQN (van Hasselt et al., 2016).

The highest of several noisy estimates is too high, because the max favours lucky errors. So one
network chooses the next action, and the other says what it is worth.
"""

from torch import Tensor

from dqn_snake.learning.base import Addition
from dqn_snake.learning.layers import pick
from replay_buffer import Batch


class Double(Addition):
    double: bool = False

    def next_value(self, batch: Batch) -> Tensor:
        best = self.q_values(self.q_net, batch, "next_state").argmax(dim=-1)
        return pick(self.q_values(self.target_q_net, batch, "next_state"), best)
