"""The replay buffer: a first-in, first-out memory that is sampled at random."""

import math
import random
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

BLOCKS = 8


class Transitions(NamedTuple):
    """Several transitions. Each field has one row for each: an array, or in a sample a tensor.

    Plain DQN has the first five. A field that the run does not need is None.
    """

    state: Any = None
    action: Any = None
    reward: Any = None
    next_state: Any = None
    done: Any = None  # by death or a win, after which nothing more can be earned
    steps: Any = None  # the moves from `state` to `next_state`, if they can be more than one

    # Noted when the move was made
    ended: Any = None  # the game is over: done, or cut off. The buffer does not keep this,
    greedy: Any = None  # nor this: the action was the one with the highest Q-value.
    value: Any = None  # that highest Q-value
    gap: Any = None  # how far the action's Q-value lay below it
    fatal: Any = None  # 1 for each action that would have killed the snake
    memory: Any = None  # a recurrent network's, before it saw the state

    # Added by prioritised replay, and for recurrent networks
    weight: Any = None  # of the loss
    number: Any = None  # by which the buffer knows the item
    valid: Any = None  # which moves of a sequence are real
    place: Any = None  # each move's sequence, and its time in that

    @classmethod
    def from_sample(cls, *five: Any) -> "Transitions":
        """What a buffer's `sample` gave, as tensors, arrays or lists."""
        state, action, reward, next_state, done = (
            v if torch.is_tensor(v) else torch.tensor(np.array(v)) for v in five
        )
        action, reward, done = action.long().ravel(), reward.float().ravel(), done.float().ravel()
        return cls(state.float(), action, reward, next_state.float(), done)

    def to(self, device: torch.device | str) -> "Transitions":
        return Transitions(**{name: values.to(device) for name, values in self.given().items()})

    def required(self, name: str, use: str) -> Any:
        """A field that only `select_actions` can fill."""
        if getattr(self, name) is None:
            raise ValueError(f"{use} needs what select_actions notes; store that with extend")
        return getattr(self, name)

    def given(self) -> dict[str, Any]:
        """The fields that are not None."""
        return {name: v for name, v in zip(self._fields, self, strict=True) if v is not None}


class ReplayBuffer:
    """Holds exactly the newest `capacity` items.

    Reaching into a deque takes time in proportion to its length. So `buffer` holds a few large
    NumPy blocks, not one entry per item, and a sample costs the same at any capacity.
    """

    has_extra_fields = False  # whether it holds more than the five that `sample` gives

    def __init__(self, capacity: int, *, seed: int | None = None) -> None:
        if capacity < 1:
            raise ValueError(f"the capacity must be at least 1, not {capacity}")
        self._capacity = int(capacity)
        self.block_size = math.ceil(capacity / BLOCKS)
        self.buffer: deque[np.ndarray] = deque()
        self.end = 0  # rows written, counted from the start of the oldest block
        self.added = 0  # all that were ever stored; each item's number is its place in that order
        self.progress = 0.0  # of the run, from 0 to 1, for a buffer that draws by it
        self.rng = np.random.default_rng(random.getrandbits(64) if seed is None else seed)

    @property
    def capacity(self) -> int:
        return self._capacity

    def __len__(self) -> int:
        return min(self.end, self.capacity) if self.buffer else 0

    def push(self, state: Any, action: Any, reward: Any, next_state: Any, done: Any) -> None:
        """Store a copy of one transition."""
        if next_state is None and not done:
            raise ValueError("next_state may only be None if the game is done")
        states = as_batch_of_one(state)
        next_states = np.zeros_like(states) if next_state is None else as_batch_of_one(next_state)
        rewards, dones = np.array([[float(reward)], [bool(done)]], np.float32)
        self.extend(Transitions(states, np.array([int(action)]), rewards, next_states, dones))

    def sample(self, batch_size: int) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Draw states, actions, rewards, next states and dones."""
        batch = self.sample_items(batch_size)
        return batch.state.float(), batch.action, batch.reward, batch.next_state.float(), batch.done

    def extend(self, items: Transitions) -> None:
        """Store copies of many transitions at once."""
        fields, count = items._replace(ended=None, greedy=None).given(), len(items.action)
        if not self.buffer:
            self._begin(fields)
        if fields.keys() != set(self.buffer[0].dtype.names or ()):
            raise ValueError(f"this buffer holds {self.buffer[0].dtype.names}, not {(*fields,)}")
        stored = 0
        while stored < count:
            if self.end == len(self.buffer) * self.block_size:
                self._add_block()
            row = self.end % self.block_size
            rows = self.buffer[-1][row : row + count - stored]
            for name, values in fields.items():
                rows[name] = values[stored : stored + len(rows)]
            stored += len(rows)
            self.end += len(rows)
        self.added += count

    def sample_items(self, batch_size: int) -> Transitions:
        """Draw different items uniformly, with all their fields."""
        if not 1 <= batch_size <= len(self):
            raise ValueError(f"cannot sample {batch_size} items from a buffer of {len(self)}")
        ages = self.rng.choice(len(self), batch_size, replace=False, shuffle=False)
        return self.fetch(np.sort(self.added - 1 - ages))

    def fetch(self, numbers: np.ndarray) -> Transitions:
        """The items with these numbers, which must be in rising order."""
        blocks, rows = np.divmod(numbers - (self.added - self.end), self.block_size)
        edges = blocks.searchsorted(np.arange(len(self.buffer) + 1)).tolist()
        batch = np.empty(len(numbers), self.buffer[0].dtype)
        for block, start, stop in zip(self.buffer, edges, edges[1:], strict=False):
            block.take(rows[start:stop], out=batch[start:stop], mode="clip")
        return Transitions(**_as_tensors(batch))

    def _begin(self, fields: dict[str, np.ndarray]) -> None:
        """The first items say what a row holds."""
        row = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
        self.buffer.append(np.zeros(self.block_size, row))
        self.end = 0
        self.has_extra_fields |= not fields.keys() <= set(Transitions._fields[:5])

    def _add_block(self) -> None:
        if self.end - self.block_size >= self.capacity:  # all of the oldest block has expired
            self.buffer.rotate(-1)
            self.end -= self.block_size
        else:
            self.buffer.append(np.zeros(self.block_size, self.buffer[0].dtype))

    def state_dict(self) -> dict[str, Any]:
        blocks, rng = list(map(_as_tensors, self.buffer)), self.rng.bit_generator.state
        return {"blocks": blocks, "end": self.end, "added": self.added, "rng": rng}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.buffer.clear()
        for block in state["blocks"]:
            fields = {name: np.asarray(values) for name, values in block.items()}
            self._begin(fields)
            for name, values in fields.items():
                self.buffer[-1][name] = values
        self.end, self.added = state["end"], state["added"]
        self.rng.bit_generator.state = state["rng"]


def as_batch_of_one(state: Any) -> np.ndarray:
    """A state of the shape (1, n), as PyTorch's tutorial has them, is one already."""
    state = np.asarray(state.detach().cpu() if torch.is_tensor(state) else state, np.float32)
    return state if state.shape[:-1] == (1,) else state[None]


def _as_tensors(rows: np.ndarray) -> dict[str, Tensor]:
    return {name: torch.from_numpy(rows[name].copy()) for name in rows.dtype.names or ()}
