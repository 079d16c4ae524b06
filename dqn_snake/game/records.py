"""Game records: one JSON object a line, so that anyone can check a result without our code."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dqn_snake.game.engine import ENDINGS, Boards, Point
from dqn_snake.inputs import InputError, Size, check_board, check_name

VERSION = 1
LETTERS = b"UDLR"  # by heading
TO_LETTERS = bytes.maketrans(bytes(range(4)), LETTERS)
TO_HEADINGS = bytes.maketrans(LETTERS, bytes(range(4)))


@dataclass
class Record:
    board: Size
    snake: list[Point]  # at the start, head first
    foods: list[Point]  # in the order of appearance
    headings: bytearray = field(default_factory=bytearray)  # the one taken at each move
    ending: str | None = None

    @classmethod
    def begin(cls, boards: Boards, index: int = 0) -> "Record":
        size = int(boards.width[index]), int(boards.height[index])
        return cls(size, boards.snake(index).tolist(), [boards.food[index].tolist()])

    @staticmethod
    def note_moves(records: Sequence["Record"], boards: Boards) -> None:
        """Add to each record the move that its board has just made."""
        facts = np.column_stack([boards.heading, boards.ending, boards.food]).tolist()
        for record, (heading, ending, *food) in zip(records, facts, strict=True):
            record.headings.append(heading)
            record.ending = ENDINGS.get(ending)
            if food != record.foods[-1]:
                record.foods.append(food)

    def position(self, moves: int) -> Boards:
        """The board after this many of the moves, by the rules."""
        boards = Boards([self.board], np.zeros(1, np.uint64))
        boards.place(0, self.snake, self.foods[0])
        boards.replay(np.frombuffer(bytes(self.headings[:moves]), np.uint8), np.array(self.foods))
        return boards

    def to_line(self, **extra: Any) -> str:
        """The record as a line of a file. Readers pass over the keys of `extra`."""
        moves = self.headings.translate(TO_LETTERS).decode()
        start = {"version": VERSION, "board": self.board, "snake": self.snake, "foods": self.foods}
        return json.dumps(start | {"moves": moves, "ending": self.ending} | extra) + "\n"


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
    record = Record(board, data["snake"], data["foods"], headings, ending)

    end = record.position(len(headings))
    if end.moves[0] < len(headings) or ENDINGS.get(int(end.ending[0])) != ending:
        raise InputError(
            f"by the rules it does not end in '{ending}' at move {len(headings)} "
            f"(they lead as far as move {end.moves[0]}); mend or delete this line"
        )
    return record
