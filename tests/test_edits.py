"""What counts as an edit: all that a job uses, and nothing else. Neither torch nor the game."""

import cProfile
import importlib
import json
import linecache
import os
import subprocess
import sys
from pathlib import Path

import pytest

from dqn_snake import edits, jit, source

ROOT = Path(__file__).parent.parent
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
import argparse, collections, dataclasses, enum, functools, pathlib, typing
import numpy as np
import mine.parts
from mine import log

WEIGHTS = {"food": np.array([1.5])}
COSTS = argparse.Namespace(stall=0.25, place=pathlib.Path("a/b"), last=collections.deque([8]))
STATE = {"calls": 0, "cost": 0.75}
SEEN, CALLS, total = [], 0, 80
pair = (lambda: 17, lambda: 18)
picked = pair[0]
squash = np.tanh

def scaled(factor):
    return lambda x: x * factor

double, triple = scaled(2.0), scaled(3.0)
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

class Kind(enum.Enum):
    MILD = 19

class Pair(typing.NamedTuple):
    left: int = 20

@dataclasses.dataclass
class Counting:
    rate: float
    calls: int = 0
    extras: list = dataclasses.field(default_factory=lambda: [21])
    def __call__(self):
        self.calls += 1
        return self.rate + Kind.MILD.value + Pair().left

counting = Counting(0.125)

def reward(x: int, cost=0.01):
    """Pays."""
    global CALLS
    from .late import penalty
    CALLS += 1
    STATE["calls"] += 1
    SEEN.append(x)
    log.note()
    if x < 0:
        raise ValueError(f"negative: {x:>{x}}")
    if x > 60:
        from mine import apart
        return apart.rarer()
    if x > 50:
        import mine.never as seldom
        return seldom.rare()
    try:
        total = mine.parts.bonus(x) + penalty() + WEIGHTS["food"] + COSTS.stall - cost
        total += STATE["cost"]
    except KeyError: pass
    if x == 7: return x.total
    total += counting() + picked() - triple(x)
    return squash(total) + double(x) + capped(x) + base() + Mixed().size + REWARDS["other"](x)

def other(x): return 15
def unused(x): return 16
def any_of(x): return REWARDS[x](x)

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
        return importlib.import_module(module)

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield load
    forget()


def describe(*roots):
    return json.loads(json.dumps(edits.describe(*roots, skip=["mine.log"])))


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("SCALE = 2", "SCALE = 3", "SCALE"),
        ("x * SCALE", "x + SCALE", "bonus"),
        ("return -1", "return -2", "penalty"),
        ("return 100", "return 101", "rare"),
        ("return 200", "return 201", "rarer"),
        ("[1.5]", "[2.5]", "WEIGHTS"),
        ("stall=0.25", "stall=0.5", "COSTS"),
        ("deque([8])", "deque([9])", "COSTS"),
        ("0.75", "0.5", "STATE"),
        ("np.tanh", "np.sin", "reward"),
        ("double, triple =", "triple, double =", "factor"),
        ("pair[0]", "pair[1]", "<lambda>"),
        ("min, 70", "min, 71", "reward"),
        ("return 11", "return 1", "base"),
        ("RATE = 12", "RATE = 1", "Part"),
        ("return 13", "return 1", "Part.size"),
        ("return 14", "return 1", "Mixed.extra"),
        ("return 15", "return 1", "other"),
        ("MILD = 19", "MILD = 1", "Kind"),
        ("int = 20", "int = 1", "Pair"),
        ("0.125", "0.5", "reward"),
        ("cost=0.01", "cost=0.02", "reward"),
        ("x < 0", "x < 1", "reward"),
        ("except KeyError: pass\n    if", "except KeyError:\n        if", "reward"),
        ("UNUSED = 1", "UNUSED = 2", None),
        ("0, 80", "0, 81", None),  # the reward's own `total` is another
        ("lambda: 18", "lambda: 1", None),
        ("return 16", "return 1", None),
        ('"unused": unused', '"unused": unused, "new": lambda x: x', None),
        ("return 'a'", "return 'b'", None),
        ('"""Pays."""', '"""Pays well."""\n\n    # and a comment', None),
        ("    rate: float", "    # a comment\n    rate: float", None),
        ("x: int, cost", "\n    x: float,\n    cost", None),
        ("picked() - triple(x)", "picked(\n) - (triple(x))", None),
    ],
)
def test_what_counts(load, old, new, name):
    before = describe(load().reward)
    assert edits.changes(before, describe(load(old, new).reward)) == [name] * bool(name)


