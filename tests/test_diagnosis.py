"""The diagnosis names a planted mistake, and is silent about a healthy model."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import refuse, succeed

from dqn_checkpoint import load_model
from dqn_evaluation import play_games, summarise
from dqn_snake.game.rules import Rules
from dqn_snake.training import diagnosis
from dqn_snake.training.evidence import Evidence
from env_snake import VectorSnakeEnv
from snake_observations import OBSERVATIONS, Observation, ten
from snake_rewards import REWARDS


def findings(model):
    return diagnosis.diagnose(model, (8, 8), summarise(play_games(model, (8, 8), 20), (8, 8)), None)


@pytest.mark.parametrize("name", ["default", "lstm", "tutorial"])
def test_a_healthy_model_gets_no_finding(name):
    assert findings(load_model(name)) == {}


@pytest.mark.parametrize(
    ("scale", "check", "words"),
    [
        ([0] * 3 + [1] * 7, "blind_to_danger", "other moves are fatal"),
        ([1] * 3 + [0] * 3 + [1] * 4, "blind_to_food", "100% of the trials"),
        ([1] * 9 + [0], "constant_input", "input 9 is always 0"),
        ([1] * 4 + [400] + [1] * 5, "large_input", "input 4 runs from 0 to 400"),
    ],
)
def test_a_fault_of_the_state(scale, check, words, monkeypatch):
    monkeypatch.setitem(OBSERVATIONS, "mine", Observation(lambda boards: ten(boards) * scale))
    assert words in findings(replace(load_model("tutorial"), observation="mine"))[check]


@pytest.mark.parametrize(
    ("reward", "check"),
    [
        (lambda boards, move: -1.0 * move.died, "food_does_not_pay"),
        (lambda boards, move: move.ate - 2.0, "dying_pays"),
        (
            lambda boards, move: move.distance_after - move.distance_before + 9.0 * move.ate,
            "points_away",
        ),
        (lambda boards, move: move.ate - 1.0 * move.died, "does_not_fit"),
        (lambda boards, move: 1e-3 * move.ate, "runs_away"),
    ],
)
def test_a_fault_of_the_reward(reward, check, monkeypatch):
    monkeypatch.setitem(REWARDS, "mine", reward)
    model = replace(load_model("tutorial"), reward="mine")
    model.network.out.bias.data[0] += 999  # it goes up, into the wall
    assert check in findings(model)


@pytest.mark.parametrize(("reward", "pays"), [("tutorial", True), ("plain", False)])
def test_circling_and_whether_it_pays(reward, pays):
    model = replace(load_model("tutorial"), reward=reward)
    model.network.forward = lambda states: states[:, [9, 8, 6, 7]]  # always to the left
    assert ("The reward pays for that" in findings(model)["circles"]) == pays


def test_a_dead_network():
    model = load_model("tutorial")
    torch.nn.init.constant_(model.network.fc3.bias, -1e9)
    assert "ignores_the_state" in findings(model)


@pytest.mark.parametrize(
    ("curves", "found"),
    [
        ({"greedy/score": [5, 12, 13, 11, 14, 13]}, []),
        ({"greedy/score": [0, 1, 1, 2, 5, 9]}, ["stopped_too_soon"]),
        ({"greedy/score": [5, 12, 13, 11, 2, 1]}, ["forgot"]),
        ({"epsilon": [0, 0]}, ["never_explored"]),
        ({"epsilon": [1, 0.9], "score/mean_100": [0, 0.3]}, ["never_stopped_exploring"]),
    ],
)
def test_what_the_curves_show(curves, found):
    curves = {tag: np.array(values) for tag, values in curves.items()}
    seen = SimpleNamespace(curves=curves, settings={}, is_poor=True, figures={"mean_score": 9})
    checks = "stopped_too_soon", "forgot", "never_explored", "never_stopped_exploring"
    assert [name for name in checks if getattr(diagnosis, name)(seen)] == found


def test_a_run_and_an_evaluation_say_why():
    said = succeed("train_dqn", "--preset lab --steps 17k --epsilon-end 1 --evaluations 1")
    assert "Of the lost games" in said and "- It never stopped exploring" in said
    why = json.loads(succeed("evaluate_dqn", "--why --json --games 9"))["why"]
    assert "epsilon ended at 1.00" in why["never_stopped_exploring"]
    assert "No check found" in succeed("evaluate_dqn", "--why --model default --board 6 --games 9")
    assert "without --agent" in refuse("evaluate_dqn", "--why --agent greedy")


@pytest.mark.parametrize(
    ("walls", "wrap", "ends"),
    [
        (".#..../.#..../....../....../....../......", False, "at (0, 0), as"),
        (".#..../.#..../....../....../....../......", True, None),
        ("....../.###../.#.#../....../....../......", True, "at (2, 2), as"),
        ("....../.###../....../....../....../......", False, None),
    ],
)
def test_a_dead_end_of_the_map_is_named(walls, wrap, ends):
    model = SimpleNamespace(rules=Rules(walls, wrap))
    said = diagnosis.dead_end(SimpleNamespace(model=model))
    assert ends in said if ends else said is None


@pytest.mark.parametrize("observation", ["scout", "lookahead", "features"])
def test_the_heads_own_cell_is_no_fault_of_a_state(observation):
    moves = SimpleNamespace(state=VectorSnakeEnv([(8, 8)] * 4, observation, seed=0).states)
    seen = SimpleNamespace(model=SimpleNamespace(observation=observation), roaming=moves, own=moves)
    assert diagnosis.constant_input(seen) is None


@pytest.mark.parametrize(("score", "is_told"), [(1, True), (50, False)])
def test_a_snake_that_stalls_when_long_is_not_told_that_it_finds_no_food(score, is_told):
    figures = {"endings": {"stall": 20}, "games": 20, "mean_score": score}
    seen = Evidence(replace(load_model("default"), reward="events"), (8, 8), figures, None)
    assert bool(diagnosis.circles(seen)) == is_told
