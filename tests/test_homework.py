"""The homework can be solved, names each usual mistake, and holds no answers."""

import ast
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, finish, run_cell, snippets, start

from dqn_agent import ALGORITHMS
from homework.check import TASKS, check, investigate
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

# isort: split
import tiny_worlds  # homework.check has put its folder on the path
from marking import bugs, contest

SOLUTIONS = ROOT / "tests" / "homework_solutions"
PARTS = list(TASKS)[:8]


@pytest.fixture(autouse=True)
def tables_as_they_were():
    yield
    for table, name in (ALGORITHMS, "suspect"), (OBSERVATIONS, "homework"), (REWARDS, "homework"):
        table.pop(name, None)


def solution(file, old="", new=""):
    """What a notebook would hold after running this solution, with one change."""
    text = (SOLUTIONS / f"{file}.py").read_text("utf-8")
    assert old in text
    return run_cell(text.replace(old, new), {})


def test_as_it_is_handed_out_all_is_still_to_do():
    assert set(check(*list(TASKS)[:-1]).verdicts.values()) == {"to do"}


def test_a_students_own_parts_learn_to_play(capsys):
    report = check(*PARTS, "snake", answers=solution("write_dqn"))
    assert report.all_right, capsys.readouterr().out
    assert "your own DQN" in Path("runs/homework/snake.html").read_text("utf-8")
    assert "<iframe" in report._repr_html_()


DISCOUNTED = "gamma**batch.steps * (1 - batch.done) * value"
TAKEN = "gather(1, batch.action[:, None]).squeeze(1)"
MISTAKES = [
    ("state", "[(-dy, dx), (dx, dy), (dy, -dx)]", "[(dy, -dx), (dx, dy), (-dy, dx)]", "swapped"),
    ("state", "in snake)", "in snake[:-1])", "misses the tail"),
    ("state", "in snake)", "== snake[-1])", "misses the body"),
    ("state", "sx < width", "sx <= width", "misses a wall"),
    ("state", "0 <= y", "0 < y", "calls a free cell deadly"),
    ("state", "far > 0", "far == 1", "misses food"),
    ("state", "far > 0 and", "(food[0] - x) * sx > 0 or", "does not lie straight"),
    ("state", "heading == way", "heading == 3 - way", "heading"),
    ("state", "np.float32)", "np.float32)[None]", "shape"),
    ("state", "= snake[0]", "= snake.pop(0)", "changes the list"),
    ("choice", "< epsilon", "> epsilon", "yours is the chance of the best"),
    ("choice", "< epsilon", "< 0", "never explores"),
    ("choice", "< epsilon", "< epsilon**2", "With epsilon 0.3 it explores"),
    ("choice", "argmax())", "argmin())", "highest Q-value"),
    ("choice", "int(q_values.argmax())", "q_values.max()", "not one of the 4 actions"),
    ("choice", "len(q_values)", "len(q_values) - 1", "never tries action 3"),
    ("choice", "rng.integers(len(q_values))", "np.random.randint(len(q_values))", "same seed"),
    ("buffer", "transition.state.copy()", "transition.state", "reference.*`state`"),
    ("buffer", "next_state.copy()", "next_state[:]", "reference.*`next_state`"),
    ("buffer", "self.items.pop(0)", "pass", "grows to 47"),
    ("buffer", "pop(0)", "pop()", "drop the oldest"),
    ("buffer", "> self.capacity", ">= self.capacity", "length is 19"),
    ("buffer", "rng.integers(len(self), size=batch_size)", "range(batch_size)", "is the same"),
    ("buffer", "integers(len(self),", "integers(len(self) - 1,", "never drawn"),
    ("buffer", "[self.items[n] for", "[self.items.pop() for", "removes"),
    ("buffer", "next_state=next_state", "next_state=state", "another `next_state`"),
    ("done", '"win")', '"win", "stall")', "stall for a death"),
    ("done", ', "win")', ")", "filled the board"),
    ("done", '"wall", ', "", "After a death"),
    ("target", " * (1 - batch.done)", "", "future after the game is done"),
    ("target", DISCOUNTED, "gamma * value", "future after the game is done"),
    ("target", "(1 - batch.done)", "batch.done", "only where the game is done"),
    ("target", "return batch.reward", "return (1 - batch.done) * batch.reward", "last move"),
    ("target", "gamma**batch.steps * ", "", "not discounted"),
    ("target", "gamma**batch.steps", "gamma", "discounts once"),
    ("target", "@torch.no_grad()", "", "gradient"),
    ("target", "amax(dim=1)", "amax(dim=1, keepdim=True)", "broadcast"),
    ("target", "amax(dim=1)", "max()", "other rows"),
    ("target", "amax(dim=1)", "mean(dim=1)", "values are wrong"),
    ("target", "batch.next_state", "batch.state", "state before the move"),
    ("target", "amax(dim=1)", "max(dim=1)", r"TypeError in dqn_target, line \d+"),
    ("update", ".squeeze(1)", "", "broadcast"),
    ("update", "optimizer.zero_grad()", "", "still in the second"),
    ("update", "optimizer.step()", "", "have not changed"),
    ("update", ".mean()", ".sum()", "added up"),
    ("update", TAKEN, "amax(dim=1)", "not the one taken"),
    ("update", "q_net(batch.state)", "q_net(batch.next_state)", "of the next state"),
    ("update", "q - targets", "q - batch.reward", "learns the rewards"),
    ("update", "** 2)", ".abs())", "mean squared error"),
    ("update", "loss.item()", "loss", "not a float"),
    ("double", "best = q_net", "best = target_net", "as in plain DQN"),
    ("double", "value = target_net", "value = q_net", "main network both"),
    ("double", "(batch, q_net, target_net,", "(batch, target_net, q_net,", "each other's jobs"),
    ("double", "best)[:, 0]", "best)", "broadcast"),
    ("double", "@torch.no_grad()", "", "gradient"),
    ("double", " * (1 - batch.done)", "", "future after the game is done"),
    ("n-step", "gamma**delay * ", "", "as much as the first"),
    ("n-step", "gamma**delay", "gamma ** (delay + 1)", "first reward is discounted"),
    ("n-step", "+= gamma**delay *", "= gamma * reward +", "wrong order"),
    ("n-step", "break", "pass", "next game"),
    ("n-step", "last.ending is not None", "is_done(last.ending)", "next game.*stall"),
    ("n-step", "= is_done(last.ending)", "= last.ending is not None", "stall for a death"),
    ("n-step", "last.next_state", "first.next_state", "`next_state`"),
    ("n-step", "first.action", "last.action", "`action`"),
    ("n-step", "delay + 1", "len(steps)", "`steps`"),
]


