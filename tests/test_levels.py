"""Walls, wrapping edges and several foods: maps, records, and the curriculum."""

import copy
import json

import numpy as np
import pytest

from dqn_snake.baselines import AGENTS
from dqn_snake.game.records import Record, read_records
from dqn_snake.game.rules import PLAIN, Rules
from dqn_snake.tutorial_envs import SnakeEnvBatch
from env_snake import VectorSnakeEnv

LATER = [((8, 8), Rules("rocks")), ((6, 4), Rules(wrap=True, foods=3)), ((4, 4), PLAIN)]


def greedy(envs):
    return AGENTS["greedy"].preferences(envs).argmax(axis=1)


@pytest.mark.parametrize(("size", "rules"), [*LATER, ((4, 4), Rules(foods=99))])
def test_a_record_holds_its_rules(size, rules, tmp_path):
    envs = VectorSnakeEnv([size], seed=2, rules=rules)
    record, heads, eaten = Record.begin(envs.boards), [], []
    while not record.ending:
        score = envs.boards.score[0]
        envs.move(greedy(envs))
        Record.note_moves([record], envs.boards)
        heads.append(envs.boards.head[0].tolist())
        eaten += heads[-1:] * (envs.boards.score[0] - score)
    (tmp_path / "game.jsonl").write_text(record.to_line())
    (read,) = read_records(tmp_path / "game.jsonl")
    assert read == record and read.heads().tolist() == heads
    assert [read.foods[n] for n in read.eaten()] == [heads[n - 1] for n in read.meals()] == eaten
    end = read.position(len(heads))
    assert np.array_equal(end.life(), envs.boards.life())
    assert np.array_equal(end.foods(0), envs.boards.foods(0))
    line = json.loads(record.to_line())
    given = {"walls": rules.walls, "wrap": rules.wrap, "at_once": rules.foods > 1}
    assert {key: key in line for key in given} == {key: bool(given[key]) for key in given}
    assert line["version"] == (1 if rules == PLAIN else 2)


@pytest.mark.parametrize("kind", [VectorSnakeEnv, SnakeEnvBatch])
def test_each_board_moves_on_with_its_next_game(kind):
    envs, resumed = (kind([(4, 4)] * 3, seed=n, later=LATER, late_starts=0.5) for n in (0, 1))
    moved = np.zeros(3, bool)
    for step in range(400):
        if step == 100:
            envs.move_on()
            resumed.load_state_dict(copy.deepcopy(envs.state_dict()))
        outcome = envs.step(greedy(envs))
        if step >= 100:
            moved |= outcome.ended
            resumed.step(greedy(resumed))
            assert np.array_equal(resumed.boards.life(), envs.boards.life())
        for i, boards in enumerate([envs.boards] * 3):
            level = (boards.width[i], boards.height[i]), boards.rules(i)
            assert level == (LATER[i] if moved[i] else ((4, 4), PLAIN))
            assert boards.open_cells[i] == (~boards.walls()[i]).sum()
            assert all(boards.life()[i, y, x] > 0 for x, y in boards.snake(i))
    assert moved.all() and envs.late_starts.used.reshape(3, -1).any(axis=1).all()
