"""A margin for fatal moves.

A good agent hardly ever tries a fatal move, so nothing keeps that move's Q-value down, and one day
it comes out on top. This loss holds it below the best safe move. It uses the simulator's knowledge
of which moves kill, in training only: at play nothing corrects the argmax.
"""

from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from dqn_snake.learning.base import Addition
from replay_buffer import Batch

if TYPE_CHECKING:
    from dqn_agent import Choice

FAR_BELOW = 1e6  # any Q-value


class Margin(Addition):
    margin: float = 0.0

    def select_actions(
        self, states: np.ndarray, safe_moves: np.ndarray | None = None, force_random: bool = False
    ) -> "Choice":
        if safe_moves is None:
            raise ValueError("a margin needs to know the safe moves; pass them to select_actions")
        choice = super().select_actions(states, safe_moves, force_random)
        # Where every move kills there is nothing to prefer.
        choice.notes["fatal"] = np.float32(1) * (~safe_moves & safe_moves.any(1, keepdims=True))
        return choice

    def losses(self, batch: Batch, q: Tensor, q_taken: Tensor, target: Tensor) -> Tensor:
        best_safe = (q - FAR_BELOW * batch["fatal"]).amax(dim=-1, keepdim=True)
        too_high = (q - best_safe + self.margin).relu() * batch["fatal"]
        return super().losses(batch, q, q_taken, target) + too_high.square().sum(dim=-1)
