"""Networks that map a state to one Q-value per action. They know nothing of Snake."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

NETWORKS = ("mlp", "dueling", "conv", "rnn", "lstm")


class QNetwork(nn.Module):
    """The tutorial's network: three hidden layers."""

    def __init__(self, state_dim: int = 10, action_dim: int = 4, hidden_dim: int = 128) -> None:
        super().__init__()
        self.fc1 = nn.Linear(state_dim, hidden_dim)
        self.fc2 = nn.Linear(hidden_dim, hidden_dim)
        self.fc3 = nn.Linear(hidden_dim, hidden_dim)
        self.out = nn.Linear(hidden_dim, action_dim)

    def forward(self, state: Tensor) -> Tensor:  # (..., state_dim) -> (..., action_dim)
        x = torch.relu(self.fc1(state))
        x = torch.relu(self.fc2(x))
        x = torch.relu(self.fc3(x))
        return self.out(x)


class DuelingHead(nn.Module):
    """Q = the state's value + each action's advantage, so that every sample teaches the value."""

    def __init__(self, inputs: int, action_dim: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, 1 + action_dim)
        # value + advantage - mean advantage, as one product: far quicker than three small steps.
        combine = torch.cat([torch.ones(1, action_dim), torch.eye(action_dim) - 1 / action_dim])
        self.combine: Tensor
        self.register_buffer("combine", combine, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) @ self.combine


class Inputs(nn.Module):
    """Makes a state into floats. Pictures stay bytes until here, which keeps the buffer small."""

    def __init__(self, architecture: "Architecture", flatten: bool = True) -> None:
        super().__init__()
        self.in_bytes = architecture.in_bytes
        self.axes = len(architecture.state_shape) if flatten else 1

    def forward(self, state: Tensor) -> Tensor:
        x = state.flatten(-self.axes)
        return x.to(torch.float32, copy=True).mul_(1 / 255) if self.in_bytes else x


class DuelingQNetwork(nn.Sequential):
    def __init__(self, architecture: "Architecture") -> None:
        widths = (architecture.state_dim, *architecture.hidden)
        head = DuelingHead(widths[-1], architecture.action_dim)
        super().__init__(Inputs(architecture), *dense_layers(widths), head)


class ConvQNetwork(nn.Sequential):
    """Two convolutions, dense layers and a plain output, after Mnih et al. (2015)."""

    def __init__(self, architecture: "Architecture") -> None:
        planes, height, width = architecture.state_shape
        widths = (32 * math.ceil(height / 2) * math.ceil(width / 2), *architecture.hidden)
        super().__init__(
            Inputs(architecture, flatten=False),
            nn.Conv2d(planes, 16, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, kernel_size=3, padding=1, stride=2),
            nn.ReLU(),
            nn.Flatten(-3),
            *dense_layers(widths),
            nn.Linear(widths[-1], architecture.action_dim),
        )


class RecurrentQNetwork(nn.Module):
    """An encoder, an RNN or LSTM core of the last hidden size, and a head that sees both."""

    def __init__(self, architecture: "Architecture") -> None:
        super().__init__()
        *encoder_widths, width = architecture.hidden
        widths = (architecture.state_dim, *encoder_widths)
        self.encoder = nn.Sequential(Inputs(architecture), *dense_layers(widths))
        core = nn.LSTM if architecture.kind == "lstm" else nn.RNN
        self.core = core(widths[-1], width, batch_first=True)
        self.head = DuelingHead(widths[-1] + width, architecture.action_dim)
        self.memory_dim = 2 * width if core is nn.LSTM else width  # an LSTM also has a cell state

    def forward(self, states: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, time, ...) and (batch, memory_dim) -> (batch, time, actions) and new memory."""
        encoded = self.encoder(states)
        if isinstance(self.core, nn.LSTM):
            hidden, cell = (half.contiguous() for half in memory[None].chunk(2, dim=-1))
            recalled, halves = self.core(encoded, (hidden, cell))
            memory = torch.cat(halves, dim=-1)
        else:
            recalled, memory = self.core(encoded, memory[None])
        return self.head(torch.cat([encoded, recalled], dim=-1)), memory[0]


def dense_layers(widths: tuple[int, ...]) -> list[nn.Module]:
    pairs = pairwise(widths)
    return [layer for pair in pairs for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]


@dataclass(frozen=True)
class Architecture:
    """All that is needed to build a network again. The defaults are the tutorial's."""

    kind: str = "mlp"
    state_shape: tuple[int, ...] = (10,)
    action_dim: int = 4
    hidden: tuple[int, ...] = (128, 128, 128)
    in_bytes: bool = False  # states are pictures from 0 to 255

    @property
    def state_dim(self) -> int:
        return math.prod(self.state_shape)

    def build(self) -> nn.Module:
        if self.kind == "mlp":
            if self.hidden != self.hidden[:1] * 3:
                raise ValueError("the mlp network takes three equal hidden sizes, as 128 128 128")
            network = QNetwork(self.state_dim, self.action_dim, self.hidden[0])
            return network if len(self.state_shape) == 1 else nn.Sequential(Inputs(self), network)
        if self.kind == "dueling":
            return DuelingQNetwork(self)
        if self.kind == "conv":
            if len(self.state_shape) != 3:
                raise ValueError("the conv network needs a picture; observe pixels or image")
            return ConvQNetwork(self)
        if self.kind in ("rnn", "lstm"):
            return RecurrentQNetwork(self)
        raise ValueError(f"unknown network '{self.kind}'; choose from: {', '.join(NETWORKS)}")


class Actor:
    """A network, and what it remembers of each game. Only recurrent networks remember anything."""

    def __init__(self, network: nn.Module, games: int = 1) -> None:
        self.network = network
        self.device = next(network.parameters()).device
        self.recurrent = isinstance(network, RecurrentQNetwork)
        width = network.memory_dim if isinstance(network, RecurrentQNetwork) else 0
        self.memory = np.zeros((games, width), np.float32)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        """(games, ...) -> (games, actions). Call it once per move: it advances the memory."""
        with torch.inference_mode():
            inputs = torch.from_numpy(states).to(self.device)
            if not self.recurrent:
                return self.network(inputs).cpu().numpy()
            q, memory = self.network(inputs[:, None], torch.from_numpy(self.memory).to(self.device))
            self.memory = memory.cpu().numpy()
            return q[:, 0].cpu().numpy()

    def forget(self, ended: np.ndarray | bool = True) -> None:
        """Clear the memory of the games that ended, or of all."""
        if self.recurrent:
            self.memory = np.where(np.reshape(ended, (-1, 1)), np.float32(0), self.memory)


if __name__ == "__main__":
    print("Q-values of a random state:", QNetwork()(torch.rand(10)).tolist())
