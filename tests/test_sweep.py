import csv
import importlib
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from helpers import IS_WINE, call, posix_only, refuse, same_weights, succeed, wait_for
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sweep_dqn
from dqn_agent import ALGORITHMS, DQNAgent
from dqn_snake.game.walls import WALLS
from dqn_snake.inputs import InputError
from dqn_snake.storage.curves import read_curves
from dqn_snake.sweep import job, runners
from dqn_snake.sweep.job import Job, ScriptFailed, Scripts
from dqn_snake.training.presets import PRESETS

SMALL = "--preset tutorial --steps 200 --games 10 --name out "
SMALL += "--set board=6x6 warmup=2 eval-games=2 batch-size=8"
ALONE = "--preset tutorial --steps 200 --board 6x6 --warmup 2 --eval-games 2 --batch-size 8 "
ALONE += "--name alone --no-copy"


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def finished():
    return sorted(path.parent for path in Path("runs").glob("tutorial*/result.json"))


def jobs(count, memory=0):
    configs = [PRESETS["lab"].changed(seed=seed) for seed in range(count)]
    return [Job(config, (6, 6), 1, memory) for config in configs]


@pytest.fixture
def started(monkeypatch):
    """Jobs run in this process, which saves seconds for each. This lists the scripts they ran."""
    modules = []

    def run(module, *words):
        modules.append(module)
        status, output = call(module, list(words))
        if status:
            raise ScriptFailed(status)
        return output

    def run_locally(jobs, wanted, done):
        for each in jobs:
            done(job.run_here(each, mock.Mock(run=run)))

    monkeypatch.setattr(sweep_dqn, "run_locally", run_locally)
    return modules


@pytest.fixture
def trainer(monkeypatch, tmp_path):
    """Put a few lines in the place of train_dqn.py."""
    monkeypatch.setattr(job, "PROJECT", tmp_path)
    return (tmp_path / "train_dqn.py").write_text


def test_a_failing_job_costs_only_itself_and_the_other_is_the_run_made_alone():
    Path("dqn_snake.pth").write_bytes(b"mine")
    status, output = call("sweep_dqn", SMALL, "lr=1e-3,1e30 --seeds 1")
    assert status == 1 and output.count("no longer finite") == 1
    good, bad = rows("runs/out.csv")
    assert (good["setting"], good["seeds"], bad["failed"]) == ("tutorial lr=0.001", "1", "1")
    succeed("train_dqn", ALONE, "--seed 1")
    assert same_weights("runs/alone", *finished())
    assert Path("dqn_snake.pth").read_bytes() == b"mine"


def test_the_results_are_those_of_the_runs(started):
    succeed("sweep_dqn", SMALL, "--seeds 0 1 2 --tags greedy/score loss")
    evaluate = "--board 6 --games 10 --json --model"
    scores = [
        json.loads(succeed("evaluate_dqn", evaluate, run))["mean_score"] for run in finished()
    ]
    (row,) = rows("runs/out.csv")
    assert float(row["mean_score"]) == pytest.approx(np.mean(scores))
    assert float(row["mean_score_std"]) == pytest.approx(np.std(scores, ddof=1))
    last = rows("runs/out-curves.csv")[-1]
    losses = [read_curves(run)["loss"].values[-1] for run in finished()]
    assert last["tag"] == "loss" and float(last["mean"]) == pytest.approx(np.mean(losses))
    assert Image.open("runs/out.png").width > 500
    assert EventAccumulator(str(finished()[0])).Reload().PluginTagToContent("hparams")


def test_only_what_is_missing_is_done_again(started):
    def again():
        started.clear()
        succeed("sweep_dqn", SMALL, "--seeds 0 1")
        return started

    assert len(again()) == 4 and again() == [] and not list(Path("runs").glob("*-old*"))
    first, second = finished()
    for damage in ("{", '{"10 games on 6x6": {}}', '{"10 games on 6x6": 1}'):
        (first / "evaluations.json").write_text(damage)
        assert again() == ["evaluate_dqn"]
    shutil.copy(first / "best.pth", second)
    assert again() == ["evaluate_dqn"]
    shutil.rmtree(first)
    assert again() == ["train_dqn", "evaluate_dqn"]
    (first / "result.json").write_text("{}")
    assert "result.json is damaged" in refuse("sweep_dqn", SMALL, "--seeds 0 1")