@pytest.mark.parametrize(("task", "right", "wrong", "hint"), MISTAKES)
def test_a_mistake_is_named(task, right, wrong, hint, capsys):
    assert not check(task, answers=solution("write_dqn", right, wrong)).all_right
    assert re.fullmatch(f"{task} +wrong .*{hint}.*\n", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("task", "one", "other"),
    [
        ("state", ", np.float32)", ").tolist()"),
        ("choice", "int(q_values.argmax())", "np.argmax(q_values)"),
        ("buffer", "integers(len(self), size=batch_size)", "permutation(len(self))[:batch_size]"),
        ("update", "((q - targets) ** 2).mean()", "torch.nn.MSELoss()(q, targets)"),
    ],
)
def test_another_way_is_right_too(task, one, other):
    assert check(task, answers=solution("write_dqn", one, other)).all_right


@pytest.mark.parametrize("world", tiny_worlds.WORLDS.values(), ids=tiny_worlds.WORLDS)
def test_the_true_q_values_obey_bellmans_equation(world):
    for door in (door for room in world for door in room):
        later = 0 if door.leads_to is None else max(d.true_q for d in world[door.leads_to])
        assert door.true_q == door.reward + tiny_worlds.GAMMA * later


def read_table(text):
    """By column: q[world][room][door]."""
    head, *rows = (re.split("  +", line) for line in text.strip().splitlines())
    columns = {}
    for n, name in enumerate(head[3:], 3):
        values = {w: [float(row[n]) for row in rows if row[0] == w] for w in tiny_worlds.WORLDS}
        columns[name] = {world: np.reshape(q, (-1, 2)).tolist() for world, q in values.items()}
    return columns


