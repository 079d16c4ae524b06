"""Writing files so that a crash, a power cut or a full disk never leaves half of one."""

import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from dqn_snake.inputs import InputError

SIGNATURES = {  # what the first 500 bytes of each kind of output match
    "gif": rb"\AGIF8[79]a",
    "html": rb'<meta name="generator" content="DQN Snake">',
    "record": rb'\A(\xef\xbb\xbf)?\{"version": \d+, "board": \[\d+, \d+\], "',
}
CONFIG, RESULT, GAMES = "config.json", "result.json", "games.jsonl"  # in a run's folder
EVALUATIONS, CHECKPOINT = "evaluations.jsonl", "checkpoint.pth"
TRIES = 20  # a tenth of a second apart


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, and take its place only once everything is on the disk."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        patiently(os.replace, partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):  # it is gone, or was never made
            partial.unlink()


def patiently(change: Callable[..., Any], *arguments: Any) -> Any:
    """Windows refuses to change a file for as long as a virus scanner or a sync client has it."""
    for _ in range(TRIES):
        with suppress(PermissionError):
            return change(*arguments)
        time.sleep(0.1)
    return change(*arguments)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_json(path: Path, data: Any) -> None:
    write_bytes(path, json.dumps(data, indent=2).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged; move its folder away or use another name") from None


def check_writable(folder: Path) -> None:
    trial = folder / f".{uuid.uuid4().hex[:8]}"  # when Windows says no, tempfile tries for ever
    try:
        trial.open("x").close()
    except OSError as error:
        raise InputError(
            f"cannot write in {folder.resolve()} ({error.strerror}); use another folder"
        ) from None
    with suppress(PermissionError):  # a virus scanner holds it
        trial.unlink()


def check_output(path: Path, kind: str, inputs: Iterable[Path | None] = ()) -> None:
    """Before the work starts: can a result of this kind go to `path`, and will nothing be lost?"""
    if obstacle := _obstacle(path, kind, inputs):
        raise InputError(f"{path} {obstacle}; give another file name")
    check_writable(path.parent)


def _obstacle(path: Path, kind: str, inputs: Iterable[Path | None]) -> str | None:
    if path.is_dir():
        return "is a folder"
    if path.is_symlink():
        return f"is a link to {path.readlink()}"
    if path.suffix.lower() == ".pth":
        return "looks like a model"
    if path.name.lower() in (CONFIG, RESULT, GAMES, EVALUATIONS) and _is_run(path.parent):
        return "belongs to a run"
    if not path.exists():
        return None
    if not path.is_file():
        return "is a device or a pipe"
    if any(given and given.exists() and path.samefile(given) for given in inputs):
        return "is this command's input, and would be lost"
    if path.stat().st_size and not _is_of_kind(path, kind):
        return f"is not an earlier {kind} file, and would be lost"
    return None


def _is_run(folder: Path) -> bool:
    config = folder / CONFIG
    return config.is_file() and b'"dqn-snake run"' in config.read_bytes()


def _is_of_kind(path: Path, kind: str) -> bool:
    with path.open("rb") as file:
        return bool(re.search(SIGNATURES[kind], file.read(500)))
