import math
import runpy
from collections import Counter, deque
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from helpers import ROOT, TUTORIAL_MODEL
from torch import nn

from dqn_agent import Choice, DQNAgent
from dqn_snake.learning.returns import NStepAccumulator, SequenceAccumulator
from q_network import Architecture, DuelingHead, QNetwork
from replay_buffer import ReplayBuffer


def test_the_tutorials_network(capsys):
    QNetwork().load_state_dict(torch.load(TUTORIAL_MODEL, weights_only=True))
    assert QNetwork(5, 2, 8)(torch.zeros(7, 5)).shape == (7, 2)
    runpy.run_path(str(ROOT / "q_network.py"), run_name="__main__")
    assert capsys.readouterr().out.count(",") == 3


def test_the_dueling_head():
    head, x = DuelingHead(5, 3), torch.randn(4, 5)
    value, advantage = head.linear(x).split([1, 3], dim=1)
    assert torch.allclose(head(x), value + advantage - advantage.mean(1, keepdim=True), atol=1e-6)


@pytest.mark.parametrize("capacity", [1, 7, 8, 50])
def test_the_buffer_holds_exactly_the_newest(capacity):
    rng, buffer, model = np.random.default_rng(0), ReplayBuffer(capacity), deque(maxlen=capacity)
    for start in range(0, 6000, 100):
        numbers = start + np.arange(rng.choice([0, 1, 3, 11, 70]))
        buffer.extend({"n": numbers, "pair": np.column_stack([numbers, -numbers])})
        model.extend(numbers.tolist())
        assert len(buffer) == len(model) and len(buffer.buffer) <= 9
        if model:
            batch = buffer.sample_items(len(model))
            assert sorted(batch["n"].tolist()) == list(model)
            assert torch.equal(batch["pair"][:, 1], -batch["n"])
    assert isinstance(buffer.buffer, deque)


def test_push_copies_and_sample_is_uniform():
    buffer, state = ReplayBuffer(20, seed=0), np.zeros(2)
    for n in range(33):
        state[:] = n
        buffer.push(state, n, n / 2, [n + 1, 0], n % 2 == 0)
    states, actions, rewards, next_states, dones = batch = buffer.sample(20)
    assert [t.dtype for t in batch] == [torch.float32, torch.int64] + [torch.float32] * 3
    assert torch.equal(states[:, 0], actions.float()) and torch.equal(rewards, actions / 2)
    assert torch.equal(next_states[:, 0], actions + 1.0) and torch.equal(dones, 1.0 - actions % 2)
    counts = Counter(n for _ in range(1000) for n in buffer.sample(4)[1].tolist())
    assert sorted(counts) == list(range(13, 33))
    assert min(counts.values()) > 150 and max(counts.values()) < 250
    with pytest.raises(ValueError, match="21"):
        buffer.sample(21)


def test_the_tutorials_agent():
    agent, state = DQNAgent(10, 4, torch.device("cpu"), seed=0), np.zeros(10)
    assert (agent.gamma, agent.lr, agent.batch_size, agent.epsilon) == (0.99, 1e-3, 64, 1.0)
    assert isinstance(agent.optimizer, torch.optim.Adam)
    assert {agent.select_action(state, force_random=True) for _ in range(99)} == {0, 1, 2, 3}
    assert agent.learn_step == 0
    assert all(type(agent.select_action(state)) is int for _ in range(500))
    assert agent.epsilon == pytest.approx(0.05 + 0.95 * math.exp(-500 / 2000))

    buffer, writer = ReplayBuffer(100), mock.Mock()
    for _ in range(64):
        assert agent.update(buffer, writer) is None
        buffer.push(state, 0, 1.0, state, False)
    assert torch.equal(agent.q_net.out.bias, agent.target_q_net.out.bias)
    q = agent.q_net(torch.zeros(10)).tolist()
    agent.update(buffer, writer, 7)
    logged = {tag: value for (tag, value, step), _ in writer.add_scalar.call_args_list if step == 7}
    loss = (q[0] - 1 - 0.99 * max(q)) ** 2
    expected = {"loss": loss, "q_value/max": max(q), "q_value/mean": q[0], "epsilon": agent.epsilon}
    assert logged == pytest.approx(expected, abs=1e-5)
    assert not torch.equal(agent.q_net.out.bias, agent.target_q_net.out.bias)
    agent.update_target()
    assert torch.equal(agent.q_net.out.bias, agent.target_q_net.out.bias)


