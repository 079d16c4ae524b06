"""The agent that is read is the agent that runs, and an algorithm is one class and one line."""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, TINY, call, interrupted_at, run_cell, same_weights, snippets, succeed

import dqn_agent
from dqn_agent import ALGORITHMS, DQNAgent
from dqn_snake.inputs import InputError
from dqn_snake.learning import returns
from dqn_snake.learning.optimisers import Muon, orthogonal
from dqn_snake.training.config import all_settings, as_typed
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.planning import make_setup
from dqn_snake.training.presets import PRESETS
from dqn_snake.training.run import Run
from dqn_snake.training.terminal import describe
from q_network import NETWORKS, Architecture
from replay_buffer import ReplayBuffer, Transitions
from train_dqn import build, learn, train

SMALL = {"board": 6, "envs": 8, "batch_size": 8, "hidden": (8, 8, 8), "buffer_size": 500}
SHORT = SMALL | {"steps": 400, "evaluations": 1, "eval_games": 2, "eval_moves": 30, "quiet": True}


class Stretch(Run):
    """The real loop, without evaluations or files."""

    writer = None

    @property
    def over(self):
        return self.clock.progress == 1

    def evaluate_if_due(self):
        pass


@cache
def plan_of(preset):
    short = {"steps": 320, "n_steps": min(PRESETS[preset].n_steps, 5), "target_sync": 2}
    return make_setup(PRESETS[preset].changed(**SMALL, **short, warmup=0), "cpu")


def weights_of(preset):
    torch.manual_seed(0)
    run = Stretch(RunFolder("none"), plan_of(preset), build(plan_of(preset)))
    learn(run)
    return torch.cat([weights.ravel() for weights in run.parts.agent.q_net.parameters()])


def changing(change):
    return lambda method: lambda *args, **kwargs: change(method(*args, **kwargs))


EDITS = {
    "select_actions": changing(lambda moves: moves._replace(action=moves.action * 0)),
    "acting_values": changing(lambda q: -1e3 * q),
    "update": lambda method: lambda *args: method(*args) + method(*args) if method(*args) else None,
    "sample": changing(lambda batch: batch._replace(reward=batch.reward + 1)),
    "learning_target": changing(lambda target: target + 1),
    "next_value": changing(lambda value: value + 1000),
    "gap": changing(lambda gap: gap + 1),
    "predict": changing(lambda both: (both[0], both[1] + 1)),
    "q_values": changing(lambda q: q + 1),
    "losses": changing(lambda losses: losses**2),
    "update_target": lambda method: lambda agent: None,
    "set_lr": lambda method: lambda agent, lr: method(agent, lr / 2),
}
NOT_NEEDED = {"default": "", "lab": "gap", "rainbow": "gap q_values", "lstm": "gap"}


@pytest.mark.parametrize("preset", NOT_NEEDED)
def test_an_edit_to_any_method_changes_the_weights(preset, monkeypatch):
    unedited, ignored = weights_of(preset), []
    for name, edit in EDITS.items():
        with monkeypatch.context() as patch:
            patch.setattr(DQNAgent, name, edit(getattr(DQNAgent, name)))
            ignored += [name] * torch.equal(weights_of(preset), unedited)
    assert ignored == NOT_NEEDED[preset].split()


