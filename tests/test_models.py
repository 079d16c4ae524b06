"""A model plays as it learned to, or is refused with the cause."""

import os
import random
import shutil
import zipfile
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DATA, TUTORIAL_MODEL, refuse, same_weights, succeed

from dqn_checkpoint import BUNDLED, Model, load_model, save_model
from dqn_evaluation import play_games
from dqn_snake import edits
from dqn_snake.inputs import InputError
from dqn_snake.storage import probes
from dqn_snake.storage.model_files import read_model
from dqn_snake.tutorial_envs import SnakeEnvBatch
from env_snake import SnakeEnv, VectorSnakeEnv
from q_network import Architecture, QNetwork
from snake_observations import OBSERVATIONS, ten

GET_STATE = SnakeEnv._get_state


def games(model):
    return play_games(model, (8, 8), 6, record=True)


def observe(patch, function, name="ten"):
    patch.setitem(OBSERVATIONS, name, OBSERVATIONS[name]._replace(function=function))


def reversed_model(extra=0, **facts):
    """The tutorial's model as if it had learned from `extra` numbers and its ten back to front."""
    weights = torch.load(TUTORIAL_MODEL)
    weights["fc1.weight"] = torch.cat([torch.zeros(128, extra), weights["fc1.weight"].flip(1)], 1)
    network = QNetwork(10 + extra)
    network.load_state_dict(weights)
    return Model(network, Architecture(state_shape=(10 + extra,)), board=(8, 8), **facts)


def reverse_get_state(patch, extra=0):
    patch.setattr(SnakeEnv, "_get_state", lambda env: [*[env.score] * extra, *GET_STATE(env)[::-1]])


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("tutorial", "ten"),
        (TUTORIAL_MODEL, "ten"),
        ("image-6x6", "image"),
        (DATA / "format-1/run/best.pth", "features"),
    ],
)
def test_an_edited_observation_is_refused(model, name, monkeypatch):
    load_model(model)
    function = OBSERVATIONS[name].function
    observe(monkeypatch, lambda boards: 1 - function(boards), name)
    assert f"observation '{name}'" in refuse("evaluate_dqn", "--model", model)


def test_a_model_of_an_edited_observation_needs_that_edit(monkeypatch):
    expected = games(load_model(TUTORIAL_MODEL))
    with monkeypatch.context() as edit:
        observe(edit, lambda boards: ten(boards)[:, ::-1])
        save_model(reversed_model(), "mine.pth")
        assert games(load_model("mine.pth")) == expected
    assert "not the one that mine.pth learned on" in refuse("play", "--model mine.pth")


@pytest.mark.parametrize("extra", [0, 3])
def test_a_model_of_an_edited_get_state_needs_that_edit(extra, monkeypatch):
    expected = games(load_model(TUTORIAL_MODEL))
    save_model(replace(load_model(TUTORIAL_MODEL), snake_env=True), "earlier.pth")
    with monkeypatch.context() as edit:
        reverse_get_state(edit, extra)
        save_model(reversed_model(extra, snake_env=True), "mine.pth")
        for path in ("mine.pth", "earlier.pth", TUTORIAL_MODEL):
            assert games(load_model(path)) == expected
    assert "SnakeEnv._get_state" in refuse("evaluate_dqn", "--model mine.pth")


def test_the_tutorials_own_program_with_a_longer_state(monkeypatch):
    torch.save(reversed_model(3).network.state_dict(), "mine.pth")
    assert "shape (13,)" in refuse("evaluate_dqn", "--model mine.pth")
    reverse_get_state(monkeypatch, 3)
    assert games(load_model("mine.pth")) == games(load_model(TUTORIAL_MODEL))


def test_the_slow_games_are_only_made_where_they_differ():
    model = replace(load_model(TUTORIAL_MODEL), snake_env=True)
    plain, paid = (model.make_envs([(8, 8)], paid) for paid in (False, True))
    assert (type(plain), type(paid)) == (VectorSnakeEnv, SnakeEnvBatch)
    assert not plain.reward and paid.reward


