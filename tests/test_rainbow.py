"""The parts of Rainbow, on numbers that can be worked by hand."""

import runpy
from collections import Counter

import numpy as np
import pytest
import torch
from helpers import ROOT
from test_runs import assert_same_run, stop_at, train
from torch import nn

from dqn_agent import DQNAgent, huber
from dqn_snake.learning.exploration import NoisyLinear
from dqn_snake.learning.quantile import QUANTILES, quantile_huber
from dqn_snake.learning.replay import LEAST_ERROR, PrioritizedBuffer
from q_network import Architecture
from replay_buffer import ReplayBuffer

HERE, NEXT = np.eye(2)  # one-hot states, so that a network is a table


def table(layer, rows):
    layer.weight.data = torch.tensor(rows, dtype=torch.float32).T.contiguous()
    layer.bias.data.zero_()
    return layer


def holding(buffer, *rewards, done=False):
    for reward in rewards:
        buffer.push(HERE, 1, reward, NEXT, done)
    return buffer


def error_for(priority):
    return np.array(priority) ** (1 / 0.6) - LEAST_ERROR


def priorities(buffer):
    return buffer.tree[len(buffer.tree) // 2 :][: len(buffer)].tolist()


def test_the_huber_loss_and_its_pull():
    q = torch.tensor([0.5, -1.0, 3.0, -10.0], requires_grad=True)
    losses = huber(q, torch.zeros(4))
    losses.sum().backward()
    assert losses.tolist() == [0.125, 0.5, 2.5, 9.5] and q.grad.tolist() == [0.5, -1, 1, -1]

    network = table(nn.Linear(2, 2), [[0, 0], [2, 6]])
    agent = DQNAgent(2, 2, "cpu", gamma=0.5, batch_size=1, network=network, loss="huber")
    assert agent.update(holding(ReplayBuffer(1), 1), None) == (1 + 0.5 * 6) - 0.5


def test_the_soft_update():
    agent = DQNAgent(2, 1, "cpu", network=table(nn.Linear(2, 1), [[0], [16]]), tau=0.25)
    table(agent.q_net, [[16], [0]])
    for expected in ([4, 12], [7, 9]):
        agent.update_target()
        assert agent.target_q_net.weight.tolist() == [expected]
    assert agent.q_net.weight.tolist() == [[16, 0]]


# Prioritised replay


@pytest.mark.parametrize(("progress", "beta"), [(0, 0.4), (0.5, 0.7), (1, 1)])
def test_the_chances_and_the_weights(progress, beta):
    buffer = holding(PrioritizedBuffer(5, seed=0), 0, 1, 2)
    buffer.progress = progress
    buffer.set_errors(np.arange(3), error_for([4, 1, 3]))
    batch = buffer.sample_items(8)  # one from each eighth of 4 + 1 + 3
    assert batch.reward.tolist() == [0] * 4 + [1] + [2] * 3
    assert batch.weight.tolist() == pytest.approx([4**-beta] * 4 + [1] + [3**-beta] * 3)
    counts = Counter(buffer.sample_items(1).reward.item() for _ in range(800))
    assert [counts[n] for n in range(3)] == pytest.approx([400, 100, 300], abs=40)


def test_a_new_item_takes_the_oldest_ones_place_with_the_highest_priority_so_far():
    buffer = holding(PrioritizedBuffer(3, seed=0), 0, 1, 2)
    buffer.set_errors(np.arange(3), error_for([1, 5, 2]))
    buffer.set_errors(np.array([1]), error_for([3]))
    batch = holding(buffer, 3).sample_items(10)
    assert batch.reward.tolist() == batch.number.tolist() == [1] * 3 + [2] * 2 + [3] * 5


def test_an_update_weights_its_losses_and_notes_its_errors():
    buffer = holding(PrioritizedBuffer(4, seed=0), 2, -4, 0, 0, done=True)
    buffer.progress = 1
    buffer.set_errors(np.arange(4), error_for([3, 1, 0, 0]))
    network = table(nn.Linear(2, 2), [[0, 1], [0, 0]])
    agent = DQNAgent(2, 2, "cpu", batch_size=4, network=network)
    assert agent.update(buffer, None) == pytest.approx((3 * 1**2 / 3 + 5**2) / 4)
    assert priorities(buffer) == pytest.approx([1, 5**0.6, 0, 0], abs=1e-3)


# Noisy networks


def test_a_noisy_layer(monkeypatch):
    assert {*NoisyLinear(16, 3).weight_sigma.flatten().tolist()} == {0.5 / 4}
    layer, x = table(NoisyLinear(2, 2), [[1, 3], [2, 4]]), torch.tensor([1.0, 10.0])
    layer.weight_sigma.data.fill_(0.5)
    layer.bias_sigma.data.fill_(2)
    # The signed roots are 2 and -1 for the inputs, and 3 and -0.5 for the outputs.
    monkeypatch.setattr(torch, "randn", lambda count: torch.tensor([4, -1, 9, -0.25]))
    assert layer.eval()(x).tolist() == [21, 43]
    outputs = layer.train()(x)
    assert outputs.tolist() == [(1 + 3) + (2 - 1.5) * 10 + 6, (3 - 0.5) + (4 + 0.25) * 10 - 1]
    outputs.sum().backward()
    assert layer.weight_sigma.grad.tolist() == [[6, -30], [-1, 5]]


def test_the_noise_is_on_for_exploring_and_learning_only(monkeypatch):
    layer = table(NoisyLinear(2, 2), [[0, 0], [2, 6]])
    layer.weight_sigma.data.zero_()
    layer.bias_sigma.data.fill_(1)
    agent = DQNAgent(2, 2, "cpu", 0.5, 0, 1, 0, 0, network=layer, double=True)
    # For a move, Double DQN's choice, the target network and the prediction: 0, 0, and the outputs.
    draws = iter([[0.0, 1.0], [25.0, 0.0], [4.0, 0.0], [0.0, 1.0]])
    monkeypatch.setattr(torch, "randn", lambda count: torch.tensor([0, 0, *next(draws)]))
    assert agent.select_action(HERE) == 1
    assert agent.update(holding(ReplayBuffer(1), 3), None) == (3 + 0.5 * (2 + 2) - 1) ** 2
    assert agent.actor.q_values(NEXT[None]).tolist() == [[2, 6]]


# Quantiles


class TwoQuantiles(nn.Module):
    def __init__(self, rows):  # for each state: both actions' low quantiles, then their high ones
        super().__init__()
        self.layer = table(nn.Linear(2, 4), rows)

    def quantiles(self, state):
        return self.layer(state).unflatten(-1, (2, 2)).movedim(-2, 0)

    def forward(self, state):
        return self.quantiles(state).mean(dim=0)


def test_the_quantile_loss():
    quantiles, targets = torch.tensor([[0.0], [3.0]]), torch.tensor([[-0.5], [5.0]])
    low = (0.75 * 0.125 + 0.25 * 4.5) / 2  # at the level 1/4: 0.5 too high, and 5 too low
    high = (0.25 * 3.0 + 0.75 * 1.5) / 2  # at the level 3/4: 3.5 too high, and 2 too low
    assert quantile_huber(quantiles, targets).tolist() == [low + high]


@pytest.mark.parametrize(
    ("double", "done", "target"),
    [(False, False, [4, 6]), (True, False, [2, 7]), (False, True, [2, 2])],
)
def test_the_quantile_target(double, done, target):
    """The next action is the one of the highest mean, for all quantiles alike."""
    network = TwoQuantiles([[7, 0, 7, 0], [3, 0, 3, 4]])
    agent = DQNAgent(2, 2, "cpu", 0.5, batch_size=1, network=network, double=double)
    agent.target_q_net = TwoQuantiles([[0, 0, 0, 0], [0, 4, 10, 8]])
    buffer = holding(ReplayBuffer(1), 2, done=done)
    assert agent.learning_target(agent.sample(buffer))[:, 0].tolist() == target
    assert agent.update(buffer, None) == (0.25 + 0.75) * (np.mean(target) - 0.5)  # both were 0


def test_the_priority_of_quantiles_is_their_loss():
    network = TwoQuantiles([[0, -2, 0, 2], [0, 0, 0, 0]])  # the mean is right, the spread is not
    agent = DQNAgent(2, 2, "cpu", batch_size=1, network=network)
    buffer = holding(PrioritizedBuffer(1), 0, done=True)
    assert agent.update(buffer, None) == 2 * 0.25 * 1.5
    assert priorities(buffer) == pytest.approx([0.75**0.6], abs=1e-3)


def test_the_rainbow_network_is_dueling_in_each_quantile():
    network = Architecture("rainbow", (2,), 2, (8, 8)).build().eval()
    head = network.layers[-1]
    head.weight.data.zero_()
    head.bias.data = torch.tensor([[n, 5.0, 1.0] for n in range(QUANTILES)]).flatten()  # V, A, A
    assert network.quantiles(torch.ones(2)).tolist() == [[n + 2, n - 2] for n in range(QUANTILES)]
    assert network(torch.ones(2)).tolist() == [7.5 + 2, 7.5 - 2]


# Whole runs. test_runs.py resumes the preset that joins the parts.


@pytest.mark.parametrize(
    "part",
    [
        "--replay prioritized",
        "--network noisy",
        "--network quantile",
        "--loss huber",
        "--tau 0.05 --target-sync 1",
    ],
)
def test_each_part_resumes_exactly(part):
    flags = "--preset lab --steps 1600 --buffer-size 500 --name"
    train(flags, "whole", part)
    stop_at(900, flags, "parts", part)  # after the buffer has wrapped round
    assert "Continuing" in train(flags, "parts", part)
    assert_same_run("whole", "parts")


def test_all_parts_together_solve_cartpole():
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "rainbow.py"))
    _, score = benchmark["solve_cartpole"]("rainbow", seed=0)
    assert score >= 475  # the task's own threshold
