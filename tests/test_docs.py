"""The docs' code runs, and does what they say."""

import json
import re
import subprocess
import sys

import pytest
from helpers import ROOT, TINY, copy_project, finish, snippets, start

from dqn_checkpoint import BUNDLED


def run_page(page):
    names = {}
    for block in snippets(page):
        exec(block, names)
    return names


def test_the_lesson():
    names = run_page("docs/learn.md")
    assert names["target"] == pytest.approx(11.5 + 0.99 * names["next_value"])
    assert names["agent"].learn_step > 0 and len(names["buffer"]) > 100


def test_the_python_page(capsys):
    names = run_page("docs/python.md")
    assert capsys.readouterr().out.count("'win'") == 2
    assert names["solve_cartpole"](seed=0) >= 475


def test_tinkering(tmp_path):
    project = copy_project(tmp_path / "project")
    files = ("snake_rewards.py", "snake_observations.py")
    for name, block in zip(files, snippets("docs/tinkering.md"), strict=True):
        with (project / name).open("a") as file:
            file.write("\n\n" + block)
    (project / "__pycache__").write_text("")  # nothing can be cached: a read-only install
    flags = "--preset tutorial --steps 500 --observation eleven --reward impatient"
    finish(start("train_dqn", TINY, flags, root=project))
    assert json.loads(finish(start("evaluate_dqn", "--json", root=project))[0])["games"] == 100
    out, _ = finish(start("play", "--gif game.gif --seed 0", root=project))
    moves, score, total = re.search(r"(\d+) moves, score (\d+), total reward (\S+)", out).groups()
    paid = int(score) - 2 * ("stall" not in out) - 0.01 * int(moves)
    assert float(total) == pytest.approx(paid, abs=0.06)


def test_an_edit_to_another_file_never_runs_stale_code(tmp_path):
    (tmp_path / "first.py").write_text("VALUE = 1\n")
    (tmp_path / "second.py").write_text("from first import VALUE\n")
    (tmp_path / "third.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!r})\n"
        "from second import VALUE\nfrom dqn_snake.jit import kernel\n"
        "@kernel\ndef value(): return VALUE\n"
        "print(value(), len(value.stats.cache_hits))\n"
    )

    def value_and_cache_hits():
        return subprocess.check_output([sys.executable, "-B", "third.py"], text=True).split()

    assert [value_and_cache_hits(), value_and_cache_hits()] == [["1", "0"], ["1", "1"]]
    (tmp_path / "first.py").write_text("VALUE = 2\n")
    assert value_and_cache_hits() == ["2", "0"]


def test_links_lead_somewhere_and_every_bundled_model_has_its_command():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
    results = (ROOT / "docs/results.md").read_text("utf-8")
    assert all(f"| `{model.stem}` | `python train_dqn.py" in results for model in BUNDLED.iterdir())
