"""Rules of one's own: the three of docs/tinkering.md, and what any rule can rely on."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import oracle
import pytest
from helpers import TINY, call, interrupted_at, refuse, run_cell, same_weights, snippets, succeed
from PIL import Image

from dqn_checkpoint import load_model, save_model
from dqn_evaluation import play_games
from dqn_snake.baselines import AGENTS
from dqn_snake.game import own_rules, picture
from dqn_snake.game.groups import GROUPS, State
from dqn_snake.game.hazards import End, Lay, Lift
from dqn_snake.game.moves import ENDINGS, RULE
from dqn_snake.game.own_rules import RULES
from dqn_snake.game.records import Record, read_records
from dqn_snake.game.rules import Rules, map_of
from dqn_snake.inputs import InputError
from dqn_snake.tutorial_envs import SnakeEnvBatch
from env_snake import SnakeEnv, VectorSnakeEnv
from snake_observations import OBSERVATIONS

WORKED = ["poison", "patrol", "trail"]


@pytest.fixture(autouse=True)
def the_rules_of_the_docs(monkeypatch):
    for name in WORKED:
        monkeypatch.setitem(RULES, name, RULES.get(name))  # so that it is put back afterwards
    blocks = [block for block in snippets("docs/tinkering.md") if "RULES[" in block]
    assert len(blocks) == 3 and all(len(block.splitlines()) <= 15 for block in blocks)
    for block in blocks:
        run_cell(block, dict(vars(own_rules)))


def cells(points):
    return set(map(tuple, points.tolist()))


def roam(envs, rng):
    lots = rng.random((len(envs), 4))
    return np.where(rng.random((len(envs), 1)) < 0.9, AGENTS["greedy"].preferences(envs), lots)


@pytest.mark.parametrize("kind", [VectorSnakeEnv, SnakeEnvBatch])
@pytest.mark.parametrize("rule", WORKED)
def test_each_does_what_the_page_says_and_the_oracle_agrees(rule, kind):
    envs, rng, endings = kind([(7, 6)] * 6, seed=0, rule=rule), np.random.default_rng(0), set()
    boards, meals, places = envs.boards, [set() for _ in range(6)], set()
    for _ in range(200):
        games = [
            oracle.Game(
                7, 6, *(part(i) for part in (boards.snake, boards.foods, boards.hazard_cells))
            )
            for i in range(6)
        ]
        assert envs.states.tolist() == [game.ten() for game in games]
        actions = roam(envs, rng).argmax(axis=1)
        outcome = envs.move(actions)
        for i, game in enumerate(games):
            game.step(actions[i])
            hit = game.ending == "wall" and game.go(game.snake[0], game.heading) in game.walls
            ending, now = ENDINGS.get(outcome.endings[i]), cells(boards.hazard_cells(i))
            assert ending == "stall" or ending == ("rule" if hit else game.ending)
            endings.add(ending)
            places |= now
            meals[i] |= {game.snake[0]} if game.hunger == 0 and not ending else set()
            if ending:
                meals[i] = set()
            elif rule == "poison":
                assert len(now) == 1 and (now != game.walls) == (game.hunger == 0)
            elif rule == "patrol":
                assert len(now) <= 1 and all(y == 3 for _, y in now)
            else:
                assert now == meals[i] - set(game.snake)
        envs.restart_ended(outcome)
    assert "rule" in endings and len(places) >= 7


def test_every_state_sees_a_hazard_as_a_wall(monkeypatch):
    snake, at = [(3, 3), (2, 3), (1, 3)], (4, 3)
    monkeypatch.setitem(RULES, "fixed", lambda boards: [Lay(boards.is_empty(at), at)])
    ruled = VectorSnakeEnv([(8, 8)], rule="fixed")
    walled = VectorSnakeEnv([(8, 8)], walls=map_of((8, 8), [at]))
    for envs in (ruled, walled):
        envs.reset(snake=snake, food=(5, 3))
    for function in [State(*GROUPS), *(each.function for each in OBSERVATIONS.values())]:
        assert np.array_equal(function(ruled.boards), function(walled.boards))


@pytest.mark.parametrize("agent", [name for name in AGENTS if name not in ("random", "cycle")])
def test_a_scripted_player_shuns_hazards(agent):
    script = replace(AGENTS[agent], rules=Rules(rule="poison"))
    envs = script.make_envs([(8, 8)] * 8, seed=0)
    for _ in range(150):
        can_live = envs.boards.safe_turns.any(axis=1) & (envs.boards.ending == 0)
        outcome = envs.move(script.preferences(envs).argmax(axis=1))
        assert RULE not in outcome.endings[can_live]


@pytest.mark.parametrize("foods", [1, 20])
@pytest.mark.parametrize("rule", [*WORKED, "sudden"])
def test_a_record_replays_every_position_without_the_rules_code(rule, foods, monkeypatch):
    monkeypatch.setitem(RULES, "sudden", lambda boards: [End(boards.moves == 4)])
    envs, shown = VectorSnakeEnv([(6, 5)], seed=3, rule=rule, foods=foods), []
    record = Record.begin(envs.boards)
    while not record.ending:
        shown.append((envs.boards.life(), envs.boards.food_map()))
        envs.move(AGENTS["greedy"].preferences(envs).argmax(axis=1))
        Record.note_moves([record], envs.boards)
    Path("game.jsonl").write_text(record.to_line())
    monkeypatch.delitem(RULES, rule)
    (read,) = read_records(Path("game.jsonl"))
    assert read == record and read.line["version"] == 3
    for move, (life, food_map) in enumerate(shown):
        position = read.position(move)
        assert np.array_equal(position.life(), life) and np.array_equal(
            position.food_map(), food_map
        )
        lying = {(x, y) for x, y, since, until in read.food_spans() if since <= move < until}
        assert lying == cells(position.foods(0))


def test_a_record_whose_hazards_cannot_be_is_refused():
    (result,) = play_games(AGENTS["greedy"], (6, 6), 1, rule="poison", record=True)
    line = json.loads(result.record.to_line())
    for hazards in ([[0, *line["snake"][0], 1]], [[1, 9, 9, 1]], [[2, 0, 0, 1], [1, 0, 0, 0]], [1]):
        Path("game.jsonl").write_text(json.dumps(line | {"hazards": hazards}))
        assert "line 1" in refuse("play", "--replay game.jsonl --gif game.gif")


def test_a_game_depends_only_on_its_seed_and_number(monkeypatch):
    def moody(boards):
        if not (boards.hunger == 0).any():  # so how often it draws depends on the other boards
            return []
        lucky = (boards.hunger == 0) & (boards.random_number() < 0.5)
        return [Lay(lucky, boards.random_empty_cell(lucky, draw=1))]

    monkeypatch.setitem(RULES, "moody", moody)
    few, many = (
        play_games(AGENTS["greedy"], (8, 8), n, rule="moody", record=True) for n in (2, 30)
    )
    assert few == many[:2]
    assert 0.35 < sum(r.walls for r in many) / sum(r.score + 1 for r in many) < 0.65


def test_a_win_covers_all_but_the_hazards_and_a_reward_can_tell_a_death_by_the_rule(monkeypatch):
    def row(boards):
        return [Lay(boards.is_empty((x, 3)), (x, 3)) for x in range(4)]

    monkeypatch.setitem(RULES, "row", row)
    env = SnakeEnv(board=(4, 4), rule="row", reward="plain")
    path = [(x if y % 2 == 0 else 3 - x, y) for y in range(3) for x in range(4)]
    env.reset(snake=path[:-1][::-1], food=path[-1])
    assert copy.copy(env).step(env.RIGHT)[3]["ending"] == "win"
    assert env.step(env.DOWN)[1:] == (-4, True, {"score": 8, "truncated": False, "ending": "rule"})
    monkeypatch.setitem(RULES, "brief", lambda boards: [End(boards.moves == 1)])
    env = gymnasium.make("snake_gymnasium:Snake-v0", rule="brief")
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(SnakeEnv.RIGHT)
    assert (reward, terminated, info["died"], info["hit_wall"]) == (-4, True, True, False)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (lambda boards: [Lay(True, (-1, 2))], "(-1, 2), which is off the board"),
        (lambda boards: [Lift(True, (8, 2))], "off the board"),
        (lambda boards: [Lay(True, boards.head)], "on the snake"),
        (lambda boards: [Lay(True, boards.food)], "on a food"),
        (lambda boards: [Lay(True, boards.head / 2)], "whole x and y"),
        (lambda boards: [Lay(True, boards.head[:, 0, None])], "whole x and y"),
        (lambda boards: [End(boards.moves)], "as a bool"),
        (lambda boards: [End(True)], "before its first move"),
        (lambda boards: None, "must return a list"),
        (lambda boards: boards.head, "must return a list"),
    ],
)
def test_a_wrong_rule_gets_one_line(rule, cause, monkeypatch):
    monkeypatch.setitem(RULES, "mine", rule)
    assert cause in refuse("train_dqn", "--preset lab --rule mine")


def test_a_run_resumes_exactly_and_its_model_keeps_its_rule(monkeypatch):
    flags = f"{TINY} --steps 3200 --n-steps 3 --rule trail --name"  # with late starts
    succeed("train_dqn", flags, "whole")
    with interrupted_at(1600):
        assert call("train_dqn", flags, "parts")[0] == 130
    succeed("train_dqn", "--resume parts")
    assert same_weights("whole", "parts") and load_model("parts").rules == Rules(rule="trail")
    assert "6x6 (trail)" in succeed("evaluate_dqn", "--model parts --games 2")
    monkeypatch.delitem(RULES, "trail")
    assert "unknown rule 'trail'" in refuse("evaluate_dqn", "--model parts")
    assert "(trail)" not in succeed("evaluate_dqn", "--model parts --games 2 --rule none")


def test_a_gif_draws_hazards():
    for rule, drawn in (("poison", True), ("none", False)):
        succeed("play", "--agent greedy --board 6 --seed 0 --gif game.gif --rule", rule)
        assert (picture.HAZARD in np.array(Image.open("game.gif"))) == drawn


def test_a_game_that_the_rules_do_not_lead_through_is_not_drawn(monkeypatch):
    step = SnakeEnv.step

    def shifting(env, action):  # an edit that moves the food behind the record's back
        boards = env.batch.boards
        boards.put_food(0, boards.random_empty_cell(True)[0])
        env.batch.observe_afresh(np.array([0]))
        return step(env, action)

    monkeypatch.setattr(SnakeEnv, "step", shifting)
    save_model(replace(load_model("tutorial"), snake_env=True), "mine.pth")
    assert "entry of RULES" in refuse("play", "--model mine.pth --board 6 --seed 1 --gif game.gif")


def test_an_unknown_rule_is_refused():
    with pytest.raises(InputError, match="choose from: poison"):
        SnakeEnv(rule="poisson")
