"""Game records: one JSON object a line, so that anyone can check a result without our code."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.geometry import TURN_FOR, TURNED, Point
from dqn_snake.game.moves import ENDINGS, PLAYING, RULE
from dqn_snake.game.rules import Rules, map_of
from dqn_snake.inputs import InputError, Size, check_board, check_name

VERSION = 2  # of a record with walls, wrap or several foods; a plain one is still of version 1
PLAIN: dict[str, Any] = {"walls": [], "wrap": False, "at_once": 1}  # keys that are left out
LETTERS = b"UDLR"  # by heading
TO_LETTERS = bytes.maketrans(bytes(range(4)), LETTERS)
TO_HEADINGS = bytes.maketrans(LETTERS, bytes(range(4)))
TAKEN = np.take_along_axis(TURNED, TURN_FOR, axis=1)  # TAKEN[heading, asked] is the next heading


@dataclass
class Record:
    board: Size
    snake: list[Point]  # at the start, head first
    foods: list[Point]  # in the order of appearance
    headings: bytearray = field(default_factory=bytearray)  # the one taken at each move
    ending: str | None = None
    line: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)  # as it was read
    walls: list[Point] = field(default_factory=list)
    wrap: bool = False
    at_once: int = 1  # the number of foods

    @classmethod
    def begin(cls, boards: Boards, index: int = 0) -> "Record":
        size, rules = boards.size(index), boards.rules(index)
        snake, foods = boards.snake(index).tolist(), boards.foods(index).tolist()
        walls = boards.wall_cells(index).tolist()
        return cls(size, snake, foods, walls=walls, wrap=rules.wrap, at_once=rules.foods)

    @staticmethod
    def note_moves(records: Sequence["Record"], boards: Boards) -> None:
        """Add to each record the move that its board has just made."""
        taken = boards.length + boards.games["lying"]  # this grows by one with each new food
        facts = boards.heading.tolist(), boards.ending.tolist(), taken.tolist()
        for index, (record, heading, ending, cells) in enumerate(zip(records, *facts, strict=True)):
            record.headings.append(heading)
            record.ending = ENDINGS.get(ending)
            if cells > len(record.snake) + len(record.foods):
                record.foods.append(boards.foods(index)[-1].tolist())

    @property
    def rules(self) -> Rules:
        """With this game's own walls as a map."""
        return Rules(map_of(self.board, self.walls) if self.walls else "", self.wrap, self.at_once)

    @property
    def open_cells(self) -> int:
        return self.board[0] * self.board[1] - len(self.walls)

    @property
    def first_foods(self) -> int:
        """How many of `foods` lie at the start. After each meal the next one, if any, appears."""
        return min(self.at_once, self.open_cells - len(self.snake))

    def position(self, moves: int) -> Boards:
        """The board after this many of the moves, by the rules."""
        boards = self._replay(moves)[0]
        at_end = boards.moves[0] == len(self.headings) and boards.ending[0] == PLAYING
        if at_end and self.ending == ENDINGS[RULE]:  # one in SnakeEnv.step, unknown to the engine
            boards.games["ending"] = RULE
        return boards

    def heads(self) -> np.ndarray:
        """(moves, 2): the x and y of the head after each move. A fatal move leaves it in place."""
        return self._replay(len(self.headings))[1]

    def headings_faced(self) -> bytearray:
        """The heading at the start and after each move. A file may ask for reversals."""
        faced, after = bytearray(self.position(0).heading.tolist()), TAKEN.tolist()
        for asked in self.headings:
            faced.append(after[faced[-1]][asked])
        return faced

    def meals(self) -> list[int]:
        """The moves, counted from 1, that took the head onto a food."""
        return (np.flatnonzero(self._replay(len(self.headings))[2]) + 1).tolist()

    def eaten(self) -> list[int]:
        """For each meal, the index in `foods` of the food that it took."""
        _, heads, ate = self._replay(len(self.headings))
        waiting: dict[Point, list[int]] = {}
        for index, (x, y) in reversed(list(enumerate(self.foods))):
            waiting.setdefault((x, y), []).append(index)
        return [waiting[x, y].pop() for x, y in heads[ate].tolist()]

    def to_line(self, **extra: Any) -> str:
        """The record as a line of a file. A reader finds `extra` in `line`."""
        moves = self.headings.translate(TO_LETTERS).decode()
        rules = {key: getattr(self, key) for key in PLAIN if getattr(self, key) != PLAIN[key]}
        start = {"version": VERSION if rules else 1, "board": self.board} | rules
        game = {"snake": self.snake, "foods": self.foods, "moves": moves, "ending": self.ending}
        return json.dumps(start | game | extra) + "\n"

    def _replay(self, moves: int) -> tuple[Boards, np.ndarray, np.ndarray]:
        boards = Boards([self.board], np.zeros(1, np.uint64), self.rules)
        boards.place(0, self.snake, self.foods[: self.first_foods])
        headings = np.frombuffer(bytes(self.headings[:moves]), np.uint8)
        return boards, *boards.replay(headings, np.array(self.foods))


def read_records(path: Path) -> list[Record]:
    """Read every game, and check each one against the rules."""
    records = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, start=1):
            try:
                records += [_parse(json.loads(line))] if line.strip() else []
            except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
                cause = str(error) if isinstance(error, InputError) else _blame(error)
                raise InputError(f"{path}, line {number}: {cause}") from None
    if not records:
        raise InputError(f"{path} holds no game; write one with evaluate_dqn.py --record")
    return records


def _blame(error: Exception) -> str:
    cause = f"the field {error} is missing" if isinstance(error, KeyError) else "not a game record"
    return f"{cause}; mend or delete this line"


def _parse(data: dict[str, Any]) -> Record:
    if data["version"] > VERSION:
        raise InputError(f"version {data['version']} is newer than this release; update DQN Snake")
    letters = data["moves"].encode()
    if letters.strip(LETTERS):
        raise InputError("moves must be the letters U, D, L and R")
    board, foods = check_board(data["board"]), np.array(data["foods"])
    if foods.dtype.kind != "i" or foods.shape[1:] != (2,) or ((foods < 0) | (foods >= board)).any():
        raise InputError("foods must be [x, y] cells on the board")
    ending = check_name("ending", data["ending"], ENDINGS.values())
    headings = bytearray(letters.translate(TO_HEADINGS))
    rules = {key: data[key] for key in PLAIN if key in data}
    record = Record(board, data["snake"], data["foods"], headings, ending, data, **rules)
    if len(set(map(tuple, record.walls))) < len(record.walls):
        raise InputError("walls must list each cell only once")
    if len(foods) < record.first_foods:
        raise InputError(f"foods must begin with the {record.first_foods} that lie at the start")

    end = record.position(len(headings))
    if end.moves[0] < len(headings) or ENDINGS.get(int(end.ending[0])) != ending:
        raise InputError(
            f"by the rules it does not end in '{ending}' at move {len(headings)} "
            f"(they lead as far as move {end.moves[0]}); mend or delete this line"
        )
    return record
