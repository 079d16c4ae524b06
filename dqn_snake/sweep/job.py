"""One job of a sweep: train a model and evaluate it, here or on a cluster's worker.

A job runs the same two scripts that a user would, each in a process of its own. So it gives the
same weights as a run started alone, and a crash costs only that job.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dqn_checkpoint import RUNS
from dqn_snake.fingerprint import changed_files, fingerprint
from dqn_snake.game.rules import PLAIN, Rules
from dqn_snake.inputs import Size, format_board
from dqn_snake.startup import PROJECT
from dqn_snake.storage.files import RESULT
from dqn_snake.training.config import Config
from dqn_snake.training.folder import default_name
from dqn_snake.training.presets import flags

WINDOWS = sys.platform == "win32"
TIME_TO_SAVE = 30  # seconds


@dataclass
class Job:
    config: Config
    board: Size  # to evaluate on
    games: int
    memory: float  # bytes that its training needs, beyond the libraries
    device: str = "auto"
    rules: Rules = PLAIN  # to evaluate by
    trained: bool = False  # only the evaluation is left to do
    figures: dict[str, Any] | None = None
    error: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)  # of a run that was made elsewhere
    code: dict[str, str] = field(default_factory=fingerprint)  # where the sweep was started

    @property
    def name(self) -> str:
        return default_name(self.config)

    @property
    def test(self) -> str:
        """All that its figures depend on, besides the model."""
        rules = "" if self.rules == PLAIN else f" by {self.rules!r}"
        return f"{self.games} games on {format_board(self.board)}{rules}"


class ScriptFailed(Exception):
    """Its message is the cause, in one line."""


class Scripts:
    """Runs our scripts in a folder, from any thread, until they are told to stop."""

    def __init__(self, folder: Path = Path()) -> None:
        self.folder, self.stopped, self.lock = folder, False, threading.Lock()
        self.processes: list[subprocess.Popen[str]] = []

    def run(self, module: str, *words: object) -> str:
        with self.lock:
            if self.stopped:
                raise ScriptFailed("the sweep was stopped")
            process = subprocess.Popen(
                [sys.executable, str(PROJECT / f"{module}.py"), *map(str, words)],
                cwd=self.folder,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
            self.processes.append(process)
        output, errors = process.communicate()
        if process.returncode:
            raise ScriptFailed(_cause(process.returncode, errors))
        return output

    def stop(self) -> None:
        """Let every run save itself, and wait for that."""
        with self.lock:
            self.stopped = True
        if not WINDOWS:  # there this would kill, and every process has had the Ctrl-C anyway
            for process in self.processes:
                process.terminate()
        try:
            for process in self.processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(TIME_TO_SAVE)
        finally:
            for process in self.processes:
                process.kill()


def run_here(job: Job, scripts: Scripts) -> Job:
    """An unfinished run is continued."""
    try:
        if not job.trained:
            scripts.run("train_dqn", *flags(job.config), "--device", job.device, "--no-copy")
        model: list[object] = ["--model", RUNS / job.name, "--board", format_board(job.board)]
        if job.rules.walls != job.config.rules.walls:
            model += ["--walls", job.rules.walls or "none"]
        model += ["--wrap" if job.rules.wrap else "--no-wrap", "--foods", job.rules.foods]
        model += [f"--rule={job.rules.rule or 'none'}"]
        output = scripts.run("evaluate_dqn", *model, "--games", job.games, "--jobs=1", "--json")
        job.figures = json.loads(output)
    except (ScriptFailed, OSError) as failure:
        job.error = str(failure)
    return job


def run_on_worker(job: Job) -> Job:
    """Work in a temporary folder, and bring the run's files back."""
    if edited := changed_files(job.code):
        job.error = f"the worker's code differs ({', '.join(edited)}); install the same there"
        return job
    with tempfile.TemporaryDirectory() as scratch:
        run_here(job, Scripts(Path(scratch)))
        run = Path(scratch, RUNS, job.name)
        if (run / RESULT).exists():
            job.files = {path.name: path.read_bytes() for path in run.iterdir()}
    return job


def _cause(status: int, errors: str) -> str:
    lines = errors.strip().splitlines()
    if status == -9:
        return "it was killed, perhaps for lack of memory; try fewer --jobs"
    if status != 1 or not lines:
        return f"it ended with status {status}"
    frames = [number for number, line in enumerate(lines) if line.startswith('  File "')]
    if not frames or lines[-1].startswith("error: "):
        return lines[-1].removeprefix("error: ")
    # A traceback: its message may have several lines.
    rest = lines[frames[-1] :]
    begins = next((number for number, line in enumerate(rest) if not line.startswith(" ")), 0)
    return " ".join(" ".join(rest[begins:]).split())
