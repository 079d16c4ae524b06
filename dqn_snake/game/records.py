"""Game records: one JSON object a line, so that anyone can check a result without our code."""

import json
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.food import add_food, foods_missing, forget_eaten, is_empty, nearest_food
from dqn_snake.game.geometry import (
    TURN_FOR,
    TURNED,
    Game,
    Point,
    cell_at,
    neighbour,
    point_of,
    points_of,
)
from dqn_snake.game.hazards import set_hazard
from dqn_snake.game.moves import ENDINGS, PLAYING, RULE, ending_of, make_move, mark_head
from dqn_snake.game.rules import Rules, map_of
from dqn_snake.inputs import InputError, Size, check_board, check_name
from dqn_snake.jit import kernel

VERSION = 3  # of a record under a rule of one's own; with other rules it is 2, and without any 1
PLAIN: dict[str, Any] = {"walls": [], "wrap": False, "at_once": 1, "rule": "", "hazards": []}
LETTERS = b"UDLR"  # by heading
HEAD, MEAL, BROUGHT = range(3)  # the columns that `play_on` returns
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
    rule: str = ""  # only its name, for `hazards` says all that it did
    hazards: list[list[int]] = field(default_factory=list)  # after which move, x, y, 1 if laid
    _lying: set[Point] = field(default_factory=set, compare=False, repr=False)  # while it is noted

    @classmethod
    def begin(cls, boards: Boards, index: int = 0) -> "Record":
        size, rules = boards.size(index), boards.rules(index)
        snake, foods = boards.snake(index).tolist(), boards.foods(index).tolist()
        walls = boards.wall_cells(index).tolist()
        record = cls(size, snake, foods, walls=walls, wrap=rules.wrap, at_once=rules.foods)
        record.rule = rules.rule
        record._note_hazards(boards, index)
        return record

    @staticmethod
    def note_moves(records: Sequence["Record"], boards: Boards) -> None:
        """Add to each record the move that its board has just made."""
        taken = boards.length + boards.games["lying"]  # this grows by one with each new food
        facts = boards.heading.tolist(), boards.ending.tolist(), taken.tolist()
        for index, (record, heading, ending, cells) in enumerate(zip(records, *facts, strict=True)):
            record.headings.append(heading)
            record.ending = ENDINGS.get(ending)
            if new := cells - len(record.snake) - len(record.foods):
                record.foods += boards.foods(index)[-new:].tolist()
            if record.rule:
                record._note_hazards(boards, index)

    def _note_hazards(self, boards: Boards, index: int) -> None:
        now, move = {(x, y) for x, y in boards.hazard_cells(index).tolist()}, len(self.headings)
        self.hazards += [[move, *cell, int(cell in now)] for cell in sorted(now ^ self._lying)]
        self._lying = now

    @property
    def rules(self) -> Rules:
        """With this game's own walls as a map. Its `rule` need not exist to replay it."""
        walls = map_of(self.board, self.walls) if self.walls else ""
        return Rules(walls, self.wrap, self.at_once, self.rule)

    @property
    def open_cells(self) -> int:
        """The length that wins, with the hazards that lie after the last move."""
        lying = sum(2 * laid - 1 for *_, laid in self.hazards)
        return self.board[0] * self.board[1] - len(self.walls) - lying

    @property
    def first_foods(self) -> int:
        """How many of `foods` lie at the start. The others appear after meals."""
        return min(self.at_once, self.board[0] * self.board[1] - len(self.walls) - len(self.snake))

    def position(self, moves: int) -> Boards:
        """The board after this many of the moves, by the rules."""
        return self.replay(moves)[0]

    def play_on(self, boards: Boards, first: int, last: int) -> np.ndarray:
        """Play one board on from move `first` to move `last`, or as far as the rules allow.

        Return a row for each move: the head's cell, 1 for a meal, and the foods that it brought.
        """
        headings = np.frombuffer(bytes(self.headings[first:last]), np.uint8)
        foods = np.array(self.foods[boards.length[0] - len(self.snake) :]).reshape(-1, 2)
        since, until = (
            bisect(self.hazards, move, key=lambda row: row[0]) for move in (first, last)
        )
        changes = np.array(self.hazards[since:until], np.int64).reshape(-1, 4)
        facts = _play_on(*boards.rows(0), headings, foods.astype(np.int64), changes, first)
        at_end = first + len(facts) == len(self.headings) and boards.ending[0] == PLAYING
        if at_end and self.ending == ENDINGS[RULE]:  # it was ended without a hazard
            boards.games["ending"] = RULE
        return facts

    def heads(self) -> np.ndarray:
        """(moves, 2): the x and y of the head after each move. A fatal move leaves it in place."""
        boards, facts = self.replay(len(self.headings))
        return points_of(boards.games, facts[:, HEAD].astype(np.int32))

    def headings_faced(self) -> bytearray:
        """The heading at the start and after each move. A file may ask for reversals."""
        faced, after = bytearray(self.position(0).heading.tolist()), TAKEN.tolist()
        for asked in self.headings:
            faced.append(after[faced[-1]][asked])
        return faced

    def meals(self) -> list[int]:
        """The moves, counted from 1, that took the head onto a food."""
        return (np.flatnonzero(self.replay(len(self.headings))[1][:, MEAL]) + 1).tolist()

    def food_spans(self) -> list[list[int]]:
        """For each food: its x and y, the move that brought it, and the move that ate it."""
        boards, facts = self.replay(len(self.headings))
        brought = [0] * self.first_foods + np.arange(1, len(facts) + 1).repeat(
            facts[:, BROUGHT]
        ).tolist()
        spans = [
            [*food, move, len(facts) + 1] for food, move in zip(self.foods, brought, strict=False)
        ]
        waiting: dict[Point, list[list[int]]] = {}
        for span in reversed(spans):
            waiting.setdefault((span[0], span[1]), []).append(span)
        for move in np.flatnonzero(facts[:, MEAL]).tolist():
            waiting[point_of(boards.games[0], facts[move, HEAD])].pop()[-1] = move + 1
        return spans

    def to_line(self, **extra: Any) -> str:
        """The record as a line of a file. A reader finds `extra` in `line`."""
        moves = self.headings.translate(TO_LETTERS).decode()
        rules = {key: getattr(self, key) for key in PLAIN if getattr(self, key) != PLAIN[key]}
        start = {
            "version": VERSION if self.rule else 2 if rules else 1,
            "board": self.board,
        } | rules
        game = {"snake": self.snake, "foods": self.foods, "moves": moves, "ending": self.ending}
        return json.dumps(start | game | extra) + "\n"

    def replay(self, moves: int) -> tuple[Boards, np.ndarray]:
        """The board after so many moves from the start, and what `play_on` says of them."""
        boards = Boards([self.board], np.zeros(1, np.uint64), self.rules)
        boards.place(0, self.snake, self.foods[: self.first_foods])
        for _, x, y, laid in takewhile(lambda row: row[0] == 0, self.hazards):
            if set_hazard(boards.games[0], boards.expiry[0], x, y, bool(laid)):
                raise InputError(f"no hazard can lie at ({x}, {y}) at the start")
        return boards, self.play_on(boards, 0, moves)


