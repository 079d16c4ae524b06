import math
import pickle
import random
import runpy
from collections import Counter, deque
from unittest import mock

import numpy as np
import pytest
import torch
from helpers import ROOT, TUTORIAL_MODEL
from torch import nn

from dqn_agent import DQNAgent
from dqn_snake.game.geometry import DOWN, LEFT, RIGHT, UP
from dqn_snake.game.strategy.traffic import lane_share
from dqn_snake.learning.networks import DuelingHead
from dqn_snake.learning.recurrent import Sequences
from dqn_snake.learning.replay import ExploratoryBuffer
from dqn_snake.learning.returns import NStepReturns
from dqn_snake.training.validation import earned_returns
from q_network import Architecture, QNetwork
from replay_buffer import ReplayBuffer, Transitions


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
        buffer.extend(Transitions(np.column_stack([numbers, -numbers]), numbers))
        model.extend(numbers.tolist())
        assert len(buffer) == len(model) and len(buffer.buffer) <= 9
        if model:
            batch = buffer.sample_items(len(model))
            assert sorted(batch.action.tolist()) == list(model)
            assert torch.equal(batch.state[:, 1], -batch.action)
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


def test_exploratory_replay_draws_in_proportion_and_only_what_it_holds():
    buffer = ExploratoryBuffer(10, 0.25, seed=0)
    for start in range(0, 24, 3):
        numbers = start + np.arange(3)
        buffer.extend(Transitions(action=numbers, greedy=numbers % 5 > 0))
        buffer.sample_items(2)
    counts = Counter(n for _ in range(2000) for n in buffer.sample_items(8).action.tolist())
    expected = {n: 1000 if n % 5 else 4000 for n in range(14, 24)}
    assert counts == pytest.approx(expected, rel=0.1)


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
    options = {"envs": 3, "epsilon_spread": 100, "safe_exploration": 0.9, "seed": 0}
    agent = DQNAgent(1, 3, "cpu", epsilon_end=1, network=table([[0, 0, 9]]), **options)
    safe = np.array([[False, True, False]] * 3)
    choices = [agent.select_actions(np.ones((3, 1), np.float32), safe) for _ in range(3000)]
    actions = np.array([choice.action for choice in choices])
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


def step(n, reward, done=False, ended=False, greedy=True, **notes):
    """A move from state n to state n + 1."""
    states = np.eye(5, 4, dtype=np.float32)
    facts = {"action": 1, "greedy": greedy, "done": done, "ended": done or ended}
    facts |= {"state": states[n], "next_state": states[n + 1], "reward": np.float32(reward)}
    facts |= {"memory": np.float32([n, n])} | notes
    return Transitions(**{name: np.array([value]) for name, value in facts.items()})


def store(buffer, returns, moves):
    if transitions := returns.add(moves):
        buffer.extend(transitions)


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
        pytest.param(
            [step(0, 1), step(1, 2, greedy=False), step(2, 4, greedy=False)],
            {"cut": False},
            3 + 16 / 8,
            id="not cut",
        ),
        pytest.param(
            [step(0, 1)], {"advantage_learning": 0.5, "gap_limit": 3}, 4 - 0.5 * 3, id="gap limit"
        ),
        pytest.param(
            [step(0, 1, gap=np.float32(2)), step(1, 2, gap=np.float32(9))],
            {"advantage_learning": 0.5, "stored_gap": True},
            2 + 10 / 4 - 0.5 * 2,
            id="stored gap",
        ),
    ],
)
def test_the_learning_target(steps, options, target):
    cut = options.pop("cut", True)
    agent = DQNAgent(4, 2, "cpu", gamma=0.5, batch_size=1, network=table(MAIN), **options)
    agent.target_q_net = table(TARGET)
    buffer, accumulator = ReplayBuffer(9), NStepReturns(len(steps), 0.5, cut)
    for each in steps:
        store(buffer, accumulator, each)
    assert len(buffer) == 1
    assert agent.update(buffer, None) == pytest.approx(target**2)  # Q(s, a) was 0
    assert np.sign(agent.q_net.weight[1, 0].item()) == np.sign(target)


