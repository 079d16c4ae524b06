"""Reading what a learning platform exports. A zip counts as a folder, and is never unpacked."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from dqn_snake.inputs import InputError

CODE = (".py", ".py.txt")  # Notepad likes to add its own ending
CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "homework_solutions"}
CLUTTER |= {"Thumbs.db", "desktop.ini"}
DEEPEST_ZIP, MOST_CODE = 4, 2**20  # zips within zips; bytes in a file
UTF_8_FLAG = 0x800


class Entry(NamedTuple):
    path: tuple[str, ...]  # of a folder or a zip, it ends with ""
    code: bytes | None = None  # only Python files are read
    trouble: str = ""  # why it could not be read


def read_all(source: Path) -> list[Entry]:
    """Everything in a folder or a zip, however deep, less what systems and editors leave there."""
    if source.is_dir():
        return list(_in_folder(source, ()))
    if not zipfile.is_zipfile(source):
        raise InputError(f"{source} is not a folder or a zip; check the path")
    with source.open("rb") as file:
        return list(_in_zip(file, (), depth=1))


def _in_folder(folder: Path, inside: tuple[str, ...]) -> Iterator[Entry]:
    for child in sorted(folder.iterdir()):
        path = (*inside, _decoded(os.fsencode(child.name)))
        if _is_clutter(path[-1]):
            continue
        try:
            if child.is_symlink():
                yield Entry((*path, ""), trouble="it is a link")
            elif child.is_dir():
                yield Entry((*path, ""))
                yield from _in_folder(child, path)
            else:
                with child.open("rb") as file:
                    yield from _in_file(file, path, depth=0)
        except OSError as error:
            yield Entry((*path, ""), trouble=str(error.strerror))


def _in_zip(file: IO[bytes], inside: tuple[str, ...], depth: int) -> Iterator[Entry]:
    try:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                names = re.split(r"[/\\]", _name_of(member))
                path = (*inside, *(name for name in names if name not in ("", ".")))
                if path == inside or any(map(_is_clutter, path)):
                    continue
                if not names[-1]:
                    yield Entry((*path, ""))
                    continue
                with archive.open(member) as inner:
                    yield from _in_file(inner, path, depth)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        yield Entry((*inside, ""), trouble="the zip is damaged, locked or of an unknown kind")


def _in_file(file: IO[bytes], path: tuple[str, ...], depth: int) -> Iterator[Entry]:
    name = path[-1].lower()
    if name.endswith(".zip") and depth < DEEPEST_ZIP:
        folder = (*path[:-1], path[-1][: -len(".zip")])
        yield Entry((*folder, ""))
        yield from _in_zip(io.BytesIO(file.read()), folder, depth + 1)
    elif name.endswith(CODE):
        code = file.read(MOST_CODE + 1)
        yield Entry(path, code) if len(code) <= MOST_CODE else Entry(path, None, "it is too large")
    elif name.endswith((".rar", ".7z", ".tar", ".gz")):
        yield Entry((*path, ""), trouble="only zips are opened, so unpack it first")
    else:
        yield Entry(path)


def _name_of(member: zipfile.ZipInfo) -> str:
    """Python reads a name that is not marked as UTF-8 as code page 437, which it seldom is."""
    is_marked = member.flag_bits & UTF_8_FLAG
    return _decoded(member.orig_filename.encode("utf-8" if is_marked else "cp437"))


def _decoded(name: bytes) -> str:
    """A Mac writes UTF-8 with its accents apart, and a Chinese Windows writes GBK."""
    for encoding in ("utf-8", "gbk"):
        with suppress(UnicodeDecodeError):
            return unicodedata.normalize("NFC", name.decode(encoding))
    return name.decode("cp437")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in CLUTTER
