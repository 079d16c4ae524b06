import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from helpers import TINY, interrupted_at, refuse, run_cell, same_weights, succeed
from torch import nn

import dqn_agent
import q_network
import snake_observations
import snake_rewards
from dqn_checkpoint import load_model
from dqn_evaluation import play_games
from dqn_snake.inputs import InputError
from dqn_snake.training import memory
from dqn_snake.training.config import Config
from dqn_snake.training.presets import PRESETS, flags
from snake_observations import Observation, ten
from train_dqn import load_run, train

SMALL = {"steps": 1600, "board": 6, "envs": 16, "batch_size": 16, "hidden": [16] * 3, "warmup": 64}
SMALL |= {"buffer_size": "2k", "evaluations": 3, "eval_games": 4}


def test_the_call_is_the_command():
    result = train("lab", name="mine", gamma=0.9, **SMALL)
    succeed("train_dqn", TINY, "--preset lab --steps 1600 --gamma 0.9 --name typed")
    assert result.folder == Path("runs/mine") and same_weights(result.folder, "runs/typed")
    assert result.model.board == (6, 6) and result.config.gamma == 0.9
    moves, values = result.curves["loss"]
    assert moves[-1] == 1600 and np.array_equal(values, load_run("typed").curves["loss"][1])
    assert "done already" in succeed("train_dqn", TINY, flags(result.config), "--name typed")
    assert "Starting anew" in succeed("train_dqn", TINY, flags(result.config), "--name mine")


def test_a_result_stays_its_own_run(monkeypatch):
    results = [train("lab", name="mine", gamma=gamma, **SMALL) for gamma in (0.5, 0.9)]
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert [result.config.gamma for result in results] == [0.5, 0.9]
    assert [result.model.settings["gamma"] for result in results] == [0.5, 0.9]
    assert not np.array_equal(*(result.curves["loss"].values for result in results))


def test_the_stop_button_saves_and_leaves_the_program_as_it_was(capsys):
    torch.set_num_threads(2)
    before = signal.getsignal(signal.SIGINT), torch.get_rng_state().tolist(), 2
    with interrupted_at(800), pytest.raises(KeyboardInterrupt, match=r"train\(resume='mine'\)"):
        train("lab", name="mine", quiet=True, **SMALL)
    after = signal.getsignal(signal.SIGINT), torch.get_rng_state().tolist(), torch.get_num_threads()
    torch.set_num_threads(1)
    assert after == before and not capsys.readouterr().out
    train(resume="mine")
    assert "from 800 moves" in capsys.readouterr().out


def test_in_threads():
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(train, "lab", name=name, network="noisy", **SMALL) for name in "ab"]
    assert same_weights(*(run.result().folder for run in runs))


def test_what_a_notebook_registers_is_used_and_its_edits_count(monkeypatch, capsys):
    def register(cost, power):
        cell = run_cell(
            f"reward = lambda boards, move: move.ate - {cost}\n"
            f"loss = lambda q, target: (q - target).abs() ** {power}\n"
            "three = lambda boards: ten(boards)[:, :3]\n"
            "network = lambda a: nn.Sequential(nn.Linear(a.state_dim, a.action_dim))",
            {"nn": nn, "ten": ten},
        )
        monkeypatch.setitem(snake_rewards.REWARDS, "mine", cell["reward"])
        monkeypatch.setitem(snake_observations.OBSERVATIONS, "mine", Observation(cell["three"]))
        monkeypatch.setitem(q_network.NETWORKS, "mine", cell["network"])
        monkeypatch.setitem(dqn_agent.LOSSES, "mine", cell["loss"])
        own = dict.fromkeys(("name", "reward", "observation", "network", "loss"), "mine")
        return train("lab", **SMALL, **own), capsys.readouterr().out

    result, _ = register(0.1, 2)
    assert [w.shape for w in result.model.network.parameters()] == [(4, 3), (4,)]
    results = [result, register(0.1, 2)[0], register(0.2, 2)[0], register(0.1, 1)[0]]
    assert len({each.folder for each in results}) == 4
    alike = [same_weights(result.folder, other.folder) for other in results[1:]]
    assert alike == [True, False, False]


