"""What a player chooses in one game, move by move, and the values behind each choice."""

import numpy as np

from dqn_checkpoint import Model
from dqn_snake.policy import Player, Policy
from env_snake import VectorSnakeEnv
from q_network import Actor

BATCH = 512  # states whose Q-values are worked out in one call


class Choices:
    """The next move needs only the choice. Q-values cost far less many at once, so they wait."""

    def __init__(self, player: Player, number: int, memory: np.ndarray | None = None) -> None:
        self.policy, self.numbers = Policy(player), np.array([number])
        self.actions: list[int] = []
        self._values: list[np.ndarray] = []
        self._waiting: list[np.ndarray] = []  # states that have no values yet
        self._actor = Actor(player.network) if isinstance(player, Model) else None
        self._recurrent = bool(self._actor and self._actor.recurrent)
        if memory is not None:
            self.policy.greedy.actors[0].memory[:] = memory

    @property
    def values(self) -> list[np.ndarray]:
        """For each choice, the value of each action."""
        self._catch_up()
        return self._values

    def memory(self) -> np.ndarray | None:
        """What a recurrent network remembers of this game so far."""
        if not self._recurrent:
            return None
        memories = self.policy.greedy.actors[0].memory
        return memories[self.numbers[0] % len(memories)].copy()

    def choose(self, envs: VectorSnakeEnv) -> None:
        if self._actor is None or self._recurrent:  # these give their values only once
            self._values.append(self.policy.values(envs, self.numbers)[0].copy())
            self.actions.append(int(self._values[-1].argmax()))
        else:
            self.actions.append(int(self.policy.actions(envs, self.numbers)[0]))
            self._waiting.append(envs.states[0])
            if len(self._waiting) == BATCH:
                self._catch_up()

    def _catch_up(self) -> None:
        if self._actor and self._waiting:
            self._values.extend(self._actor.q_values(np.array(self._waiting)))
            self._waiting.clear()