def test_an_edited_forward_is_refused(monkeypatch):
    monkeypatch.setattr(QNetwork, "forward", lambda net, x: net.out(torch.relu(net.fc1(x))))
    assert "does not compute what it did" in refuse("evaluate_dqn", "--model tutorial")


def test_a_noisy_observation_and_pruned_weights_are_no_edits(monkeypatch):
    weights = torch.load(BUNDLED / "tutorial.pth")
    weights["fc2.weight"][::2] = 0
    torch.save(weights, "pruned.pth")
    model = load_model("pruned.pth")
    observe(monkeypatch, lambda boards: ten(boards) + np.random.default_rng().random(10))
    save_model(model, "noisy.pth")
    assert not load_model("noisy.pth").network.fc2.weight[::2].any()


def test_a_qnetwork_stays_a_state_dict_and_forgets_nothing():
    facts = {"reward": "clipped", "board": (6, 7), "preset": "lab", "snake_env": True}
    facts["settings"] = {"epsilon": np.float64(0.25), "hidden": [24]}
    model = Model(QNetwork(hidden_dim=24), Architecture(hidden=(24,) * 3), **facts)
    save_model(model, "mine.pth")
    QNetwork(hidden_dim=24).load_state_dict(torch.load("mine.pth", weights_only=True))
    loaded = load_model("mine.pth")
    assert replace(loaded, network=model.network, name=model.name) == model


def test_the_first_formats_default_is_lanes():
    model = load_model(DATA / "format-1/run/best.pth")
    assert (model.preset, model.snake_env, model.settings) == ("lanes", False, {})


def test_saving_and_loading_disturb_neither_training_nor_the_generator():
    model = Model(QNetwork())
    model.network.dropout = torch.nn.Dropout()
    before = torch.get_rng_state()
    save_model(model, "mine.pth")
    assert model.network.dropout.training and not load_model("mine.pth").network.training
    assert torch.equal(torch.get_rng_state(), before)


def test_a_player_takes_a_state_in_any_form():
    model, state = load_model("tutorial"), SnakeEnv(seed=0).reset(snake=[(0, 0), (1, 0), (2, 0)])
    tensor, backwards = torch.tensor(state, requires_grad=True), state[::-1].copy()[::-1]
    forms = state, state.tolist(), tuple(state), state.astype(float), state > 0, tensor, backwards
    assert {model.player()(form) for form in forms} == {SnakeEnv.DOWN}
    with pytest.raises(InputError, match="observation='ten'"):
        model.player()([0] * 11)


def test_nan_is_never_played():
    model = load_model("tutorial")
    with pytest.raises(InputError, match="NaN"):
        model.player()([np.nan] * 10)
    model.network.fc1.weight.data[:] = model.network.fc2.weight.data[:, :10] = 1e38
    with pytest.raises(InputError, match="NaN"):
        games(model)


def test_a_run_comes_before_a_bundled_model_but_only_by_name():
    Path("runs/default").mkdir(parents=True)
    shutil.copy(TUTORIAL_MODEL, "runs/default/best.pth")
    assert load_model("default").observation == "ten" and "bundled" in load_model().name
    assert "bundled" in succeed("evaluate_dqn", "--board 4 --games 1")


def test_a_known_weakness_is_told(capsys):
    save_model(replace(load_model("tutorial"), settings={"sides": "even"}), "dqn_snake.pth")
    assert "--model lanes" in succeed("evaluate_dqn", "--games 1 --board 6x5")
    assert "--model lanes" not in succeed("evaluate_dqn", "--games 1 --board 6x6")
    assert succeed("evaluate_dqn", "--games 1 --board 5 --json").startswith("{")
    assert "--model lanes" in capsys.readouterr().err


@pytest.mark.parametrize("prefix", ["", "module.", "_orig_mod.", "module._orig_mod."])
@pytest.mark.parametrize("zipped", [True, False])
def test_weights_as_people_save_them(prefix, zipped):
    weights = OrderedDict((prefix + n, w) for n, w in torch.load(TUTORIAL_MODEL).items())
    torch.save(weights, "mine.pth", _use_new_zipfile_serialization=zipped)
    assert same_weights("mine.pth", TUTORIAL_MODEL)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("the trap has sprung",)