@pytest.mark.parametrize(
    ("preset", "method"), [("tutorial", "push"), ("tutorial", "sample"), ("lab", "sample")]
)
def test_the_buffers_plain_methods_are_the_ones_that_run(preset, method, monkeypatch):
    monkeypatch.setattr(ReplayBuffer, method, lambda *args: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        weights_of(preset)


def test_a_step_of_the_default_enters_few_files():
    plan, entered = plan_of("default"), set()
    run = Stretch(RunFolder("none"), plan, build(plan))
    sys.setprofile(lambda frame, *_: entered.add(Path(frame.f_code.co_filename)))
    try:
        learn(run)
    finally:
        sys.setprofile(None)
    assert 0 < sum(file.parent == ROOT / "dqn_snake" / "learning" for file in entered) <= 4


@pytest.fixture
def examples(monkeypatch):
    """The algorithm and the returns of docs/tinkering.md, as a notebook would define them."""
    monkeypatch.setitem(ALGORITHMS, "munchausen", DQNAgent)  # so that both are taken out again
    monkeypatch.setitem(returns.RETURNS, "lambda", returns.NStepReturns)
    for module, table in ((dqn_agent, "ALGORITHMS["), (returns, "RETURNS[")):
        (block,) = (block for block in snippets("docs/tinkering.md") if table in block)
        run_cell(block, dict(vars(module)))


def test_munchausens_target(examples):
    network = torch.nn.Linear(2, 2, bias=False)
    network.weight.data = torch.tensor([[0.0, 1], [0.5, 1]])
    options = {"network": network, "alpha": 0.5, "softness": 1}
    agent = ALGORITHMS["munchausen"](2, 2, "cpu", 0.9, **options)
    here, there = torch.eye(2)[:, None]
    batch = Transitions(here, torch.tensor([0]), torch.tensor([2.0]), there, torch.zeros(1))
    expected = 2 + 0.5 * np.log(1 / (1 + np.exp(0.5))) + 0.9 * (1 + np.log(2))
    assert agent.learning_target(batch).item() == pytest.approx(expected)


@pytest.mark.parametrize("dies_at", [1, 2, 4, None])
def test_the_lambda_return_is_the_weighted_mean_of_n_step_returns(examples, dies_at):
    gamma, lam, rng = 0.9, 0.6, np.random.default_rng(0)
    rewards, values = rng.random(4, np.float32), rng.random(5, np.float32)
    summer = returns.RETURNS["lambda"](n_steps=4, gamma=gamma, lam=lam)
    for time in range(4):
        dies = time + 1 == dies_at
        move = {"reward": rewards[time], "value": values[time], "next_state": time + 1}
        move |= {"done": dies, "ended": dies, "greedy": True}
        given = summer.add(Transitions(**{name: np.array([v]) for name, v in move.items()}))

    def n_step(n):
        return rewards[:n] @ gamma ** np.arange(n) + gamma**n * values[n] * (n != dies_at)

    last = dies_at or 4
    shorter = sum((1 - lam) * lam ** (n - 1) * n_step(n) for n in range(1, last))
    target = given.reward + gamma**given.steps * (1 - given.done) * values[given.next_state]
    assert target == pytest.approx(shorter + lam ** (last - 1) * n_step(last), rel=1e-5)


@pytest.mark.parametrize("network", NETWORKS)
def test_they_work_with_every_network(examples, network):
    settings = SMALL | {"network": network, "n_steps": 3, "returns": "lambda", "steps": 240}
    settings |= {"cut": False}
    settings |= {"observation": "pixels"} if network == "conv" else {}
    ends = []
    for changed in ({}, {"algorithm": "munchausen"}, {"lam": 0.1}):
        torch.manual_seed(0)
        plan = make_setup(PRESETS["lab"].changed(**settings, **changed), "cpu")
        learn(run := Stretch(RunFolder("none"), plan, build(plan)))
        ends.append(next(run.parts.agent.q_net.parameters()).sum().item())
    assert len(set(ends)) == 3


def test_an_algorithms_keywords_are_settings(examples):
    flags = f"{TINY} --preset lab --steps 800 --algorithm munchausen --alpha 0.5 --name"
    succeed("train_dqn", flags, "whole")
    with interrupted_at(400):
        assert call("train_dqn", flags, "parts")[0] == 130
    succeed("train_dqn", "--resume parts")
    assert same_weights("whole", "parts") and "--softness" in succeed("train_dqn", "--help")
    assert json.loads(Path("runs/parts/config.json").read_text())["settings"]["alpha"] == 0.5
    with pytest.raises(InputError, match="--alpha would do nothing; it needs --algorithm munch"):
        train("lab", alpha=0.5)
    with pytest.raises(InputError, match="--alpha: 'much' is not a number"):
        train("lab", algorithm="munchausen", alpha="much")


def test_an_algorithm_can_turn_an_option_on_for_itself(monkeypatch):
    class Doubled(DQNAgent):
        def __init__(self, *args, **options):
            super().__init__(*args, double=True, **options)

    monkeypatch.setitem(ALGORITHMS, "doubled", Doubled)
    own, flagged = train("lab", algorithm="doubled", **SHORT), train("lab", double=True, **SHORT)
    assert same_weights(own.folder, flagged.folder)


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_evens_out_the_singular_values_and_keeps_the_directions(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    evened = left.T @ orthogonal(left * torch.logspace(0, -2, 8) @ right) @ right.T
    assert torch.allclose(evened, evened.diag().diag(), atol=1e-3)
    assert evened.diag().min() > 0.6 and evened.diag().max() < 1.25


def test_muon_steps_the_hidden_layers_and_adam_the_rest():
    torch.manual_seed(0)
    network = Architecture("towers", (6,), 3, (8, 8)).build()
    optimiser = Muon(network, 0.01, weight_decay=2, muon_rate=3, muon_decay=0.5)
    expected = {}
    for name, weights in network.named_parameters():
        weights.grad, decay = torch.randn_like(weights), 0.02 * name.startswith("advantage")
        if name.endswith(("0.weight", "2.weight")):
            expected[name] = weights * (1 - decay / 2) - 0.03 * orthogonal(weights.grad)
        else:
            expected[name] = weights * (1 - decay) - 0.01 * weights.grad.sign()
    optimiser.step()
    torch.testing.assert_close(dict(network.named_parameters()), expected, atol=1e-5, rtol=0)


def settings_table():
    """The rows of docs/training.md."""
    shown = ("default", "long", "tutorial", "lanes", "lab", "lstm", "pixels", "image")
    used = [make_setup(PRESETS[preset], "cpu").used for preset in shown]
    yield f"| setting | meaning | {' | '.join(shown)} |"
    yield "|---" * (2 + len(shown)) + "|"
    for name, setting in all_settings().items():
        values = (" ".join(as_typed(each[name])) if name in each else "" for each in used)
        yield f"| `--{name.replace('_', '-')}` | {describe(setting)} | {' | '.join(values)} |"


def test_the_docs_give_each_setting_as_it_is_declared():
    page = (ROOT / "docs" / "training.md").read_text("utf-8").splitlines()
    assert [row for row in settings_table() if row not in page] == []
