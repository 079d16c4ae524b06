"""With Q = V + A - max A, as in `TowersQNetwork`, half of the network is often enough."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dqn_snake.learning.base import Addition
from replay_buffer import Batch


class TowerShortcuts(Addition):
    def acting_values(self, states: np.ndarray) -> np.ndarray:
        """V is the same for every action, so it cannot change the choice."""
        network: Any = self.q_net
        with torch.inference_mode():
            return network.advantages(torch.from_numpy(states).to(self.device)).cpu().numpy()

    def next_value(self, batch: Batch) -> Tensor:
        """The highest Q is V."""
        network: Any = self.target_q_net
        return network.best_q(batch["next_state"])[..., 0]
