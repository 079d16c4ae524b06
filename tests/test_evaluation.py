import json
import math
import os
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import oracle
import psutil
import pytest
import torch
from helpers import ROOT, TUTORIAL_MODEL, finish, posix_only, refuse, start, succeed, wait_for
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import dqn_evaluation
from dqn_checkpoint import BUNDLED, Model, load_model, save_model
from dqn_evaluation import GameResult, Match, play_games, summarise, wilson_interval
from dqn_snake.baselines import AGENTS
from dqn_snake.game.records import read_records
from dqn_snake.game.rules import Rules
from dqn_snake.inputs import InputError
from dqn_snake.policy import SLOTS
from dqn_snake.viewer.playback import LiveGame
from dqn_snake.workers import Workers
from env_snake import EVALUATION, TRAINING, VALIDATION, SnakeEnv
from q_network import Actor, QNetwork
from snake_observations import OBSERVATIONS, Observation, ten


def evaluate(*parts):
    return json.loads(succeed("evaluate_dqn", "--json --jobs 1", *parts))


def test_the_tutorials_model_scores_about_30():
    figures = evaluate("--model", TUTORIAL_MODEL, "--games 300")
    assert 27 < figures["mean_score"] < 34 and figures["mean_steps_to_win"] is None
    assert sum(figures["endings"].values()) == figures["games"] == 300


@pytest.mark.parametrize(
    ("name", "board", "figure", "least"),
    [
        ("default", "10x10", "win_rate", 0.97),
        ("default", "4x18", "win_rate", 0.97),
        ("lanes", "10x10", "win_rate", 0.98),
        ("lanes", "4x17", "win_rate", 0.98),
        ("lanes", "7x7", "within_two_of_full", 90),
        ("tutorial", "40x30", "mean_score", 28),
        ("lstm", "12x12", "mean_score", 30),
        ("image-6x6", "6x6", "win_rate", 0.93),
        ("image-10x10", "10x10", "win_rate", 0.95),
    ],
)
def test_the_bundled_models(name, board, figure, least):
    assert (BUNDLED / f"{name}.pth").stat().st_size < 10**6
    assert evaluate("--model", name, "--board", board)[figure] >= least


def test_an_untrained_network_wins_nothing():
    architecture = load_model("lanes").architecture
    for seed in range(3):
        torch.manual_seed(seed)
        model = Model(architecture.build(), architecture, "features")
        assert summarise(play_games(model, (10, 10), 50), (10, 10))["max_score"] < 20


def test_the_lanes_preset_learns_to_win():
    flags = "--steps 250k --board 6x6 8x8 --envs 128 --batch-size 128 --evaluations 1"
    succeed("train_dqn", "--preset lanes", flags)
    assert evaluate("--board 10x10")["win_rate"] >= 0.8


def test_the_tutorial_preset_writes_what_the_tutorials_program_reads():
    flags = "--episodes 4 --warmup 2 --evaluations 1 --eval-games 2 --eval-moves 50"
    succeed("train_dqn", "--preset tutorial --name mine", flags)
    weights = torch.load("runs/mine/best.pth", weights_only=True)
    assert weights.keys() == torch.load(TUTORIAL_MODEL, weights_only=True).keys()


@pytest.mark.parametrize("player", ["lstm", "lanes", "random"])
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


def test_the_games_are_the_same_in_any_number_of_processes(monkeypatch):
    monkeypatch.setattr(dqn_evaluation, "SECONDS", 0.005)
    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", "贪吃蛇")
    model = load_model("default")
    expected = play_games(model, (8, 8), 5, record=True)
    with Workers(1) as workers, monkeypatch.context() as script:  # one, as each takes seconds
        script.setattr(dqn_evaluation, "IS_SCRIPT", True)
        script.setattr(workers, "map", mock.Mock(wraps=workers.map))
        script.setattr(dqn_evaluation, "Workers", mock.Mock(return_value=nullcontext(workers)))
        assert play_games(model, (8, 8), 5, jobs=9, record=True) == expected
        assert workers.map.called and dqn_evaluation.Workers.call_args.args == (5,)


def test_what_a_notebook_has_changed_counts_whatever_jobs_says(monkeypatch):
    monkeypatch.setattr(dqn_evaluation, "SECONDS", 0.001)
    model, forward = load_model("tutorial"), QNetwork.forward
    expected = play_games(model, (8, 8), 4)
    monkeypatch.setitem(OBSERVATIONS, "ten", Observation(lambda boards: ten(boards)[:, ::-1]))
    monkeypatch.setattr(QNetwork, "forward", lambda net, x: forward(net, x.flip(-1)))
    assert play_games(model, (8, 8), 4, jobs=2) == expected


def workers_of(process, count):
    """As soon as they are busy with their imports."""

    def found():
        children = psutil.Process(process.pid).children()
        workers = [child for child in children if "LokyProcess" in " ".join(child.cmdline())]
        return [worker for worker in workers if worker.cpu_times().user > 0.05]

    wait_for(lambda: len(found()) == count)
    return found()


