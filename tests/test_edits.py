"""What counts as an edit: all that a job uses, and nothing else."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import snake_observations
import snake_rewards
from dqn_agent import DQNAgent
from dqn_snake import edits, jit
from dqn_snake.game import engine
from dqn_snake.storage import probes
from dqn_snake.tutorial_envs import SnakeEnvBatch
from env_snake import SnakeEnv

PROJECT = {
    "mine/__init__.py": "",
    "mine/parts.py": "SCALE = 2\nUNUSED = 1\ndef bonus(x): return x * SCALE\n",
    "mine/late.py": "def penalty(): return -1\n",
    "mine/never.py": "def rare(): return 100\n",
    "mine/apart.py": "def rarer(): return 200\n",
    "mine/log.py": "def note(): return 'a'\n",
    "mine/kernels.py": (
        "from dqn_snake.jit import kernel\nfrom . import parts\n"
        "@kernel\ndef outer(): return inner() + 1\n"
        "@kernel\ndef inner(): return parts.SCALE\n"
    ),
    "mine/pay.py": '''
import functools
import numpy as np
import torch
import mine.parts
from mine import log

WEIGHTS = {"food": np.array([1.5])}
SHIFT = torch.tensor([0.25])
SEEN, CALLS = {}, 0
squash = np.tanh

def scaled(factor):
    return lambda x: x * factor

double = scaled(2.0)
capped = functools.partial(min, 70)

@functools.cache
def base(): return 11

class Part:
    RATE = 12
    @property
    def size(self): return 13

class Mixed(Part):
    @staticmethod
    def extra(): return 14

def reward(x, cost=0.01):
    """Pays."""
    global CALLS
    from .late import penalty
    CALLS += 1
    SEEN[x] = True
    log.note()
    if x < 0:
        raise ValueError(f"negative: {x}")
    if x > 60:
        from mine import apart
        return apart.rarer()
    if x > 50:
        import mine.never as seldom
        return seldom.rare()
    print("paying", x)
    total = mine.parts.bonus(x) + penalty() + WEIGHTS["food"] + float(SHIFT) - cost
    return squash(total) + double(x) + capped(x) + base() + Mixed().size + REWARDS["other"](x)

def other(x): return 15
def unused(x): return 16

REWARDS = {"reward": reward, "other": other, "unused": unused}
''',
}


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Write a user's package, with one edit if given, and import it afresh."""

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "mine"]:
            del sys.modules[name]

    def load(old="", new="", module="mine.pay"):
        assert not old or sum(old in text for text in PROJECT.values()) == 1
        Path("mine").mkdir(exist_ok=True)
        for name, text in PROJECT.items():
            Path(name).write_text(text.replace(old, new) if old else text)
        forget()
        importlib.invalidate_caches()
        monkeypatch.setattr(jit, "FIRST_SEEN", {})  # as in a new process
        return importlib.import_module(module)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield load
    forget()


def describe(*roots):
    return json.loads(json.dumps(edits.describe(*roots, skip=["mine.log", "dqn_snake.viewer"])))


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("SCALE = 2", "SCALE = 3", "parts.SCALE"),
        ("x * SCALE", "x + SCALE", "parts.bonus"),
        ("return -1", "return -2", "late.penalty"),
        ("return 100", "return 101", "never.rare"),
        ("return 200", "return 201", "apart.rarer"),
        ("[1.5]", "[2.5]", "pay.WEIGHTS"),
        ("[0.25]", "[0.5]", "pay.SHIFT"),
        ("np.tanh", "np.sin", "pay.squash"),
        ("scaled(2.0)", "scaled(3.0)", "pay.scaled.<locals>.<lambda>"),
        ("min, 70", "min, 71", "pay.capped"),
        ("return 11", "return 1", "pay.base"),
        ("RATE = 12", "RATE = 1", "pay.Part"),
        ("return 13", "return 1", "pay.Part.size"),
        ("return 14", "return 1", "pay.Mixed.extra"),
        ("return 15", "return 1", "pay.other"),
        ("cost=0.01", "cost=0.02", "pay.reward"),
        ("x < 0", "x < 1", "pay.reward"),
        ("UNUSED = 1", "UNUSED = 2", None),
        ("return 16", "return 1", None),
        ('"unused": unused', '"unused": unused, "new": lambda x: x', None),
        ("return 'a'", "return 'b'", None),
        ('"""Pays."""', '"""Pays well."""\n\n    # and a comment', None),
        ('f"negative: {x}"', '"below " + ", ".join(str(x) for _ in "ab")', None),
        ('print("paying", x)', 'print(f"now paying {x:>9}", end="")', None),
        ('    print("paying", x)\n', "", None),
    ],
)
def test_what_counts(load, old, new, name):
    before = describe(load().reward)
    assert edits.changes(before, describe(load(old, new).reward)) == [f"mine.{name}"] * bool(name)


def test_counters_and_caches_are_not_code(load):
    reward = load().reward
    before = describe(reward)
    reward(1)
    assert describe(reward) == before


def test_another_function_in_the_same_place_is_a_change():
    assert edits.changes(describe(snake_rewards.plain), describe(snake_rewards.clipped))


def test_another_python_cannot_tell(load):
    before = describe(load().reward) | {"python": "3.0"}
    assert edits.changes(before, describe(load("SCALE = 2", "SCALE = 3").reward)) == []