@pytest.mark.parametrize("cut", [True, False])
def test_long_returns_agree_with_a_plain_sum(cut):
    rng, returns, history = np.random.default_rng(0), NStepReturns(60, 0.995, cut), []
    for time in range(200):
        ended = rng.random(4) < 0.02
        history.append(
            {"reward": rng.random(4, np.float32), "greedy": rng.random(4) < 0.98, "ended": ended}
            | {"done": ended & (rng.random(4) < 0.5), "next_state": np.full(4, time + 1)}
            | {"state": np.full(4, time)}
        )
        items = returns.add(Transitions(**history[-1]))
        assert bool(items) == (time >= 59)
        for board in range(4 if items else 0):
            taken = []
            for each in history[-60:]:
                if taken and (taken[-1]["ended"] or (cut and not each["greedy"][board])):
                    break
                taken.append({name: values[board] for name, values in each.items()})
            reward = sum(0.995**delay * each["reward"] for delay, each in enumerate(taken))
            expected = {"state": time - 59, "next_state": time - 59 + len(taken), "reward": reward}
            expected |= {"steps": len(taken), "done": float(taken[-1]["done"])}
            expected |= {"greedy": taken[0]["greedy"], "ended": taken[0]["ended"]}
            given = {name: values[board] for name, values in items.given().items()}
            assert given == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("safe", "penalty"),
    [
        ([True, True, True], 0),
        ([True, False, True], (4 - 3 + 2) ** 2),
        ([False, True, False], 0 + (3 - 4 + 2) ** 2),
        ([True, False, False], (4 - 1 + 2) ** 2 + (3 - 1 + 2) ** 2),
        ([False, False, False], 0),
    ],
)
def test_the_margin_for_fatal_moves(safe, penalty):
    agent = DQNAgent(1, 3, "cpu", batch_size=1, network=table([[1, 4, 3]]), margin=2)
    state, buffer = np.ones((1, 1), np.float32), ReplayBuffer(1)
    fatal = agent.select_actions(state, np.array([safe])).fatal
    moved = step(0, 0.5, done=True)._replace(state=state, next_state=state, fatal=fatal)
    buffer.extend(NStepReturns(1, 0.99).add(moved))
    assert agent.update(buffer, None) == pytest.approx((4 - 0.5) ** 2 + penalty)


def test_the_softmax_and_the_gap_that_it_stores():
    options = {"temperature": 1, "temperature_spread": 4, "advantage_learning": 0.5, "seed": 0}
    options |= {"epsilon_start": 0, "epsilon_end": 0, "stored_gap": True, "envs": 2}
    agent = DQNAgent(1, 3, "cpu", network=table([[0, 1, -30]]), **options)
    choices = [agent.select_actions(np.ones((2, 1), np.float32)) for _ in range(3000)]
    actions = np.array([choice.action for choice in choices])
    assert (actions == 0).mean(axis=0) == pytest.approx(1 / (1 + np.exp([1, 4])), abs=0.02)
    assert np.array_equal([choice.gap for choice in choices], 1 - actions)


def test_epsilon_can_fall_linearly():
    agent = DQNAgent(10, 4, "cpu", epsilon_end=0.2, epsilon_decay=4, epsilon_schedule="linear")
    seen = []
    for _ in range(5):
        agent.select_action(np.zeros(10))
        seen.append(agent.epsilon)
    assert seen == pytest.approx([0.8, 0.6, 0.4, 0.2, 0.2])


def test_weight_decay_and_the_average():
    options = {"network": table([[2, 2]]), "weight_decay": 0.5, "averaging": 0.25}
    agent, buffer = DQNAgent(1, 2, "cpu", lr=0.1, batch_size=1, **options), ReplayBuffer(1)
    buffer.push([1], 0, 2, [1], True)  # no error, so only the decay moves the weights
    agent.update(buffer, None)
    assert agent.q_net.weight.ravel().tolist() == pytest.approx([1.9, 1.9])
    for _ in range(50):
        agent.update_average()
    agent.q_net.weight.data += 4
    agent.update_average()
    assert agent.playing_net.weight.ravel().tolist() == pytest.approx([2.9, 2.9])


