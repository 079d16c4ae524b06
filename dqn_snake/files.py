"""Writing files so that a crash, a power cut or a full disk never leaves half of one."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from dqn_snake.inputs import InputError


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, and take its place only once everything is on the disk."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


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
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"cannot write in {folder.resolve()} ({error.strerror}); use another folder"
        ) from None


def check_output(path: Path) -> None:
    """Before the work starts: can its result go to `path`, and will no model be lost?"""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if path.suffix == ".pth" or zipfile.is_zipfile(path):
        raise InputError(f"{path} looks like a model, which would be lost; give another name")
    check_writable(path.parent)
