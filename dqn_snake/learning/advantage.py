"""Advantage learning (Bellemare et al., 2016).

A share of an action's gap to the best is taken off its target. The best action keeps its value and
the others sink, so that noise flips fewer choices.
"""

from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from dqn_snake.learning.base import Addition
from dqn_snake.learning.layers import pick
from replay_buffer import Batch

if TYPE_CHECKING:
    from dqn_agent import Choice


class AdvantageLearning(Addition):
    advantage_learning: float = 0.0  # the share
    gap_limit: float = 0.0  # a larger gap counts as this; 0: no limit
    stored_gap: bool = False  # take the gap from when the move was chosen, which saves a pass

    def select_actions(
        self, states: np.ndarray, safe_moves: np.ndarray | None = None, force_random: bool = False
    ) -> "Choice":
        choice = super().select_actions(states, safe_moves, force_random)
        if self.stored_gap:
            each = np.arange(len(states))
            best, taken = choice.q[each, choice.q.argmax(axis=1)], choice.q[each, choice.actions]
            choice.notes["gap"] = best - taken
        return choice

    def learning_target(self, batch: Batch) -> Tensor:
        if self.stored_gap:
            gap = batch["gap"]
        else:
            q = self.q_values(self.target_q_net, batch, "state")
            gap = q.amax(dim=-1) - pick(q, batch["action"])
        if self.gap_limit:
            gap = gap.clamp(max=self.gap_limit)
        return super().learning_target(batch) - self.advantage_learning * gap
