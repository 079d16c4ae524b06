"""Tables for the terminal and as CSV, and result files that never replace earlier ones."""

import csv
import io
import unicodedata
from itertools import count
from pathlib import Path
from typing import Any

from dqn_snake.storage.files import write_bytes


def aligned(lines: list[list[str]]) -> str:
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]

    def padded(line: list[str]) -> list[str]:
        return [cell + " " * (room - _width(cell)) for cell, room in zip(line, widths, strict=True)]

    return "\n".join("  ".join(padded(line)).rstrip() for line in lines)


def as_csv(rows: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows({name: _as_text(cell) for name, cell in row.items()} for row in rows)
    # Without the mark at its start, Excel garbles a file with Chinese in it.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def write_together(stem: Path, files: dict[str, bytes]) -> str:
    """Write a file for each ending. Earlier ones that differ are kept. Say what was done."""

    def paths(mark: str = "") -> list[Path]:
        return [Path(f"{stem}{mark}{ending}") for ending in files]

    new = dict(zip(paths(), files.values(), strict=True))
    said = f"Wrote {', '.join(map(str, new))}."
    stem.parent.mkdir(parents=True, exist_ok=True)
    if any(path.exists() and path.read_bytes() != data for path, data in new.items()):
        mark = next(f"-old{n}" for n in count(1) if not any(map(Path.exists, paths(f"-old{n}"))))
        for path, kept in zip(new, paths(mark), strict=True):
            if path.exists():
                write_bytes(kept, path.read_bytes())
        said += f"\nThe earlier files are kept as {stem}{mark}*."
    for path, data in new.items():
        write_bytes(path, data)
    return said


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name such as =1+1 as a formula, but not after an apostrophe."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def _width(text: str) -> int:
    """In a terminal, a Chinese character takes two columns."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)
