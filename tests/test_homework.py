"""The homework can be solved, and its parts 2 and 3 are judged rightly."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, run_cell, snippets
from homework_solutions import solution

from dqn_agent import ALGORITHMS
from env_snake import VectorSnakeEnv
from homework.check import TASKS, check, investigate
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

# isort: split
import beat_the_baseline  # homework.check has put its folder on the path
import tiny_worlds
from boards_view import BoardsView
from marking import contest, diagnosis, suspects


@pytest.fixture(autouse=True)
def tables_as_they_were():
    yield
    for table, name in (ALGORITHMS, "suspect"), (OBSERVATIONS, "homework"), (REWARDS, "homework"):
        table.pop(name, None)


def test_as_it_is_handed_out_all_is_still_to_do():
    assert set(check(1, 2).verdicts.values()) == {"to do"}


def test_a_students_own_parts_learn_to_play(capsys):
    report = check(1, answers=solution("write_dqn"))
    assert report.all_right, capsys.readouterr().out
    assert "your own DQN" in Path("runs/homework/snake.html").read_text("utf-8")
    assert "<iframe" in report._repr_html_()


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
    for module in (diagnosis, suspects):
        monkeypatch.setattr(module, "CASES", "ABCDEF")  # so that one student gets them all
    monkeypatch.setitem(suspects.SETTINGS, "steps", 960)
    monkeypatch.setitem(suspects.SETTINGS, "evaluations", 1)
    monkeypatch.setitem(suspects.SETTINGS, "eval_games", 1)
    student, diagnose = {"STUDENT": "学生"}, solution("find_the_bug")["diagnose"]
    curves = investigate(student)
    learned = read_table(capsys.readouterr().out)
    assert learned["healthy"] == learned["true Q"] and diagnose(learned["healthy"]) is None
    named = {case: diagnose(learned[case]) for case in diagnosis.CASES}
    assert check("bugs", answers=student | {"DIAGNOSIS": named}).all_right

    assert len({tags["loss"][0].values[-1] for tags in curves.curves.values()}) == 7
    stored = "".join(path.read_text("utf-8") for path in Path("runs").glob("*/*.json"))
    assert stored and not [bug for bug in diagnosis.BUGS if bug in stored]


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
    check("bugs", answers={"STUDENT": "One ", "DIAGNOSIS": change(diagnosis.planted("one"))})
    assert re.match(f"bugs +{hint}", capsys.readouterr().out)


def test_any_agent_can_have_any_bug():
    drawn = {pair for n in range(100) for pair in diagnosis.planted(f"student {n}").items()}
    assert len(drawn) == len(diagnosis.CASES) * len(diagnosis.BUGS)


def test_the_baseline_fails_and_a_better_state_wins_gold(capsys, monkeypatch):
    assert not check("baseline").all_right
    assert "Bronze takes" in capsys.readouterr().out
    monkeypatch.setattr(contest, "SEEDS", (1,))
    monkeypatch.setattr(contest, "GAMES", 10)
    assert check("baseline", answers=solution("beat_the_baseline")).all_right
    assert "That is gold" in capsys.readouterr().out


def test_the_baseline_is_the_state_of_part_1():
    env, rng = VectorSnakeEnv([contest.BOARD] * 50, walls="rocks", seed=0), np.random.default_rng(0)
    for _ in range(30):
        assert np.array_equal(beat_the_baseline.my_state(BoardsView(env.boards)), env.states)
        env.step(rng.integers(4, size=50))


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_no_state_of_the_project_can_be_handed_in_under_another_name(name, capsys):
    borrowed = OBSERVATIONS[name].function
    check("baseline", answers={"my_state": lambda boards: 1 * borrowed(boards), "TURNS": True})
    assert re.fullmatch(
        "baseline +wrong .*work your numbers out yourself.\n", capsys.readouterr().out
    )


def test_a_reward_cannot_move_the_food(capsys):
    check("baseline", answers={"my_reward": lambda boards, move: boards.put_food(0, (0, 0))})
    assert "wrong  It reads `boards.put_food`" in capsys.readouterr().out


def test_both_texts_have_every_task_and_the_same_figures_and_code(capsys):
    pages = ["homework/README.md", "homework/README.zh-CN.md"]
    texts = [(ROOT / page).read_text("utf-8") for page in pages]
    for text in texts:
        assert all(f"`{name}`" in text for name in (*TASKS, *diagnosis.BUGS))
        assert all(re.search(rf"{name}.*\| {n} \|", text) for name, n in contest.MARKS.items())
    english, chinese = (set(re.findall(r"\d+[.,]\d+", text)) for text in texts)
    assert english == chinese
    english, chinese = (
        re.findall(r"--[a-z-]+", text.replace("--language zh", "")) for text in texts
    )
    assert english == chinese
    english, chinese = ("\n".join(snippets(page)).replace(', language="zh"', "") for page in pages)
    assert ast.dump(ast.parse(english)) == ast.dump(ast.parse(chinese))
    run_cell(english, {})
    assert "stall for a death" in capsys.readouterr().out
