"""The docs' code runs, and does what they say."""

import ast
import re
import subprocess
import sys

import pytest
from helpers import ROOT, copy_project, snippets


def run_page(page):
    names = {}
    for block in snippets(page):
        exec(block, names)
    return names


def test_the_lesson():
    names = run_page("docs/learn.md")
    assert names["agent"].learn_step > 0 and len(names["buffer"]) > 100


def test_the_python_page(capsys):
    names = run_page("docs/python.md")
    assert capsys.readouterr().out.count("'win'") == 2
    assert names["solve_cartpole"](seed=0) >= 475
    falls = names["learn_on_many"](2000, double=True, advantage_learning=0.5, stored_gap=True)
    assert sum(falls[-500:]) < sum(falls[:500]) / 2


def test_tinkering(tmp_path):
    """Each example is added where the page says, and then goes through every script."""
    project = copy_project(tmp_path / "project")
    blocks = [block for block in snippets("docs/tinkering.md") if "RULES[" not in block]
    files = ("snake_rewards", "snake_observations", "q_network", "q_network", "dqn_agent")
    files += ("dqn_agent", "dqn_snake/learning/returns")
    for name, block in zip(files, blocks, strict=True):
        with (project / f"{name}.py").open("a") as file:
            file.write("\n\n" + block)
    program = """
import sys
sys.path[:0] = sys.argv[1:]
from helpers import TINY, call, interrupted_at, same_weights, succeed, train
own = "--preset lab --steps 800 --observation eleven --reward impatient --loss absolute --network"
for network in ("dropout", "gru"):
    train(own, network, "--name whole")
    with interrupted_at(400):
        assert call("train_dqn", TINY, own, network, "--name", network)[0] == 130
    succeed("train_dqn", "--resume", network)
    assert same_weights("whole", network)
    first, second = (succeed("evaluate_dqn", "--jobs 1 --model", network) for _ in range(2))
    assert first == second
    print(succeed("play", "--gif game.gif --seed 0 --model", network))
settings = "--set network=gru batch_size=4 eval_games=2 algorithm=munchausen alpha=0.5"
print(succeed("sweep_dqn", "--preset lab --steps 1200 --seeds 0 --games 2", settings))
"""
    out = subprocess.check_output(
        [sys.executable, "-c", program, project, ROOT / "tests"], text=True
    )
    games = re.findall(r"(\w+) after (\d+) moves, score (\d+), total reward (\S+)", out)
    assert len(games) == 2 and "Mean +- standard deviation" in out
    for ending, moves, score, total in games:
        paid = int(score) - 2 * (ending != "stall") - 0.01 * int(moves)
        assert float(total) == pytest.approx(paid, abs=0.06)


@pytest.mark.parametrize("page", ["learn", "tinkering"])
def test_the_chinese_page_has_the_same_code(page):
    english, chinese = (snippets(f"docs/{page}{end}.md") for end in ("", ".zh-CN"))
    assert english and [ast.dump(ast.parse(b)) for b in chinese] == [
        ast.dump(ast.parse(b)) for b in english
    ]


def test_the_default_page_quotes_the_agent_as_it_is():
    page = (ROOT / "docs" / "default.md").read_text("utf-8")
    quoted = "".join(re.findall(r"```py\n(.*?)```", page, re.DOTALL)).splitlines()
    agent = {line.strip() for line in (ROOT / "dqn_agent.py").read_text("utf-8").splitlines()}
    assert quoted and set(quoted) <= agent


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
