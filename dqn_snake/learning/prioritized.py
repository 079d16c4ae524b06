"""Prioritised replay (Schaul et al., 2016): replay surprises more often.

An item is drawn in proportion to its last error ** ALPHA. That skews what is learned, so each loss
is weighted down by as much, raised to a power beta that reaches 1 at the end of the run.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dqn_snake.jit import kernel
from dqn_snake.learning.base import Addition
from replay_buffer import Batch, Items, ReplayBuffer

ALPHA, FIRST_BETA = 0.6, 0.4
LEAST_ERROR = 1e-3  # so that every item keeps a chance


class PrioritizedBuffer(ReplayBuffer):
    """For a `DQNAgent(..., prioritized=True)`. `progress` says how far the run is, from 0 to 1."""

    def __init__(
        self, capacity: int, *, seed: int | None = None, progress: Callable[[], float] = lambda: 0.0
    ) -> None:
        super().__init__(capacity, seed=seed)
        # A sum tree: node n is the sum of 2n and 2n + 1, and the second half are the priorities.
        self.tree = np.zeros(2 << (self.capacity - 1).bit_length())
        self.progress, self.highest = progress, 1.0

    def extend(self, items: Items) -> None:
        """A new item gets the highest priority so far, so that it is soon seen."""
        first = self.added
        super().extend(items)
        slots = np.arange(first, self.added) % self.capacity
        _set(self.tree, slots, np.full(len(slots), self.highest))

    def sample_items(self, batch_size: int) -> Batch:
        """One item from each of `batch_size` equal stretches of the summed priorities."""
        marks = (np.arange(batch_size) + self.rng.random(batch_size)) * self.tree[1] / batch_size
        newest = self.added - 1
        numbers = np.sort(newest - (newest - _find(self.tree, marks)) % self.capacity)
        priorities = self.tree[len(self.tree) // 2 + numbers % self.capacity]
        weights = priorities ** -(FIRST_BETA + (1 - FIRST_BETA) * self.progress())
        return self.fetch(numbers) | {"weight": torch.from_numpy(weights / weights.max()).float()}

    def set_errors(self, numbers: np.ndarray, errors: np.ndarray) -> None:
        order = errors.argsort()  # of a sequence's moves the largest error comes last, and stays
        priorities = (errors[order].astype(np.float64) + LEAST_ERROR) ** ALPHA
        _set(self.tree, numbers[order] % self.capacity, priorities)
        self.highest = max(self.highest, float(priorities[-1]))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"tree": self.tree, "highest": self.highest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.tree, self.highest = state["tree"], state["highest"]


class Prioritized(Addition):
    prioritized: bool = False

    def sample(self, replay_buffer: ReplayBuffer) -> Batch:
        if not isinstance(replay_buffer, PrioritizedBuffer):
            raise TypeError("prioritized=True needs a PrioritizedBuffer")
        self.sampled_from = replay_buffer
        return super().sample(replay_buffer)

    def losses(self, batch: Batch, q: Tensor, q_taken: Tensor, target: Tensor) -> Tensor:
        losses = super().losses(batch, q, q_taken, target)
        # Quantiles have no one error, so their loss stands in for it (Hessel et al., 2018).
        errors = (losses if hasattr(self.q_net, "quantiles") else target - q_taken).detach().abs()
        self.sampled_from.set_errors(batch["number"].cpu().numpy(), errors.cpu().numpy())
        return batch["weight"] * losses


@kernel
def _set(tree: np.ndarray, slots: np.ndarray, priorities: np.ndarray) -> None:
    for i, slot in enumerate(slots):
        node = len(tree) // 2 + slot
        tree[node] = priorities[i]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def _find(tree: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The slot in which each mark falls, with the priorities laid end to end."""
    slots = np.empty(len(marks), np.int64)
    for i, mark in enumerate(marks):
        node = 1
        while node < len(tree) // 2:
            node *= 2
            if mark >= tree[node] and tree[node + 1] > 0:  # rounding must not lead to an empty slot
                mark -= tree[node]
                node += 1
        slots[i] = node - len(tree) // 2
    return slots