def test_an_edit_to_the_walls_that_it_evaluates_on_is_measured_anew(started, monkeypatch, tmp_path):
    def sweep(rows_of_wall):
        Path("own_walls.py").write_text(
            "import numpy as np\n"
            f"def low(size, rng): return np.indices(size[::-1])[0] < {rows_of_wall}"
        )
        walls = importlib.reload(importlib.import_module("own_walls"))
        monkeypatch.setitem(WALLS, "low", walls.low)
        return succeed("sweep_dqn", SMALL, "--seeds 0 --walls low")

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    try:
        assert "of which 1 are" in sweep(1) and "of which 0 are" in sweep(1)
        assert "of which 1 are" in sweep(2)
    finally:
        del sys.modules["own_walls"]
    (run,) = Path("runs").glob("*seed0")
    (figures,) = json.loads((run / "evaluations.json").read_text()).values()
    assert figures["full_score"] == 6 * 4 - 3


def test_a_mistyped_tag_costs_neither_the_table_nor_the_runs(started):
    status, _ = call("sweep_dqn", SMALL, "--seeds 0 --tags los")
    assert "unknown tag 'los'" in status and len(rows("runs/out.csv")) == 1
    assert "of which 0 are" in succeed("sweep_dqn", SMALL, "--seeds 0 --tags loss")


def test_a_setting_is_varied_only_where_it_is_used(started, monkeypatch):
    class Mine(DQNAgent):
        def __init__(self, *arguments, bonus=0.0, **options):
            super().__init__(*arguments, **options)

    monkeypatch.setitem(ALGORITHMS, "mine", Mine)
    assert "it needs --algorithm mine" in refuse("sweep_dqn", SMALL, "bonus=1,2")
    succeed("sweep_dqn", SMALL, "algorithm=dqn,mine bonus=1,-1e-05 --seeds 0")
    labels = [row["setting"].removeprefix("tutorial algorithm=") for row in rows("runs/out.csv")]
    assert labels == ["dqn", "mine bonus=1.0", "mine bonus=-1e-05"] and len(finished()) == 3


def test_a_sweep_varies_the_rules_and_scores_each_model_under_any(started):
    Path("map.txt").write_text("......\n.##...\n" + "......\n" * 4)
    flags = SMALL, "walls=none,map.txt --seeds 0"
    succeed("sweep_dqn", *flags)
    assert [(row["setting"], row["rules"]) for row in rows("runs/out.csv")] == [
        ("tutorial walls=none", "plain rules"),
        ("tutorial walls=map.txt", "a map of 2 wall cells"),
    ]
    started.clear()
    succeed("sweep_dqn", *flags, "--walls none --wrap")
    assert started == ["evaluate_dqn"] * 2
    evaluate = "--walls none --wrap --games 10 --json --model"
    scores = {json.loads(succeed("evaluate_dqn", evaluate, r))["mean_score"] for r in finished()}
    assert {float(row["mean_score"]) for row in rows("runs/out.csv")} == scores


def test_a_worker_with_other_code_refuses_the_job(monkeypatch):
    (sent,) = jobs(1)
    sent.code["snake_rewards.py"] = "another"
    assert "the worker's code differs (snake_rewards.py)" in job.run_on_worker(sent).error


@pytest.mark.parametrize(("free", "at_once"), [(5e12, 4), (2.5e12, 2), (1e9, 1)])
def test_no_more_jobs_run_at_once_than_the_memory_holds(monkeypatch, capsys, free, at_once):
    monkeypatch.setattr(runners, "free_memory", lambda: free)
    monkeypatch.setattr(runners, "run_here", lambda job, scripts: job)
    with mock.patch.object(runners, "wait", wraps=runners.wait) as wait:
        runners.run_locally(jobs(6, memory=1e12), 4, lambda job: None)
    assert max(len(running) for (running, *_), _ in wait.call_args_list) == at_once
    assert (f"Running {at_once} at once" in capsys.readouterr().out) == (at_once < 4)


def test_earlier_results_are_kept(started):
    succeed("sweep_dqn", SMALL, "--seeds 0")
    earlier = Path("runs/out.csv").read_bytes()
    status, _ = call("sweep_dqn", SMALL, "lr=1e30 --seeds 0")
    assert "every job failed" in status and Path("runs/out.csv").read_bytes() == earlier
    assert "out-old1" in succeed("sweep_dqn", SMALL, "--seeds 0 --board 8")
    assert Path("runs/out-old1.csv").read_bytes() == earlier and Path("runs/out-old1.png").exists()
    assert rows("runs/out.csv")[0]["board"] == "8x8"
    for board in (6, 8):
        succeed("sweep_dqn", SMALL.replace("--name out", ""), f"--seeds 0 --board {board}")
    assert len(list(Path("runs").glob("sweep-??????.csv"))) == 2


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import sys; print('a warning', file=sys.stderr); sys.exit('error: no')", "no"),
        ("raise ValueError('one half\\n  and the other')", "ValueError: one half and the other"),
        ("import sys; print('a warning', file=sys.stderr); sys.exit(3)", "it ended with status 3"),
    ],
)
def test_a_job_says_why_it_failed(trainer, code, cause):
    trainer(code)
    assert job.run_here(*jobs(1), Scripts()).error == cause


