"""A network's greedy moves in many games at once, each exactly as if it were played alone."""

import math

import numpy as np
from torch import nn

from dqn_snake.inputs import InputError
from q_network import Actor, Architecture

# Matrix products round differently for different batch sizes, which can flip an argmax. So game
# number n always takes row n % SLOTS of a block of SLOTS rows, whatever else is being played.
SLOTS = 64


class Greedy:
    """Plays up to `games` games with consecutive numbers, from their first moves on."""

    def __init__(
        self, network: nn.Module, architecture: Architecture, games: int, slots: int = SLOTS
    ) -> None:
        self.slots = slots
        self.actors = [Actor(network, slots) for _ in range(math.ceil(games / slots))]
        dtype = np.uint8 if architecture.in_bytes else np.float32
        self.batch = np.zeros((len(self.actors), slots, *architecture.state_shape), dtype)

    def q_values(self, states: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """(games, actions). Call this or `actions` once per move: it advances a memory."""
        blocks, rows = numbers // self.slots % len(self.actors), numbers % self.slots
        self.batch[blocks, rows] = states
        used, places = np.unique(blocks, return_inverse=True)
        values = np.array([self.actors[i].q_values(self.batch[i]) for i in used])[places, rows]
        if not np.isfinite(values).all():  # the argmax of NaN would pass for a choice
            raise InputError(
                "the model's Q-values are NaN or infinite; check its network and its states"
            )
        return values

    def actions(self, states: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return self.q_values(states, numbers).argmax(axis=1)
