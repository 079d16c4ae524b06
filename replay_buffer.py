"""The replay buffer: a first-in, first-out memory that is sampled at random."""

import math
from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor

Items = dict[str, np.ndarray]  # named arrays, each with one row per item
Batch = dict[str, Tensor]  # the same, as tensors
BLOCKS = 8


class ReplayBuffer:
    """Holds exactly the newest `capacity` items.

    Reaching into a deque takes time in proportion to its length. So `buffer` holds a few large
    NumPy blocks, not one entry per item, and a sample costs the same at any capacity.
    """

    def __init__(self, capacity: int, *, seed: int | None = None) -> None:
        if capacity < 1:
            raise ValueError(f"the capacity must be at least 1, not {capacity}")
        self.capacity = int(capacity)
        self.block_size = math.ceil(capacity / BLOCKS)
        self.buffer: deque[np.ndarray] = deque()
        self.end = 0  # rows written, counted from the start of the oldest block
        self.added = 0  # all that were ever stored; each item's number is its place in that order
        self.rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return min(self.end, self.capacity)

    def push(self, state: Any, action: Any, reward: Any, next_state: Any, done: Any) -> None:
        """Store a copy of one transition."""
        self.extend(
            {
                "state": np.asarray(state, np.float32)[None],
                "action": np.array([int(action)], np.int64),
                "reward": np.array([float(reward)], np.float32),
                "next_state": np.asarray(next_state, np.float32)[None],
                "done": np.array([bool(done)], np.float32),
                "steps": np.ones(1, np.float32),  # moves between state and next_state
            }
        )

    def sample(self, batch_size: int) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Draw states, actions, rewards, next states and dones."""
        batch = self.sample_items(batch_size)
        states, next_states = batch["state"].float(), batch["next_state"].float()
        return states, batch["action"], batch["reward"], next_states, batch["done"]

    def extend(self, items: Items) -> None:
        """Store copies of many items. The buffer does not care what the names mean."""
        count = len(next(iter(items.values()), ()))
        stored = 0
        while stored < count:
            if self.end == len(self.buffer) * self.block_size:
                self._add_block(items)
            row = self.end % self.block_size
            rows = self.buffer[-1][row : row + count - stored]
            for name, values in items.items():
                rows[name] = values[stored : stored + len(rows)]
            stored += len(rows)
            self.end += len(rows)
        self.added += count

    def sample_items(self, batch_size: int) -> Batch:
        """Draw different items uniformly, as one tensor per name."""
        if not 1 <= batch_size <= len(self):
            raise ValueError(f"cannot sample {batch_size} items from a buffer of {len(self)}")
        ages = self.rng.choice(len(self), batch_size, replace=False, shuffle=False)
        return self.fetch(np.sort(self.added - 1 - ages))

    def fetch(self, numbers: np.ndarray) -> Batch:
        """The items with these numbers, which must be in rising order."""
        blocks, rows = np.divmod(numbers - (self.added - self.end), self.block_size)
        edges = blocks.searchsorted(np.arange(len(self.buffer) + 1)).tolist()
        batch = np.empty(len(numbers), self.buffer[0].dtype)
        for block, start, stop in zip(self.buffer, edges, edges[1:], strict=False):
            block.take(rows[start:stop], out=batch[start:stop], mode="clip")
        items = {name: batch[name].copy() for name in batch.dtype.names or ()} | {"number": numbers}
        return {name: torch.from_numpy(values) for name, values in items.items()}

    def _add_block(self, items: Items) -> None:
        if self.end - self.block_size >= self.capacity:  # all of the oldest block has expired
            self.buffer.rotate(-1)
            self.end -= self.block_size
        else:
            row = [(name, values.dtype, values.shape[1:]) for name, values in items.items()]
            self.buffer.append(np.zeros(self.block_size, row))

    def state_dict(self) -> dict[str, Any]:
        rng = self.rng.bit_generator.state
        return {"blocks": list(self.buffer), "end": self.end, "added": self.added, "rng": rng}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.buffer, self.end, self.added = deque(state["blocks"]), state["end"], state["added"]
        self.rng.bit_generator.state = state["rng"]
