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
from helpers import DATA, TUTORIAL_MODEL, refuse, same_weights, snippets, succeed

from dqn_checkpoint import BUNDLED, Model, load_model, save_model
from dqn_evaluation import play_games
from dqn_snake.inputs import InputError
from dqn_snake.storage import probes
from dqn_snake.storage.model_files import read_model
from env_snake import SnakeEnv
from q_network import NETWORKS, Architecture, QNetwork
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


def only_where(function, where):
    return lambda boards: function(boards) + where(boards)[:, None]


@pytest.mark.parametrize(
    ("words", "where"),
    [
        ("an odd width", lambda boards: (boards.width % 2) * (1 - boards.height % 2)),
        ("an odd height", lambda boards: (boards.height % 2) * (1 - boards.width % 2)),
        ("wrapping edges", lambda boards: boards.games["wrap"]),
        ("several foods", lambda boards: boards.games["lying"] > 1),
        ("walls", lambda boards: boards.width * boards.height - boards.open_cells),
    ],
)
def test_an_edit_that_shows_only_on_some_levels_is_refused(words, where, monkeypatch):
    save_model(load_model(TUTORIAL_MODEL), "new.pth")
    observe(monkeypatch, only_where(ten, where))
    for model in ["new.pth", *["tutorial", TUTORIAL_MODEL] * ("odd" in words)]:
        assert f"on a board with {words}" in refuse("evaluate_dqn", "--model", model)
    save_model(Model(QNetwork()), "newer.pth")
    load_model("newer.pth")


@pytest.mark.parametrize("name", sorted(path.stem for path in BUNDLED.glob("*.pth")))
def test_a_bundled_model_is_refused_after_an_edit_for_odd_sides(name, monkeypatch):
    observation = load_model(name).observation
    if not OBSERVATIONS[observation].one_size:
        edited = only_where(OBSERVATIONS[observation].function, lambda boards: boards.width % 2)
        observe(monkeypatch, edited, observation)
        assert "learned on" in refuse("evaluate_dqn", "--model", name)


def test_save_model_writes_only_what_opens():
    save_model(Model(QNetwork(hidden_dim=256), board=[6, 7]), "wide.pth")
    assert load_model("wide.pth").architecture.hidden == (256,) * 3

    class Halved(QNetwork):
        def forward(self, state):
            return super().forward(state) / 2

    for network, cause in [
        (torch.nn.Linear(10, 4), "does not fit the network 'mlp'"),
        (QNetwork(11, 3), r"shape \(11,\) and has 3 actions"),
        (Halved(), "does not compute"),
        (QNetwork().state_dict(), "not its weights"),
    ]:
        with pytest.raises(InputError, match=cause):
            save_model(Model(network), "bad.pth")
    with pytest.raises(InputError, match="takes a Model"):
        save_model(QNetwork(), "bad.pth")
    assert not Path("bad.pth").exists()


@pytest.mark.parametrize("kind", ["mlp", "lstm", "rainbow"])
def test_loading_never_touches_a_global_generator(kind, monkeypatch):
    """Not even for a moment, for another thread may be training."""

    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    def noting(architecture, build=NETWORKS[kind]):
        network = build(architecture)
        seen.append(states())
        return network

    architecture, seen = Architecture(kind), []
    model = Model(architecture.build(), architecture, snake_env=True)
    monkeypatch.setitem(NETWORKS, kind, noting)
    before = states()
    save_model(model, "mine.pth")
    load_model("mine.pth")
    assert [*seen, states()] == [before] * 3


def test_the_page_on_files_brings_a_model_in_and_takes_one_out(monkeypatch):
    monkeypatch.setitem(OBSERVATIONS, "eleven", None)  # so that the page's entries go again
    monkeypatch.setitem(NETWORKS, "linear", None)
    theirs = torch.nn.ModuleDict({"linear1": torch.nn.Linear(11, 256)})
    theirs["linear2"] = torch.nn.Linear(256, 3)
    for weights in theirs.parameters():
        weights.data[:] = 0
    theirs["linear1"].weight.data[:3, :3] = torch.eye(3)  # it shuns danger, and else goes straight
    theirs["linear2"].weight.data[:, :3] = -9 * torch.eye(3)
    theirs["linear2"].bias.data[:] = torch.tensor([2.0, 1, 0])
    torch.save(theirs.state_dict(), "model.pth")
    names = {}
    for block in snippets("docs/files.md"):
        exec(block, names)
    results = play_games(load_model("theirs.pth"), (8, 8), 9)
    assert {result.ending for result in results} == {"stall"}

    model = load_model()
    state = torch.from_numpy(model.make_envs([(8, 8)], seed=0).states)
    assert torch.allclose(torch.export.load("snake.pt2").module()(state), model.network(state))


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
        "theirs with fc1": {"fc1.weight": torch.zeros(32, 13), "fc1.bias": torch.zeros(32)},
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
        ("theirs with fc1", "other kind of network"),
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