def test_a_notebooks_cells():
    def run(text):
        cells = {"__name__": "__main__"}
        for cell in ("def reward(): return helper()", text):
            exec(compile(cell, f"<cell {len(text)}>", "exec"), cells)
        return describe(cells["reward"])

    first = run("def helper(): return 1")
    assert run("\n\ndef helper():\n    return 1") == first
    assert [n[-7:] for n in edits.changes(first, run("def helper(): return 2"))] == [".helper"]


def test_our_own_code_is_followed_into_kernels_and_not_into_libraries(monkeypatch):
    before = describe(SnakeEnvBatch, DQNAgent)
    assert not [name for name in before["code"] if name.startswith(("torch", "numpy", "copy"))]
    monkeypatch.setattr(engine, "STALL_LAPS", 4)
    assert edits.changes(before, describe(SnakeEnvBatch, DQNAgent)) == [
        "dqn_snake.game.engine.STALL_LAPS"
    ]


def test_another_process_in_another_folder_describes_the_same():
    code = (
        "import json, env_snake, snake_rewards; from dqn_snake.edits import describe\n"
        "roots = env_snake.VectorSnakeEnv, snake_rewards.lanes\n"
        "print(json.dumps(describe(*roots, skip=['dqn_snake.viewer'])))"
    )
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT))
    assert theirs == describe(SnakeEnvBatch.__base__, snake_rewards.lanes)


def test_a_kernel_in_a_package_is_cached_under_a_short_name_and_never_stale(load):
    def value_and_hits(*edit):
        outer = load(*edit, module="mine.kernels").outer
        return outer(), len(outer.stats.cache_hits)

    assert [value_and_hits(), value_and_hits("UNUSED = 1", "UNUSED = 2")] == [(3, 0), (3, 1)]
    assert value_and_hits("SCALE = 2", "SCALE = 5") == (6, 0)
    assert max(len(str(path)) for path in Path("mine").rglob("*")) < len("mine/__pycache__/") + 20


def test_a_constant_changed_between_two_compilations_spoils_no_later_start(load):
    kernels = load(module="mine.kernels")
    kernels.inner()
    kernels.parts.SCALE = 5
    assert kernels.outer() == 3  # numba has built the old value into `inner`
    assert load("SCALE = 2", "SCALE = 5", "mine.kernels").outer() == 6


def test_a_kernel_needs_neither_a_file_nor_a_folder_to_write_in(load):
    cells = {"__name__": "__main__", "kernel": jit.kernel}
    exec(compile("@kernel\ndef seven(): return 7", "<cell>", "exec"), cells)
    assert cells["seven"]() == 7 and not list(Path().iterdir())
    kernels = load(module="mine.kernels")
    Path("mine/__pycache__").write_text("in the way")
    assert kernels.inner() == 2


@pytest.mark.parametrize("board", [(4, 4), (5, 9), (40, 30)])
def test_the_fixed_positions_are_varied(board):
    states = probes.states("ten-and-turn", board)
    assert (states.min(axis=0) == 0).all() and (states.max(axis=0) == 1).all()
    assert set(probes.rewards("ten", "plain", board).flat) == {-4, 0, 1, 5}
    assert {-10, -20} < set(probes.rewards("ten", "tutorial", board).flat)


@pytest.mark.parametrize(
    ("observation", "reward"),
    [
        ("ten", "tutorial"),
        ("ten-and-turn", "plain"),
        ("features", "lanes"),
        ("pixels", "clipped"),
        ("image", "plain"),
    ],
)
def test_todays_code_behaves_as_the_first_release(observation, reward, monkeypatch):
    def is_as_released():
        now = json.loads(json.dumps(probes.behaviour(observation, reward, (6, 6))))
        return probes.same(now, probes.released_behaviour(observation, reward, (6, 6)))

    assert is_as_released() and probes.released_behaviour(observation, "mine", (6, 6)) is None
    pay = snake_rewards.REWARDS[reward]
    monkeypatch.setitem(snake_rewards.REWARDS, reward, lambda b, move: pay(b, move) + move.won)
    assert not is_as_released()


def test_behaviour_sees_edits_to_snake_env_but_neither_rounding_nor_noise(monkeypatch):
    def behaviour(snake_env=True):
        return probes.behaviour("ten", "tutorial", (6, 6), snake_env)

    def observe(function):
        changed = snake_observations.OBSERVATIONS["ten"]._replace(function=function)
        monkeypatch.setitem(snake_observations.OBSERVATIONS, "ten", changed)

    before, get_state, ten = behaviour(), SnakeEnv._get_state, snake_observations.ten
    observe(lambda boards: ten(boards) + 1e-6)
    assert probes.same(before, behaviour())
    monkeypatch.setattr(SnakeEnv, "_get_state", lambda env: get_state(env)[::-1])
    assert not probes.same(before, behaviour()) and probes.same(before, behaviour(False))
    observe(lambda boards: ten(boards) + np.random.default_rng().random(10))
    assert probes.same(behaviour(), behaviour()) and not probes.same(before, behaviour())


def test_a_state_that_fails_only_on_a_full_board_can_be_probed(monkeypatch):
    def nearness(env):
        return [1 / sum(abs(env.food[axis] - env.snake[0][axis]) for axis in "xy")]

    monkeypatch.setattr(SnakeEnv, "_get_state", nearness)
    assert set(probes.behaviour("ten", "plain", (6, 6), True)["rewards"]) == {-4, 0, 1}