@posix_only
def test_a_stopped_sweep_lets_its_runs_save_and_starts_no_more(trainer, monkeypatch):
    trainer(
        "import os, pathlib, signal, sys, time\n"
        "def save(*_):\n"
        "    time.sleep(0.2); pathlib.Path(f'{os.getpid()}.saved').touch(); sys.exit(143)\n"
        "signal.signal(signal.SIGTERM, save)\n"
        "pathlib.Path(f'{os.getpid()}.began').touch(); time.sleep(100)\n"
    )

    def press_ctrl_c(*arguments):
        wait_for(lambda: len(list(Path().glob("*.began"))) == 2)
        raise KeyboardInterrupt

    monkeypatch.setattr(runners, "wait", press_ctrl_c)
    monkeypatch.setattr(runners, "free_memory", lambda: 1e12)
    with pytest.raises(KeyboardInterrupt):
        runners.run_locally(jobs(5), 2, print)
    assert len(list(Path().glob("*.began"))) == len(list(Path().glob("*.saved"))) == 2


def test_on_windows_a_run_is_not_killed_while_it_saves(monkeypatch):
    monkeypatch.setattr(job, "WINDOWS", True)
    scripts = Scripts()
    saving = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(0.5)"])
    scripts.processes.append(saving)
    scripts.stop()
    assert saving.wait() == 0


@pytest.fixture
def cluster():
    """A scheduler and a worker in this process, on the loopback address."""
    if IS_WINE:
        pytest.skip("Dask waits for the coarse ticks of Windows' clock, which Wine does not have")
    import dask
    from distributed import Scheduler, SpecCluster, Worker

    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    scheduler = {"cls": Scheduler, "options": local | {"port": 0}}
    worker = {"cls": Worker, "options": local | {"nthreads": 1, "memory_limit": 0}}
    cluster = SpecCluster({0: worker}, scheduler)
    yield cluster
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):  # it may have gone
        cluster.close()


def test_a_sweep_on_a_dask_cluster(cluster):
    flags = SMALL, "--seeds 1 --scheduler", cluster.scheduler_address
    succeed("sweep_dqn", *flags)
    assert cluster.workers[0].state.executed_count == 1
    succeed("train_dqn", ALONE, "--seed 1")
    assert same_weights("runs/alone", *finished()) and "loss" in read_curves(*finished())
    assert "of which 0 are" in succeed("sweep_dqn", *flags)


def fail_in_two_lines(job):
    raise RuntimeError("one half\nand the other")


def test_an_error_on_the_cluster_is_told_whole(cluster, monkeypatch):
    monkeypatch.setattr(runners, "run_on_worker", fail_in_two_lines)
    ended = []
    runners.run_on_cluster(jobs(1), cluster.scheduler_address, ended.append)
    assert ended[0].error == "RuntimeError on the cluster: one half and the other"


RELEASED = threading.Event()


def hang(job):
    RELEASED.wait(120)


@pytest.mark.parametrize(
    ("lost", "said"), [("worker", "no worker left"), ("scheduler", "has gone")]
)
def test_a_sweep_says_when_it_has_lost_its_cluster(cluster, monkeypatch, lost, said):
    monkeypatch.setattr(runners, "run_on_worker", hang)
    monkeypatch.setattr(runners, "WORKER_WITHIN", 0)
    monkeypatch.setattr(runners, "CONNECT_WITHIN", 3)
    RELEASED.clear()
    with ThreadPoolExecutor(1) as threads:
        sweep = threads.submit(runners.run_on_cluster, jobs(2), cluster.scheduler_address, print)
        wait_for(lambda: cluster.workers[0].state.executing_count or sweep.done())
        if lost == "worker":
            cluster.sync(cluster.workers[0].close, executor_wait=False)
        else:
            cluster.sync(cluster.scheduler.close)
        RELEASED.set()
        with pytest.raises(InputError, match=said):
            sweep.result(120)
