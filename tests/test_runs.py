"""Stopping, continuing, and never losing a model."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import (
    DATA,
    ROOT,
    TINY,
    TUTORIAL_MODEL,
    call,
    copy_project,
    finish,
    posix_only,
    refuse,
    same_weights,
    start,
    succeed,
    train,
    wait_for,
    words,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import snake_rewards
from dqn_checkpoint import load_model
from dqn_snake.training import folder as dqn_folder
from dqn_snake.training import run as dqn_run
from dqn_snake.training.checkpoint import load_checkpoint
from dqn_snake.training.config import PRESETS
from dqn_snake.training.run import Run

LATEST = Path("dqn_snake.pth")


def curves(name):
    events = EventAccumulator(f"runs/{name}", {"scalars": 0}).Reload()
    tags = [tag for tag in events.Tags()["scalars"] if not tag.startswith("speed")]
    return {tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in tags}


def assert_same_run(first, second):
    """The curves cover the last weights, where best.pth may hold earlier ones."""
    assert same_weights(f"runs/{first}", f"runs/{second}")
    assert curves(first) == curves(second) and curves(first)["loss"]


def stop_at(monkeypatch, moves, *parts):
    """Train until Ctrl-C comes, at this many moves."""
    count = Run.count

    def count_and_interrupt(run, outcome, updated):
        count(run, outcome, updated)
        if run.clock.moves >= moves:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "count", count_and_interrupt)
        status, output = call("train_dqn", TINY, *parts)
    assert status == 130 and "--resume" in output


@pytest.mark.parametrize("preset", PRESETS)
def test_a_stopped_run_ends_with_the_same_weights(preset, monkeypatch):
    flags = f"--preset {preset} --steps 4800 --name"
    train(flags, "whole")
    stop_at(monkeypatch, 40, flags, "parts")  # while it warms up
    stop_at(monkeypatch, 2500, flags, "parts")  # after the buffer has wrapped round
    assert "Continuing 'parts' from 2,512 moves" in train(flags, "parts")
    assert_same_run("whole", "parts")
    assert not Path("runs/parts/checkpoint.pth").exists()
    assert LATEST.read_bytes() == Path("runs/parts/best.pth").read_bytes()
    assert "wins" in succeed("evaluate_dqn", "--games 2")
    assert "Wrote" in succeed("play", "--gif game.gif")


def test_a_run_that_goes_on_at_once_logs_to_a_later_file(monkeypatch):
    for moves in (32, 64, 96):
        stop_at(monkeypatch, moves, "--steps 4800 --name mine")
    seconds = {path.name.split(".")[3] for path in Path("runs/mine").glob("events.*")}
    assert len(seconds) == 3


def test_the_seed_matters_and_the_tags_are_there():
    train("--steps 4800 --name a")
    train("--steps 4800 --name b --seed 1")
    assert not same_weights("runs/a", "runs/b")
    events = EventAccumulator("runs/a").Reload().Tags()
    spec = "loss q_value/max q_value/mean epsilon reward/total reward/mean_100 score/mean_100"
    ours = "greedy/score greedy/win_rate endings/wall endings/body speed/moves_per_second"
    assert set(words(spec, ours)) <= set(events["scalars"])
    assert (
        events["images"] == ["greedy/last_frame"] and "settings/text_summary" in events["tensors"]
    )


def test_a_stop_during_a_validation_loses_nothing(monkeypatch):
    train("--steps 4800 --name whole")

    def interrupted(model, config, go_on):
        signal.raise_signal(signal.SIGTERM)
        assert not go_on()

    with monkeypatch.context() as patch:
        patch.setattr(dqn_run, "validate", interrupted)
        assert call("train_dqn", TINY, "--steps 4800 --name parts")[0] == 143
    succeed("train_dqn", "--resume runs/parts/")
    assert_same_run("whole", "parts")


def test_the_best_model_is_kept_and_ties_go_to_the_later(monkeypatch):
    merits, weights, validate = iter([2, 2, 1]), [], dqn_run.validate

    def scripted(model, config, go_on):
        weights.append(next(model.network.parameters()).clone())
        figures, board = validate(model, config, go_on)
        return figures | {"merit": next(merits)}, board

    monkeypatch.setattr(dqn_run, "validate", scripted)
    train("--steps 6000")
    assert torch.equal(next(load_model(LATEST).network.parameters()), weights[1])


@posix_only
def test_real_signals_and_a_second_process():
    flags, logs = f"{TINY} --steps 12k --name parts", []
    for stop in (signal.SIGINT, signal.SIGTERM):
        process = start("train_dqn", flags)
        wait_for(lambda: len(list(Path().glob("runs/parts/events*"))) > len(logs))
        wait_for(Path("runs/parts/checkpoint.pth").exists)
        process.send_signal(signal.SIGSTOP)
        assert "another process is training 'parts'" in call("train_dqn", flags)[0]
        if not logs:
            train("--steps 12k --name whole")  # beside it, in the same folder
        process.send_signal(stop)
        process.send_signal(signal.SIGCONT)
        logs.append(finish(process, 128 + stop))
    assert all("--resume parts" in out and not err for out, err in logs)
    succeed("train_dqn", flags)
    assert_same_run("whole", "parts")


def sabotaged(code, *parts):
    """The real script, saving at every step, with something done to it first."""
    setup = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import train_dqn\n"
    setup += "import dqn_snake.training.run as dqn_run\n"
    program = f"{setup}dqn_run.SAVE_EVERY = 0.05\n{code}\ntrain_dqn.main()"
    command = [sys.executable, "-c", program, *words(TINY, *parts)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)


@posix_only
def test_kill_9_in_the_middle_of_a_save():
    code = """
