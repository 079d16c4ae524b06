"""The checks of the targets and of the update.

A usual mistake is known by its result: the project's agent gives the same, when it is handed a
batch or a network that has been changed to match.
"""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from dqn_agent import DQNAgent
from given import Batch
from marking.report import Mistake, require
from q_network import QNetwork
from replay_buffer import ReplayBuffer, Transitions

ROWS, INPUTS, ACTIONS, GAMMA, RATE = 12, 5, 3, 0.8, 0.05
BROADCAST = "A (batch, 1) tensor has met a (batch,) tensor, and torch has broadcast them"


def check_target(yours: Any) -> None:
    target_net = _network()
    _check_targets(lambda batch: yours.dqn_target(batch, target_net, GAMMA), target_net, target_net)


def check_double(yours: Any) -> None:
    q_net, target_net = _network(), _network()

    def yours_for(batch: Batch) -> Tensor:
        return yours.double_target(batch, q_net, target_net, GAMMA)

    roles = {
        "The target network both chooses and values, as in plain DQN.": (target_net, target_net),
        "The main network both chooses and values the next action.": (q_net, q_net),
        "The two networks have each other's jobs.": (target_net, q_net),
    }
    _check_targets(yours_for, q_net, target_net, roles)


def _check_targets(
    yours_for: Callable[[Batch], Any],
    chooser: nn.Module,
    valuer: nn.Module,
    wrong_roles: dict[str, tuple[nn.Module, nn.Module]] | None = None,
) -> None:
    batch = _batch()
    got = yours_for(given := copy.deepcopy(batch))
    require(torch.is_tensor(got), f"It returned {type(got).__name__}, and not a tensor.")
    require(got.shape != (ROWS, ROWS), f"{BROADCAST} to (batch, batch).")
    require(got.shape == (ROWS,), f"The shape is {tuple(got.shape)}, for {ROWS} transitions.")
    require(all(map(torch.equal, given, batch)), "It changes the batch, which is needed again.")
    if _same(got, _targets(batch, chooser, valuer)):
        require(not got.requires_grad, "A gradient can flow through the target, and would move it.")
        return

    for fault, roles in (wrong_roles or {}).items():
        require(not _same(got, _targets(batch, *roles)), fault)
    done, steps, alive = batch.done, batch.steps, 1 - batch.done
    changes: dict[str, dict[str, Tensor]] = {
        "It counts on a future after the game is done.": {"done": 0 * done},
        "It keeps the future only where the game is done.": {"done": alive},
        "It drops the reward of a game's last move.": {"reward": batch.reward * alive},
        "It leaves out the reward.": {"reward": 0 * batch.reward},
        "The future is not discounted.": {"steps": 0 * steps},
        "It values the state before the move.": {"next_state": batch.state},
    }
    one_step = batch._replace(steps=torch.ones(ROWS))
    for fault, change in changes.items():  # alone, or together with the mistake after this loop
        for base in (batch, one_step):
            require(not _same(got, _targets(base._replace(**change), chooser, valuer)), fault)
    require(
        not _same(got, _targets(one_step, chooser, valuer)),
        "It discounts once, although the next state may lie several `steps` ahead.",
    )
    alone = [yours_for(Batch(*(column[n, None] for column in batch))) for n in range(ROWS)]
    require(
        _same(got, torch.cat([target.reshape(-1) for target in alone])),
        "A target depends on other rows of the batch. Over which dimension do you look?",
    )
    raise Mistake("The values are wrong. Work out one transition by hand, and compare.")


def _targets(batch: Batch, chooser: nn.Module, valuer: nn.Module) -> Tensor:
    """With one network in both roles, Double DQN is plain DQN."""
    agent = DQNAgent(INPUTS, ACTIONS, "cpu", GAMMA, double=True, network=chooser, seed=0)
    agent.target_q_net = valuer
    return agent.learning_target(Transitions(*batch)).detach()


def check_update(yours: Any) -> None:
    q_net = _network()
    optimizer = torch.optim.SGD(q_net.parameters(), RATE)
    for is_first in (True, False):
        batch, targets, before = _batch(), torch.randn(ROWS), copy.deepcopy(q_net)
        loss = yours.update_network(copy.deepcopy(batch), targets.clone(), q_net, optimizer)
        change = _weights(q_net) - _weights(before)
        right, right_loss = _update(batch, targets, before)
        if not _same(change, right):
            require(is_first, "The first update is right, but its gradient is still in the second.")
            raise Mistake(_fault_of_update(change, batch, targets, before))
        require(isinstance(loss, float), f"It returned {type(loss).__name__}, and not a float.")
        require(abs(loss / right_loss - 1) < 1e-3, "It must return the loss from before the step.")


def _fault_of_update(change: Tensor, batch: Batch, targets: Tensor, q_net: nn.Module) -> str:
    right, _ = _update(batch, targets, q_net)
    greedy = batch._replace(action=q_net(batch.state).argmax(dim=1))
    later = batch._replace(state=batch.next_state)
    pulled_to_the_mean, _ = _update(batch, targets.mean().repeat(ROWS), q_net)
    for wrong, fault in (
        (0 * right, "The weights have not changed."),
        (pulled_to_the_mean, f"{BROADCAST}: every Q-value is compared with every target."),
        (ROWS * right, "The squared errors are added up, so a larger batch takes a larger step."),
        (_update(greedy, targets, q_net)[0], "It trains the best action, not the one taken."),
        (_update(later, targets, q_net)[0], "It trains the Q-values of the next state."),
        (_update(batch, batch.reward, q_net)[0], "It learns the rewards, and not the targets."),
    ):
        if _same(change, wrong):
            return fault
    return "The step is not that of the mean squared error of the actions that were taken."


def _update(batch: Batch, targets: Tensor, q_net: nn.Module) -> tuple[Tensor, float]:
    """How the project's agent would change the weights, and its loss."""
    agent = DQNAgent(INPUTS, ACTIONS, "cpu", batch_size=ROWS, network=copy.deepcopy(q_net), seed=0)
    agent.optimizer = torch.optim.SGD(agent.q_net.parameters(), RATE)
    buffer = ReplayBuffer(ROWS, seed=0)
    for state, action, target in zip(batch.state, batch.action, targets, strict=True):
        buffer.push(state.numpy(), action, target, state.numpy(), True)  # its reward is its target
    loss = agent.update(buffer, None)
    return _weights(agent.q_net) - _weights(q_net), loss


def _network() -> nn.Module:
    """With weights large enough for the best action to differ from state to state."""
    network = QNetwork(INPUTS, ACTIONS, hidden_dim=16)
    for weights in network.parameters():
        nn.init.normal_(weights, std=0.35)
    return network


def _batch() -> Batch:
    rows, (state, next_state) = torch.arange(ROWS), 2 * torch.randn(2, ROWS, INPUTS)
    done, steps = (rows % 4 == 1).float(), 1.0 + rows // 4
    return Batch(state, rows % ACTIONS, torch.randn(ROWS), next_state, done, steps)


def _weights(network: nn.Module) -> Tensor:
    return parameters_to_vector(network.parameters()).detach()


def _same(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and torch.allclose(one.float(), other, rtol=1e-3, atol=1e-5)
