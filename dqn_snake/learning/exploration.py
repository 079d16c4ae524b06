"""Other ways to explore than one epsilon that decays exponentially."""

from functools import cache

import numpy as np

from dqn_snake.learning.base import Addition


class LinearEpsilon(Addition):
    """Epsilon falls in a straight line, and reaches its end after `epsilon_decay` moves."""

    linear_epsilon: bool = False

    def decay(self) -> float:
        return max(0.0, 1 - self.learn_step / self.epsilon_decay)


class ManyBoards(Addition):
    """One wrong move ends a game of thousands, so only careful boards see the late game."""

    epsilon_spread: float = 1.0  # the last board explores this many times less than the first
    safe_exploration: float = 0.0  # the share of random moves that are drawn from the safe ones

    def epsilons(self) -> np.ndarray:
        return super().epsilons() * _shares(self.epsilon_spread, self.envs)

    def draw_lots(self, q: np.ndarray, safe_moves: np.ndarray | None) -> np.ndarray:
        lots = super().draw_lots(q, safe_moves)
        if safe_moves is not None:
            lots += safe_moves & (self.rng.random((len(q), 1)) < self.safe_exploration)
        return lots


class Softmax(Addition):
    """Draw each action with a chance in proportion to exp(Q / temperature).

    That tries the moves that nearly tie, and hardly ever one that is known to be deadly.
    """

    temperature: float = 0.0
    temperature_spread: float = 1.0  # the last board is this many times colder than the first

    def own_actions(self, q: np.ndarray) -> np.ndarray:
        temperatures = self.temperature * _shares(self.temperature_spread, self.envs)
        gumbel = -np.log(self.rng.standard_exponential(q.shape))
        return (q + temperatures[:, None] * gumbel).argmax(axis=1)  # the same as such a draw


@cache
def _shares(spread: float, boards: int) -> np.ndarray:
    return np.geomspace(1, 1 / spread, boards)
