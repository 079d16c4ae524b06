"""Game records: one JSON object a line, so that anyone can check a result without our code."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dqn_snake.game.engine import DX, DY, ENDINGS, TURN_FOR, TURNED, WIN, Boards, Point
from dqn_snake.inputs import InputError, Size, check_board, check_name

VERSION = 1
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

    @classmethod
    def begin(cls, boards: Boards, index: int = 0) -> "Record":
        size = int(boards.width[index]), int(boards.height[index])
        return cls(size, boards.snake(index).tolist(), [boards.food[index].tolist()])

    @staticmethod
    def note_moves(records: Sequence["Record"], boards: Boards) -> None:
        """Add to each record the move that its board has just made."""
        facts = boards.heading.tolist(), boards.ending.tolist(), boards.length.tolist()
        for index, (record, heading, ending, length) in enumerate(
            zip(records, *facts, strict=True)
        ):
            record.headings.append(heading)
            record.ending = ENDINGS.get(ending)
            if length == len(record.snake) + len(record.foods) and ending != WIN:  # all are eaten
                record.foods.append(boards.food[index].tolist())

    def position(self, moves: int) -> Boards:
        """The board after this many of the moves, by the rules."""
        boards = Boards([self.board], np.zeros(1, np.uint64))
        boards.place(0, self.snake, self.foods[0])
        boards.replay(np.frombuffer(bytes(self.headings[:moves]), np.uint8), np.array(self.foods))
        return boards

    def headings_faced(self) -> bytearray:
        """The heading at the start and after each move. A file may ask for reversals."""
        faced, after = bytearray(self.position(0).heading.tolist()), TAKEN.tolist()
        for asked in self.headings:
            faced.append(after[faced[-1]][asked])
        return faced

    def meals(self) -> list[int]:
        """The moves, counted from 1, that took the head onto the food."""
        taken = np.frombuffer(self.headings_faced(), np.uint8)[1:]
        heads = self.snake[0] + np.column_stack([DX[taken], DY[taken]]).cumsum(axis=0)
        foods, meals = iter(map(list, self.foods)), []
        food: list[int] | None = next(foods)
        for move, head in enumerate(heads.tolist(), start=1):
            if head == food:
                meals.append(move)
                food = next(foods, None)
        return meals

    def to_line(self, **extra: Any) -> str:
        """The record as a line of a file. A reader finds `extra` in `line`."""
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
    record = Record(board, data["snake"], data["foods"], headings, ending, data)

    end = record.position(len(headings))
    if end.moves[0] < len(headings) or ENDINGS.get(int(end.ending[0])) != ending:
        raise InputError(
            f"by the rules it does not end in '{ending}' at move {len(headings)} "
            f"(they lead as far as move {end.moves[0]}); mend or delete this line"
        )
    return record