def is_gone(worker):
    with suppress(psutil.NoSuchProcess):
        return worker.status() == psutil.STATUS_ZOMBIE
    return True


@posix_only
def test_ctrl_c_while_the_workers_start():
    process = start(
        "evaluate_dqn",
        "--agent cycle --board 200 --games 2 --jobs 3",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    workers = workers_of(process, 2)
    os.killpg(process.pid, signal.SIGINT)
    assert finish(process, 130)[1] == "" and all(map(is_gone, workers))


@posix_only
def test_kill_9_leaves_no_worker():
    code = "import time, dqn_snake.workers as w; w.Workers(2).map(time.sleep, [999, 999])"
    process = subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stderr=subprocess.DEVNULL)
    workers = workers_of(process, 2)
    process.kill()
    process.wait()
    wait_for(lambda: all(map(is_gone, workers)))


def test_a_killed_worker_is_one_line():
    with pytest.raises(InputError, match="worker process was killed"), Workers(1) as workers:
        workers.map(os._exit, [1])


def test_a_models_move_is_its_argmax_even_into_a_wall():
    for heading, taken in enumerate("UDRR"):  # to ask for the reverse, left, goes straight on
        model = load_model(TUTORIAL_MODEL)
        model.network.out.bias.data[heading] = 1e6
        for result in play_games(model, (9, 9), 9, record=True):
            line = json.loads(result.record.to_line())
            assert (set(line["moves"]), line["ending"]) == ({taken}, "wall")


@pytest.mark.parametrize("name", ["tutorial", "lstm"])
def test_a_match_plays_and_tells_what_a_plain_loop_finds(name):
    def watch(numbers, step):
        for number, head, *facts in zip(numbers, *step, strict=True):
            told[number].append((*head, *facts))

    model, told = load_model(name), defaultdict(list)
    match = Match(model, (7, 7), range(3), 0, record=True, paid=True, watch=watch).play(math.inf)
    for result in match.results:
        envs = model.make_envs([(7, 7)], True, seed=0, purpose=EVALUATION, first_game=result.number)
        choose, actor, found = model.player(), Actor(model.network), []
        for _ in range(result.moves):
            head, value = envs.boards.head[0], actor.q_values(envs.states).max()
            outcome = envs.move(np.array([choose(envs.states[0])]))
            found.append((*head, *envs.boards.heading, value, *outcome.rewards, *outcome.ended))
        assert np.array(told[result.number]) == pytest.approx(np.array(found), abs=1e-3)


@pytest.mark.parametrize("name", ["tutorial", "lstm", "image-6x6"])
def test_a_large_match_plays_the_games_of_small_ones(name):
    model = load_model(name)
    assert play_games(model, (6, 6), 150) == [
        replace(result, record=None) for result in play_games(model, (6, 6), 150, record=True)
    ]


def test_rounding_by_batch_size_never_decides_a_move(monkeypatch):
    model, forward = load_model("tutorial"), QNetwork.forward

    def rounding(network, states):  # most moves are close calls
        return forward(network, states) * 1e-5 + 1e-4 * torch.randn(4) * (len(states) != SLOTS)

    expected = play_games(model, (6, 6), 50)
    monkeypatch.setattr(QNetwork, "forward", rounding)
    assert play_games(model, (6, 6), 50) == expected


def test_every_move_is_the_argmax_under_a_hook_and_with_new_weights():
    model = load_model()
    choose, plain = model.player(), play_games(model, (6, 6), 3)
    weights = parameters_to_vector(model.network.parameters())
    vector_to_parameters(weights + 0.03 * torch.randn_like(weights), model.network.parameters())
    model.network.register_forward_hook(lambda network, states, q: q + torch.tensor([2.0, 0, 0]))
    results = play_games(model, (6, 6), 3, record=True)
    assert [result.moves for result in results] != [result.moves for result in plain]
    for result in results:
        envs = model.make_envs([(6, 6)], seed=0, purpose=EVALUATION, first_game=result.number)
        for heading in result.record.headings:
            best = model.network(torch.from_numpy(envs.states)).argmax(dim=1).numpy()
            assert choose(envs.states[0]) == best
            envs.move(best)
            assert envs.boards.heading == heading


def test_playing_leaves_torchs_threads_as_they_were():
    torch.set_num_threads(2)
    play_games(load_model(), (4, 4), 1)
    LiveGame(load_model(), (4, 4), 0, 0).play_out()
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    assert threads == 2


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
    results = [
        GameResult(0, 13, 40, "win"),
        GameResult(1, 13, 60, "win"),
        GameResult(2, 11, 99, "stall"),
    ]
    figures = summarise(results + [GameResult(3, 0, 2, "wall")] * 7, (4, 4))
    assert figures.pop("win_rate_ci95") == pytest.approx([0.0567, 0.5098], abs=1e-4)
    assert wilson_interval(0, 20) == [0, pytest.approx(0.1611, abs=1e-4)]
    assert wilson_interval(1000, 1000) == [pytest.approx(0.99617, abs=1e-5), 1]
    assert figures == {
        "games": 10,
        "wins": 2,
        "win_rate": 0.2,
        "cut": 0,
        "mean_score": 3.7,
        "max_score": 13,
        "full_score": 13,
        "mean_filled": pytest.approx((3.7 + 3) / 16),
        "mean_steps_to_win": 50,
        "endings": {"win": 2, "wall": 7, "body": 0, "stall": 1, "rule": 0},
        "within_two_of_full": 3,
    }