def spoil(kind, path):
    whole, content = (BUNDLED / "lanes.pth").read_bytes(), torch.load(BUNDLED / "lanes.pth")
    middle, weights = len(whole) // 2, content["weights"]
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            return archive.writestr("policy.pth", whole)
    spoilt = {
        "empty": b"",
        "short": whole[:middle],
        "flipped": whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        "text": b"hello\n",
        "checkpoint": (DATA / "format-1/run/checkpoint.pth").read_bytes(),
        "nan": content | {"weights": {name: w * np.nan for name, w in weights.items()}},
        "other network": torch.nn.Linear(3, 3).state_dict(),
        "one more layer": QNetwork().state_dict() | {"fc4.bias": torch.zeros(3)},
        "whole network": QNetwork(),
        "nested": {"epoch": 3, "model": QNetwork().state_dict()},
        "tensor": torch.zeros(3),
        "code": {"weights": Trap()},
        "newer": content | {"version": 99},
        "no weights": {name: part for name, part in content.items() if name != "weights"},
        "unknown observation": content | {"observation": "mine"},
        "unknown network": content | {"architecture": {"kind": "mine"}},
    }[kind]
    path.write_bytes(spoilt) if isinstance(spoilt, bytes) else torch.save(spoilt, path)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("empty", "is empty"),
        ("short", "cut short"),
        ("flipped", "checksum"),
        ("text", "another kind of file"),
        ("zip", "another kind of zip"),
        ("checkpoint", "is a checkpoint"),
        ("nan", "NaN"),
        ("other network", "other kind of network"),
        ("one more layer", "fc4.bias"),
        ("whole network", "Python object (q_network.QNetwork)"),
        ("nested", "under the key 'model'"),
        ("tensor", "other kind of data"),
        ("code", "could run code"),
        ("newer", "newer"),
        ("no weights", "lacks a part"),
        ("unknown observation", "observation 'mine'"),
        ("unknown network", "network 'mine'"),
    ],
)
def test_a_bad_model(kind, cause):
    spoil(kind, Path("bad.pth"))
    for script in ("evaluate_dqn --model", "play --model", "train_dqn --init"):
        assert cause in refuse(*script.split(), "bad.pth")
    assert not Path("the trap has sprung").exists()


def test_no_flipped_byte_ever_changes_the_weights_unnoticed():
    whole, rng, refused = TUTORIAL_MODEL.read_bytes(), random.Random(0), 0
    original = torch.load(TUTORIAL_MODEL)
    for place in [
        *range(0, 1200, 7),
        *range(len(whole) - 1100, len(whole), 2),
    ]:  # the zip's headers
        spoilt = bytearray(whole)
        spoilt[place] ^= rng.choice([255, 1 << rng.randrange(8)])
        Path("bad.pth").write_bytes(spoilt)
        try:
            weights = read_model(Path("bad.pth"))["weights"]
        except InputError:
            refused += 1
        else:
            assert all(torch.equal(weights[name], original[name]) for name in original)
    assert refused > 150


@pytest.mark.parametrize("board", [(4, 4), (5, 9), (40, 30)])
def test_the_fixed_positions_are_varied(board):
    states = probes.states("ten-and-turn", board)
    assert (states.min(axis=0) == 0).all() and (states.max(axis=0) == 1).all()


@pytest.mark.parametrize("name", ["ten", "ten-and-turn", "features", "pixels", "image"])
def test_todays_states_are_those_of_the_first_release(name):
    assert probes.close(probes.states(name, probes.RELEASED_BOARD), probes.released_states(name))


def test_the_parameters_of_a_torch_object_count_as_code():
    def describe(delta, shift):
        return edits.describe(torch.nn.HuberLoss(delta=delta), torch.tensor([shift]))

    assert not edits.changes(describe(1.0, 2.0), describe(1.0, 2.0))
    assert edits.changes(describe(1.0, 2.0), describe(0.01, 2.0))
    assert edits.changes(describe(1.0, 2.0), describe(1.0, 3.0))
