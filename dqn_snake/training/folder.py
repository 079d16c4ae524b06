"""A run's folder under runs/: its name, its lock, and the rule that no model is ever lost."""

import ast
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
from dqn_snake.files import check_writable, read_json, write_bytes, write_json
from dqn_snake.formats import check_header, header
from dqn_snake.inputs import InputError, check_name
from dqn_snake.training.config import SETTINGS, Config, as_typed, flag

SOURCE = Path(__file__).parents[2]
LOCKS = RUNS / ".locks"  # outside the runs' own folders, which may be renamed
# Edits here cannot change what is learned. The settings are compared by value.
NOT_LEARNING = {"cli", "config", "files", "folder", "monitor", "baselines", "inputs", "records"}


class RunFolder:
    def __init__(self, name: str) -> None:
        if not re.fullmatch(r'[^\\/:*?"<>|\0-\37]+', name) or name != name.strip(". "):
            raise InputError(f"'{name}' cannot be a folder's name; use letters, digits and dashes")
        self.name, self.path = name, RUNS / name
        self.best = self.path / BEST
        self.checkpoint = self.path / "checkpoint.pth"
        self.config_file = self.path / "config.json"
        self.result_file = self.path / "result.json"

    @classmethod
    def existing(cls, name: str) -> "RunFolder":
        """The run with this name, or at this path."""
        names = sorted(path.parent.name for path in RUNS.glob("*/config.json"))
        if not names:
            raise InputError(f"unknown run '{name}'; there are no runs in {RUNS.resolve()} yet")
        if Path(name).resolve().parent == RUNS.resolve():
            name = Path(name).resolve().name
        return cls(check_name("run", name, names))

    @property
    def finished(self) -> bool:
        return self.result_file.exists()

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
            settings = self._about()["settings"]
            board, hidden = tuple(map(tuple, settings["board"])), tuple(settings["hidden"])
            config = Config(**settings | {"board": board, "hidden": hidden})
            for name, setting in SETTINGS.items():
                for word in as_typed(getattr(config, name)):
                    setting["parse"](word)
        except (KeyError, TypeError):
            raise InputError(f"{self.config_file} is damaged; start a new run") from None
        return config

    def obstacle(self, config: Config, init: Path | None = None) -> str | None:
        """Why the run in this folder is not the one that these settings ask for, if it is not."""
        if not self.config_file.exists():
            return "its folder holds something else"
        about = self._about()
        old, new = about.get("settings", {}), asdict(config)
        if changed := [flag(name) for name in new if _listed(new[name]) != old.get(name)]:
            return f"it had other settings ({', '.join(changed)})"
        # A stopped run's own model may have replaced the dqn_snake.pth that it started from.
        own = init and not self.finished and file_digest(init) == file_digest(self.best)
        if about.get("init") != file_digest(init) and not (own and about.get("init")):
            return "it started from other weights"
        if edited := edited_files(about.get("code", {})):
            return f"the code has changed since it began ({', '.join(edited)})"
        if not (self.best if self.finished else self.checkpoint).exists():
            return "its saved state is missing"
        return None

    def set_aside(self) -> Path:
        """Free this name, and keep all that is in the folder under another."""
        return self.path.rename(_unused(RUNS, self.name + "-old{}"))

    def create(self, config: Config, init_digest: str | None) -> None:
        self.path.mkdir()
        about = {"settings": asdict(config), "init": init_digest, "code": code_digests()}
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

    def _about(self) -> dict[str, Any]:
        about = read_json(self.config_file)
        check_header(about, "run", self.config_file, "use another --name")
        return about


def default_name(config: Config, from_model: bool = False) -> str:
    """The preset, what differs from it, and the seed: `default-steps=1M-seed0`."""
    changes = {name: value for name, value in config.differences().items() if name != "seed"}
    middle = "".join(f"-{name}={'_'.join(as_typed(value))}" for name, value in changes.items())
    if len(middle) > 60:
        middle = f"{middle[:50]}-{hashlib.sha256(middle.encode()).hexdigest()[:8]}"
    return f"{config.preset}{middle}{'-init' * from_model}-seed{config.seed}"


def code_digests() -> dict[str, str]:
    """A digest of each of our files that training imports. Comments and layout do not count."""
    digests, waiting = {}, ["train_dqn"]
    while waiting:
        path = SOURCE / f"{waiting.pop().replace('.', '/')}.py"
        if path.name in digests or path.stem in NOT_LEARNING or not path.exists():
            continue
        tree = ast.parse(path.read_bytes())
        for statement in tree.body:
            if isinstance(statement, ast.ImportFrom):
                waiting.append(str(statement.module))
            elif isinstance(statement, ast.Import):
                waiting += [alias.name for alias in statement.names]
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""  # a docstring
            elif isinstance(node, ast.JoinedStr):
                node.values = []  # Python versions print f-strings differently; they are messages
        digests[path.name] = hashlib.sha256(ast.unparse(tree).encode()).hexdigest()[:16]
    return dict(sorted(digests.items()))


def edited_files(digests: dict[str, str]) -> list[str]:
    return [name for name, digest in code_digests().items() if digests.get(name) != digest]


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
