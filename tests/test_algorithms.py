"""The agent that is read is the agent that runs, and an algorithm is one class and one line."""

import inspect
import json
import math
import sys
from functools import cache
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pytest
import torch
from helpers import ROOT, TINY, call, interrupted_at, run_cell, same_weights, snippets, succeed

import dqn_agent
from dqn_agent import ALGORITHMS, DQNAgent
from dqn_snake.inputs import InputError
from dqn_snake.learning import returns
from dqn_snake.learning.optimisers import OPTIMISERS, Muon, orthogonal
from dqn_snake.learning.replay import REPLAYS
from dqn_snake.settings import Share
from dqn_snake.training.config import all_settings, as_typed
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.planning import make_setup
from dqn_snake.training.presets import PRESETS
from dqn_snake.training.run import Run
from dqn_snake.training.terminal import _unused_methods, describe
from env_snake import SnakeEnv
from q_network import NETWORKS, Architecture, QNetwork
from replay_buffer import ReplayBuffer, Transitions
from snake_rewards import REWARDS
from train_dqn import build, learn, learn_as_the_tutorial, train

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
    short |= {"envs": 1, "steps": 80} if preset == "tutorial" else {}
    return make_setup(PRESETS[preset].changed(**SMALL | short, warmup=0), "cpu")


def run_of(preset):
    torch.manual_seed(0)
    run = Stretch(RunFolder("none"), plan_of(preset), build(plan_of(preset)))
    (learn_as_the_tutorial if run.setup.is_tutorial else learn)(run)
    return run


def outcome_of(preset):
    agent = run_of(preset).parts.agent
    return [*agent.q_net.parameters(), *agent.playing_net.parameters()]


def spoiled(value):
    """Something else than a method returned, of the same kind."""
    if isinstance(value, Transitions):
        return value._replace(action=value.action * 0)
    if isinstance(value, tuple):
        return spoiled(value[0]), *map(spoiled, value[1:2]), *value[2:]
    if torch.is_tensor(value) and value.is_floating_point():
        return value**2 + 1000
    return value + 1 if isinstance(value, np.ndarray) else value * 0


def edited(method):
    """A method that gives something back gives something else. Any other is left out at times."""
    calls, gives = count(), method.__annotations__["return"] not in (None, Any)

    def edit(*arguments, **options):
        if gives:
            return spoiled(method(*arguments, **options))
        return None if next(calls) % 2 else method(*arguments, **options)

    return edit


def methods(kind):
    return [name for name, member in vars(kind).items() if inspect.isfunction(member)]


def called_while_learning(preset):
    """Every method of the tutorial's four classes that the loop enters."""
    names, run = set(), Stretch(RunFolder("none"), plan_of(preset), build(plan_of(preset)))
    sys.setprofile(lambda frame, *_: names.add(frame.f_code.co_qualname))
    try:
        (learn_as_the_tutorial if run.setup.is_tutorial else learn)(run)
    finally:
        sys.setprofile(None)
    return {name for name in names if name.partition(".")[0] in CLASSES}


CLASSES = {kind.__name__: kind for kind in (DQNAgent, ReplayBuffer, QNetwork, SnakeEnv)}
OF_THE_TUTORIAL = {  # as its program names them
    "DQNAgent": "select_action update update_target",
    "ReplayBuffer": "push sample",
    "QNetwork": "forward",
    "SnakeEnv": "reset step _get_state",
}
SOME = ["tutorial", "default", "lab", "rainbow", "lstm"]


@pytest.mark.parametrize("preset", SOME)
def test_an_edit_to_any_method_that_runs_changes_the_weights(preset, monkeypatch):
    unedited, called = outcome_of(preset), called_while_learning(preset)
    for kind in (DQNAgent, ReplayBuffer, QNetwork, SnakeEnv):
        for name in (n for n in methods(kind) if f"{kind.__name__}.{n}" in called and n[0] != "_"):
            with monkeypatch.context() as patch:
                patch.setattr(kind, name, edited(getattr(kind, name)))
                assert not all(map(torch.equal, outcome_of(preset), unedited)), name


def test_every_method_of_the_agent_runs_under_some_preset():
    called = set().union(*map(called_while_learning, SOME))
    idle = {name for name in methods(DQNAgent) if f"DQNAgent.{name}" not in called}
    assert idle == {"__init__", "adopt", "state_dict", "load_state_dict"}  # around the loop


@pytest.mark.parametrize("preset", SOME)
def test_a_run_names_just_the_tutorials_methods_that_it_leaves_out(preset):
    called, (_, agent, buffer, _) = called_while_learning(preset), build(plan_of(preset))
    said = _unused_methods(plan_of(preset), agent, buffer)
    for kind, names in OF_THE_TUTORIAL.items():
        for method in (f"{kind}.{name}" for name in names.split()):
            assert (method in said or kind in said) == (method not in called), method
    assert bool(said) == (preset != "tutorial")


