"""Ways to try other moves than the best: at random, by a softmax, or by noise in the weights."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.settings import Needs, OneOf, Share, Spread, ZeroOrMore

SCHEDULES = OneOf("schedule", ("exponential", "linear"))
FIRST_SIGMA = 0.5  # of a noisy layer, over the root of the number of inputs

EPSILON = Needs("--epsilon-start above 0", lambda run: run.epsilon_start)
FALLING = Needs("--epsilon-end below the start", lambda run: run.epsilon_end != run.epsilon_start)
SOFTMAX = Needs("--temperature", lambda run: run.temperature)
MANY = Needs("--envs 2 or more", lambda run: run.envs > 1)


class Exploration:
    """Epsilon-greedy, unless a setting says more.

    One wrong move ends a game of thousands, so only careful boards see the late game. That is why
    the boards can explore by different amounts.
    """

    def __init__(
        self,
        *,
        epsilon_schedule: Annotated[
            str, SCHEDULES, FALLING, "The curve along which epsilon falls."
        ] = "exponential",
        epsilon_spread: Annotated[
            Spread, EPSILON, MANY, "The last board's epsilon is this many times smaller."
        ] = 1.0,
        safe_exploration: Annotated[
            Share, EPSILON, "The share of random moves that are drawn from the safe moves."
        ] = 0.0,
        temperature: Annotated[
            ZeroOrMore, "Draw each move from a softmax of this temperature; 0 takes the best."
        ] = 0.0,
        temperature_spread: Annotated[
            Spread, SOFTMAX, MANY, "The last board's temperature is this many times lower."
        ] = 1.0,
    ) -> None:
        self.epsilon_schedule, self.epsilon_spread = SCHEDULES(epsilon_schedule), epsilon_spread
        self.safe_exploration = safe_exploration
        self.temperature, self.temperature_spread = temperature, temperature_spread

    def decay(self, time: float) -> float:
        """How much of its fall epsilon still has before it, after `time` times `epsilon_decay`."""
        return max(0.0, 1 - time) if self.epsilon_schedule == "linear" else math.exp(-time)

    def epsilons(self, epsilon: float, boards: int) -> np.ndarray:
        return epsilon * _shares(self.epsilon_spread, boards)

    def random_actions(
        self, q: np.ndarray, safe_moves: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """Each action draws a lot, and the highest wins."""
        lots, careful = rng.random(q.shape), rng.random((len(q), 1)) < self.safe_exploration
        if safe_moves is not None:
            lots += safe_moves & careful
        elif self.safe_exploration:
            raise ValueError("safe_exploration needs the safe moves; pass them to select_actions")
        return lots.argmax(axis=1)

    def softmax_actions(self, q: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw each action with a chance in proportion to exp(Q / temperature).

        That tries the moves that nearly tie, and hardly ever one that is known to be deadly.
        """
        temperatures = self.temperature * _shares(self.temperature_spread, len(q))
        gumbel = -np.log(rng.standard_exponential(q.shape))
        return (q + temperatures[:, None] * gumbel).argmax(axis=1)  # the same as such a draw


@cache
def _shares(spread: float, boards: int) -> np.ndarray:
    return np.geomspace(1, 1 / spread, boards)


class NoisyLinear(nn.Linear):
    """A layer of a noisy network (Fortunato et al., 2018). Each weight is mean + sigma * noise.

    Each pass draws new noise, which its whole batch shares. Greedy play has none.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        sigma = FIRST_SIGMA / inputs**0.5
        self.weight_sigma = nn.Parameter(torch.full((outputs, inputs), sigma))
        self.bias_sigma = nn.Parameter(torch.full((outputs,), sigma))

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        noise = torch.randn(self.in_features + self.out_features).to(x.device)
        ins, outs = (noise.sign() * noise.abs().sqrt()).split([self.in_features, self.out_features])
        weight = self.weight + self.weight_sigma * torch.outer(outs, ins)
        return nn.functional.linear(x, weight, self.bias + self.bias_sigma * outs)


@contextmanager
def noise_on(layers: list[NoisyLinear]) -> Iterator[None]:
    for layer in layers:
        layer.train()
    yield
    for layer in layers:
        layer.eval()
