"""The course runs in a real kernel, its page gives the same runs, and its preset shows effects."""

import json
import os
import re
import shlex
from pathlib import Path
from unittest import mock

import pytest
from helpers import ROOT, snippets

import sweep_dqn
from benchmarks.course_plots import plots_of, run_notebook
from dqn_snake.training.presets import PRESETS
from snake_rewards import REWARDS, plain
from train_dqn import load_run, train

NOTEBOOK = ROOT / "docs" / "course.ipynb"
PAGES = [(ROOT / "docs" / f"course{end}.md").read_text("utf-8") for end in ("", ".zh-CN")]


def code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def shortened(config):
    lengths = dict.fromkeys(("steps", "evaluations", "eval_games", "eval_moves", "seed"))
    return frozenset((config.as_dict() | lengths).items())


def swept(command):
    """The settings that a command of sweep_dqn.py would train."""
    with mock.patch("sys.argv", shlex.split(command)):
        groups = sweep_dqn.plan(sweep_dqn.parse_arguments())
    return [job.config for jobs in groups.values() for job in jobs]


def test_the_notebook_is_stored_without_outputs():
    cells = code_cells(json.loads(NOTEBOOK.read_text("utf-8")))
    assert cells and not any(cell["outputs"] or cell["execution_count"] for cell in cells)


def test_the_notebook_runs_and_the_page_has_its_commands(monkeypatch):
    monkeypatch.setenv("COURSE_QUICK", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(Path("ipython").resolve()))
    Path("docs").mkdir()  # where Jupyter starts the kernel
    Path("dqn_snake.pth").write_text("mine")
    notebook = run_notebook(Path("docs"))

    lessons, plots = code_cells(notebook)[2:], plots_of(notebook)
    stored = sorted(ROOT.glob("docs/images/course/*"))
    assert len(plots) == 12 and [ROOT / "docs" / path for path in plots] == stored
    assert all(f"({path})" in page for path in plots for page in PAGES)
    games = [cell for cell in lessons if "show(" in cell.source]
    assert len(games) == 7 and all("<iframe" in c.outputs[-1].data["text/html"] for c in games)
    assert [path.read_text() for path in Path().glob("*.pth")] == ["mine"]

    (reward,) = snippets("docs/course.md")
    assert reward.strip() in "".join(cell.source for cell in lessons)
    monkeypatch.setitem(REWARDS, "warm", plain)
    commands = re.findall(r"^    python (sweep_dqn.py .*)", PAGES[0], re.MULTILINE)
    on_page = {shortened(config) for command in commands for config in swept(command)}
    trained = {shortened(load_run(path).config) for path in Path("runs").glob("[!.]*")}
    assert trained == on_page


def test_the_chinese_page_has_the_same_commands_and_figures():
    english, chinese = (re.findall(r"(?m)^    \S.*|\d+\.\d+|\d+ ±", page) for page in PAGES)
    assert english and sorted(english) == sorted(chinese)


@pytest.mark.parametrize(
    ("target_sync", "diverges"), [(PRESETS["lab"].target_sync, False), (1, True)]
)
def test_lab_learns_only_with_a_target_network(target_sync, diverges):
    curves = train("lab", gamma=0.99, target_sync=target_sync, evaluations=4).curves
    assert (curves["q_value/max"].values.max() > 61 + 4) == diverges  # every food, and the win
    assert (curves["greedy/score"].values[1:].mean() < 6) == diverges
