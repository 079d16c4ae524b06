"""A run's folder under runs/: its name, its lock, and the rule that no model is ever lost."""

import filecmp
import glob
import hashlib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dqn_checkpoint import BEST, LATEST, RUNS, Model, load_model
from dqn_snake.fingerprint import changed_files, digest, fingerprint
from dqn_snake.inputs import InputError, check_name
from dqn_snake.settings import flag
from dqn_snake.storage.curves import find_run, read_curves
from dqn_snake.storage.earlier import upgrade_run
from dqn_snake.storage.files import (
    CHECKPOINT,
    CONFIG,
    EVALUATIONS,
    GAMES,
    RESULT,
    check_writable,
    patiently,
    read_json,
    write_bytes,
    write_json,
)
from dqn_snake.storage.formats import check_header, header
from dqn_snake.training import presets
from dqn_snake.training.config import Config, as_named
from dqn_snake.training.diagnosis import diagnose
from dqn_snake.training.validation import studied_board

LOCKS = RUNS / ".locks"  # outside the runs' own folders, which may be renamed
NOT_IN_NAMES = r'[\\/:*?"<>|\0-\37]'  # of folders, on some system
TOO_FEW_UPDATES = 500
RESULT_KEYS = {"moves", "updates", "episodes", "seconds", "validations"}


class RunFolder:
    def __init__(self, name: str, parent: Path = RUNS) -> None:
        if not name or re.search(NOT_IN_NAMES, name) or name != name.strip(". "):
            raise InputError(f"'{name}' cannot be a folder's name; use letters, digits and dashes")
        self.name, self.path = name, parent / name
        self.best = self.path / BEST
        self.checkpoint = self.path / CHECKPOINT
        self.config_file = self.path / CONFIG
        self.result_file = self.path / RESULT
        self.games = self.path / GAMES
        self.evaluations = self.path / EVALUATIONS

    @classmethod
    def existing(cls, name: str | Path) -> "RunFolder":
        """The run with this name, or at this path."""
        names = sorted(path.parent.name for path in RUNS.glob(f"*/{CONFIG}"))
        if not names:
            raise InputError(f"unknown run '{name}'; there are no runs in {RUNS.resolve()} yet")
        if Path(name).resolve().parent == RUNS.resolve():
            name = Path(name).resolve().name
        return cls(check_name("run", str(name), names))

    @property
    def finished(self) -> bool:
        return self.result_file.exists()

    @property
    def has_learned(self) -> bool:
        """Only such a run's model may take the place of the one that play.py shows."""
        enough = self.result()["updates"] >= TOO_FEW_UPDATES
        return enough and self.best_evaluation()["mean_score"] >= 1

    @property
    def is_published(self) -> bool:
        return LATEST.exists() and _is_copy(self.best, LATEST)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The system frees the lock however this one ends."""
        check_writable(next(path for path in (self.path, RUNS, Path()) if path.exists()))
        LOCKS.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(LOCKS / f"{self.name}.lock").acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"another process is training '{self.name}'; stop it, or use another --name"
            ) from None
        with lock:
            yield

    def about(self) -> dict[str, Any]:
        """What config.json holds, as today's format has it."""
        about = read_json(self.config_file)
        check_header(about, "run", self.config_file, "use another --name")
        if not isinstance(settings := about.get("settings"), dict) or "preset" not in settings:
            raise InputError(f"{self.config_file} is damaged; use another --name")
        about = upgrade_run(about, file_digest(self.config_file))
        return about | {"settings": {name: _as_tuples(v) for name, v in about["settings"].items()}}

    def config(self) -> Config:
        """The settings that this run was started with."""
        return Config(**self.about()["settings"])

    def result(self) -> dict[str, Any]:
        result = read_json(self.result_file)
        if not (result.keys() >= RESULT_KEYS and result["validations"]):
            raise InputError(f"{self.result_file} is damaged; use another --name")
        return result

    def best_evaluation(self) -> dict[str, Any]:
        return [figures for figures in self.result()["validations"] if figures["best"]][-1]

    def obstacle(self, config: Config, init_digest: str | None = None) -> str | None:
        """Why the run in this folder is not the one that is asked for, if it is not."""
        if not self.config_file.exists():
            return "its folder holds something else"
        about = self.about()
        old = {name: each.default for name, each in config.settings.items()} | about["settings"]
        if changed := [flag(name) for name, new in config.as_dict().items() if new != old[name]]:
            return f"it had other settings ({', '.join(changed)})"
        if about["init"] != init_digest:
            return "it started from other weights"
        if not about["reusable"]:
            return "it was trained from Python, with other code or by an earlier release"
        if edited := changed_files(about["code"]):
            return f"the code has changed since it began ({', '.join(edited[:5])})"
        if not (self.best if self.finished else self.checkpoint).exists():
            return "its saved state is missing"
        return None

    def set_aside(self) -> Path:
        """Free this name, and keep all that is in the folder under another."""
        return patiently(self.path.rename, _unused(RUNS, self.name + "-old{}"))

    def create(self, config: Config, init_digest: str | None, reusable: bool) -> None:
        """A run is `reusable` if files hold all its code, so that a command may find it done."""
        self.path.mkdir(exist_ok=True)
        about = {"id": uuid.uuid4().hex, "settings": config.as_dict(), "init": init_digest}
        code = {"code": fingerprint(), "reusable": reusable}
        write_json(self.config_file, header("run") | about | code)

    def note_going_on(self, reusable: bool) -> None:
        """A run that goes on with edited code is the result of neither, and is never reused."""
        about = self.about()
        if about["code"] and changed_files(about["code"]):
            about["code"] = None
        about["reusable"] &= reusable and bool(about["code"])
        write_json(self.config_file, about | header("run"))

    def note_imports(self) -> None:
        """A module that was first imported in the middle of the run counts too."""
        about = self.about()
        if about["code"] and (code := fingerprint() | about["code"]) != about["code"]:
            write_json(self.config_file, about | {"code": code})

    def finish(self, result: dict[str, Any]) -> None:
        self.note_imports()
        write_json(self.result_file, result)
        self.drop_checkpoint()

    def drop_checkpoint(self) -> None:
        """Delete the buffer, and any half-written file that a crash left."""
        for path in [self.checkpoint, *self.path.glob("*.partial")]:
            with suppress(PermissionError):  # Windows still holds it, which only costs room
                patiently(path.unlink, True)

    def publish(self) -> Path | None:
        """Copy the best model to dqn_snake.pth. If what was there has no twin, keep it as well."""
        backup = None
        with FileLock(LOCKS / ".latest.lock"):
            if LATEST.exists() and not run_of(LATEST):
                backup = _unused(Path(), f"{LATEST.stem}-old{{}}.pth")
                write_bytes(backup, LATEST.read_bytes())
            write_bytes(LATEST, self.best.read_bytes())
        return backup