def test_the_towers_choose_without_the_inputs_of_the_value():
    network = Architecture("towers", (6,), 3, (8, 8), value_only=2).build()
    states = torch.randn(9, 6)
    q = network(states)
    states[:, 4:] += 3
    shift = network(states) - q
    assert torch.allclose(shift, shift[:, :1].expand(-1, 3), atol=1e-6) and shift.abs().max() > 1e-3


@pytest.mark.parametrize("kind", ["towers", "quantile", "mlp"])
def test_an_edit_to_forward_counts_in_the_target_and_in_acting(kind, monkeypatch):
    network = Architecture(kind, (6,), 3, (8, 8, 8)).build()
    agent = DQNAgent(6, 3, "cpu", 0.9, epsilon_start=0, epsilon_end=0, network=network, envs=99)
    states, forward, bonus = torch.randn(99, 6), type(network).forward, torch.tensor([0, 0, 9.0])
    monkeypatch.setattr(type(network), "forward", lambda net, x: forward(net, x) + bonus)
    assert set(agent.select_actions(states.numpy()).action) == {2}
    best = network.quantiles(states) if kind == "quantile" else network(states)
    assert torch.allclose(agent.next_value(Transitions(next_state=states)), best[..., 2])


def test_dropout_is_on_only_for_the_gradient():
    network = nn.Sequential(table([[1, 2]]), nn.Dropout(1.0))
    agent, buffer = DQNAgent(1, 2, "cpu", 0.5, batch_size=1, network=network), ReplayBuffer(1)
    buffer.push([1], 0, 3, [1], False)
    assert agent.update(buffer, None) == (3 + 0.5 * 2) ** 2  # Q(s, a) was dropped, the target not
    assert agent.actor.q_values(np.ones((1, 1))).tolist() == [[1, 2]]


