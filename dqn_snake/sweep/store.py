"""What a sweep leaves in each run's folder, so that no job is done twice."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from dqn_snake.inputs import InputError
from dqn_snake.storage.files import read_json, write_bytes, write_json
from dqn_snake.storage.writer import SummaryWriter
from dqn_snake.sweep.job import Job
from dqn_snake.training.config import as_typed
from dqn_snake.training.folder import RunFolder, file_digest

EVALUATIONS = "evaluations.json"
FIGURES = {"mean_score", "win_rate", "mean_steps_to_win"}


def recall(job: Job) -> None:
    """Note what of this job has been done before."""
    folder = RunFolder(job.name)
    try:
        finished = folder.finished and bool(folder.result())
        job.trained = finished and not folder.obstacle(job.config)
    except InputError as error:  # its remedy, another --name, is for a single run
        cause = str(error).rpartition(";")[0]
        raise InputError(f"{cause}; move that folder away, and the run is made anew") from None
    if job.trained:
        known = _evaluations(folder).get(job.test)
        whole = isinstance(known, dict) and known.keys() >= FIGURES
        if known and whole and known.get("weights") == file_digest(folder.best):
            job.figures = known


def keep(job: Job) -> None:
    """Store a job's run if that was made on a worker, and its figures."""
    folder = RunFolder(job.name)
    with folder.locked():
        if job.files:
            if folder.path.exists():
                folder.set_aside()
            folder.path.mkdir()
            # The result marks a run as finished, so it goes last.
            for name in sorted(job.files, key=lambda name: name == folder.result_file.name):
                write_bytes(folder.path / Path(name).name, job.files.pop(name))
        if job.figures:
            _log_hparams(job, job.figures)
            figures = job.figures | {"weights": file_digest(folder.best)}
            write_json(folder.path / EVALUATIONS, _evaluations(folder) | {job.test: figures})


def _evaluations(folder: RunFolder) -> dict[str, Any]:
    with suppress(FileNotFoundError, InputError):  # what is missing or damaged is measured again
        return read_json(folder.path / EVALUATIONS)
    return {}


def _log_hparams(job: Job, figures: dict[str, Any]) -> None:
    values = job.config.as_dict()
    values |= {name: " ".join(as_typed(v)) for name, v in values.items() if isinstance(v, tuple)}
    metrics = {f"evaluation/{name}": figures[name] for name in ("mean_score", "win_rate")}
    folder = RunFolder(job.name)
    with SummaryWriter(str(folder.path)) as writer:
        writer.add_hparams(values, metrics, run_name=".", global_step=folder.result()["moves"])
