import json
from pathlib import Path

import numpy as np
import oracle
import pytest
import torch
from helpers import TUTORIAL_MODEL, finish, start, succeed, train

from dqn_checkpoint import BUNDLED, Model, load_model
from dqn_evaluation import Match, Result, play_games, summarise
from dqn_snake.baselines import AGENTS
from dqn_snake.game.records import read_records
from dqn_snake.viewer.playback import LiveGame
from env_snake import TRAINING, VALIDATION, SnakeEnv


def evaluate(*parts):
    return json.loads(succeed("evaluate_dqn", "--json --jobs 1", *parts))


def test_the_tutorials_model_scores_about_30():
    figures = evaluate("--model", TUTORIAL_MODEL, "--games 300")
    assert 27 < figures["mean_score"] < 34 and figures["mean_steps_to_win"] is None
    assert sum(figures["endings"].values()) == figures["games"] == 300


@pytest.mark.parametrize(
    ("name", "board", "figure", "least"),
    [
        ("default", "10x10", "win_rate", 0.98),
        ("default", "4x17", "win_rate", 0.98),
        ("default", "7x7", "within_two_of_full", 90),
        ("tutorial", "40x30", "mean_score", 28),
        ("lstm", "12x12", "mean_score", 30),
        ("image-6x6", "6x6", "win_rate", 0.93),
        ("image-10x10", "10x10", "win_rate", 0.5),
    ],
)
def test_the_bundled_models(name, board, figure, least):
    assert (BUNDLED / f"{name}.pth").stat().st_size < 10**6
    assert evaluate("--model", name, "--board", board)[figure] >= least


def test_an_untrained_network_wins_nothing():
    architecture = load_model("default").architecture
    for seed in range(3):
        torch.manual_seed(seed)
        model = Model(architecture.build(), architecture, "features")
        assert summarise(play_games(model, (10, 10), 50), (10, 10))["max_score"] < 20


def test_the_default_preset_learns_to_win():
    succeed("train_dqn", "--steps 250k --board 6x6 8x8 --envs 128 --batch-size 128 --evaluations 1")
    assert evaluate("--board 10x10")["win_rate"] >= 0.8


def test_the_tutorial_preset_writes_what_the_tutorials_program_reads():
    succeed("train_dqn", "--preset tutorial --episodes 8 --warmup 4 --eval-games 2 --eval-moves 50")
    weights = torch.load("dqn_snake.pth", weights_only=True)
    assert weights.keys() == torch.load(TUTORIAL_MODEL, weights_only=True).keys()


@pytest.mark.parametrize("player", ["lstm", "default", "random"])
def test_a_game_depends_only_on_the_seed_and_its_number(player):
    player = AGENTS.get(player) or load_model(player)
    many = play_games(player, (8, 8), 70, seed=5, record=True)
    assert play_games(player, (8, 8), 3, seed=5, record=True) == many[:3]
    assert play_games(player, (8, 8), 3, seed=6, record=True) != many[:3]
    window = LiveGame(player, (8, 8), seed=5, number=67)
    while not window.at_end:
        window.forward()
    assert window.record == many[67].record


def test_training_validation_and_evaluation_never_share_games():
    options = [{}, {"purpose": TRAINING}, {"purpose": VALIDATION}]
    matches = [Match(AGENTS["random"], (9, 9), range(64), 0, **each) for each in options]
    assert len({seed for m in matches for seed in m.envs.boards.games["random"].tolist()}) == 3 * 64


def test_the_real_script_gives_the_same_on_any_number_of_cores():
    flags = "--board 20x20 --games 5 --json --record"
    out, err = finish(start("evaluate_dqn", flags, "two.jsonl --jobs 2"))
    assert json.loads(out) == evaluate(flags, "one.jsonl")
    assert Path("one.jsonl").read_bytes() == Path("two.jsonl").read_bytes()
    assert "bundled model 'default'" in err and "\r" not in err


def test_a_models_move_is_its_argmax_even_into_a_wall():
    model = load_model(TUTORIAL_MODEL)
    model.network.out.bias.data[SnakeEnv.UP] = 1e6
    assert {
        (r.ending, set(r.record.headings).pop()) for r in play_games(model, (9, 9), 9, record=True)
    } == {("wall", 0)}


@pytest.mark.parametrize("board", ["4x4", "6x5", "5x6", "12x11"])
def test_the_cycle_always_wins(board):
    assert evaluate("--agent cycle --games 60 --board", board)["wins"] == 60


def test_the_scripted_players_rank_as_expected():
    random, greedy, lanes, cycle = (
        evaluate("--board 8x8 --games 40 --agent", a)
        for a in ("random", "greedy", "lanes", "cycle")
    )
    assert random["mean_score"] < 2 < 10 < greedy["mean_score"] < lanes["mean_score"] == 61
    assert lanes["mean_steps_to_win"] < 0.7 * cycle["mean_steps_to_win"]


def test_the_summary():
    results = [Result(0, 13, 40, "win"), Result(1, 13, 60, "win"), Result(2, 11, 99, "stall")]
    figures = summarise(results + [Result(3, 0, 2, "wall")] * 7, (4, 4))
    assert figures.pop("win_rate_ci95") == pytest.approx([0.0567, 0.5098], abs=1e-4)
    assert figures == {
        "games": 10,
        "wins": 2,
        "win_rate": 0.2,
        "mean_score": 3.7,
        "max_score": 13,
        "mean_steps_to_win": 50,
        "endings": {"win": 2, "wall": 7, "body": 0, "stall": 1},
        "within_two_of_full": 3,
    }


@pytest.mark.parametrize("who", ["--model default", "--agent random", "--agent greedy"])
def test_records_can_be_checked_without_our_code(who):
    figures, scores = evaluate(who, "--board 6x5 --games 20 --record games.jsonl"), []
    for line in Path("games.jsonl").read_text().splitlines():
        record = json.loads(line)
        foods = map(tuple, record["foods"])
        game = oracle.Game(*record["board"], record["snake"], next(foods))
        for letter in record["moves"]:
            assert game.ending is None
            game.food = game.food or next(foods)
            game.step("UDLR".index(letter))
        assert game.ending == record["ending"] and next(foods, None) is None
        scores.append(len(game.snake) - 3)
    assert np.mean(scores) == pytest.approx(figures["mean_score"])
    assert len(read_records(Path("games.jsonl"))) == 20


def test_the_latest_model_comes_before_the_bundled_one():
    assert "bundled" in succeed("evaluate_dqn", "--board 4 --games 1")
    train("--steps 100 --name mine")
    assert "with dqn_snake.pth" in succeed("evaluate_dqn", "--games 1")
    assert evaluate("--model runs/mine") == evaluate("--model mine") == evaluate()
