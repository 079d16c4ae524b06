"""The versions of our files, and reading and writing those that torch stores."""

import pickle
import re
import zipfile
from pathlib import Path
from typing import IO, Any

import torch

from dqn_snake.inputs import InputError
from dqn_snake.storage.files import replacing

VERSIONS = {"model": 3, "checkpoint": 4, "run": 4}
ZIP = b"PK\x03\x04"  # how torch's files begin
BEFORE_ZIP = b"\x80\x02\x8a\x0al"  # and how they did up to torch 1.5
OUT_OF_MEMORY = r"DefaultCPUAllocator|out of memory|bad_alloc"


def header(kind: str) -> dict[str, Any]:
    return {"format": f"dqn-snake {kind}", "version": VERSIONS[kind]}


def check_header(data: dict[str, Any], kind: str, path: Path, remedy: str) -> None:
    for other in VERSIONS.keys() - {kind}:
        if data.get("format") == header(other)["format"]:
            raise InputError(f"{path} is a {other}, not a {kind} file; {remedy}")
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
    with path.open("rb") as file:
        try:
            data = _load(file)
        except InputError as cause:
            raise InputError(f"{path} {cause}; {remedy}") from None
        except Exception as error:  # a bad file can raise nearly anything
            if is_out_of_memory(error):
                raise
            raise InputError(f"{path} is cut short or damaged; {remedy}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} holds some other kind of data; {remedy}")
    return data


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU and on Apple's GPU, torch raises a plain RuntimeError."""
    said = isinstance(error, RuntimeError) and re.search(OUT_OF_MEMORY, str(error))
    return bool(said) or isinstance(error, MemoryError)


def _load(file: IO[bytes]) -> Any:
    start = file.read(len(BEFORE_ZIP))
    if not start:
        raise InputError("is empty")
    if start.startswith(ZIP):
        _check_archive(file)
    elif start != BEFORE_ZIP:
        raise InputError("is another kind of file than torch.save writes")
    file.seek(0)
    try:
        return torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if not (named := re.search(r"GLOBAL ([\w.]+)", str(error))):
            raise
        raise InputError(
            f"holds a Python object ({named[1]}), and opening that could run code; "
            "only plain data such as network.state_dict() is read"
        ) from None


def _check_archive(file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        # torch checks no checksums, and skips the data of an entry marked as a folder.
        names = {name.partition("/")[2] for name in archive.namelist()}
        if archive.testzip():
            raise InputError("is damaged: a checksum fails")
        if "data.pkl" not in names:
            raise InputError("is another kind of zip file than torch.save writes")
        if "constants.pkl" in names:
            raise InputError("is a TorchScript program, and only network.state_dict() is read")
        if any(entry.external_attr & 0x10 for entry in archive.infolist()):
            raise InputError("is damaged")
