"""Replay that favours exploratory moves.

Nearly all moves of a good player are greedy, and only the others tell whether a different move
would have been better.
"""

from typing import Any

import numpy as np

from replay_buffer import Batch, Items, ReplayBuffer


class ExploratoryBuffer(ReplayBuffer):
    """A greedy move is drawn only `greedy_weight` times as often as an exploratory one."""

    def __init__(self, capacity: int, greedy_weight: float, *, seed: int | None = None) -> None:
        super().__init__(capacity, seed=seed)
        self.greedy_weight = greedy_weight
        self.exploratory = np.zeros(0, np.int64)  # the numbers of those items

    def extend(self, items: Items) -> None:
        if items:
            numbers = np.append(self.exploratory, self.added + np.flatnonzero(~items["greedy"]))
            super().extend(items)
            self.exploratory = numbers[numbers >= self.added - len(self)]

    def sample_items(self, batch_size: int) -> Batch:
        """Every item has the weight of a greedy one, and the exploratory ones the rest on top."""
        on_top = (1 - self.greedy_weight) * len(self.exploratory)
        extra = self.rng.binomial(batch_size, on_top / (on_top + self.greedy_weight * len(self)))
        any_items = self.rng.integers(self.added - len(self), self.added, batch_size - extra)
        return self.fetch(np.sort(np.append(any_items, self.rng.choice(self.exploratory, extra))))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"exploratory": self.exploratory}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.exploratory = state["exploratory"]