def test_counting_calls_is_no_edit_unless_the_count_is_used(load):
    for edit, changed in [((), []), (("self.rate +", "self.calls +"), ["reward"])]:
        reward = load(*edit).reward
        before = describe(reward)
        reward(1)
        assert edits.changes(before, describe(reward)) == changed


def test_a_function_that_may_look_up_any_entry_uses_them_all(load):
    before = describe(load().any_of)
    assert edits.changes(before, describe(load("return 16", "return 1").any_of)) == ["unused"]


def test_other_roots_and_patches_count(load):
    pay = load()
    assert edits.changes(describe(pay.other), describe(pay.unused))
    before = describe(pay.reward)
    pay.Mixed.extra, pay.mine.parts.SCALE = pay.other, 3
    assert {"Mixed", "SCALE"} <= set(edits.changes(before, describe(pay.reward)))


def test_a_file_edited_after_it_was_loaded_is_in_doubt(load):
    loaded = load("return 15", "return 151").other
    load("return 15", "return 1522")
    assert edits.changes(describe(loaded), describe(loaded)) == ["other"]


def test_a_notebooks_cells_have_source_and_exec_has_none(monkeypatch):
    def run(text):
        cells = {"__name__": "__main__"}
        for cell in ("def reward(): return helper()", text):
            name = f"<cell {hash(cell)}>"
            monkeypatch.setitem(linecache.cache, name, (0, None, cell.splitlines(True), name))
            exec(compile(cell, name, "exec"), cells)
        return cells

    first = describe(run("def helper(): return 1")["reward"])
    assert describe(run("\n\ndef helper():\n    return 1")["reward"]) == first
    cells = run("def helper(): return 2")
    assert edits.changes(first, describe(cells["reward"])) == ["helper"]
    exec("def helper(): return 77", cells)
    assert edits.changes(describe(cells["reward"]), describe(cells["reward"])) == ["helper"]


def test_another_python_under_a_profiler_describes_the_same(load):
    ours = describe(load().reward)
    Path("tell.py").write_text(
        "import json, mine.pay, dqn_snake.edits as edits\n"
        "print(json.dumps(edits.describe(mine.pay.reward, skip=['mine.log'])))"
    )
    command = [
        os.getenv("OTHER_PYTHON", sys.executable),
        "-m",
        "cProfile",
        "-o",
        "times",
        "tell.py",
    ]
    theirs = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert edits.changes(ours, json.loads(theirs)) == []


def test_a_kernel_is_cached_under_a_short_name_and_never_stale(load):
    def value_and_hits(*edit):
        outer = load(*edit, module="mine.kernels").outer
        return outer(), len(outer.stats.cache_hits)

    assert [value_and_hits(), value_and_hits("UNUSED = 1", "UNUSED = 2")] == [(3, 0), (3, 1)]
    assert value_and_hits("SCALE = 2", "SCALE = 5") == (6, 0)
    assert max(len(str(path)) for path in Path("mine").rglob("*")) < 60


def test_a_kernel_that_ran_under_a_profiler_is_unchanged(load):
    before, kernels = describe(load(module="mine.kernels").outer), load(module="mine.kernels")
    kernels.outer()
    cProfile.Profile().runcall(kernels.outer)
    source.read.cache_clear()
    assert describe(kernels.outer) == before


def test_a_constant_changed_after_it_was_compiled_in_spoils_no_later_start(load):
    kernels = load(module="mine.kernels")
    kernels.inner()
    kernels.parts.SCALE = 5
    assert kernels.outer() == 3  # numba has built the old value into `inner`
    assert edits.changes(describe(kernels.outer), describe(kernels.outer)) == ["SCALE"]
    assert load("SCALE = 2", "SCALE = 5", "mine.kernels").outer() == 6


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's folder as Linux does")
def test_a_kernel_needs_neither_a_file_nor_a_folder_beside_it(load, monkeypatch, tmp_path):
    cells = {"__name__": "__main__", "kernel": jit.kernel}
    exec("@kernel\ndef seven(): return 7", cells)
    assert cells["seven"]() == 7 and not list(Path().iterdir())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    load()
    Path("mine/__pycache__").write_text("in the way")
    for hits in (0, 1):
        inner = load(module="mine.kernels").inner
        assert (inner(), len(inner.stats.cache_hits)) == (2, hits)
