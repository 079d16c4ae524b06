"""A run's code is a list of files, and compiled code is never stale."""

import importlib
import sys
from pathlib import Path

import pytest

from dqn_snake import jit
from dqn_snake.fingerprint import changed_files, fingerprint

PAY = '''"""Pays."""
from functools import singledispatch

WEIGHTS = {"food": 1.0, "death": -4.0}
SHARES = [8, 8, 8] + [10]


@singledispatch
def bonus(x):
    """More."""
    return 1


@bonus.register
def _(x: int):
    return 2
'''
PROJECT = {
    "mine/__init__.py": "",
    "mine/pay.py": PAY,
    "mine/inner.py": "from dqn_snake.jit import kernel\nSCALE = 2\n"
    "@kernel\ndef inner(): return SCALE",
    "mine/outer.py": "from mine.inner import *\n@kernel\ndef outer(): return inner() + 1",
    "mine/never.py": "UNUSED = 1",
}


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "mine"]:
        del sys.modules[name]


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Write a user's package, with one edit if given, and import it as a new process would."""
    sources = set(jit._sources)

    def load(old="", new="", module="mine.pay"):
        assert not old or sum(old in text for text in PROJECT.values()) == 1
        Path("mine").mkdir(exist_ok=True)
        for name, text in PROJECT.items():
            Path(name).write_text(text.replace(old, new) if old else text)
        forget()
        monkeypatch.setattr(jit, "_sources", set(sources))
        jit._digest.cache_clear()
        importlib.invalidate_caches()
        return importlib.import_module(module)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield load
    forget()


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("-4.0", "-40.0", True),
        ("[8, 8, 8] + [10]", "[8] + [10, 10, 10]", True),
        ("return 2", "return 3", True),
        ("return 2", "return 2\nUNUSED_TOO = 1", True),
        ("Pays.", "Pays well.", False),
        ('"""More."""', "# a comment\n", False),
        ("[8, 8, 8]", "[\n    8,\n    8, 8,\n]", False),
        ("UNUSED = 1", "UNUSED = 2", False),
    ],
)
def test_what_counts(load, old, new, counts):
    load()
    before = fingerprint()
    load(old, new)
    assert changed_files(before) == ["mine/pay.py"] * counts


def test_a_file_counts_before_it_is_imported_again_and_when_it_is_new_or_gone(load):
    without = fingerprint()
    load()
    before = fingerprint()
    assert changed_files(without) == ["mine/__init__.py", "mine/pay.py"]
    forget()
    assert changed_files(before) == []
    Path("mine/pay.py").write_text("broken (")
    Path("mine/__init__.py").unlink()
    assert changed_files(before) == ["mine/__init__.py", "mine/pay.py"]


def test_the_projects_files_count_if_training_uses_them():
    names = set(fingerprint())
    assert {"dqn_agent.py", "dqn_snake/game/walls.py", "dqn_snake/training/mixes.py"} <= names
    assert not {"play.py", "sweep_dqn.py", "dqn_snake/viewer/page.py"} & names


def test_a_library_in_the_working_folder_does_not_count(monkeypatch, tmp_path):
    Path("libs/theirs-1.0.dist-info").mkdir(parents=True)
    Path("libs/mine.py").write_text("")
    before = fingerprint()
    monkeypatch.syspath_prepend(tmp_path / "libs")
    importlib.import_module("mine")
    assert changed_files(before) == []
    forget()


def test_a_kernel_is_cached_under_a_short_name_and_never_stale(load):
    def value_and_hits(*edit):
        outer = load(*edit, module="mine.outer").outer
        return outer(), len(outer.stats.cache_hits)

    assert [value_and_hits(), value_and_hits("UNUSED = 1", "UNUSED = 2")] == [(3, 0), (3, 1)]
    assert value_and_hits("SCALE = 2", "SCALE = 5") == (6, 0)
    assert max(len(str(path)) for path in Path("mine").rglob("*")) < 60


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's folder as Linux does")
def test_a_kernel_needs_neither_a_file_nor_a_folder_beside_it(load, monkeypatch, tmp_path):
    cells = {"__name__": "__main__", "kernel": jit.kernel}
    exec("@kernel\ndef seven(): return 7", cells)
    assert cells["seven"]() == 7 and not list(Path().iterdir())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    load()
    Path("mine/__pycache__").write_text("in the way")
    for hits in (0, 1):
        inner = load(module="mine.inner").inner
        assert (inner(), len(inner.stats.cache_hits)) == (2, hits)