class Result:
    """A run as Python code meets it. It stays that run, also once another has taken its name."""

    def __init__(self, folder: Path) -> None:
        self._path, self._id = folder.absolute(), _id_of(folder)

    def __repr__(self) -> str:
        return f"Result({str(self._path)!r})"

    @property
    def folder(self) -> Path:
        set_aside = self._path.parent.glob(f"{glob.escape(self._path.name)}-old*")
        for path in chain([self._path], set_aside):
            if path.exists() and _id_of(path) == self._id:
                return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        raise InputError(f"the run that was in {self._path} has been moved or deleted")

    @cached_property
    def model(self) -> Model:
        """The best model."""
        return load_model(self.folder)

    @cached_property
    def curves(self) -> Any:
        """By TensorBoard tag: the moves and the values, as two arrays."""
        return read_curves(self.folder)

    @cached_property
    def config(self) -> Config:
        return RunFolder(self.folder.name, self.folder.parent).config()

    @cached_property
    def why(self) -> dict[str, str]:
        """What is likely wrong with a finished run, by the checks of diagnosis.py."""
        run = RunFolder(self.folder.name, self.folder.parent)
        if (updates := run.result()["updates"]) < TOO_FEW_UPDATES:
            return {"stopped_too_soon": f"{updates} updates are too few to learn from."}
        return diagnose(self.model, studied_board(self.config), run.best_evaluation(), self.folder)


def load_run(name: str | Path) -> Result:
    """An earlier run, finished or not, by its name or its folder."""
    return Result(find_run(name).resolve())


def run_of(model: Path) -> Path | None:
    """The folder of the run whose best model this file is, or is a copy of."""
    twins = [model.with_name(BEST)] * (model.name == BEST) + sorted(RUNS.glob(f"*/{BEST}"))
    return next((twin.parent for twin in twins if model.exists() and _is_copy(twin, model)), None)


def default_name(config: Config, from_model: bool = False) -> str:
    """The preset, what differs from it, and the seed: `default-steps=1M-seed0`."""
    changes = {name: value for name, value in presets.differences(config).items() if name != "seed"}
    middle = "".join(f"-{name}={'_'.join(as_named(name, v))}" for name, v in changes.items())
    if len(middle) > 60 or re.search(NOT_IN_NAMES, middle):
        middle = f"{re.sub(NOT_IN_NAMES, '_', middle[:50])}-{digest(middle)[:8]}"
    return f"{config.preset}{middle}{'-init' * from_model}-seed{config.seed}"


def file_digest(path: Path | None) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path and path.exists() else None


def _is_copy(path: Path, original: Path) -> bool:
    return not path.is_symlink() and filecmp.cmp(path, original, shallow=False)


def _id_of(path: Path) -> str | None:
    """None for the curves of a loop of the user's own."""
    return RunFolder(path.name, path.parent).about()["id"] if (path / CONFIG).exists() else None


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _unused(folder: Path, pattern: str) -> Path:
    start, _, end = pattern.rpartition("{}")
    return next(path for n in count(1) if not (path := folder / f"{start}{n}{end}").exists())
