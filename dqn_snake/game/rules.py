"""The rules that can be chosen: walls, wrapping edges, the number of foods, and one's own.

They are data, which the one engine plays by. A map is kept as one line of text, such as
`..../.##./..../....`, so that a model or a run does not need the map's file.
"""

import operator
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dqn_snake.game.checks import check_whole
from dqn_snake.game.walls import WALLS, cut_off
from dqn_snake.inputs import MAX_SIDE, MIN_SIDE, InputError, Size, check_board, format_board
from dqn_snake.jit import kernel

START_LENGTH = 3

SOLID, OPEN, NEXT_ROW = "#", ".", "/"
FRAME = "="  # stands at both ends of a map that was drawn inside a frame, which it leaves out
STORED_MAP = re.compile(rf"(=?)([#.]{{{MIN_SIDE},}}(/[#.]+)+)\1")
LARGEST_FILE = 2**20  # bytes; the largest map takes an eighth of that


@dataclass(frozen=True, order=True)
class Rules:
    """Without arguments, the plain game."""

    walls: str = ""  # a name in WALLS, or a map. A file's path is replaced by the map in it.
    wrap: bool = False  # leaving by one edge enters by the opposite one
    foods: int = 1  # that lie at once
    rule: str = ""  # a name in RULES, the table of own_rules.py

    def __post_init__(self) -> None:
        if not isinstance(self.wrap, bool | np.bool_):
            raise InputError(f"wrap must be True or False, not {self.wrap!r}")
        given, walls = self.walls, read_walls(self.walls)
        framed = walls.startswith(FRAME) and walls not in WALLS  # then its edges are walls
        object.__setattr__(self, "walls", walls.strip(FRAME) if framed else walls)
        object.__setattr__(self, "wrap", bool(self.wrap) and not framed)
        object.__setattr__(self, "rule", read_rule(self.rule))
        object.__setattr__(self, "foods", check_whole("foods", self.foods, 1))
        if (size := self.board) and (fault := _fault_of(_cells(self.walls), size, self.wrap)):
            raise InputError(f"{'the map' if given == walls else given}: {fault}")

    def __str__(self) -> str:
        """A few words for a heading, such as "rocks, wrapping edges"."""
        solid = self.walls.count(SOLID)
        walls = f"a map of {solid} wall cell{'s' * (solid != 1)}" if self.board else self.walls
        parts = walls, "wrapping edges" * self.wrap, f"{self.foods} foods" * (self.foods > 1)
        return ", ".join(filter(None, [*parts, self.rule])) or "plain rules"

    @property
    def board(self) -> Size | None:
        """The size of the map, if there is one."""
        if not self.walls or self.walls in WALLS:
            return None
        return self.walls.index(NEXT_ROW), self.walls.count(NEXT_ROW) + 1

    @property
    def cuts_lanes(self) -> bool:
        """Whether it has a map with other walls than 2 x 2 blocks on even coordinates."""
        if not (self.board and SOLID in self.walls):
            return False
        walls = _cells(self.walls)
        return not np.array_equal(walls, walls[::2, ::2].repeat(2, axis=0).repeat(2, axis=1))

    def draw_walls(self, size: Size, rng: Any) -> np.ndarray:
        """(height, width): the walls of one game. Only an entry of WALLS uses the generator."""
        if self.walls not in WALLS:
            return _cells(self.walls) if self.walls else np.zeros(size[::-1], bool)
        walls = np.ascontiguousarray(WALLS[self.walls](size, rng), bool)
        if fault := _fault_of(walls, size, self.wrap):
            raise InputError(f"the walls '{self.walls}' on {format_board(size)}: {fault}")
        return walls


class Level(NamedTuple):
    """All that is settled before a game starts."""

    size: Size
    rules: Rules


def check_level(size: Any, rules: Rules) -> Level:
    size = check_board(size)
    if not isinstance(rules, Rules):
        raise InputError(f"rules must be given as Rules(...), not {rules!r}")
    if rules.board not in (None, size):
        raise InputError(
            f"the map is {format_board(rules.board or size)}, so the board cannot be "
            f"{format_board(size)}; leave the board out"
        )
    if not 1 <= START_LENGTH < max(size):
        raise InputError(
            f"a snake of START_LENGTH = {START_LENGTH} cannot start on {format_board(size)}"
        )
    return Level(size, rules)


