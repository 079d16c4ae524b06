"""Part 1: write DQN. README.md describes each task, and README.zh-CN.md does so in Chinese.

Replace each `raise NotImplementedError` with your code, and run `python homework/check.py`.
"""

import numpy as np
import torch
from torch import Tensor, nn

from given import DOWN, LEFT, RIGHT, UP, Batch, Cell, Plan, Step, Transition  # noqa: F401
from snake_agent import Agent, Game


def make_state(snake: list[Cell], food: Cell, heading: int, width: int, height: int) -> np.ndarray:
    """Task `state`: the ten numbers that the network sees. `snake` lists the head first."""
    raise NotImplementedError


def choose_action(q_values: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """Task `choice`: a random action with a chance of epsilon, and otherwise the best one."""
    raise NotImplementedError


class Buffer:
    """Task `buffer`: a memory of the newest `capacity` transitions."""

    def __init__(self, capacity: int) -> None:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def push(self, transition: Transition) -> None:
        raise NotImplementedError

    def sample(self, batch_size: int, rng: np.random.Generator) -> list[Transition]:
        raise NotImplementedError


def is_done(ending: str | None) -> bool:
    """Task `done`: is the state after a move with this ending worth nothing more?"""
    raise NotImplementedError


def dqn_target(batch: Batch, target_net: nn.Module, gamma: float) -> Tensor:
    """Task `target`: what Q(state, action) should be, for each transition of the batch."""
    raise NotImplementedError


def update_network(
    batch: Batch, targets: Tensor, q_net: nn.Module, optimizer: torch.optim.Optimizer
) -> float:
    """Task `update`: take one gradient step toward the targets, and return the loss."""
    raise NotImplementedError


def double_target(batch: Batch, q_net: nn.Module, target_net: nn.Module, gamma: float) -> Tensor:
    """Task `double`: the targets of Double DQN."""
    raise NotImplementedError


def n_step_transition(steps: list[Step], gamma: float) -> Transition:
    """Task `n-step`: one transition from several moves in a row, which are listed oldest first."""
    raise NotImplementedError


def train_loop(game: Game, agent: Agent, plan: Plan) -> None:
    """Task `loop`: play, store, learn and renew the target network, as the plan says."""
    raise NotImplementedError
