"""Stopping, continuing, and never losing a model."""

import importlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
import torch
from helpers import (
    DATA,
    ROOT,
    TINY,
    TUTORIAL_MODEL,
    call,
    finish,
    interrupted_at,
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
import train_dqn
from dqn_agent import DQNAgent
from dqn_checkpoint import load_model
from dqn_snake.game.records import read_records
from dqn_snake.training import folder
from dqn_snake.training import run as dqn_run
from dqn_snake.training.presets import PRESETS
from snake_observations import OBSERVATIONS, Observation, ten
from train_dqn import load_run

LATEST = Path("dqn_snake.pth")


def curves(name):
    events = EventAccumulator(f"runs/{name}", {"scalars": 0}).Reload()
    tags = [tag for tag in events.Tags()["scalars"] if not tag.startswith("speed")]
    return {tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in tags}


def assert_same_run(first, second):
    """The curves cover the last weights, where best.pth may hold earlier ones."""
    assert same_weights(f"runs/{first}", f"runs/{second}")
    assert curves(first) == curves(second) and curves(first)["loss"]


def stop_at(moves, *parts):
    """Train until Ctrl-C comes, at this many moves."""
    with interrupted_at(moves):
        status, output = call("train_dqn", TINY, *parts)
    assert status == 130 and "--resume" in output
    return output


@pytest.mark.parametrize("preset", [name for name in PRESETS if not name.startswith("quick")])
def test_a_stopped_run_ends_with_the_same_weights(preset, any_run_counts):
    flags = f"--preset {preset} --steps 4800 --name"
    train(flags, "whole")
    stop_at(40, flags, "parts")  # while it warms up
    stop_at(2500, flags, "parts")  # after the buffer has wrapped round
    assert "Continuing 'parts' from 2,512 moves" in train(flags, "parts")
    assert_same_run("whole", "parts")
    assert not Path("runs/parts/checkpoint.pth").exists()
    assert LATEST.read_bytes() == Path("runs/parts/best.pth").read_bytes()
    assert "wins" in succeed("evaluate_dqn", "--games 2")
    assert "Wrote" in succeed("play", "--gif game.gif")


def test_a_run_that_goes_on_at_once_logs_to_a_later_file(monkeypatch):
    """On a clock that only moves while the run waits, however slow the machine is."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds + 1e-3))
    for moves in (32, 64, 96):
        stop_at(moves, "--steps 4800 --name mine")
    seconds = {path.name.split(".")[3] for path in Path("runs/mine").glob("events.*")}
    assert len(seconds) == 3


def test_the_seed_matters_and_the_tags_are_there():
    train("--steps 4800 --name a")
    train("--steps 4800 --name b --seed 1")
    assert not same_weights("runs/a", "runs/b")
    events = EventAccumulator("runs/a").Reload().Tags()
    spec = "loss q_value/max q_value/mean epsilon reward/total reward/mean_100 score/mean_100"
    ours = "greedy/score greedy/win_rate endings/wall endings/body speed/moves_per_second"
    study = "greedy/lane_share greedy/predicted_q greedy/earned_return"
    assert set(words(spec, ours, study)) <= set(events["scalars"])
    assert curves("a")[min(events["scalars"])] == curves("a")["greedy/score"]  # it opens on that
    lines = Path("runs/a/games.jsonl").read_text().splitlines()
    kept = [json.loads(line)["trained"] for line in lines]
    assert kept == [moves for moves, _ in curves("a")["greedy/score"]]
    assert len(read_records(Path("runs/a/games.jsonl"))) == len(kept)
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
        validation = validate(model, config, go_on)
        validation.figures["merit"] = next(merits)
        return validation

    monkeypatch.setattr(dqn_run, "validate", scripted)
    train("--preset lab --steps 6000 --name mine")
    assert torch.equal(next(load_model("mine").network.parameters()), weights[1])


@posix_only
def test_real_signals_and_a_second_process():
    flags, logs = f"{TINY} --steps 6400 --name parts", []
    for stop in (signal.SIGINT, signal.SIGTERM):
        process = start("train_dqn", flags)
        wait_for(lambda: len(list(Path().glob("runs/parts/events*"))) > len(logs))
        wait_for(Path("runs/parts/checkpoint.pth").exists)
        process.send_signal(signal.SIGSTOP)
        assert "another process is training 'parts'" in call("train_dqn", flags)[0]
        if not logs:
            train("--steps 6400 --name whole")  # beside it, in the same folder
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
    assert sabotaged(code, "--steps 4800 --name parts").returncode == -9
    assert Path("runs/parts/checkpoint.pth.partial").exists()
    assert torch.load("runs/parts/checkpoint.pth")["state"]["clock"]["moves"] <= 2000
    load_model("runs/parts")
    train("--steps 4800 --name parts")
    train("--steps 4800 --name whole")
    assert_same_run("whole", "parts")
    assert not list(Path("runs").rglob("*.partial"))


@posix_only
def test_a_full_disk():
    train("--steps 4800 --name whole")  # first, so that the kernels are compiled and cached
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (180_000, 180_000))"
    failed = sabotaged(code, "--steps 4800 --name parts")
    assert failed.returncode == 1 and failed.stderr.count("\n") == 1
    assert "checkpoint.pth" in failed.stderr and "free space" in failed.stderr
    assert "Continuing" in train("--steps 4800 --name parts")
    assert_same_run("whole", "parts")


def test_repeating_a_finished_command(any_run_counts):
    train("--steps 32")
    model = LATEST.read_bytes()
    LATEST.unlink()
    output = train("--steps 32")
    assert "done already" in output and LATEST.read_bytes() == model
    further, afresh = re.findall(r"train_dqn.py (.*)", output)
    assert "Starting" in succeed("train_dqn", further) and "Starting" in succeed(
        "train_dqn", afresh
    )


def test_only_a_finished_run_that_learned_replaces_the_model():
    shutil.copy(TUTORIAL_MODEL, LATEST)
    output = stop_at(9000, "--preset lanes --steps 16k --hidden 64 --lr 0.01 --name mine")
    assert f"play.py --model {Path('runs/mine')}" in output
    output = train("--steps 32 --name short")
    assert "too few to learn" in output and f"--model {Path('runs/short')}" in output
    assert (
        LATEST.read_bytes() == TUTORIAL_MODEL.read_bytes() and len(list(Path().glob("*.pth"))) == 1
    )
    output = succeed("train_dqn", "--resume mine")
    assert "and dqn_snake.pth" in output, output
    assert LATEST.read_bytes() == Path("runs/mine/best.pth").read_bytes()
    assert max(len(line) for line in output.splitlines() if ".py --" not in line) < 80


@pytest.mark.parametrize(("file", "cause"), [("best.pth", "cut short"), ("result.json", "damaged")])
def test_a_damaged_finished_run_is_not_handed_out(file, cause, any_run_counts):
    train("--steps 32 --name mine")
    path = Path("runs/mine", file)
    path.write_bytes(path.read_bytes()[:2000] if file == "best.pth" else b"{}")
    assert cause in refuse("train_dqn", TINY, "--steps 32 --name mine")


@posix_only
def test_closing_the_terminal_saves():
    with interrupted_at(160, signal.SIGHUP):
        assert call("train_dqn", TINY, "--steps 320")[0] == 128 + signal.SIGHUP
    assert "160 moves" in train("--steps 320")


def test_a_run_names_its_code_and_what_it_leaves_out():
    default, tutorial = train("--steps 16"), train("--steps 16 --preset tutorial --envs 1")
    assert "scout (dqn_snake/game/groups.py)" in default.replace(os.sep, "/")
    assert (
        "keep-eating (snake_rewards.py)" in default and "TowersQNetwork (q_network.py)" in default
    )
    assert "not used     QNetwork, SnakeEnv" in default
    assert "SnakeEnv._get_state" in tutorial and "not used" not in tutorial
    assert "on lanes" in default and "lanes" not in tutorial


def test_the_loop_follows_its_schedules_and_clears_memory(monkeypatch):
    rates, memories, count, update = [], [], dqn_run.Run.count, DQNAgent.update

    def noting_count(run, outcome, updates):
        memories.extend(zip(outcome.ended, run.parts.agent.actor.memory.any(axis=1), strict=True))
        count(run, outcome, updates)

    def noting_update(agent, *arguments):
        rates.append(agent.optimizer.param_groups[0]["lr"])
        return update(agent, *arguments)

    monkeypatch.setattr(dqn_run.Run, "count", noting_count)
    monkeypatch.setattr(DQNAgent, "update", noting_update)
    train("--preset lstm --steps 640 --lr 0.01 --lr-final 0.5 --updates 2")
    assert rates == pytest.approx([0.01 - 0.005 * (step // 2) / 40 for step in range(8, 80)])
    assert set(memories) == {(True, False), (False, True)}


def test_no_model_is_ever_destroyed(any_run_counts):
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


def test_an_edit_in_the_users_package_starts_a_new_run_and_resume_does_not(monkeypatch, tmp_path):
    def write(cost, message):
        Path("own_package/pay.py").write_text(
            f"def pay(move):\n    if move is None: raise ValueError({message!r})\n"
            f"    return move.ate - {cost} * (move.distance_after > 99)"  # no position shows it
        )
        for name in ("own_package", "own_package.pay"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    def reward(boards, move):
        from own_package.pay import pay

        return pay(move)

    Path("own_package").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setitem(snake_rewards.REWARDS, "mine", reward)
    flags = "--reward mine --steps 900 --name mine"
    write(1, "no move")
    stop_at(200, flags)
    write(1, "no move")
    assert "Continuing" in stop_at(400, flags)
    write(2, "no move")
    assert "(own_package/pay.py)" in " ".join(train(flags).split())
    assert "Continuing 'mine-old1' from 400" in succeed("train_dqn", "--resume mine-old1")


def test_init_starts_from_the_tutorials_weights_and_explores_as_it_last_did():
    shutil.copy(TUTORIAL_MODEL, LATEST)
    flags = "--steps 9 --eval-games 2 --eval-moves 99 --name mine"
    succeed("train_dqn", "--init dqn_snake.pth", flags)
    config = load_run("mine").config
    assert same_weights("runs/mine", TUTORIAL_MODEL)
    assert (config.preset, config.warmup, config.epsilon_start) == ("tutorial", 0, 0.05)
    assert "does not fit" in refuse("train_dqn", "--init dqn_snake.pth --preset lstm")


@pytest.mark.parametrize("preset", ["lstm", "tutorial", "default"])
def test_init_goes_on_as_the_model_was_made(preset):
    flags = "--reward clipped --gamma 0.7 --epsilon-start 0.9 --steps 1600 --evaluations 1"
    train("--preset", preset, flags, "--name first")
    succeed("train_dqn", "--init first --name second")
    first, second = load_run("first"), load_run("second")
    epsilon = first.model.settings["epsilon"]
    assert second.config == first.config.changed(warmup=0, epsilon_start=epsilon) and epsilon < 0.6
    merits = [run.curves["greedy/merit"][1] for run in (first, second)]
    assert merits[1][0] == merits[0].max()  # it begins with that model


def test_a_loss_that_is_not_finite_stops_the_run(monkeypatch):
    calls = iter(range(10**6))
    poisoned = lambda boards, move: move.ate + (float("nan") if next(calls) > 250 else 0)  # noqa: E731
    monkeypatch.setitem(snake_rewards.REWARDS, "plain", poisoned)
    line, _ = call("train_dqn", TINY, "--preset lab --steps 9000 --name mine")
    assert "no longer finite" in line and "best.pth" in line
    load_model("runs/mine")
    assert not LATEST.exists()


def test_a_damaged_or_newer_run_is_refused(monkeypatch):
    stop_at(200, "--steps 900 --name mine")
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


@pytest.mark.parametrize("preset", ["tutorial", "lanes", "lstm", "pixels"])
def test_a_preset_learns_what_format_1_learned_afresh_and_from_its_checkpoint(preset):
    """On one machine the weights are equal. The tolerance is for other processors."""
    zipfile.ZipFile(DATA / "format-1" / "presets.zip").extractall()
    flags = f"--preset {preset} --buffer-size 320 --evaluations 1 --steps 2400 --name"
    assert "from 1,200 moves" in succeed("train_dqn", "--resume", preset)
    train(flags, "afresh")
    released = load_model(f"finished/{preset}.pth").network.state_dict()
    for run in (preset, "afresh"):
        torch.testing.assert_close(
            load_model(run).network.state_dict(), released, atol=1e-3, rtol=0
        )


def test_format_1_keeps_its_values_and_its_late_starts():
    zipfile.ZipFile(DATA / "format-1" / "presets.zip").extractall()
    succeed("train_dqn", "--resume image")  # whose preset has changed since
    resumed, released = (
        load_model(m).network.state_dict() for m in ("image", "finished/image.pth")
    )
    torch.testing.assert_close(resumed, released, atol=1e-3, rtol=0)
    config = load_run("mixed").config
    assert (config.preset, config.margin, config.averaging, config.cut) == ("lanes", 0, 0, True)
    assert "Trained for 2,400" in succeed("train_dqn", "--resume mixed")


@pytest.mark.parametrize("preset", ["default", "tutorial", "rainbow", "lstm"])
def test_a_run_of_format_2_ends_as_it_would_have(preset):
    zipfile.ZipFile(DATA / "format-2" / "presets.zip").extractall()
    assert "Continuing" in succeed("train_dqn", "--resume", preset)
    resumed, released = (
        load_model(model).network.state_dict() for model in (preset, f"finished/{preset}.pth")
    )
    torch.testing.assert_close(resumed, released, atol=1e-3, rtol=0)


def test_a_run_does_not_go_on_with_another_state(monkeypatch):
    stop_at(200, "--preset lab --steps 900 --name mine")
    mirrored = Observation(lambda boards: ten(boards)[:, ::-1])
    monkeypatch.setitem(OBSERVATIONS, "ten", mirrored)
    assert "observation 'ten'" in refuse("train_dqn", "--resume mine")


def test_a_run_that_went_on_with_an_edit_or_from_python_is_never_handed_out(monkeypatch):
    flags = "--preset lab --steps 900 --name mine"
    stop_at(200, flags)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "changed_files", lambda code: ["snake_rewards.py"])
        succeed("train_dqn", "--resume mine")
    assert "Starting anew" in stop_at(200, flags)
    train_dqn.train(resume="mine")
    assert "Starting anew" in train(flags) and "done already" in train(flags)


def test_a_run_that_began_from_its_own_name_continues():
    train("--preset lab --steps 900 --name mine")
    with interrupted_at(400):
        assert call("train_dqn", "--init mine --name mine")[0] == 130
    assert "Continuing 'mine' from 400" in succeed("train_dqn", "--init mine --name mine")
    assert "Starting anew" in succeed("train_dqn", "--init mine --name mine")


def test_averaging_without_a_target_update_saves_what_was_learned():
    for name, averaging in (("plain", 0), ("averaged", 0.1)):
        train(f"--preset lab --steps 900 --target-sync 1M --averaging {averaging} --name", name)
    assert same_weights("plain", "averaged")


def test_games_are_cut_only_if_asked_and_are_then_called_cut():
    flags = "--init default --board 22x22 --steps 1 --envs 2 --eval-games 1 --name"
    assert "1 of 1 won." in " ".join(succeed("train_dqn", flags, "whole").split())
    output = succeed("train_dqn", flags, "cut --eval-moves 99")
    assert "0 of 1 won, 1 cut off." in " ".join(output.split())


def test_a_run_under_a_rule_begins_small_and_plain_and_resumes_exactly(monkeypatch):
    Path("map.txt").write_text("\n".join(["......", "......", "..##..", "..##..", "......"]))
    seen, count = [], dqn_run.Run.count

    def noting(run, outcome, updates):
        boards = run.parts.envs.boards
        seen.append(set(zip(boards.open_cells.tolist(), boards.wrap.tolist(), strict=True)))
        count(run, outcome, updates)

    monkeypatch.setattr(dqn_run.Run, "count", noting)
    flags = "--preset lab --walls map.txt --wrap --begin-small 0.2 --envs 6 --steps 3k --name"
    succeed("train_dqn", flags, "whole")
    assert seen[99] == {(side**2, False) for side in range(4, 15, 2)} and seen[-1] == {(26, True)}
    with interrupted_at(900):
        assert call("train_dqn", flags, "parts")[0] == 130
    Path("map.txt").unlink()
    succeed("train_dqn", "--resume parts")
    assert_same_run("whole", "parts")
    assert load_model("parts").rules.board == (6, 5)


def test_a_run_says_why_it_made_fewer_evaluations():
    assert "not 40, since" in train("--preset lab --steps 900 --evaluations 40")


def test_files_written_on_a_gpu_open_on_a_cpu(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        stop_at(200, "--steps 900 --name mine")
    assert [b"cuda:0" in path.read_bytes() for path in Path("runs/mine").glob("*.pth")] == [
        True
    ] * 2
    load_model("mine")
    succeed("train_dqn", "--resume mine --device cpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("preset", PRESETS)
def test_a_run_moves_from_cuda_to_the_cpu(preset, monkeypatch):
    stop_at(900, f"--preset {preset} --steps 1800 --name mine --device cuda")
    assert "Trained for 1,808" in succeed("train_dqn", "--resume mine --device cpu")


@pytest.mark.parametrize("name", ["default", "levels", "framed", "tutorial"])
def test_a_run_of_format_3_ends_as_it_would_have(name):
    zipfile.ZipFile(DATA / "format-3" / "presets.zip").extractall()
    assert "Continuing" in succeed("train_dqn", "--resume", name)
    resumed, released = load_model(name), load_model(f"finished/{name}.pth")
    weights = (model.network.state_dict() for model in (resumed, released))
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)
    assert resumed.rules.board == released.rules.board == ((8, 8) if name == "framed" else None)
    assert [len(record.walls) for record in read_records(Path("games.jsonl"))] == [28, 28]


def test_the_second_ctrl_c_ends_an_endless_state_and_the_checkpoint_stays_whole(monkeypatch):
    def stuck(boards):
        while (boards.moves > 5).any():
            signal.raise_signal(signal.SIGINT)
        return ten(boards)

    with monkeypatch.context() as patch:
        patch.setitem(OBSERVATIONS, "ten", Observation(stuck))
        assert call("train_dqn", TINY, "--preset lab --steps 900 --name mine")[0] == 130
    assert "Trained for 912" in succeed("train_dqn", "--resume mine")


def test_windows_may_hold_a_runs_files_for_a_moment(monkeypatch):
    def refusing_once(method):
        refused = set()

        def change(path, *arguments):
            if path.name in ("mine", "checkpoint.pth") and path not in refused:
                refused.add(path)
                raise PermissionError(13, "Access is denied", str(path))
            return method(path, *arguments)

        return change

    for name in ("unlink", "rename"):
        monkeypatch.setattr(Path, name, refusing_once(getattr(Path, name)))
    for steps in (32, 64):
        train(f"--preset lab --steps {steps} --name mine")
    assert Path("runs/mine-old1/result.json").exists() and not [*Path("runs").rglob("checkpoint*")]


def test_the_tutorials_loop_resumes_exactly():
    flags = "--preset tutorial --envs 1 --steps 400 --name"
    train(flags, "whole")
    stop_at(150, flags, "parts")
    assert "Continuing 'parts' from 150 moves" in train(flags, "parts")
    assert_same_run("whole", "parts")
