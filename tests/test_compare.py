import csv
import importlib
import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import DATA, refuse, snippets, succeed, train
from matplotlib import font_manager
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter

import train_dqn
from dqn_snake.inputs import InputError
from dqn_snake.storage.curves import read_curves
from dqn_snake.training.presets import PRESETS
from snake_rewards import REWARDS
from sweep_dqn import compare


def log(folder, curves, **options):
    with SummaryWriter(str(folder), **options) as writer:
        for tag, points in curves.items():
            for moves, value in points.items():
                writer.add_scalar(tag, value, moves)


def points(curve):
    return dict(zip(*(array.tolist() for array in curve), strict=True))


def test_curves_are_what_tensorboard_reads():
    train("--preset lab --steps 2k --name mine")
    theirs, ours = EventAccumulator("runs/mine").Reload(), read_curves("mine")
    assert "loss" in ours and list(ours) == sorted(theirs.Tags()["scalars"])
    for tag, curve in ours.items():
        assert points(curve) == {event.step: event.value for event in theirs.Scalars(tag)}
    with pytest.raises(InputError, match=r"unknown tag 'los'.*greedy/score.*loss"):
        ours["los"]
    with pytest.raises(InputError, match="unknown run 'yours'; choose from: mine"):
        read_curves("yours")


def test_curves_drop_what_a_resumed_run_did_again_and_a_torn_end():
    log("run", {"a": {1: 1, 2: 2, 3: 3, 4: 4}, "b": {3: 1}})
    (first,) = Path("run").iterdir()
    first.rename("run/events.out.tfevents.0")
    log("run", {"a": {3: 30, 5: 50}}, purge_step=3)
    last = max(Path("run").iterdir())
    assert {tag: points(curve) for tag, curve in read_curves("run").items()} == {
        "a": {1: 1, 2: 2, 3: 30, 5: 50}
    }
    last.write_bytes(last.read_bytes()[:-6])
    assert points(read_curves(Path("run"))["a"]) == {1: 1, 2: 2, 3: 30}


def run(name, scores, code="same", **settings):
    """A run's folder, with an old one's config.json and curves made up."""
    folder = Path("runs", name)
    log(folder, {"greedy/score": scores, "q/predicted": {1: 5, 2: 50}, "q/earned": {1: -1, 2: 1}})
    about = json.loads((DATA / "format-1/run/config.json").read_text())
    preset = PRESETS[settings.get("preset", "lstm")]
    parts = {
        n: preset.as_dict()[n] for n in ("preset", "observation", "reward", "network", "replay")
    }
    about |= {"settings": about["settings"] | parts | settings, "code": {"a.py": code}}
    (folder / "config.json").write_text(json.dumps(about))
    return folder


def sizes(comparison):
    return {label: len(tags["greedy/score"]) for label, tags in comparison.curves.items()}


def legend(comparison):
    return [text.get_text() for text in comparison.figure.legends[0].get_texts()]


def test_seeds_are_grouped_and_labelled_by_what_differs():
    for name, seed, hidden in [("a0", 0, [8, 8]), ("a1", 1, [8, 8]), ("b0", 0, [4])]:
        run(name, {1: 1}, seed=seed, hidden=hidden)
    assert sizes(compare("*")) == {"hidden=8+8": 2, "hidden=4": 1}
    assert sizes(compare(["a*", "runs/a0"])) == {"lstm": 2}
    run("c", {1: 1}, preset="lab", lr=0.5, algorithm="mine")
    assert legend(compare("runs/*")) == ["lstm hidden=8+8", "lstm hidden=4", "lab algorithm=mine"]
    results = [SimpleNamespace(folder=Path("runs", name)) for name in ("a0", "b0")]
    assert sizes(compare({"mine": results, "yours": "c"})) == {"mine": 2, "yours": 1}


def test_a_repeated_seed_or_other_code_is_no_further_sample():
    shutil.copytree(run("a", {1: 1}, seed=0), "runs/copy")
    run("edited", {1: 1}, seed=1, code="other")
    log("runs/own-loop", {"greedy/score": {1: 1}})
    assert sizes(compare("*")) == {"a": 1, "copy": 1, "edited": 1, "own-loop": 1}


def test_real_runs_are_grouped_until_their_reward_is_edited(monkeypatch, tmp_path):
    def trained(seed, food):
        Path("own_pay.py").write_text(f"def pay(boards, move): return {food} * move.ate")
        monkeypatch.setitem(
            REWARDS, "mine", importlib.reload(importlib.import_module("own_pay")).pay
        )
        settings = {"envs": 8, "steps": 16, "eval_games": 1, "eval_moves": 5, "reward": "mine"}
        return train_dqn.train("lab", seed=seed, **settings)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    results = [trained(0, 1.0), trained(1, 1.0), trained(2, 2.0)]
    del sys.modules["own_pay"]
    assert list(sizes(compare(results)).values()) == [2, 1]


