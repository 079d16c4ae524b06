"""The model that plays is a running average of the weights.

Each gradient step shakes the weights a little, and one wrong move in 100,000 loses a large board.
The average is steadier than any of the networks that went into it. Training never uses it.
"""

import copy
from typing import Any

from torch import nn

from dqn_snake.learning.base import Addition
from dqn_snake.learning.layers import blend


class Averaging(Addition):
    averaging: float = 0.0  # the share by which it moves, whenever the target network is updated

    def adopt(self, network: nn.Module) -> None:
        super().adopt(network)
        self.average_net, self.averaged = copy.deepcopy(self.target_q_net), 0

    @property
    def playing_net(self) -> nn.Module:
        return self.average_net

    def update_target(self) -> None:
        super().update_target()
        # At first it moves faster, so that the random first weights are soon forgotten.
        blend(self.average_net, self.q_net, max(self.averaging, 10 / (10 + self.averaged)))
        self.averaged += 1

    def state_dict(self) -> dict[str, Any]:
        own = {"average_net": self.average_net.state_dict(), "averaged": self.averaged}
        return super().state_dict() | own

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.average_net.load_state_dict(state["average_net"])
        self.averaged = state["averaged"]
