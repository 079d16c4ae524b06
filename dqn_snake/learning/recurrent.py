"""Recurrent DQN: a network with a memory, which learns from sequences of moves.

A network is recurrent if it has a `memory_dim`. Its `forward` then takes states of shape
(batch, time, ...) and a memory of (batch, memory_dim), and returns Q-values and the new memory.
"""

from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.inputs import whole
from dqn_snake.learning.networks import AsFloats, DuelingHead, Sizes, dense_layers
from dqn_snake.learning.returns import NStepReturns
from dqn_snake.settings import Needs
from replay_buffer import Transitions

RECURRENT = Needs("a recurrent --network", lambda run: hasattr(run.q_net, "memory_dim"))
WHOLE = ("state", "memory")  # the fields of a sequence that do not have one entry for each move


class RNNQNetwork(nn.Module):
    """An encoder, a recurrent core of the last hidden size, and a head that sees both."""

    core_type: type[nn.RNN | nn.GRU | nn.LSTM] = nn.RNN

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        *encoder_widths, self.memory_dim = sizes.hidden
        widths = (sizes.state_dim, *encoder_widths)
        self.encoder = nn.Sequential(AsFloats(sizes), *dense_layers(widths))
        self.core = self.core_type(widths[-1], self.memory_dim, batch_first=True)
        self.head = DuelingHead(widths[-1] + self.memory_dim, sizes.action_dim)

    def forward(self, states: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(states)
        recalled, memory = self.recall(encoded, memory[None])
        return self.head(torch.cat([encoded, recalled], dim=-1)), memory[0]

    def recall(self, encoded: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.core(encoded, memory)


class LSTMQNetwork(RNNQNetwork):
    core_type = nn.LSTM

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.memory_dim *= 2  # an LSTM also has a cell state

    def recall(self, encoded: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = (half.contiguous() for half in memory.chunk(2, dim=-1))
        recalled, halves = self.core(encoded, (hidden, cell))
        return recalled, torch.cat(halves, dim=-1)


class Sequences:
    """Gives stretches of moves, each with the memory that the network had at its start.

    A game's end closes its sequence early, and `valid` marks the moves that are real. So no
    sequence, and no loss, ever spans two games.
    """

    def __init__(
        self,
        returns: NStepReturns,
        sequence_length: Annotated[
            int, whole(1, 1000), RECURRENT, "The moves in one sequence."
        ] = 16,
    ) -> None:
        self.returns, self.length = returns, sequence_length
        self.open: dict[str, np.ndarray] = {}  # each board's unfinished sequence

    def add(self, step: Transitions) -> Transitions | None:
        facts = step._replace(state=None, next_state=None, memory=None).given()
        if not self.open:
            self._allocate(step, facts)
        each, time = np.arange(len(step.action)), self.open["time"]
        starting = time == 0
        self.open["memory"][starting] = step.memory[starting]
        self.open["state"][starting, 0] = step.state[starting]
        self.open["state"][each, time + 1] = step.next_state
        facts["ended"] = step.ended | (time + 1 == self.length)  # the sums of rewards stop there
        for name, values in facts.items():
            self.open[name][each, time] = values
        time += 1
        return self._close(np.flatnonzero(facts["ended"])) if facts["ended"].any() else None

    def _allocate(self, step: Transitions, facts: dict[str, np.ndarray]) -> None:
        count, *shape = step.state.shape
        padded = (count, self.length + self.returns.n_steps)
        self.open = {name: np.zeros(padded + v.shape[1:], v.dtype) for name, v in facts.items()}
        self.open["state"] = np.zeros((count, self.length + 1, *shape), step.state.dtype)
        self.open["memory"] = np.zeros_like(step.memory)
        self.open["time"] = np.zeros(count, np.int64)

    def _close(self, which: np.ndarray) -> Transitions:
        closed = {name: values[which] for name, values in self.open.items()}
        for values in self.open.values():
            values[which] = 0
        whole = {name: closed.pop(name) for name in WHOLE}
        valid = np.arange(self.length) < closed.pop("time")[:, None]
        later = np.arange(self.returns.n_steps)[:, None] + np.arange(self.length)
        ahead = {name: np.concatenate(v[:, later], axis=1) for name, v in closed.items()}
        sums = self.returns.sum_up(Transitions(**ahead))
        reward, done, steps = (v.reshape(valid.shape).astype(np.float32) for v in sums)
        moves = Transitions(**whole, **{name: v[:, : self.length] for name, v in closed.items()})
        return moves._replace(reward=reward, done=done, steps=steps, valid=valid)

    def state_dict(self) -> dict[str, Any]:
        return {"open": self.open}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.open = state["open"]


def as_moves(sequences: Transitions) -> Transitions:
    """Make a batch of sequences look like a batch of their moves."""
    row, time = sequences.valid.nonzero(as_tuple=True)
    facts = sequences._replace(state=None, memory=None, valid=None).given()
    moves = {name: v[row, time] if v.ndim > 1 else v[row] for name, v in facts.items()}
    return sequences._replace(**moves, place=(row, time))


def q_along_sequences(network: nn.Module, moves: Transitions, states: str) -> Tensor:
    q, _ = network(moves.state, moves.memory)  # (sequences, moves + 1, actions)
    row, time = moves.place
    return q[row, time + moves.steps.long() if states == "next_state" else time]