import os, torch
save = torch.save
def half_a_save(data, file):
    save(data, file)
    if data.get("state", {}).get("clock", {}).get("moves", 0) > 2000:
        file.truncate(file.tell() // 2)
        os.kill(os.getpid(), 9)
torch.save = half_a_save
"""
    assert sabotaged(code, "--steps 9600 --name parts").returncode == -9
    assert Path("runs/parts/checkpoint.pth.partial").exists()
    assert load_checkpoint(Path("runs/parts/checkpoint.pth"))["clock"]["moves"] <= 2000
    load_model("runs/parts")
    train("--steps 9600 --name parts")
    train("--steps 9600 --name whole")
    assert_same_run("whole", "parts")
    assert not list(Path("runs").rglob("*.partial"))


@posix_only
def test_a_full_disk():
    train("--steps 9600 --name whole")  # first, so that the kernels are compiled and cached
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))"
    failed = sabotaged(code, "--steps 9600 --name parts")
    assert failed.returncode == 1 and failed.stderr.count("\n") == 1
    assert "checkpoint.pth" in failed.stderr and "free space" in failed.stderr
    assert "Continuing" in train("--steps 9600 --name parts")
    assert_same_run("whole", "parts")


def test_repeating_a_finished_command():
    assert "too short to learn" in train("--steps 32")
    model = LATEST.read_bytes()
    LATEST.unlink()
    output = train("--steps 32")
    assert "done already" in output and LATEST.read_bytes() == model
    for line in output.splitlines()[-2:]:  # train further, and afresh
        assert "Starting" in succeed("train_dqn", line.split("train_dqn.py")[1])


def test_no_model_is_ever_destroyed():
    shutil.copy(TUTORIAL_MODEL, LATEST)
    assert "--init dqn_snake.pth" in train("--steps 200 --name mine")
    assert Path("dqn_snake-old1.pth").read_bytes() == TUTORIAL_MODEL.read_bytes()
    first = LATEST.read_bytes()
    assert "other settings (--steps)" in train("--steps 300 --name mine")
    assert Path("runs/mine-old1/best.pth").read_bytes() == first != LATEST.read_bytes()
    assert not Path("dqn_snake-old2.pth").exists()

    second = LATEST.read_bytes()
    shutil.rmtree("runs")
    Path("runs/mine").mkdir(parents=True)
    Path("runs/mine/best.pth").write_bytes(b"somebody's")
    train("--steps 400 --name mine")
    assert Path("dqn_snake-old2.pth").read_bytes() == second
    assert Path("runs/mine-old1/best.pth").read_bytes() == b"somebody's"


def test_an_edit_starts_a_new_run_and_resume_does_not(monkeypatch, tmp_path):
    project = copy_project(tmp_path / "project")
    monkeypatch.setattr(dqn_folder, "SOURCE", project)
    rewards, flags = project / "snake_rewards.py", "--steps 900 --name mine"
    stop_at(monkeypatch, 200, flags)

    rewards.write_text(rewards.read_text().replace('"""Food', '# A remark\n    """All food'))
    (project / "snake_viewer.py").write_text("changed = True")
    stop_at(monkeypatch, 400, flags)
    assert not Path("runs/mine-old1").exists()

    rewards.write_text(rewards.read_text().replace("-20", "-21"))
    assert "the code has changed since it began (snake_rewards.py)" in train(flags)
    assert "Continuing 'mine-old1' from 400" in succeed("train_dqn", "--resume mine-old1")


def test_init_starts_from_the_tutorials_weights(monkeypatch):
    shutil.copy(TUTORIAL_MODEL, LATEST)
    succeed("train_dqn", "--init dqn_snake.pth --steps 9 --eval-games 2 --eval-moves 99")
    assert same_weights(LATEST, TUTORIAL_MODEL)
    assert "does not fit" in refuse("train_dqn", "--init dqn_snake.pth --preset lstm")


def test_a_run_from_the_latest_model_continues_although_it_replaced_that(monkeypatch):
    train("--steps 100")
    stop_at(monkeypatch, 4000, "--steps 4800 --init dqn_snake.pth")
    assert "Continuing" in train("--steps 4800 --init dqn_snake.pth")


def test_a_loss_that_is_not_finite_stops_the_run(monkeypatch):
    calls = iter(range(10**6))
    poisoned = lambda boards, move: move.ate + (float("nan") if next(calls) > 250 else 0)  # noqa: E731
    monkeypatch.setitem(snake_rewards.REWARDS, "lanes", poisoned)
    line, _ = call("train_dqn", TINY, "--steps 9000 --name mine")
    assert "no longer finite" in line and "best.pth" in line
    load_model("runs/mine")
    assert not LATEST.exists()


def test_a_damaged_or_newer_run_is_refused(monkeypatch):
    stop_at(monkeypatch, 200, "--steps 900 --name mine")
    checkpoint, config = Path("runs/mine/checkpoint.pth"), Path("runs/mine/config.json")
    assert "not a model" in refuse("evaluate_dqn", "--model", checkpoint)
    torch.save(torch.load(checkpoint) | {"version": 99}, checkpoint)
    assert "newer" in refuse("train_dqn", "--resume mine")
    os.truncate(checkpoint, 5000)
    assert "cut short" in refuse("train_dqn", TINY, "--steps 900 --name mine")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"version": 99}))
    assert "newer" in refuse("train_dqn", "--resume mine")


def test_files_of_format_1_still_open():
    shutil.copytree(DATA / "format-1" / "run", "runs/old")
    assert "mean score" in succeed("evaluate_dqn", "--model runs/old --games 3")
    assert "Continuing 'old' from 2,0" in succeed("train_dqn", "--resume old")
    assert "win" in succeed("play", "--gif old.gif --replay", DATA / "format-1" / "games.jsonl")


def test_files_written_on_a_gpu_open_on_a_cpu(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        stop_at(monkeypatch, 200, "--steps 900 --name mine")
    assert (
        b"cuda:0" in LATEST.read_bytes()
        and b"cuda:0" in Path("runs/mine/checkpoint.pth").read_bytes()
    )
    load_model(LATEST)
    succeed("train_dqn", "--resume mine --device cpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("preset", PRESETS)
def test_a_run_moves_from_cuda_to_the_cpu(preset, monkeypatch):
    stop_at(monkeypatch, 900, f"--preset {preset} --steps 1800 --name mine --device cuda")
    assert "Trained for 1,808" in succeed("train_dqn", "--resume mine --device cpu")
