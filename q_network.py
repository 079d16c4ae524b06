"""Networks that map a state to one Q-value per action. They know nothing of Snake.

To add one, write a class that takes an `Architecture`, and name it in NETWORKS;
docs/tinkering.md has examples.
"""

import copy
import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.inputs import InputError, check_name
from dqn_snake.learning.networks import AsFloats, DuelingHead, NoisyQNetwork, Sizes, dense_layers
from dqn_snake.learning.quantile import QuantileQNetwork, RainbowQNetwork
from dqn_snake.learning.recurrent import LSTMQNetwork, RNNQNetwork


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


class Architecture(Sizes):
    """All that is needed to build a network again: its `kind`, and its sizes."""

    def build(self) -> nn.Module:
        network = NETWORKS[check_name("network", self.kind, NETWORKS)](self)
        if any(map(nn.parameter.is_lazy, network.parameters())):  # a first pass gives their sizes
            self.try_out(network, 2)
        return network

    def try_out(self, network: nn.Module, boards: int) -> Any:
        """What the network returns as the Q-values of so many blank states."""
        states = torch.zeros(boards, *self.state_shape)
        if memory_dim := getattr(network, "memory_dim", 0):
            return network(states[:, None], torch.zeros(boards, memory_dim))[0][:, 0]
        return network(states)


def mlp(architecture: Architecture) -> nn.Module:
    """A `QNetwork`, of the size that the state and the actions need."""
    if architecture.hidden != architecture.hidden[:1] * 3:
        raise InputError("the mlp network takes three equal hidden sizes, as 128 128 128")
    network = QNetwork(architecture.state_dim, architecture.action_dim, architecture.hidden[0])
    is_flat = len(architecture.state_shape) == 1
    return network if is_flat else nn.Sequential(AsFloats(architecture), network)


class TowersQNetwork(nn.Module):
    """The default's network: Q = V + A - max A, from one tower for the value V and one for A.

    Only the advantages A decide the move, and they do not see the `value_only` inputs. So what was
    learned on small boards carries over to large ones, although their values differ.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.as_floats = None if len(architecture.state_shape) == 1 else AsFloats(architecture)
        self.shared = architecture.state_dim - architecture.value_only
        first, *rest = architecture.hidden
        self.advantage_tower = Tower(self.shared, first, *rest, architecture.action_dim)
        self.value_tower = Tower(architecture.state_dim, math.ceil(first / 2), *rest, 1)

    def forward(self, state: Tensor) -> Tensor:
        x = self.as_floats(state) if self.as_floats else state
        value, advantages = self.value_tower(x), self.advantage_tower(x[..., : self.shared])
        return value + (advantages - advantages.amax(dim=-1, keepdim=True))


class Tower(nn.ModuleDict):
    """Linear layers with ReLU between them. They are numbered 0, 2, 4, as in nn.Sequential."""

    def __init__(self, *widths: int) -> None:
        super().__init__({str(2 * n): nn.Linear(*pair) for n, pair in enumerate(pairwise(widths))})

    def forward(self, x: Tensor) -> Tensor:
        first, *rest = self.values()
        x = first(x)
        for layer in rest:
            x = layer(x.relu_())  # on layers this small, an nn.ReLU would cost as much as they do
        return x


class DuelingQNetwork(nn.Sequential):
    def __init__(self, architecture: Architecture) -> None:
        widths = (architecture.state_dim, *architecture.hidden)
        head = DuelingHead(widths[-1], architecture.action_dim)
        super().__init__(AsFloats(architecture), *dense_layers(widths), head)


class ConvQNetwork(nn.Sequential):
    """Two convolutions, dense layers and a plain output, after Mnih et al. (2015)."""

    def __init__(self, architecture: Architecture) -> None:
        if len(architecture.state_shape) != 3:
            raise InputError("the conv network needs a picture; observe pixels or image")
        planes, height, width = architecture.state_shape
        widths = (32 * math.ceil(height / 2) * math.ceil(width / 2), *architecture.hidden)
        super().__init__(
            AsFloats(architecture, flatten=False),
            nn.Conv2d(planes, 16, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, kernel_size=3, padding=1, stride=2),
            nn.ReLU(),
            nn.Flatten(-3),
            *dense_layers(widths),
            nn.Linear(widths[-1], architecture.action_dim),
        )


NETWORKS: dict[str, Callable[[Architecture], nn.Module]] = {
    "mlp": mlp,
    "towers": TowersQNetwork,
    "dueling": DuelingQNetwork,
    "conv": ConvQNetwork,
    "rnn": RNNQNetwork,
    "lstm": LSTMQNetwork,
    "noisy": NoisyQNetwork,
    "quantile": QuantileQNetwork,
    "rainbow": RainbowQNetwork,
}


class Actor:
    """A network, and what it remembers of each game. Only recurrent networks remember anything."""

    def __init__(self, network: nn.Module, envs: int = 1) -> None:
        self.network = network.eval()
        self.device = next(network.parameters()).device
        self.recurrent = hasattr(network, "memory_dim")
        self.memory = np.zeros((envs, getattr(network, "memory_dim", 0)), np.float32)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        """(boards, ...) -> (boards, actions). Call it once per move: it advances the memory."""
        states = np.asarray(states)
        is_picture = states.dtype == np.uint8 and states.ndim > 2
        inputs = torch.from_numpy(np.ascontiguousarray(states, None if is_picture else np.float32))
        with torch.inference_mode():
            if not self.recurrent:
                q = self.network(inputs.to(self.device))
                return q.numpy(force=True).reshape(len(states), -1)  # in case it ends in squeeze()
            memory = torch.from_numpy(self.memory).to(self.device)
            q, memory = self.network(inputs.to(self.device)[:, None], memory)
            self.memory = memory.numpy(force=True)
            return q[:, 0].numpy(force=True)

    def forget(self, ended: np.ndarray | bool = True) -> None:
        """Clear the memory of the games that ended, or of all."""
        if self.recurrent:
            self.memory = np.where(np.reshape(ended, (-1, 1)), np.float32(0), self.memory)


def frozen_copy(network: nn.Module) -> nn.Module:
    """A copy that no gradient reaches."""
    twin = copy.deepcopy(network).requires_grad_(False)
    for layer in twin.modules():
        if isinstance(layer, nn.RNNBase):
            layer.flatten_parameters()  # or a GPU would pack its weights again at every call
    return twin


def blend(network: nn.Module, towards: nn.Module, share: float) -> None:
    """Move a network's weights this share of the way to another's."""
    for own, other in zip(*(n.state_dict().values() for n in (network, towards)), strict=True):
        own.copy_(own.lerp(other, share) if own.is_floating_point() else other)


if __name__ == "__main__":
    print("Q-values of a random state:", QNetwork()(torch.rand(10)).tolist())