@pytest.mark.parametrize("options", [{}, {"double": True, "averaging": 0.5}])
def test_a_network_put_in_afterwards_learns(options):
    agent, buffer = DQNAgent(1, 2, "cpu", batch_size=1, **options), ReplayBuffer(1)
    agent.q_net = mine = table([[0, 0]])
    buffer.push([1], 1, 5, [1], False)
    agent.update(buffer, None)
    agent.update_target()
    assert mine.weight[1] > 0 and torch.equal(agent.target_q_net.weight, mine.weight)
    assert torch.equal(agent.playing_net.weight, mine.weight)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dubble": True}, "no option 'dubble'"),
        ({"gap_limit": 2}, "needs --advantage-learning"),
        ({"temperature": 1, "temperature_spread": 3}, "needs --envs"),
        ({"value_decay": 0.1}, "needs --network towers"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        DQNAgent(10, 4, "cpu", **options)


@pytest.mark.parametrize(
    "options", [{"margin": 1}, {"advantage_learning": 0.5, "stored_gap": True}]
)
def test_push_cannot_store_what_some_options_need(options):
    agent, buffer = DQNAgent(1, 2, "cpu", batch_size=1, **options), ReplayBuffer(1)
    buffer.push([1], 0, 0, [1], False)
    with pytest.raises(ValueError, match="select_actions"):
        agent.update(buffer, None)


class TextbookBuffer(deque):
    def __init__(self, convert):
        super().__init__()
        self.convert = convert

    def sample(self, count):
        return map(self.convert, zip(*random.sample(self, count), strict=True))


@pytest.mark.parametrize("convert", [tuple, np.array, torch.tensor, np.vstack])
def test_any_buffer_with_a_sample_will_do(convert):
    agent = DQNAgent(4, 2, "cpu", gamma=0.5, batch_size=2, network=table(TARGET))
    buffer = TextbookBuffer(convert)
    buffer.append(([1, 0, 0, 0], 1, 2.0, [0, 1, 0, 0], False))
    buffer.append(([0, 1, 0, 0], 0, -1.0, [0, 0, 1, 0], True))
    assert agent.update(buffer, None) == ((1 - 2 - 0.5 * 6) ** 2 + (2 + 1) ** 2) / 2


def test_what_is_assigned_counts_or_is_refused():
    agent, buffer = DQNAgent(1, 2, "cpu", batch_size=1, network=table([[0, 1]])), ReplayBuffer(1)
    agent.epsilon, agent.lr = 0, 0.25
    assert {agent.select_action([1]) for _ in range(200)} == {1} and agent.epsilon == 0
    buffer.push([1], 0, 5, [1], True)
    agent.update(buffer, None)
    assert agent.q_net.weight[0].item() == pytest.approx(0.25)  # Adam's first step is its rate
    for name in ("temperature", "weight_decay", "device"):
        with pytest.raises(AttributeError, match=name):
            setattr(agent, name, 1)
    with pytest.raises(AttributeError):
        buffer.capacity = 5


def learn_a_little(agent, buffer):
    actions = []
    for n in range(20):
        actions.append(agent.select_action([n, 1]))
        buffer.push([n, 1], actions[-1], n % 3, [n + 1, 1], False)
        agent.update(buffer, None)
    return actions, agent.q_net.out.weight.tolist()


def test_the_global_seeds_make_a_loop_repeat():
    def loop(everywhere, **own):
        random.seed(everywhere), np.random.seed(everywhere), torch.manual_seed(0)
        return learn_a_little(DQNAgent(2, 4, "cpu", batch_size=4, **own), ReplayBuffer(9, **own))

    assert loop(0) == loop(0) != loop(1) and loop(0, seed=5) == loop(1, seed=5)


def test_an_agent_and_its_buffer_can_be_pickled_and_saved():
    def make():
        options = {"double": True, "max_grad_norm": 1, "averaging": 0.5, "weight_decay": 0.1}
        return DQNAgent(2, 4, "cpu", batch_size=4, **options), ReplayBuffer(9)

    pair, loaded = make(), make()
    learn_a_little(*pair)
    for part, other in zip(pair, loaded, strict=True):
        torch.save(part.state_dict(), "part.pth")
        other.load_state_dict(torch.load("part.pth"))
    pickled = pickle.loads(pickle.dumps(pair))
    assert learn_a_little(*pair) == learn_a_little(*loaded) == learn_a_little(*pickled)


def test_earned_returns():
    rewards = np.array([1, 0, 0, 0, 0, 0, 0, 8.0])
    assert earned_returns(rewards, 0.5, False).tolist() == [1.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8]
    assert earned_returns(rewards, 0.5, True).tolist() == [1.0625, 0.125]


def test_the_share_of_moves_on_lanes():
    ring = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
    round_it, back = np.array([DOWN, RIGHT, UP, LEFT]), np.array([RIGHT, UP, LEFT, DOWN])
    assert lane_share(ring, round_it) == lane_share(ring, back) == 1
    assert lane_share(ring + np.array([1, 0]), round_it) == 0.5
    assert lane_share(ring, np.array([DOWN, UP, LEFT, DOWN])) == 0.75


def test_the_gradient_is_clipped():
    agent = DQNAgent(4, 2, "cpu", batch_size=1, network=table(MAIN), max_grad_norm=0.5)
    buffer = ReplayBuffer(1)
    buffer.push([1, 0, 0, 0], 0, 100, [0] * 4, True)
    agent.update(buffer, None)
    assert agent.q_net.weight.grad.norm().item() == pytest.approx(0.5)


def test_a_sequence_never_spans_two_games():
    accumulator = Sequences(NStepReturns(2, 0.5), 3)
    steps = [
        step(0, 1),
        step(1, 2),
        step(2, 4),
        step(3, 8, done=True),
        step(0, 1),
        step(1, 2, ended=True),
    ]
    full, last, cut = (items for each in steps if (items := accumulator.add(each)))
    assert full.reward.tolist() == [[2, 4, 4]] and full.steps.tolist() == [[2, 2, 1]]
    assert full.state[0].argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert (last.valid.tolist(), last.memory.tolist()) == ([[True, False, False]], [[3, 3]])
    assert (last.reward[0, 0], last.done[0, 0]) == (8, 1)
    assert cut.valid.sum() == 2 and cut.steps[0, :2].tolist() == [2, 1] and not cut.done.any()

    # The loss is that of the two real moves alone: (1 + 2 / 2 + V2 / 4) and (2 + V2 / 2).
    network = Architecture("rnn", (4,), 2, (2,)).build()
    agent, buffer = DQNAgent(4, 2, "cpu", 0.5, batch_size=1, network=network), ReplayBuffer(1)
    buffer.extend(cut)
    q = [agent.actor.q_values(state[None])[0] for state in cut.state[0, :3]]
    errors = q[0][1] - 2 - q[2].max() / 4, q[1][1] - 2 - q[2].max() / 2
    assert agent.update(buffer, None) == pytest.approx(np.mean(np.square(errors)), rel=1e-4)


def test_double_dqn_on_sequences():
    torch.manual_seed(0)
    network, other = (Architecture("rnn", (4,), 2, (2,)).build() for _ in range(2))
    network.head.linear.bias.data[1], other.head.linear.bias.data[2] = 5, 5  # they disagree
    agent = DQNAgent(4, 2, "cpu", 0.5, batch_size=1, network=network, double=True)
    agent.target_q_net, buffer, sequences = (
        other,
        ReplayBuffer(1),
        Sequences(NStepReturns(1, 0.5), 2),
    )
    for each in (step(0, 1), step(1, 2)):
        store(buffer, sequences, each)
    q, valued = (net(torch.eye(3, 4)[None], torch.zeros(1, 2))[0][0] for net in (network, other))
    errors = q[:2, 1] - torch.tensor([1, 2]) - 0.5 * valued[1:, 0]
    assert agent.update(buffer, None) == pytest.approx(errors.square().mean().item(), rel=1e-5)


def remember_a_bit(kind):
    """Show a bit, then eight blanks, then ask for it. Return the share of greedy right answers."""
    torch.manual_seed(0)
    games, rng = 32, np.random.default_rng(0)
    network = Architecture(kind, (3,), 2, (32, 32)).build()
    options = {"network": network, "envs": games, "double": True, "seed": 0}
    agent = DQNAgent(3, 2, "cpu", 0.9, 3e-3, 32, 0.2, 0.2, **options)
    recurrent = agent.actor.recurrent
    accumulator = Sequences(NStepReturns(3, 0.9), 10) if recurrent else NStepReturns(3, 0.9)
    buffer, right = ReplayBuffer(2000, seed=0), []
    for episode in range(110):
        testing = episode >= 100
        if testing:
            agent.epsilon_start = agent.epsilon_end = 0
        bits, states = rng.integers(2, size=games), np.zeros((11, games, 3), np.float32)
        states[0, np.arange(games), bits] = states[9, :, 2] = 1
        for time in range(10):
            choice, ended = agent.select_actions(states[time]), np.full(games, time == 9)
            rewards = np.float32(ended * (2 * (choice.action == bits) - 1))
            moved = choice._replace(
                reward=rewards, next_state=states[time + 1], done=ended, ended=ended
            )
            agent.actor.forget(ended)
            if not testing:
                store(buffer, accumulator, moved)
                agent.update(buffer, None)
        agent.update_target()
        right += list(choice.action == bits) * testing
    return np.mean(right)


@pytest.mark.parametrize(
    ("kind", "low", "high"), [("rnn", 1, 1), ("lstm", 1, 1), ("dueling", 0.4, 0.6)]
)
def test_only_a_recurrent_network_remembers(kind, low, high):
    assert low <= remember_a_bit(kind) <= high


def test_memory_is_cleared_for_the_games_that_ended_only():
    agent = DQNAgent(3, 2, "cpu", network=Architecture("lstm", (3,), 2, (8, 8)).build(), envs=2)
    states = np.ones((2, 3), np.float32)
    first = agent.actor.q_values(states)
    agent.actor.forget(np.array([True, False]))
    second = agent.actor.q_values(states)
    assert np.array_equal(first[0], second[0]) and not np.array_equal(first[1], second[1])


def test_push_takes_transitions_as_pytorchs_tutorial_has_them():
    agent, buffer, state = DQNAgent(10, 4, "cpu", batch_size=2), ReplayBuffer(2), torch.ones(1, 10)
    buffer.push(state, torch.tensor([[agent.select_action(state)]]), torch.ones(1), state, False)
    buffer.push(state, 1, -1.0, None, True)
    assert buffer.sample(2)[3].shape == (2, 10) and math.isfinite(agent.update(buffer, None))
    with pytest.raises(ValueError, match="next_state may only be None if"):
        buffer.push(state, 1, 0.0, None, False)
