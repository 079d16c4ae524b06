"""What a model or a script would do in each of some games."""

import numpy as np
import torch

from dqn_checkpoint import Model
from dqn_snake.baselines import Script
from dqn_snake.greedy import SLOTS, Greedy
from env_snake import VectorSnakeEnv

Player = Model | Script


class Policy:
    """A player in up to `games` games with consecutive numbers, from their first moves on."""

    def __init__(self, player: Player, games: int = SLOTS) -> None:
        self.player = player
        if isinstance(player, Model):
            self.greedy = Greedy(player.network, player.architecture, games)

    def values(self, envs: VectorSnakeEnv, numbers: np.ndarray) -> np.ndarray:
        """(games, actions): a model's Q-values, or a script's preferences. The argmax is played."""
        if isinstance(self.player, Script):
            return self.player.preferences(envs)
        _use_one_thread()
        return self.greedy.q_values(envs.states, numbers)

    def actions(self, envs: VectorSnakeEnv, numbers: np.ndarray) -> np.ndarray:
        """That argmax, which can be quicker to find than the values."""
        if isinstance(self.player, Script):
            return self.values(envs, numbers).argmax(axis=1)
        _use_one_thread()
        return self.greedy.actions(envs.states, numbers)


def _use_one_thread() -> None:
    if torch.get_num_threads() != 1:  # more are slower here, and would round differently too
        torch.set_num_threads(1)
