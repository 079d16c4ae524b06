"""Replay buffers that draw some transitions more often than others."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import torch

from dqn_snake.inputs import number
from dqn_snake.jit import kernel
from replay_buffer import ReplayBuffer, Transitions

ALPHA, FIRST_BETA = 0.6, 0.4  # of prioritised replay
LEAST_ERROR = 1e-3  # so that every item keeps a chance


class ExploratoryBuffer(ReplayBuffer):
    """Favours the moves that were not greedy.

    Nearly all moves of a good player are greedy, and only the others tell whether a different move
    would have been better.
    """

    def __init__(
        self,
        capacity: int,
        greedy_weight: Annotated[
            float, number(1e-6, 1), "A greedy move is replayed this many times as often as another."
        ] = 1.0,
        **options: Any,
    ) -> None:
        super().__init__(capacity, **options)
        self.greedy_weight = greedy_weight
        self.exploratory = np.zeros(0, np.int64)  # the numbers of those items

    def extend(self, items: Transitions) -> None:
        if items.greedy is None:
            raise ValueError("exploratory replay must know which moves were greedy; use extend")
        numbers = np.append(self.exploratory, self.added + np.flatnonzero(~items.greedy))
        super().extend(items)
        self.exploratory = numbers[numbers >= self.added - len(self)]

    def sample_items(self, batch_size: int) -> Transitions:
        """Every item has the weight of a greedy one, and the exploratory ones the rest on top."""
        on_top = (1 - self.greedy_weight) * len(self.exploratory)
        extra = self.rng.binomial(batch_size, on_top / (on_top + self.greedy_weight * len(self)))
        any_items = self.rng.integers(self.added - len(self), self.added, batch_size - extra)
        return self.fetch(np.sort(np.append(any_items, self.rng.choice(self.exploratory, extra))))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"exploratory": torch.tensor(self.exploratory)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.exploratory = np.asarray(state["exploratory"])


class PrioritizedBuffer(ReplayBuffer):
    """Prioritised replay (Schaul et al., 2016) favours surprises.

    An item is drawn in proportion to its last error ** ALPHA. That skews what is learned, so each
    loss is weighted down by as much, raised to a power beta that reaches 1 at the end of the run.
    """

    has_extra_fields = True  # a sample has weights

    def __init__(self, capacity: int, **options: Any) -> None:
        super().__init__(capacity, **options)
        # A sum tree: node n is the sum of 2n and 2n + 1, and the second half are the priorities.
        self.tree = np.zeros(2 << (self.capacity - 1).bit_length())
        self.highest = 1.0

    def extend(self, items: Transitions) -> None:
        """A new item gets the highest priority so far, so that it is soon seen."""
        first = self.added
        super().extend(items)
        slots = np.arange(first, self.added) % self.capacity
        _set(self.tree, slots, np.full(len(slots), self.highest))

    def sample_items(self, batch_size: int) -> Transitions:
        """One item from each of `batch_size` equal stretches of the summed priorities."""
        marks = (np.arange(batch_size) + self.rng.random(batch_size)) * self.tree[1] / batch_size
        newest = self.added - 1
        numbers = np.sort(newest - (newest - _find(self.tree, marks)) % self.capacity)
        priorities = self.tree[len(self.tree) // 2 + numbers % self.capacity]
        weights = priorities ** -(FIRST_BETA + (1 - FIRST_BETA) * self.progress)
        weight = torch.from_numpy(weights / weights.max()).float()
        return self.fetch(numbers)._replace(weight=weight, number=torch.from_numpy(numbers))

    def set_errors(self, numbers: np.ndarray, errors: np.ndarray) -> None:
        order = errors.argsort()  # of a sequence's moves the largest error comes last, and stays
        priorities = (errors[order].astype(np.float64) + LEAST_ERROR) ** ALPHA
        _set(self.tree, numbers[order] % self.capacity, priorities)
        self.highest = max(self.highest, float(priorities[-1]))

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"tree": torch.tensor(self.tree), "highest": self.highest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.tree, self.highest = np.asarray(state["tree"]).copy(), state["highest"]


REPLAYS: dict[str, Callable[..., ReplayBuffer]] = {
    "uniform": ReplayBuffer,
    "exploratory": ExploratoryBuffer,
    "prioritized": PrioritizedBuffer,
}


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
