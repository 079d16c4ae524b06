import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, call, same_weights, succeed, wait_for
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SMALL = "--preset tutorial --steps 600 --games 10 --name out --set board=6x6 warmup=2 eval-games=2"
ALONE = "--preset tutorial --steps 600 --board 6x6 --warmup 2 --eval-games 2 --name alone --no-copy"


def run_of(*parts):
    (run,) = (path for path in Path("runs").glob("*/") if all(part in path.name for part in parts))
    return run


def test_a_local_sweep_with_a_failing_job():
    Path("dqn_snake.pth").write_bytes(b"mine")
    status, output = call("sweep_dqn", SMALL, "lr=1e-3,1e30 --seeds 0 1")
    assert status == 1 and output.count("no longer finite") == 2
    good, bad = csv.DictReader(Path("runs/out.csv").read_text().splitlines())
    assert (good["setting"], good["seeds"], bad["failed"]) == ("tutorial lr=0.001", "0 1", "2")

    runs = sorted(path.parent for path in Path("runs").glob("*/result.json"))
    evaluations = [
        succeed("evaluate_dqn", "--board 6 --games 10 --json --model", run) for run in runs
    ]
    scores = [json.loads(text)["mean_score"] for text in evaluations]
    assert float(good["mean_score"]) == pytest.approx(np.mean(scores))
    assert float(good["mean_score_std"]) == pytest.approx(np.std(scores, ddof=1))
    assert Image.open("runs/out.png").width > 500
    assert EventAccumulator(str(runs[0])).Reload().PluginTagToContent("hparams")
    succeed("train_dqn", ALONE, "--seed 1")
    assert same_weights("runs/alone", runs[1])

    assert "of which 0 are still to do" in succeed("sweep_dqn", SMALL, "--seeds 0 1")
    shutil.rmtree(runs[0])
    assert "of which 1 are still to do" in succeed("sweep_dqn", SMALL, "--seeds 0 1")
    assert Path("dqn_snake.pth").read_bytes() == b"mine"


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on the loopback address, each in a folder of its own."""
    processes, card = [], tmp_path / "scheduler.json"

    def dask(folder, *words):
        (tmp_path / folder).mkdir()
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        processes.append(subprocess.Popen(command, cwd=tmp_path / folder, env=env))

    try:
        dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", str(card))
        wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        for worker in ("worker1", "worker2"):
            dask(worker, "worker", address, "--nthreads", "1", "--no-nanny")
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_sweep_on_a_dask_cluster(cluster):
    from distributed import Client

    with Client(cluster) as client:
        client.wait_for_workers(2, timeout=120)
        succeed("sweep_dqn", SMALL, "--seeds 0 1 --scheduler", cluster)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    succeed("train_dqn", ALONE, "--seed 1")
    assert same_weights("runs/alone", run_of("seed1"))
    assert "loss" in EventAccumulator(str(run_of("seed0"))).Reload().Tags()["scalars"]
    assert not list(Path().glob("worker?/runs")) and not Path("dqn_snake.pth").exists()
    assert "of which 0 are" in succeed("sweep_dqn", SMALL, "--seeds 0 1 --scheduler", cluster)
