"""Batches and networks to try an answer on, and what the project's own agent makes of them."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from dqn_agent import DQNAgent
from given import Batch
from marking.verdict import Words
from q_network import QNetwork
from replay_buffer import ReplayBuffer, Transitions

ROWS, INPUTS, ACTIONS, GAMMA, RATE = 36, 5, 3, 0.8, 0.05
BROADCAST = Words(
    "A (batch, 1) tensor has met a (batch,) tensor, and torch has broadcast them.",
    "形状为 (batch, 1) 的张量遇到了 (batch,) 的张量，torch 对它们做了广播。",
)
WHOLE_COLUMNS = Words(
    "An index such as q[:, actions] takes whole columns, and not one Q-value from each row.",
    "q[:, actions] 这样的下标取出的是整列，而不是每行一个 Q 值。",
)


def new_network() -> nn.Module:
    """Its Q-values lie on both sides of 0, and each action is the best in some states."""
    network = QNetwork(INPUTS, ACTIONS, hidden_dim=16)
    for name, weights in network.named_parameters():
        nn.init.normal_(weights, std=0.35 if "weight" in name else 0.05)
    with torch.no_grad():
        network.out.bias.sub_(network(2 * torch.randn(500, INPUTS)).median(dim=0).values)
    return network


def new_batch(size: int = ROWS) -> Batch:
    rows, (state, next_state) = torch.arange(size), 2 * torch.randn(2, size, INPUTS)
    done, steps = (rows % 4 == 1).float(), 1.0 + rows % 5
    return Batch(state, rows % ACTIONS, 2 * torch.randn(size), next_state, done, steps)


def targets_of(batch: Batch, chooser: nn.Module, valuer: nn.Module, gamma: float = GAMMA) -> Tensor:
    """With one network in both roles, Double DQN is plain DQN."""
    agent = DQNAgent(INPUTS, ACTIONS, "cpu", gamma, double=True, network=chooser, seed=0)
    agent.target_q_net = valuer
    return agent.learning_target(Transitions(*batch)).detach()


def update_of(batch: Batch, targets: Tensor, q_net: nn.Module) -> tuple[Tensor, float]:
    """How an update would change the weights, and its loss."""
    size = len(targets)
    agent = DQNAgent(INPUTS, ACTIONS, "cpu", batch_size=size, network=copy.deepcopy(q_net), seed=0)
    agent.optimizer = torch.optim.SGD(agent.q_net.parameters(), RATE)
    buffer = ReplayBuffer(size, seed=0)
    for state, action, target in zip(batch.state, batch.action, targets, strict=True):
        buffer.push(state.numpy(), action, target, state.numpy(), True)  # its reward is its target
    loss = agent.update(buffer, None)
    return weights_of(agent.q_net) - weights_of(q_net), loss


def warm_up() -> None:
    """torch imports much of itself only when the first optimiser is made."""
    update_of(new_batch(), torch.zeros(ROWS), new_network())


def weights_of(network: nn.Module) -> Tensor:
    return parameters_to_vector(network.parameters()).detach()


def same(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and torch.allclose(one.float(), other, rtol=1e-3, atol=1e-5)