@kernel
def _play_on(
    game: Game,
    expiry: np.ndarray,
    trail: np.ndarray,
    foods: np.ndarray,
    marks: np.ndarray,
    asked: np.ndarray,
    listed: np.ndarray,  # the foods in the order of appearance, from those that lie now
    changes: np.ndarray,  # to the hazards
    first: int,
) -> np.ndarray:
    """A move after which a food or a hazard cannot lie where it is listed does not count."""
    facts, laid, changed = np.zeros((len(asked), 3), np.int64), game.lying, 0
    for made in range(len(asked)):
        if game.ending != PLAYING:
            return facts[:made]
        turn, hunger = TURN_FOR[game.heading, asked[made]], game.hunger
        ending = ending_of(game, expiry, neighbour(game, game.head, TURNED[game.heading, turn]))
        facts[made, MEAL] = make_move(game, expiry, trail, turn, ending)
        mark_head(game, trail, marks, hunger, facts[made, MEAL] > 0)
        facts[made, HEAD] = game.head
        forget_eaten(game, foods)
        while facts[made, MEAL] and foods_missing(game) > 0:
            cell = cell_at(game, listed[laid, 0], listed[laid, 1]) if laid < len(listed) else 0
            if not is_empty(game, expiry, cell):  # cell 0 is a wall
                return facts[:made]
            add_food(game, expiry, foods, cell)
            laid, facts[made, BROUGHT] = laid + 1, facts[made, BROUGHT] + 1
        while changed < len(changes) and changes[changed, 0] == first + made + 1:
            x, y, lay = changes[changed, 1], changes[changed, 2], changes[changed, 3] > 0
            if set_hazard(game, expiry, x, y, lay):
                return facts[:made]
            changed += 1
        game.food, game.scented = nearest_food(game, foods), False
    return facts


def read_records(path: Path) -> list[Record]:
    """Read every game, and check each one against the rules."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            records = [
                _read(line, f"{path}, line {n}") for n, line in enumerate(file, 1) if line.strip()
            ]
    except MemoryError:
        raise InputError(
            f"{path} is too large for the memory; give a file of fewer games"
        ) from None
    if not records:
        raise InputError(f"{path} holds no game; write one with evaluate_dqn.py --record")
    return records


def _read(line: str, place: str) -> Record:
    try:
        return _parse(json.loads(line))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        cause = (
            f"the field {error} is missing" if isinstance(error, KeyError) else "not a game record"
        )
        cause = str(error) if isinstance(error, InputError) else cause
        raise InputError(
            f"{place}: {cause}" + "; mend or delete this line" * (";" not in cause)
        ) from None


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

    changes = np.array(record.hazards or np.zeros((0, 4), int))
    if (
        changes.dtype.kind != "i"
        or changes.shape[1:] != (4,)
        or (np.diff(changes[:, 0], prepend=0) < 0).any()
    ):
        raise InputError("hazards must list [move, x, y, 1 or 0] in the order of the moves")
    end, facts = record.replay(len(headings))
    if len(facts) < len(headings) or ENDINGS.get(int(end.ending[0])) != ending:
        raise InputError(
            f"by the rules it does not end in '{ending}' at move {len(headings)} "
            f"(they lead as far as move {len(facts)})"
        )
    return record