@pytest.mark.parametrize("who", ["--model lanes", "--agent random", "--agent greedy"])
def test_records_can_be_checked_without_our_code(who):
    figures, scores = evaluate(who, "--board 6x5 --games 20 --record games.jsonl"), []
    for line in Path("games.jsonl").read_text().splitlines():
        record = json.loads(line)
        foods = map(tuple, record["foods"])
        game = oracle.Game(*record["board"], record["snake"], [next(foods)])
        for letter in record["moves"]:
            assert game.ending is None
            game.foods = game.foods or [next(foods)]
            game.step("UDLR".index(letter))
        assert game.ending == record["ending"] and next(foods, None) is None
        scores.append(len(game.snake) - 3)
    assert np.mean(scores) == pytest.approx(figures["mean_score"])
    assert len(read_records(Path("games.jsonl"))) == 20


def test_the_latest_model_comes_before_the_bundled_one():
    assert "bundled" in succeed("evaluate_dqn", "--board 4 --games 1")
    Path("runs/mine").mkdir(parents=True)
    for path in ("runs/mine/best.pth", "dqn_snake.pth"):
        save_model(replace(load_model("tutorial"), board=(6, 6)), path)
    assert "with dqn_snake.pth" in succeed("evaluate_dqn", "--games 1")
    assert evaluate("--model runs/mine") == evaluate("--model mine") == evaluate()


@pytest.mark.parametrize(("gamma", "least", "most"), [(0.995, 0.5, 1), (0, 0, 0.2)])
def test_the_default_learns_to_win_by_foresight(gamma, least, most):
    flags = "--board 4x4 --envs 256 --batch-size 256 --buffer-size 10k --steps 500k --evaluations 1"
    succeed("train_dqn", flags, "--name mine --gamma", gamma)
    assert least <= evaluate("--model mine")["win_rate"] <= most


def test_the_bundled_model_plays_odd_sides():
    assert evaluate("--board 9x10")["win_rate"] >= 0.9
    figures = evaluate("--board 9x9")
    assert figures["within_two_of_full"] >= 0.9 * figures["games"]
    assert "--model lanes" not in succeed("evaluate_dqn", "--games 1 --board 5x6")


def test_a_model_keeps_its_rules_and_flags_override_them():
    def played(*flags):
        figures = evaluate("--model mine.pth --games 3 --record games.jsonl", *flags)
        record = read_records(Path("games.jsonl"))[0]
        return record.board, len(record.walls), record.wrap, record.at_once, figures["full_score"]

    Path("map.txt").write_text("......\n.##...\n......\n......\n")
    settings = {"walls": "map.txt", "wrap": True, "foods": 2}
    save_model(replace(load_model("tutorial"), settings=settings), "mine.pth")
    Path("map.txt").unlink()
    assert played() == ((6, 4), 2, True, 2, 19)
    assert played("--no-wrap --foods 5") == ((6, 4), 2, False, 5, 19)
    assert played("--walls none --board 5") == ((5, 5), 0, True, 2, 22)
    assert "--walls none" in refuse("evaluate_dqn", "--model mine.pth --board 5")
    assert "6x4 (a map of 2 wall cells, wrapping edges, 2 foods)" in succeed(
        "evaluate_dqn", "--model mine.pth --games 1"
    )


@pytest.mark.parametrize("player", ["greedy", "default"])
def test_each_game_is_measured_by_its_own_open_cells(player):
    player = AGENTS.get(player) or load_model(player)
    results = play_games(player, (10, 10), 20, walls="rocks", foods=2, record=True)
    cells = [result.record.open_cells for result in results]
    assert [100 - result.walls for result in results] == cells and min(cells) < 100
    assert summarise(results, (10, 10))["full_score"] == pytest.approx(np.mean(cells) - 3)
    match = Match(player, (10, 10), range(20), 0, rules=Rules("rocks", foods=2), record=True)
    assert sorted(match.play(math.inf).results, key=lambda result: result.number) == results
    assert player.rules == Rules()


def test_a_model_of_snake_env_is_evaluated_under_an_edit_to_its_step(monkeypatch):
    def step(env, action, step=SnakeEnv.step):
        state, reward, done, info = step(env, action)
        return state, reward, done or env.score == 2, info

    monkeypatch.setattr(SnakeEnv, "step", step)
    results = play_games(replace(load_model("tutorial"), snake_env=True), (8, 8), 9)
    assert max(result.score for result in results) == 2