def test_the_generators_of_a_gpu_are_left_alone():
    with mock.patch("torch.cuda.manual_seed_all") as seed_gpu:
        train("lab", **SMALL | {"steps": 16})
    assert not seed_gpu.called


class Squeezing(nn.Linear):
    def __init__(self, architecture):
        super().__init__(architecture.state_dim, architecture.action_dim)

    def forward(self, states):
        return super().forward(states).squeeze()


@pytest.mark.parametrize("network", [Squeezing, lambda sizes: nn.LazyLinear(sizes.action_dim)])
def test_ordinary_torch_code_trains_and_plays(network, monkeypatch):
    monkeypatch.setitem(q_network.NETWORKS, "mine", network)
    model = train("lab", network="mine", **SMALL).model
    assert model.player()(np.zeros(10)) in range(4) and play_games(model, games=1)


def test_a_model_opens_on_the_cpu_whatever_the_default_device():
    with torch.device("meta"):
        assert next(load_model("tutorial").network.parameters()).device.type == "cpu"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"gamma": 1.5}, "--gamma: 1.5 is out of range"),
        ({"n_steps": 0}, "--n-steps"),
        ({"steps": 1.5}, "whole number"),
        ({"hidden": []}, "--hidden"),
        ({"board": (3, 9)}, "4 to 256"),
        ({"double": "maybe"}, "--double"),
        ({"epsilon_spread": 1e308}, "--epsilon-spread"),
    ],
)
def test_values_get_the_command_lines_checks(settings, cause):
    for make in (Config, train):
        with pytest.raises(InputError, match=cause):
            make(**settings)
    assert not list(Path().iterdir())


def test_values_as_python_writes_them():
    boards = [(8, 8), [8, 8], 8, "8x8", [(8, 8)], np.array([8, 8])]
    assert {Config(board=board).board for board in boards} == {((8, 8),)}
    assert {Config(steps=n).steps for n in (2e4, "20k", np.int64(20_000))} == {20_000}
    with pytest.raises(InputError, match="unknown setting 'gama'"):
        train(gama=0.9)


@pytest.mark.parametrize(
    ("kind", "function"),
    [
        ("reward", lambda boards, move: np.zeros(1)),
        ("reward", lambda boards, move: move.ate[:, None]),
        ("reward", lambda boards, move: None),
        ("observation", Observation(lambda boards: boards.filled)),
        ("observation", Observation(lambda boards: None)),
        ("observation", Observation(lambda boards: ten(boards)[:1])),
        ("observation", Observation(lambda boards: ten(boards) * np.nan)),
        ("network", lambda architecture: nn.Linear(architecture.state_dim, 1)),
        ("network", lambda architecture: nn.RNN(architecture.state_dim, 4)),  # gives a tuple
    ],
)
def test_a_wrong_shape_is_refused_before_any_file_is_made(kind, function, monkeypatch):
    tables = {"reward": snake_rewards.REWARDS, "observation": snake_observations.OBSERVATIONS}
    monkeypatch.setitem(tables.get(kind, q_network.NETWORKS), "mine", function)
    assert f"the {kind} 'mine'" in refuse("train_dqn", f"--preset lab --{kind} mine")
    assert not list(Path().iterdir())


def test_a_containers_memory_limit_counts(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "CGROUP", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.free_memory() > 0
    (tmp_path / "memory.max").write_text("3000000000\n")
    assert "lower --hidden" in refuse("train_dqn", "--hidden 16384 16384")


@pytest.mark.parametrize("preset", PRESETS)
def test_the_flags_of_a_config_give_it_back(preset, monkeypatch):
    from dqn_snake.training.terminal import parse_arguments

    config = PRESETS[preset].changed(mix="wide", episodes=9, double=not PRESETS[preset].double)
    monkeypatch.setattr("sys.argv", ["train_dqn.py", *flags(config)])
    arguments = parse_arguments()
    assert PRESETS[arguments.pop("preset", "default")].changed(**arguments) == config
