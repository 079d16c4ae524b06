"""The course runs in a real kernel, its page gives the same runs, and its preset shows effects."""

import json
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from unittest import mock

import nbformat
import pytest
from helpers import ROOT, snippets
from nbclient import NotebookClient

import sweep_dqn
from dqn_snake.training.presets import PRESETS
from snake_rewards import REWARDS, plain
from train_dqn import load_run, train

NOTEBOOK = ROOT / "docs" / "course.ipynb"


def code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def shortened(config):
    return replace(config, steps=1, board=(), eval_games=1, seed=0)


def swept(command):
    """The settings that a command of sweep_dqn.py would train."""
    with mock.patch("sys.argv", shlex.split(command)), mock.patch("sweep_dqn.identify"):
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
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": "docs"}}).execute()

    lessons = code_cells(notebook)[2:]
    assert len(lessons) == 9 and all("image/png" in cell.outputs[-1].data for cell in lessons)
    assert [path.read_text() for path in Path().glob("*.pth")] == ["mine"]

    (reward,) = snippets("docs/course.md")
    assert reward.strip() in "".join(cell.source for cell in lessons)
    monkeypatch.setitem(REWARDS, "warm", plain)
    page = (ROOT / "docs" / "course.md").read_text("utf-8")
    commands = re.findall(r"^    python (sweep_dqn.py .*)", page, re.MULTILINE)
    on_page = {shortened(config) for command in commands for config in swept(command)}
    trained = {shortened(load_run(path).config) for path in Path("runs").glob("[!.]*")}
    assert trained == on_page


@pytest.mark.parametrize(
    ("target_sync", "diverges"), [(PRESETS["lab"].target_sync, False), (1, True)]
)
def test_lab_learns_only_with_a_target_network(target_sync, diverges):
    curves = train("lab", gamma=0.99, target_sync=target_sync, evaluations=4).curves
    assert (curves["q_value/max"].values.max() > 61 + 4) == diverges  # every food, and the win
    assert (curves["greedy/score"].values[1:].mean() < 6) == diverges