@pytest.mark.parametrize("preset", ["tutorial", "lab"])
def test_a_game_that_is_cut_off_is_not_stored_as_a_death(preset, monkeypatch):
    """The snake circles, until a stall or the limit on moves ends its game."""

    def circling(agent, states, safe_moves=None, force_random=False):
        turned = np.array([2, 3, 1, 0])[states[:, 6:].argmax(axis=1)]
        return Transitions(states, turned, greedy=np.ones(len(states), bool))

    monkeypatch.setattr(DQNAgent, "select_actions", circling)
    monkeypatch.setitem(REWARDS, "deaths", lambda boards, move: -1.0 * move.died)
    for limit in (0, 9):
        config = plan_of(preset).config.changed(steps=500, envs=1, reward="deaths", max_moves=limit)
        run = Stretch(RunFolder("none"), setup := make_setup(config, "cpu"), build(setup))
        (learn_as_the_tutorial if setup.is_tutorial else learn)(run)
        _, _, rewards, _, dones = run.parts.buffer.sample(500)
        assert torch.equal(dones, -rewards) and run.clock.counts["episodes"] > dones.sum()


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


def test_muon_keeps_a_momentum():
    network = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 1))
    optimiser, weights = Muon(network, 1.0, muon_rate=1), network[0].weight
    for gradient in (first := torch.randn(4, 4), second := torch.randn(4, 4)):
        before, weights.grad = weights.detach().clone(), gradient.clone()
        optimiser.step()
    expected = orthogonal(second + 0.95 * (0.95 * first + second))
    torch.testing.assert_close(before - weights, expected, atol=1e-4, rtol=0)


def test_two_parts_cannot_share_a_setting(monkeypatch):
    class Agent(DQNAgent):
        def __init__(self, *args, alpha=0.9, **options):
            super().__init__(*args, **options)

    class Buffer(ReplayBuffer):
        def __init__(self, *args, alpha=0.6, **options):
            super().__init__(*args, **options)

    monkeypatch.setitem(ALGORITHMS, "mine", Agent)
    monkeypatch.setitem(REPLAYS, "mine", Buffer)
    monkeypatch.setitem(OPTIMISERS, "warm", lambda network, lr, *, warmup=200: None)
    monkeypatch.setitem(OPTIMISERS, "named", lambda network, lr, *, name="a": None)
    for parts, setting in [
        ({"algorithm": "mine", "replay": "mine"}, "alpha"),
        ({"optimiser": "warm"}, "warmup"),
        ({"optimiser": "named"}, "name"),
    ]:
        with pytest.raises(InputError, match=f"both have a setting '{setting}'"):
            train("lab", **parts)
    assert not list(Path().iterdir())
    assert train("lab", replay="mine", **SHORT).config.alpha == 0.6
    assert "--alpha" in succeed("train_dqn", "--help")


def test_a_default_works_or_is_refused_before_the_training(monkeypatch):
    def usual(network, lr, *, clip: float = math.inf, weights: list = [1.0, 2.0]):  # noqa: B006
        return torch.optim.SGD(network.parameters(), lr)

    def too_large(network, lr, *, share: Share = 2.0): ...
    def unreadable(network, lr, *, costs={"food": 1}): ...  # noqa: B006

    for part in (too_large, unreadable):
        monkeypatch.setitem(OPTIMISERS, "mine", part)
        with pytest.raises(InputError, match=f"the default of '.*' in {part.__name__}"):
            train("lab", optimiser="mine")
    assert not list(Path().iterdir())
    monkeypatch.setitem(OPTIMISERS, "mine", usual)
    with interrupted_at(200), pytest.raises(KeyboardInterrupt):
        train("lab", optimiser="mine", name="mine", **SHORT)
    config = train(resume="mine").config
    assert (config.clip, config.weights) == (math.inf, (1, 2))
    assert train(init="mine").config.clip == math.inf


def test_only_a_settings_own_annotation_is_evaluated(monkeypatch):
    def sgd(
        network: "nn.Module",  # noqa: F821
        lr: "1 / 0",
        *,
        momentum: "Annotated[Share, 'Its push.']" = 0.9,
        damping: "OnlyForTheTypeChecker" = 0.5,  # noqa: F821
    ): ...

    monkeypatch.setitem(OPTIMISERS, "sgd", sgd)
    assert all_settings()["momentum"].help == "Its push."
    assert PRESETS["lab"].changed(optimiser="sgd", damping="0.25").damping == 0.25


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