def read_walls(text: str | os.PathLike[str] | None) -> str:
    """The stored form of a name in WALLS or of a map's file. A stored form stays as it is."""
    if text in (None, "", "none"):
        return ""
    if not isinstance(text, str | os.PathLike):
        raise InputError(f"walls must be a map's file or one of: {', '.join(WALLS)}")
    if isinstance(text, str) and text in WALLS:
        return text
    if isinstance(text, str) and (stored := STORED_MAP.fullmatch(text)):
        _check_map(stored[2].split(NEXT_ROW), "the map")
        return text
    rows = _read_rows(_lines_of(Path(text)), str(text))
    inside = _inside_frame(rows)
    _check_map(inside or rows, str(text))
    return FRAME + NEXT_ROW.join(inside) + FRAME if inside else NEXT_ROW.join(rows)


def read_rule(text: str | None) -> str:
    if not isinstance(text, str | None):
        raise InputError("rule must be a name; enter the function in RULES, and give its name")
    return "" if text in (None, "none") else str(text).strip()


def map_of(size: Size, walls: Iterable[Iterable[int]]) -> str:
    """The stored form of a map with walls on these (x, y) cells."""
    rows = [[OPEN] * size[0] for _ in range(size[1])]
    for x, y in (map(operator.index, cell) for cell in walls):
        if not (0 <= x < size[0] and 0 <= y < size[1]):
            raise InputError(f"the wall at ({x}, {y}) lies off the {format_board(size)} board")
        rows[y][x] = SOLID
    return NEXT_ROW.join(map("".join, rows))


def _fault_of(walls: np.ndarray, size: Size, wrap: bool) -> str:
    """Why no game can be played among these walls, if that is so."""
    width, height = size
    if walls.shape != (height, width):
        return f"the shape must be (height, width), not {walls.shape}"
    if not _has_run(walls, START_LENGTH + 1):
        return f"no room to start; a row or a column needs {START_LENGTH + 1} open cells in a line"
    if not (lost := cut_off(walls, wrap)):
        return ""
    places = [
        f"row {y + 1}, column {x + 1}" for y, x in (divmod(lost, width), np.argwhere(~walls)[0])
    ]
    return f"{places[0]} cannot be reached from {places[1]}; open a way there, or wall it in"


def _lines_of(path: Path) -> list[str]:
    try:
        if not path.expanduser().is_file():
            raise InputError(f"'{path}' is neither a map's file nor one of: {', '.join(WALLS)}")
        with path.expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read the map {path}: {error.strerror}") from None
    if len(text) > LARGEST_FILE:
        raise InputError(f"{path} is too large for a map; use sides of at most {MAX_SIDE}")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save the map as plain text in UTF-8")
    return text.split("\n")


def _read_rows(lines: list[str], source: str) -> list[str]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if not filled:
        raise InputError(f"{source} is empty; draw a map with # for a wall and . for an open cell")
    rows = [line.rstrip() for line in lines[filled[0] : filled[-1] + 1]]
    for number, row in enumerate(rows, start=filled[0] + 1):
        if other := re.search(r"[^#.]", row):
            raise InputError(
                f"{source}, line {number}, column {other.end()}: {other[0]!r} is neither "
                f"# (a wall) nor . (an open cell); replace each {other[0]!r} with one of those"
            )
        if len(row) != len(rows[0]):
            raise InputError(
                f"{source}, line {number}: {len(row)} cells, but the first row has {len(rows[0])}; "
                "fill the shorter rows up with # or ."
            )
    return rows


def _inside_frame(rows: list[str]) -> list[str]:
    """What a frame of any thickness encloses. Empty without one, or if no board would be left."""
    walls = _cells(NEXT_ROW.join(rows))
    if walls.all() or not (walls[[0, -1]].all() and walls[:, [0, -1]].all()):
        return []
    y, x = np.nonzero(~walls)
    inside = [row[x.min() : x.max() + 1] for row in rows[y.min() : y.max() + 1]]
    return inside if min(len(inside), len(inside[0])) >= MIN_SIDE else []


def _check_map(rows: list[str], source: str) -> None:
    try:
        if len(set(map(len, rows))) > 1:
            raise InputError("its rows differ in length; fill the shorter ones up with # or .")
        check_board((len(rows[0]), len(rows)))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _cells(stored: str) -> np.ndarray:
    return np.array([list(row) for row in stored.split(NEXT_ROW)]) == SOLID


@kernel
def _has_run(walls: np.ndarray, cells: int) -> bool:
    """Do so many open cells lie side by side in some row or column?"""
    down = np.zeros(walls.shape[1], np.int64)
    for y in range(walls.shape[0]):
        across = 0
        for x in range(walls.shape[1]):
            across, down[x] = (0, 0) if walls[y, x] else (across + 1, down[x] + 1)
            if max(across, down[x]) == cells:
                return True
    return False


PLAIN = Rules()