def test_exploration_spreads_over_the_games_and_prefers_safe_moves():
    options = {"games": 3, "epsilon_spread": 100, "safe_exploration": 0.9, "seed": 0}
    agent = DQNAgent(1, 3, "cpu", epsilon_end=1, network=table([[0, 0, 9]]), **options)
    safe = np.array([[False, True, False]] * 3)
    choices = [agent.select_actions(np.ones((3, 1), np.float32), safe) for _ in range(3000)]
    actions = np.array([choice.actions for choice in choices])
    assert np.array_equal([choice.greedy for choice in choices], actions == 2)
    assert (actions == 1).mean(axis=0) == pytest.approx([0.933, 0.0933, 0.00933], rel=0.3)
    assert (actions[:, 0] == 0).mean() == pytest.approx(0.033, rel=0.3)


# Hand-worked targets. States are one-hot, so a network is a table of Q-values. Gamma is 0.5.
MAIN = [[0, 0], [9, 1], [0, 0], [1, 2]]
TARGET = [[5, 1], [2, 6], [4, 10], [16, 8]]


def table(rows):
    network = nn.Linear(len(rows), len(rows[0]), bias=False)
    network.weight.data = torch.tensor(rows, dtype=torch.float32).T.contiguous()
    return network


def step(n, reward, done=False, ended=False, greedy=True):
    """A move from state n to state n + 1."""
    states = np.eye(5, 4, dtype=np.float32)
    memory = np.full((1, 2), n, np.float32)
    choice = Choice(states[None, n], memory, np.array([1]), np.array([greedy]))
    facts = {"rewards": np.float32([reward]), "dones": np.array([done])}
    return choice, SimpleNamespace(
        next_states=states[None, n + 1], ended=np.array([done or ended]), **facts
    )


@pytest.mark.parametrize(
    ("steps", "options", "target"),
    [
        pytest.param([step(0, 1)], {}, 1 + 0.5 * 6, id="one step"),
        pytest.param([step(0, -5, done=True)], {}, -5, id="death"),
        pytest.param([step(0, 2, done=True)], {"double": True}, 2, id="win"),
        pytest.param([step(0, 1, ended=True)], {}, 1 + 0.5 * 6, id="truncation"),
        pytest.param([step(0, 1)], {"double": True}, 1 + 0.5 * 2, id="double"),
        pytest.param(
            [step(0, 1)], {"advantage_learning": 0.25}, 4 - 0.25 * (5 - 1), id="advantage"
        ),
        pytest.param(
            [step(0, 1), step(1, 2), step(2, 4)], {}, 1 + 1 + 1 + 16 / 8, id="three steps"
        ),
        pytest.param([step(0, 1), step(1, 2), step(2, 4)], {"double": True}, 3 + 8 / 8, id="both"),
        pytest.param(
            [step(0, 1), step(1, -8, done=True), step(2, 4)], {}, 1 - 4, id="death on the way"
        ),
        pytest.param(
            [step(0, 1), step(1, 2, ended=True), step(2, 4)], {}, 2 + 10 / 4, id="cut on the way"
        ),
        pytest.param(
            [step(0, 1), step(1, 2), step(2, -9, True, greedy=False)],
            {},
            2 + 10 / 4,
            id="exploring",
        ),
        pytest.param([step(0, 1, greedy=False), step(1, 2)], {}, 2 + 10 / 4, id="exploring first"),
    ],
)
def test_the_learning_target(steps, options, target):
    agent = DQNAgent(4, 2, "cpu", gamma=0.5, batch_size=1, network=table(MAIN), **options)
    agent.target_q_net = table(TARGET)
    buffer, accumulator = ReplayBuffer(9), NStepAccumulator(len(steps), 0.5)
    for choice, outcome in steps:
        buffer.extend(accumulator.add(choice, outcome))
    assert len(buffer) == 1
    assert agent.update(buffer, None) == pytest.approx(target**2)  # Q(s, a) was 0
    assert np.sign(agent.q_net.weight[1, 0].item()) == np.sign(target)


