"""Bad input gets one line and changes nothing. Ordinary input simply works."""

import json
import sys
from pathlib import Path

import pytest
import torch
from helpers import TINY, finish, refuse, start, succeed, train

from dqn_snake.game.records import read_records
from dqn_snake.inputs import InputError, parse_board, parse_count
from dqn_snake.training import planning
from dqn_snake.training.presets import PRESETS

RECORD = {
    "version": 1,
    "board": [6, 6],
    "snake": [[2, 1], [1, 1], [0, 1]],
    "foods": [[3, 1], [0, 4]],
    "moves": "RUU",
    "ending": "wall",
}


@pytest.mark.parametrize(
    ("script", "flags", "cause"),
    [
        ("evaluate_dqn", "--model nowhere.pth", "no model at 'nowhere.pth'"),
        ("evaluate_dqn", "--model ~nobody-here/x", "no model at '~nobody-here/x'"),
        ("evaluate_dqn", "--gam 3", "unrecognized arguments: --gam"),
        ("train_dqn", "--env CartPole-v1", "unrecognized arguments: --env"),
        ("evaluate_dqn", "--model image-6x6 --board 8x8", "only fits the 6x6"),
        ("evaluate_dqn", "--agent smart", "random, greedy, careful, cycle, lanes"),
        ("evaluate_dqn", "--agent cycle --board 5x5", "no cycle"),
        ("evaluate_dqn", "--games 0", "--games"),
        ("evaluate_dqn", "--seed -1", "--seed"),
        ("evaluate_dqn", "--record missing/games.jsonl", "cannot write"),
        ("evaluate_dqn", "--record dqn_snake.pth", "looks like a model"),
        ("play", "--gif .", "is a folder"),
        ("play", "--speed -1", "--speed"),
        ("play", "--replay nowhere.jsonl", "nowhere.jsonl"),
        ("play", "--human --gif a.gif", "--human"),
        ("train_dqn", "--preset best", "choose from: default, quick, long"),
        ("train_dqn", "--resume nothing", "unknown run"),
        ("train_dqn", "--resume mine --lr 0.1", "drop --lr"),
        ("train_dqn", "--name ../out", "folder's name"),
        ("train_dqn", "--device tpu", "cuda"),
        ("train_dqn", "--gamma 1.5", "0 to 1"),
        ("train_dqn", "--lr nan", "--lr"),
        ("train_dqn", "--steps 0", "no length"),
        ("train_dqn", "--steps many", "10M"),
        ("train_dqn", "--steps 1e999999", "10M"),
        ("train_dqn", "--stpes 5", "--stpes"),
        ("train_dqn", "--batch-size 600 --buffer-size 500", "larger than the buffer"),
        ("train_dqn", "--board 3x10", "4 to 256"),
        ("train_dqn", "--board 257", "4 to 256"),
        ("train_dqn", "--board big", "40x30"),
        ("train_dqn", "--buffer-size 1e12", "lower --buffer-size"),
        ("train_dqn", "--preset image --board 256 --buffer-size 10M", "GB of memory"),
        ("train_dqn", "--preset lab --greedy-weight 0.5", "needs --replay exploratory"),
        ("train_dqn", "--preset lab --value-decay 0.1", "needs --network towers"),
        ("train_dqn", "--preset lab --gap-limit 2", "needs --advantage-learning"),
        ("train_dqn", "--preset lab --stored-gap", "needs --advantage-learning"),
        ("train_dqn", "--preset lab --temperature-spread 3", "needs --temperature"),
        ("train_dqn", "--preset lab --sequence-length 8", "needs a recurrent --network"),
        ("train_dqn", "--preset rainbow --loss mse", "without quantiles"),
        ("train_dqn", "--safe-exploration 0.5", "needs --epsilon-start"),
        ("train_dqn", "--epsilon-decay 5k", "needs --epsilon-end"),
        ("train_dqn", "--mix wide --board 8", "without --board"),
        ("train_dqn", "--preset levels --no-wrap", "rules of its own"),
        ("train_dqn", "--envs 1", "needs --envs"),
        ("train_dqn", "--preset long --envs 13", "needs --envs"),
        ("train_dqn", "--network conv", "needs a picture"),
        ("train_dqn", "--network mlp --hidden 8 9", "three equal"),
        ("train_dqn", "--observation image", "exactly one --board"),
        ("sweep_dqn", "--set speed=1,2", "unknown setting"),
        ("sweep_dqn", "--set gamma=0.9,2", "0 to 1"),
        ("sweep_dqn", "--set batch-size=8,1M", "batch_size=1M: a batch"),
        ("sweep_dqn", "--preset lstm image", "--board"),
    ],
)
def test_bad_flags(script, flags, cause):
    assert cause in refuse(script, flags)
    assert not list(Path().iterdir())


