"""The types that the parts of your DQN hand to each other. There is nothing to write here."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

Cell = tuple[int, int]  # (x, y). The top left cell is (0, 0), and y grows downward.
UP, DOWN, LEFT, RIGHT = range(4)


class Step(NamedTuple):
    """One move, as the game reports it."""

    state: np.ndarray
    action: int
    reward: float
    next_state: np.ndarray
    ending: str | None  # "wall", "body", "win" or "stall", or None if the game goes on


class Transition(NamedTuple):
    """What the buffer keeps of one move, or of several moves in a row."""

    state: np.ndarray
    action: int
    reward: float
    next_state: np.ndarray
    done: bool  # nothing more can be earned after `next_state`
    steps: int = 1  # the number of moves from `state` to `next_state`


class Batch(NamedTuple):
    """Several transitions as tensors, with one row for each transition."""

    state: Tensor  # (batch, inputs), floats
    action: Tensor  # (batch,), whole numbers
    reward: Tensor  # (batch,), floats
    next_state: Tensor  # (batch, inputs), floats
    done: Tensor  # (batch,), 1.0 or 0.0
    steps: Tensor  # (batch,), floats


class Plan(NamedTuple):
    """How long to train, and how often to do what. The first move has the number 1."""

    moves: int  # in all games together
    exploring_moves: int  # epsilon falls during these
    warmup: int  # the first so many moves are only stored
    update_every: int  # moves
    renew_every: int  # moves

    def epsilon(self, move: int) -> float:
        return max(0.02, 1 - move / self.exploring_moves)