def test_the_gradient_is_clipped():
    agent = DQNAgent(4, 2, "cpu", batch_size=1, network=table(MAIN), max_grad_norm=0.5)
    buffer = ReplayBuffer(1)
    buffer.push([1, 0, 0, 0], 0, 100, [0] * 4, True)
    agent.update(buffer, None)
    assert agent.q_net.weight.grad.norm().item() == pytest.approx(0.5)


def test_a_sequence_never_spans_two_games():
    accumulator = SequenceAccumulator(length=3, n_steps=2, gamma=0.5)
    steps = [
        step(0, 1),
        step(1, 2),
        step(2, 4),
        step(3, 8, done=True),
        step(0, 1),
        step(1, 2, ended=True),
    ]
    full, last, cut = (items for each in steps if (items := accumulator.add(*each)))
    assert full["reward"].tolist() == [[2, 4, 4]] and full["steps"].tolist() == [[2, 2, 1]]
    assert full["state"][0].argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert (last["valid"].tolist(), last["memory"].tolist()) == ([[True, False, False]], [[3, 3]])
    assert (last["reward"][0, 0], last["done"][0, 0]) == (8, 1)
    assert (
        cut["valid"].sum() == 2 and cut["steps"][0, :2].tolist() == [2, 1] and not cut["done"].any()
    )

    # The loss is that of the two real moves alone: (1 + 2 / 2 + V2 / 4) and (2 + V2 / 2).
    network = Architecture("rnn", (4,), 2, (2,)).build()
    agent, buffer = DQNAgent(4, 2, "cpu", 0.5, batch_size=1, network=network), ReplayBuffer(1)
    buffer.extend(cut)
    q = [agent.actor.q_values(state[None])[0] for state in cut["state"][0, :3]]
    errors = q[0][1] - 2 - q[2].max() / 4, q[1][1] - 2 - q[2].max() / 2
    assert agent.update(buffer, None) == pytest.approx(np.mean(np.square(errors)), rel=1e-4)


def remember_a_bit(kind):
    """Show a bit, then eight blanks, then ask for it. Return the share of greedy right answers."""
    torch.manual_seed(0)
    games, rng = 32, np.random.default_rng(0)
    network = Architecture(kind, (3,), 2, (32, 32)).build()
    options = {"network": network, "games": games, "double": True, "seed": 0}
    agent = DQNAgent(3, 2, "cpu", 0.9, 3e-3, 32, 0.2, 0.2, **options)
    recurrent = agent.actor.recurrent
    accumulator = SequenceAccumulator(10, 3, 0.9) if recurrent else NStepAccumulator(3, 0.9)
    buffer, right = ReplayBuffer(2000, seed=0), []
    for episode in range(110):
        testing = episode >= 100
        if testing:
            agent.epsilon_start = agent.epsilon_end = 0
        bits, states = rng.integers(2, size=games), np.zeros((11, games, 3), np.float32)
        states[0, np.arange(games), bits] = states[9, :, 2] = 1
        for time in range(10):
            choice, ended = agent.select_actions(states[time]), np.full(games, time == 9)
            rewards = np.float32(ended * (2 * (choice.actions == bits) - 1))
            outcome = SimpleNamespace(
                next_states=states[time + 1], rewards=rewards, dones=ended, ended=ended
            )
            agent.actor.forget(ended)
            if not testing:
                buffer.extend(accumulator.add(choice, outcome))
                agent.update(buffer, None)
        agent.update_target()
        right += list(choice.actions == bits) * testing
    return np.mean(right)


@pytest.mark.parametrize(
    ("kind", "low", "high"), [("rnn", 1, 1), ("lstm", 1, 1), ("dueling", 0.4, 0.6)]
)
def test_only_a_recurrent_network_remembers(kind, low, high):
    assert low <= remember_a_bit(kind) <= high


def test_memory_is_cleared_for_the_games_that_ended_only():
    agent = DQNAgent(3, 2, "cpu", network=Architecture("lstm", (3,), 2, (8, 8)).build(), games=2)
    states = np.ones((2, 3), np.float32)
    first = agent.actor.q_values(states)
    agent.actor.forget(np.array([True, False]))
    second = agent.actor.q_values(states)
    assert np.array_equal(first[0], second[0]) and not np.array_equal(first[1], second[1])