def test_scores_among_walls_are_named_and_kept_apart():
    for name in ("levels", "any-sides"):
        said = succeed(
            "train_dqn", f"--mix {name} --steps 32 --envs 32 --eval-moves 9 --name {name}"
        )
        assert ("16x16 (rocks)" in said) == (name == "levels")
    assert list(sizes(compare({"both": "*"}))) == ["both (on 16x16)", "both (on 16x16, rocks)"]


def test_the_spread_by_hand():
    run("a", {0: 0, 10: 10, 20: 20}, seed=0)
    run("b", {0: 4, 5: 1, 10: 14}, seed=1)
    comparison = compare(["a", "b"])
    columns = ("moves", "runs", "mean", "std", "min", "max")
    assert [tuple(row[name] for name in columns) for row in comparison.table] == [
        (0, 2, 2, 8**0.5, 0, 4),
        (5, 2, 3, 8**0.5, 1, 5),
        (10, 2, 12, 8**0.5, 10, 14),
        (20, 1, 20, None, 20, 20),
    ]
    lines = comparison.figure.axes[0].lines
    assert [line.get_ydata().tolist() for line in lines] == [[2, 3, 12], [20]]
    assert "10 (the longest run has 20)  12 +- 2.83" in repr(comparison)


def test_runs_on_other_boards_or_by_other_rules_are_never_averaged():
    run("a", {1: 1}, seed=0, board=[[6, 6]])
    run("b", {1: 5}, seed=1, board=[[8, 8]])
    run("c", {1: 7}, seed=2, board=[[8, 8]])
    run("d", {1: 9}, seed=3, board=[[8, 8]], wrap=True)
    expected = {"all (on 6x6)": 1, "all (on 8x8)": 2, "all (on 8x8, wrapping edges)": 1}
    assert sizes(compare({"all": "*"})) == expected
    assert "8x8" in repr(compare(["b", "c"])) and compare("a").table[0]["board"] == "6x6"


def test_the_seeds_of_a_mix_are_one_group():
    settings = {"mix": "wide", "envs": 16, "steps": 16, "eval_games": 1, "eval_moves": 5}
    results = [train_dqn.train("lab", seed=seed, **settings) for seed in (0, 1)]
    assert list(sizes(compare(results)).values()) == [2]


def test_a_name_is_no_formula_in_the_csv():
    for name in ("=1+1", "@SUM(1,2)", "-x"):
        log(Path("runs", name), {"greedy/score": {1: -1}})
    compare("*").save("out")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [row["setting"] for row in rows] == ["'-x", "'=1+1", "'@SUM(1,2)"]
    assert rows[0]["mean"] == "-1.0"


def test_panels_and_scales():
    run("a", {1: 1, 2: 2})

    def panels(*arguments):
        return [(len(a.lines), a.get_yscale()) for a in compare("a", *arguments).figure.axes]

    assert panels("q/*") == panels([("q/earned", "q/predicted")]) == [(2, "linear")]
    assert panels(["greedy/score", "q/predicted"], "q/predicted") == [(1, "linear"), (1, "log")]
    assert panels(["greedy/score", "q/predicted+q/earned"], True) == [(1, "log"), (2, "symlog")]


def test_the_command_keeps_earlier_files_and_refuses_in_a_line():
    run("a", {1: 3})
    assert "greedy/score" in succeed("sweep_dqn", "--compare * --name out")
    succeed("sweep_dqn", "--compare a --tags q/earned q/predicted --log --name out")
    new, old = (Path(f"runs/{name}.csv").read_text().splitlines() for name in ("out", "out-old1"))
    assert [row["mean"] for row in csv.DictReader(old)] == ["3.0"] and len(new) == 5
    assert Image.open("runs/out.png").width > Image.open("runs/out-old1.png").width
    assert "choose from: a" in refuse("sweep_dqn", "--compare a b*")
    assert "choose from: greedy/score, q/" in refuse("sweep_dqn", "--compare a --tags score")
    assert "drop --seeds" in refuse("sweep_dqn", "--compare a --seeds 1")


def test_the_page():
    for name in ("lr=0.0001-seed0", "seed0", "seed1"):
        log(run(f"lab-{name}", {1: 1}), {"loss": {1: 1}})
    names = {}
    for block in snippets("docs/sweeps.md"):
        exec(block, names)
    assert sizes(names["comparison"]) == {"slow": 1, "fast": 2} and Path("runs/mine.png").exists()


@pytest.mark.filterwarnings("error")
def test_chinese_names_where_no_font_has_them(monkeypatch, caplog):
    fonts = font_manager.fontManager.ttflist
    own = [font for font in fonts if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    run("实验", {1: 1})
    run("_$a^$[1]", {1: 2})
    comparison = compare(["_$a^$[1]", "实*"])
    assert legend(comparison) == ["_$a^$[1]", "no. 2 of the table"]
    assert "2    实验      greedy/score" in comparison._repr_html_()
    comparison.save("比较")
    assert Path("比较.csv").read_bytes().startswith(b"\xef\xbb\xbfsetting") and not caplog.text