def test_the_tiny_worlds_tell_all_bugs_apart(capsys, monkeypatch):
    monkeypatch.setattr(bugs, "CASES", "ABCDEF")  # so that one student gets them all
    monkeypatch.setitem(bugs.SETTINGS, "steps", 960)
    monkeypatch.setitem(bugs.SETTINGS, "eval_games", 1)
    student, diagnose = {"STUDENT": "学生"}, solution("find_the_bug")["diagnose"]
    curves = investigate(student)
    learned = read_table(capsys.readouterr().out)
    assert learned["healthy"] == learned["true Q"] and diagnose(learned["healthy"]) is None
    named = {case: diagnose(learned[case]) for case in bugs.CASES}
    assert check("bugs", answers=student | {"DIAGNOSIS": named}).all_right

    assert len({tags["loss"][0].values[-1] for tags in curves.curves.values()}) == 7
    stored = "".join(path.read_text("utf-8") for path in Path("runs").glob("*/*.json"))
    assert stored and not [bug for bug in bugs.BUGS if bug in stored]


@pytest.mark.parametrize(
    ("change", "hint"),
    [
        (lambda right: right | {"A": right["B"], "B": right["A"]}, "wrong +At least one"),
        (lambda right: right | {"A": right["B"]}, "wrong +No two"),
        (lambda right: right | {"A": "no done"}, "wrong +'no done' is not one of"),
        (lambda right: right | {"C": ""}, "to do +Name a bug for C"),
        (lambda right: right | {"D": f" {right['D'].upper()}"}, "right"),
    ],
)
def test_a_diagnosis(change, hint, capsys):
    check("bugs", answers={"STUDENT": "One ", "DIAGNOSIS": change(bugs.planted("one"))})
    assert re.match(f"bugs +{hint}", capsys.readouterr().out)


def test_any_agent_can_have_any_bug():
    drawn = {pair for n in range(100) for pair in bugs.planted(f"student {n}").items()}
    assert len(drawn) == len(bugs.CASES) * len(bugs.BUGS)


def test_the_baseline_fails_and_a_better_state_wins_gold(capsys, monkeypatch):
    monkeypatch.setattr(contest, "SEEDS", (1,))
    assert not check("baseline").all_right
    assert "Bronze takes" in capsys.readouterr().out
    assert check("baseline", answers=solution("beat_the_baseline")).all_right
    assert "which is gold" in capsys.readouterr().out


def test_the_command_in_a_renamed_folder_with_a_broken_file(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    folder = shutil.copytree(ROOT / "homework", Path("my homework"))
    text = (SOLUTIONS / "write_dqn.py").read_text("utf-8")
    (folder / "write_dqn.py").write_text(text, "utf-8-sig", newline="\r\n")
    (folder / "find_the_bug.py").write_text("STUDENT = 'unclosed")
    out, _ = finish(start("check", "done target bugs", root=folder), status=1)
    lines = r"done +right\ntarget +right\nbugs +wrong +SyntaxError.*line 1.*\nRight: 2 of 3.\n"
    assert re.fullmatch(lines, out)


def test_both_texts_have_every_task_and_the_same_figures_and_code(capsys):
    pages = ["homework/README.md", "homework/README.zh-CN.md"]
    texts = [(ROOT / page).read_text("utf-8") for page in pages]
    for text in texts:
        assert all(f"`{name}`" in text for name in (*TASKS, *bugs.BUGS))
        assert all(re.search(rf"{name}.*\| {n} \|", text) for name, n in contest.MARKS.items())
    english, chinese = (set(re.findall(r"\d+[.,]\d+", text)) for text in texts)
    assert english == chinese
    english, chinese = ("\n".join(snippets(page)) for page in pages)
    assert ast.dump(ast.parse(english)) == ast.dump(ast.parse(chinese))
    run_cell(english, {})
    assert "stall for a death" in capsys.readouterr().out
