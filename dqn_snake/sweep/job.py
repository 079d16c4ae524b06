"""One job of a sweep: train a model and evaluate it, here or on a cluster's worker.

A job runs the same two scripts that a user would, each in a process of its own. So it gives the
same weights as a run started alone, and a crash costs only that job.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dqn_checkpoint import RUNS
from dqn_snake.inputs import Size, format_board
from dqn_snake.training.config import Config
from dqn_snake.training.folder import SOURCE, default_name, edited_files


@dataclass
class Job:
    config: Config
    board: Size  # to evaluate on
    games: int
    device: str = "auto"
    trained: bool = False  # only the evaluation is left to do
    figures: dict[str, Any] | None = None
    error: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # of a run that was made elsewhere

    @property
    def name(self) -> str:
        return default_name(self.config)


def run_here(job: Job, folder: Path = Path()) -> Job:
    """Work in `folder`, where an unfinished run is continued."""
    try:
        if not job.trained:
            _script("train_dqn", folder, *job.config.flags(), "--device", job.device, "--no-copy")
        model = ["--model", RUNS / job.name, "--board", format_board(job.board)]
        output = _script("evaluate_dqn", folder, *model, "--games", job.games, "--jobs=1", "--json")
        job.figures = json.loads(output)
    except subprocess.CalledProcessError as failure:
        said = failure.stderr.strip().splitlines()
        died = failure.returncode < 0 or not said
        job.error = f"ended with status {failure.returncode}" if died else said[-1]
    return job


def run_on_worker(job: Job, code: dict[str, str]) -> Job:
    """Work in a temporary folder, and bring the run's files back."""
    if edited := edited_files(code):
        job.error = f"the worker's code differs ({', '.join(edited)}); install the same there"
        return job
    with tempfile.TemporaryDirectory() as scratch:
        run_here(job, Path(scratch))
        run = Path(scratch, RUNS, job.name)
        if job.figures:
            job.files = {path.name: path.read_bytes() for path in run.iterdir()}
    return job


def _script(module: str, folder: Path, *words: object) -> str:
    return subprocess.run(
        [sys.executable, str(SOURCE / f"{module}.py"), *map(str, words)],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=True,
    ).stdout