def test_an_unknown_run_lists_the_known_ones():
    train("--steps 16 --name mine")
    assert "choose from: mine" in refuse("train_dqn", "--resume yours")


def test_devices(monkeypatch):
    def choice(preset):
        return planning.make_setup(PRESETS[preset]).device

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(planning, "_works", lambda device: False)
    assert "no cuda device" in refuse("train_dqn", "--device cuda")
    assert choice("pixels") == "cpu"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choice("pixels") == "cpu"  # listed, but an operation on it fails
    monkeypatch.setattr(planning, "_works", lambda device: True)
    assert (choice("pixels"), choice("tutorial")) == ("cuda", "cpu")


def test_a_folder_that_cannot_be_written(monkeypatch):
    Path("runs").write_text("a file")
    assert "cannot write" in refuse("train_dqn", TINY)
    Path("runs").unlink()

    def denied(*_, **__):  # root may write anywhere, so permission bits would prove nothing
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", denied)
    assert "Permission denied" in refuse("train_dqn", TINY)


@pytest.mark.parametrize(
    "damage",
    [
        '{"version": 1, "board": [6',
        "[]",
        {"version": 99},
        {"moves": "RXU"},
        {"moves": "RU"},
        {"moves": "RUUU"},
        {"ending": "win"},
        {"foods": [[3, 1]]},
        {"foods": [[3, 1], [2, 1]]},
        {"foods": [[3, 1], [9, 9]]},
        {"foods": []},
        {"snake": [[2, 1], [0, 1], [1, 1]]},
        {"board": [600, 6]},
        {"moves": None},
    ],
)
def test_a_damaged_record(damage):
    line = damage if isinstance(damage, str) else json.dumps(RECORD | damage)
    Path("games.jsonl").write_text(f"{json.dumps(RECORD)}\n\n{line}\n")
    assert "games.jsonl, line 3: " in refuse("play", "--replay games.jsonl --gif a.gif")


def test_a_record_as_notepad_saves_it():
    Path("games.jsonl").write_bytes(b"\xef\xbb\xbf" + json.dumps(RECORD).encode() + b"\r\n\r\n")
    assert [json.loads(r.to_line()) for r in read_records(Path("games.jsonl"))] == [RECORD]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_without_a_screen():
    out, err = finish(start("play"), status=1)
    assert not out and err.count("\n") == 1 and "--gif" in err and "--html" in err
    assert "no screen" in refuse("train_dqn", TINY, "--watch")


def test_values_as_people_type_them():
    assert {parse_board(t) for t in ("20x20", "20X20", "20×20", "20*20", "20", " ２０ x 20")} == {
        (20, 20)
    }
    assert {
        parse_count(t) for t in ("10M", "10m", "1e7", "10_000_000", "10,000,000", "10000k")
    } == {10**7}
    assert (parse_count("500k"), parse_count("1.1M"), parse_board("40x30")) == (
        500_000,
        1_100_000,
        (40, 30),
    )
    with pytest.raises(InputError):
        parse_count("1.5")


def test_spaces_and_chinese_in_paths_and_a_pipe_without_litter():
    folder = Path("我的 文件")
    folder.mkdir()
    out, err = finish(start("train_dqn", TINY, "--steps 2k --name", ["贪吃蛇 一"], cwd=folder))
    assert "贪吃蛇 一" in out and "%|" not in out and not err
    succeed(
        "evaluate_dqn",
        "--games 2 --model",
        folder / "runs/贪吃蛇 一",
        "--record",
        folder / "记 录.jsonl",
    )
    succeed("play", "--replay", folder / "记 录.jsonl", "--gif", folder / "动 画.gif")
