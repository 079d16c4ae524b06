"""A player's values in many games at once, each of them exactly as if it were played alone."""

import math

import numpy as np
import torch

from dqn_checkpoint import Model
from dqn_snake.baselines import Script
from env_snake import VectorSnakeEnv
from q_network import Actor

Player = Model | Script

# Matrix products round differently for different batch sizes, which can flip an argmax. So game
# number n always takes row n % SLOTS of a block of SLOTS rows, whatever else is being played.
SLOTS = 64


class Policy:
    """A player in up to `games` games with consecutive numbers, from their first moves on."""

    def __init__(self, player: Player, games: int = SLOTS) -> None:
        self.player = player
        if isinstance(player, Model):
            self.actors = [Actor(player.network, SLOTS) for _ in range(math.ceil(games / SLOTS))]
            dtype = np.uint8 if player.architecture.in_bytes else np.float32
            shape = len(self.actors) * SLOTS, *player.architecture.state_shape
            self.batch = np.zeros(shape, dtype)
            self.in_one_call = len(self.actors) > 1 and self._rounds_alike()

    def values(self, envs: VectorSnakeEnv, numbers: np.ndarray) -> np.ndarray:
        """(games, actions): a model's Q-values, or a script's preferences. The argmax is played."""
        if isinstance(self.player, Script):
            return self.player.preferences(envs)
        rows = numbers % len(self.batch)
        self.batch[rows] = envs.states
        if len(self.actors) == 1 or (self.in_one_call and 2 * len(rows) > len(self.batch)):
            values = self._q_values(0, self.batch)
        else:
            values = self._by_blocks(self.batch, np.unique(rows // SLOTS).tolist())
        return self.player.checked(values.take(rows, axis=0))

    def _by_blocks(self, batch: np.ndarray, blocks: list[int]) -> np.ndarray:
        parts = [self._q_values(i, batch[i * SLOTS : (i + 1) * SLOTS]) for i in blocks]
        values = np.zeros((len(self.actors), *parts[0].shape), np.float32)
        values[blocks] = parts
        return values.reshape(len(batch), -1)

    def _q_values(self, block: int, states: np.ndarray) -> np.ndarray:
        if torch.get_num_threads() != 1:  # more are slower here, and would round differently too
            torch.set_num_threads(1)
        return self.actors[block].q_values(states)

    def _rounds_alike(self) -> bool:
        """One call for all blocks is far quicker, and on many machines it gives the same bits."""
        if self.actors[0].recurrent:
            return False
        noise = np.random.default_rng(0).random(self.batch.shape, np.float32)
        states = (noise * 255).astype(np.uint8) if self.batch.dtype == np.uint8 else noise
        apart = self._by_blocks(states, list(range(len(self.actors))))
        return np.array_equal(apart, self._q_values(0, states))
