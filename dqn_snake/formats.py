"""The versions of our files, and reading and writing those that torch stores."""

import zipfile
from pathlib import Path
from typing import Any

import torch

from dqn_snake.files import replacing
from dqn_snake.inputs import InputError

VERSIONS = {"model": 1, "checkpoint": 1, "run": 1}


def header(kind: str) -> dict[str, Any]:
    return {"format": f"dqn-snake {kind}", "version": VERSIONS[kind]}


def check_header(data: dict[str, Any], kind: str, path: Path, remedy: str) -> None:
    if data.get("format") != header(kind)["format"] or not isinstance(data.get("version"), int):
        raise InputError(f"{path} is not a {kind} file; {remedy}")
    if data["version"] > VERSIONS[kind]:
        raise InputError(
            f"{path} has format version {data['version']}, newer than this release reads "
            f"({VERSIONS[kind]}); update DQN Snake"
        )


def write_tensors(data: dict[str, Any], path: Path) -> None:
    with replacing(path) as file:
        try:
            torch.save(data, file)
        except RuntimeError as error:  # on a full disk torch hides the cause behind its own error
            raise error.__context__ or error from None


def read_tensors(path: Path, remedy: str) -> dict[str, Any]:
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty; {remedy}")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # torch checks no checksums, and skips the data of an entry marked as a folder.
                folders = any(entry.external_attr & 0x10 for entry in archive.infolist())
                intact = archive.testzip() is None and not folders
            file.seek(0)
            data = torch.load(file, map_location="cpu", weights_only=True) if intact else None
        except Exception:  # a bad file can raise nearly anything
            raise InputError(f"{path} is cut short or another kind of file; {remedy}") from None
    if not intact:
        raise InputError(f"{path} is damaged: a checksum fails; {remedy}")
    if not isinstance(data, dict):
        raise InputError(f"{path} holds some other kind of data; {remedy}")
    return data
