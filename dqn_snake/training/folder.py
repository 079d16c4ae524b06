"""A run's folder under runs/: its name, its lock, and the rule that no model is ever lost."""

import filecmp
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dqn_checkpoint import BEST, LATEST, RUNS
from dqn_snake import edits
from dqn_snake.inputs import InputError, check_name
from dqn_snake.storage.files import (
    CONFIG,
    GAMES,
    RESULT,
    check_writable,
    read_json,
    write_bytes,
    write_json,
)
from dqn_snake.storage.formats import check_header, header
from dqn_snake.training import presets
from dqn_snake.training.config import Config, as_typed, flag
from dqn_snake.training.migrations import settings_from_1

SOURCE = Path(__file__).resolve().parents[2]
LOCKS = RUNS / ".locks"  # outside the runs' own folders, which may be renamed
RESULT_KEYS = {"moves", "updates", "episodes", "seconds", "validations"}


class RunFolder:
    def __init__(self, name: str, parent: Path = RUNS) -> None:
        if not re.fullmatch(r'[^\\/:*?"<>|\0-\37]+', name) or name != name.strip(". "):
            raise InputError(f"'{name}' cannot be a folder's name; use letters, digits and dashes")
        self.name, self.path = name, parent / name
        self.best = self.path / BEST
        self.checkpoint = self.path / "checkpoint.pth"
        self.config_file = self.path / CONFIG
        self.result_file = self.path / RESULT
        self.games = self.path / GAMES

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

    def config(self) -> Config:
        """The settings that this run was started with."""
        try:
            return Config(**self._settings())
        except (KeyError, TypeError):
            raise InputError(f"{self.config_file} is damaged; start a new run") from None

    def result(self) -> dict[str, Any]:
        result = read_json(self.result_file)
        if not (result.keys() >= RESULT_KEYS and result["validations"]):
            raise InputError(f"{self.result_file} is damaged; use another --name")
        return result

    def obstacle(
        self, config: Config, code: dict[str, Any], init_digest: str | None = None
    ) -> str | None:
        """Why the run in this folder is not the one that is asked for, if it is not."""
        if not self.config_file.exists():
            return "its folder holds something else"
        about, new = self._about(), asdict(config)
        old = asdict(Config()) | self._settings()
        if changed := [flag(name) for name in new if _listed(new[name]) != _listed(old[name])]:
            return f"it had other settings ({', '.join(changed)})"
        if about.get("init") != init_digest:
            return "it started from other weights"
        if about["version"] < 2 or "used" in about["code"]:
            return "an earlier release began it"
        if edited := edits.changes(about["code"], code):
            return f"the code has changed since it began ({', '.join(edited[:3])})"
        if not (self.best if self.finished else self.checkpoint).exists():
            return "its saved state is missing"
        return None

    def set_aside(self) -> Path:
        """Free this name, and keep all that is in the folder under another."""
        return self.path.rename(_unused(RUNS, self.name + "-old{}"))

    def create(self, config: Config, init_digest: str | None, code: dict[str, Any]) -> None:
        self.path.mkdir(exist_ok=True)
        about = {"settings": asdict(config), "init": init_digest, "code": code}
        write_json(self.config_file, header("run") | about)

    def finish(self, result: dict[str, Any]) -> None:
        write_json(self.result_file, result)
        self.drop_checkpoint()

    def drop_checkpoint(self) -> None:
        """Delete the buffer, and any half-written file that a crash left."""
        for path in [self.checkpoint, *self.path.glob("*.partial")]:
            path.unlink(missing_ok=True)

    def publish(self) -> Path | None:
        """Copy the best model to dqn_snake.pth. If what was there has no twin, keep it as well."""
        backup = None
        with FileLock(LOCKS / ".latest.lock"):
            twins = RUNS.glob(f"*/{BEST}")
            if LATEST.exists() and not any(_is_copy(twin, LATEST) for twin in twins):
                backup = _unused(Path(), f"{LATEST.stem}-old{{}}.pth")
                write_bytes(backup, LATEST.read_bytes())
            write_bytes(LATEST, self.best.read_bytes())
        return backup

    def _settings(self) -> dict[str, Any]:
        about = self._about()
        if not isinstance(settings := about.get("settings"), dict) or "preset" not in settings:
            raise InputError(f"{self.config_file} is damaged; use another --name")
        return settings_from_1(settings) if about["version"] == 1 else settings

    def _about(self) -> dict[str, Any]:
        about = read_json(self.config_file)
        check_header(about, "run", self.config_file, "use another --name")
        return about


def default_name(config: Config, from_model: bool = False) -> str:
    """The preset, what differs from it, and the seed: `default-steps=1M-seed0`."""
    changes = {name: value for name, value in presets.differences(config).items() if name != "seed"}
    middle = "".join(f"-{name}={'_'.join(as_typed(value))}" for name, value in changes.items())
    if len(middle) > 60:
        middle = f"{middle[:50]}-{hashlib.sha256(middle.encode()).hexdigest()[:8]}"
    return f"{config.preset}{middle}{'-init' * from_model}-seed{config.seed}"


def file_digest(path: Path | None) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path and path.exists() else None


def _is_copy(path: Path, original: Path) -> bool:
    return not path.is_symlink() and filecmp.cmp(path, original, shallow=False)


def _listed(value: Any) -> Any:
    """The value as JSON gives it back."""
    return [_listed(part) for part in value] if isinstance(value, tuple) else value


def _unused(folder: Path, pattern: str) -> Path:
    start, _, end = pattern.rpartition("{}")
    return next(path for n in count(1) if not (path := folder / f"{start}{n}{end}").exists())
