"""Recurrent DQN: a network with a memory, which learns from sequences of moves.

A network is recurrent if it has a `memory_dim`. Its `forward` then takes states of shape
(batch, time, ...) and a memory of (batch, memory_dim), and returns Q-values and the new memory.
"""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.learning.base import Addition
from dqn_snake.learning.layers import AsFloats, DuelingHead, dense_layers
from replay_buffer import Batch, ReplayBuffer

if TYPE_CHECKING:
    from dqn_agent import Choice
    from q_network import Architecture


class RNNQNetwork(nn.Module):
    """An encoder, a recurrent core of the last hidden size, and a head that sees both."""

    core_type: type[nn.RNN | nn.GRU | nn.LSTM] = nn.RNN

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__()
        *encoder_widths, self.memory_dim = architecture.hidden
        widths = (architecture.state_dim, *encoder_widths)
        self.encoder = nn.Sequential(AsFloats(architecture), *dense_layers(widths))
        self.core = self.core_type(widths[-1], self.memory_dim, batch_first=True)
        self.head = DuelingHead(widths[-1] + self.memory_dim, architecture.action_dim)

    def forward(self, states: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(states)
        recalled, memory = self.recall(encoded, memory[None])
        return self.head(torch.cat([encoded, recalled], dim=-1)), memory[0]

    def recall(self, encoded: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.core(encoded, memory)


class LSTMQNetwork(RNNQNetwork):
    core_type = nn.LSTM

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__(architecture)
        self.memory_dim *= 2  # an LSTM also has a cell state

    def recall(self, encoded: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = (half.contiguous() for half in memory.chunk(2, dim=-1))
        recalled, halves = self.core(encoded, (hidden, cell))
        return recalled, torch.cat(halves, dim=-1)


class Recurrent(Addition):
    """Makes a batch of sequences look like a batch of their moves."""

    def select_actions(
        self, states: np.ndarray, safe_moves: np.ndarray | None = None, force_random: bool = False
    ) -> "Choice":
        memory = self.actor.memory  # before it has seen these states
        choice = super().select_actions(states, safe_moves, force_random)
        choice.notes["memory"] = memory
        return choice

    def sample(self, replay_buffer: ReplayBuffer) -> Batch:
        sequences = super().sample(replay_buffer)
        whole = {name: sequences.pop(name) for name in ("state", "memory")}
        row, time = sequences.pop("valid").nonzero(as_tuple=True)
        moves = {name: v[row, time] if v.ndim > 1 else v[row] for name, v in sequences.items()}
        return whole | moves | {"row": row, "time": time}

    def q_values(self, network: nn.Module, batch: Batch, states: str) -> Tensor:
        q, _ = network(batch["state"], batch["memory"])  # (sequences, moves + 1, actions)
        later = batch["steps"].long() if states == "next_state" else 0
        return q[batch["row"], batch["time"] + later]
