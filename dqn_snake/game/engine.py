"""The rules of Snake, once, for a batch of boards of any sizes.

A board is a flat row of cells with a border of wall, so a step is an addition and needs no
bounds check. The snake is never shifted. Each body cell holds its *expiry*: the time on the
game's clock at which the tail will leave it. The clock ticks on every move but a meal, so

    life = expiry[cell] - game.clock

is the number of moves until the cell is vacated: 1 for the tail, 0 or less for a free cell.
"""

import copy
import operator
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dqn_snake.inputs import InputError, Size, check_board
from dqn_snake.jit import kernel

Game = Any  # one record of the GAME type below
Point = tuple[int, int]  # (x, y), from the top left

UP, DOWN, LEFT, RIGHT = range(4)
DX = np.array([0, 0, -1, 1])
DY = np.array([-1, 1, 0, 0])
REVERSE = np.array([DOWN, UP, RIGHT, LEFT])

TURN_LEFT, STRAIGHT, TURN_RIGHT = range(3)
TURNED = np.array(  # TURNED[heading, turn] is the new heading
    [[LEFT, UP, RIGHT], [RIGHT, DOWN, LEFT], [DOWN, LEFT, UP], [UP, RIGHT, DOWN]]
)
# TURN_FOR[heading, asked] is the turn that gives a heading. Asking for the reverse goes straight.
TURN_FOR = np.full((4, 4), STRAIGHT)
TURN_FOR[np.arange(4)[:, None], TURNED] = range(3)

PLAYING, WIN, WALL, BODY, STALL = range(5)
ENDINGS = {WIN: "win", WALL: "wall", BODY: "body", STALL: "stall"}

START_LENGTH = 3
STALL_LAPS = 3  # a game stalls after this many moves per cell without a meal
NEVER = 2**31 - 1  # the expiry of a wall: twice the moves that a fixed tour takes to win 256x256

GAME = np.dtype(
    [
        ("width", np.int64),
        ("height", np.int64),
        ("head", np.int64),  # a cell
        ("food", np.int64),  # a cell; the head's own once the board is full
        ("heading", np.int64),
        ("turn", np.int64),  # the last move, as a turn
        ("length", np.int64),
        ("clock", np.int64),
        ("moves", np.int64),
        ("hunger", np.int64),  # moves since the last meal
        ("ending", np.int64),
        ("random", np.uint64),  # each board has its own generator, so no game depends on another
    ]
)


class Move(NamedTuple):
    """What one move does on each board. Every array has one entry per board."""

    heading: np.ndarray  # the heading taken
    turn: np.ndarray  # the same as TURN_LEFT, STRAIGHT or TURN_RIGHT
    ate: np.ndarray
    ending: np.ndarray  # PLAYING, WIN, WALL, BODY or STALL
    distance_before: np.ndarray  # Manhattan distance from the head to the food
    distance_after: np.ndarray  # to that same food
    states: np.ndarray | None = None  # what the agent was shown before it chose
    observation: Callable[..., np.ndarray] | None = None  # the function that made those

    @property
    def won(self) -> np.ndarray:
        return self.ending == WIN

    @property
    def died(self) -> np.ndarray:
        return (self.ending == WALL) | (self.ending == BODY)

    @property
    def stalled(self) -> np.ndarray:
        return self.ending == STALL


class Boards:
    """A batch of games. Its properties are NumPy arrays with one entry per board."""

    ARRAYS = ("games", "expiry", "trail")

    def __init__(self, sizes: Sequence[Size], seeds: np.ndarray) -> None:
        width, height = np.array([check_board(size) for size in sizes]).T
        self.games = np.zeros(len(sizes), GAME)
        self.games["width"], self.games["height"], self.games["random"] = width, height, seeds
        self.expiry = np.zeros((len(sizes), ((width + 2) * (height + 2)).max()), np.int32)
        # The body in order: a ring in which trail[expiry % its size] is the cell.
        self.trail = np.zeros((len(sizes), (width * height).max()), np.int32)
        self.restart(np.arange(len(sizes)))

    def __len__(self) -> int:
        return len(self.games)

    def restart(self, which: np.ndarray) -> None:
        """Start new games on the boards with these indices."""
        _restart(self.games, self.expiry, self.trail, which)

    def preview(self, headings: np.ndarray) -> Move:
        """Say what these headings would do, and change nothing."""
        return Move(*_preview(self.games, self.expiry, headings))

    def advance(self, move: Move) -> None:
        """Make a previewed move. A game that is over stays as it is."""
        _advance(self.games, self.expiry, self.trail, move.turn, move.ate, move.ending)

    def place(self, index: int, snake: Sequence[Point], food: Point | None = None) -> None:
        """Start a game from a given position, head first. Without `food`, it is drawn."""
        game = self.games[index]
        points = check_position((int(game["width"]), int(game["height"])), snake, food)
        (x, y), (neck_x, neck_y) = points[:2]
        heading = int(np.flatnonzero((x - neck_x == DX) & (y - neck_y == DY))[0])
        cells = np.array([cell_at(game, x, y) for x, y in points])
        _lay_snake(game, self.expiry[index], self.trail[index], cells[: len(snake)], heading)
        if food is not None:
            game["food"] = cells[-1]

    def replay(self, headings: np.ndarray, foods: np.ndarray) -> None:
        """Make these moves on a single board, with given foods, for as long as the rules allow."""
        _replay(self.games, self.expiry, self.trail, headings.astype(np.int64), foods)

    def move_food(self, which: np.ndarray) -> None:
        """Draw the food anew on the boards with these indices."""
        _move_food(self.games, self.expiry, which)

    def take(self, which: np.ndarray) -> "Boards":
        """A copy of the boards with these indices."""
        part = copy.copy(self)
        for name in self.ARRAYS:
            setattr(part, name, getattr(self, name).take(which, axis=0))
        return part

    def put(self, which: np.ndarray, source: "Boards") -> None:
        """Overwrite the boards with these indices: the reverse of `take`."""
        for name in self.ARRAYS:
            getattr(self, name)[which] = getattr(source, name)

    def copy_from(self, source: "Boards", which: np.ndarray, places: np.ndarray) -> None:
        """Quicker than `put(places, source.take(which))`. Of two for one place, the first stays."""
        _copy_games(source.games, which, self.games, places)
        _copy_rows(source.expiry, which, self.expiry, places)
        _copy_rows(source.trail, which, self.trail, places)

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.ARRAYS}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in self.ARRAYS:
            getattr(self, name)[:] = state[name]

    @property
    def width(self) -> np.ndarray:
        return self.games["width"].copy()

    @property
    def height(self) -> np.ndarray:
        return self.games["height"].copy()

    @property
    def heading(self) -> np.ndarray:
        return self.games["heading"].copy()

    @property
    def length(self) -> np.ndarray:
        return self.games["length"].copy()

    @property
    def moves(self) -> np.ndarray:
        return self.games["moves"].copy()

    @property
    def ending(self) -> np.ndarray:
        return self.games["ending"].copy()

    @property
    def score(self) -> np.ndarray:
        return self.games["length"] - START_LENGTH

    @property
    def filled(self) -> np.ndarray:
        """The share of the board that the snake covers."""
        return self.games["length"] / (self.games["width"] * self.games["height"])

    @property
    def head(self) -> np.ndarray:
        """(boards, 2): x and y."""
        return _points(self.games["head"], self.games["width"])

    @property
    def food(self) -> np.ndarray:
        """(boards, 2): x and y."""
        return _points(self.games["food"], self.games["width"])

    @property
    def safe_headings(self) -> np.ndarray:
        """(boards, 4): whether asking for each heading survives the next move."""
        return np.take_along_axis(self.safe_turns, TURN_FOR[self.games["heading"]], axis=1)

    @property
    def safe_turns(self) -> np.ndarray:
        """(boards, 3): the same for each turn."""
        return _safe_turns(self.games, self.expiry)

    def snake(self, index: int) -> np.ndarray:
        """(length, 2): the x and y of one board's snake, head first."""
        game = self.games[index]
        expiries = game["clock"] + np.arange(game["length"], 0, -1)
        return _points(self.trail[index].take(expiries, mode="wrap"), game["width"])

    def life(self) -> np.ndarray:
        """(boards, y, x): each cell's life, 0 if free, and -1 beyond a smaller board's edge."""
        games = self.games[:, None, None]
        y, x = np.ogrid[: games["height"].max(), : games["width"].max()]
        inside = (x < games["width"]) & (y < games["height"])
        cells = inside * ((y + 1) * (games["width"] + 2) + x + 1)
        expiry = self.expiry[np.arange(len(self))[:, None, None], cells]
        return np.where(inside, np.maximum(expiry - games["clock"], 0), -1)


def check_position(size: Size, snake: Sequence[Point], food: Point | None) -> list[Point]:
    """Return the snake's cells and then any food as plain ints, if the rules could lead there."""
    try:
        given = [*snake] if food is None else [*snake, food]
        pairs = [(cell["x"], cell["y"]) if isinstance(cell, Mapping) else cell for cell in given]
        points = [(operator.index(x), operator.index(y)) for x, y in pairs]
    except (TypeError, ValueError, KeyError):
        raise InputError("the snake and the food must be (x, y) pairs of whole numbers") from None
    body = points[: len(snake)]
    if not START_LENGTH <= len(body) < size[0] * size[1]:
        raise InputError(f"the snake must be at least {START_LENGTH} long and leave a cell free")
    if not all(0 <= x < size[0] and 0 <= y < size[1] for x, y in points):
        raise InputError(f"the snake and the food must lie on the {size[0]}x{size[1]} board")
    if len(set(points)) < len(points):
        raise InputError("the snake must not cross itself or cover the food")
    if any(abs(ax - bx) + abs(ay - by) != 1 for (ax, ay), (bx, by) in pairwise(body)):
        raise InputError("each cell of the snake must be beside the one before it")
    return points


def _points(cells: np.ndarray, width: np.ndarray) -> np.ndarray:
    row, column = np.divmod(cells, width + 2)
    return np.stack([column - 1, row - 1], axis=-1)


@kernel
def _copy_games(source: np.ndarray, which: np.ndarray, to: np.ndarray, places: np.ndarray) -> None:
    for n in range(len(which) - 1, -1, -1):
        to[places[n]] = source[which[n]]


@kernel
def _copy_rows(source: np.ndarray, which: np.ndarray, to: np.ndarray, places: np.ndarray) -> None:
    for n in range(len(which) - 1, -1, -1):
        row, place = source[which[n]], to[places[n]]
        for cell in range(len(row)):  # numba's own slice assignment is many times slower
            place[cell] = row[cell]


# Cells


@kernel
def cell_at(game: Game, x: int, y: int) -> int:
    return (y + 1) * (game.width + 2) + x + 1


@kernel
def point_of(game: Game, cell: int) -> Point:
    row = cell // (game.width + 2)
    return cell - row * (game.width + 2) - 1, row - 1


@kernel
def neighbour(game: Game, cell: int, heading: int) -> int:
    return cell + DX[heading] + DY[heading] * (game.width + 2)


@kernel
def distance(game: Game, cell: int, other: int) -> int:
    x, y = point_of(game, cell)
    other_x, other_y = point_of(game, other)
    return abs(x - other_x) + abs(y - other_y)


@kernel
def seen_from_head(game: Game, cell: int) -> tuple[int, int]:
    """How far a cell lies ahead of the snake, and how far to its right hand."""
    x, y = point_of(game, cell)
    head_x, head_y = point_of(game, game.head)
    dx, dy = DX[game.heading], DY[game.heading]
    return (x - head_x) * dx + (y - head_y) * dy, (y - head_y) * dx - (x - head_x) * dy


@kernel
def tail_of(game: Game, trail: np.ndarray) -> int:
    return np.int64(trail[(game.clock + 1) % len(trail)])  # type: ignore[return-value]


# The rules


@kernel
def _preview(games: np.ndarray, expiry: np.ndarray, asked: np.ndarray) -> tuple[Any, ...]:
    ate = np.zeros(len(games), np.bool_)
    headings, turns, ending, before, after = np.zeros((5, len(games)), np.int64)
    for i, game in enumerate(games):
        turns[i] = TURN_FOR[game.heading, asked[i]]
        headings[i] = TURNED[game.heading, turns[i]]
        cell = neighbour(game, game.head, headings[i])
        before[i] = distance(game, game.head, game.food)
        after[i] = distance(game, cell, game.food)
        area = game.width * game.height
        if expiry[i, cell] == NEVER:
            ending[i] = WALL
        elif expiry[i, cell] > game.clock:  # the tail's cell counts too
            ending[i] = BODY
        elif cell == game.food:
            ate[i] = True
            ending[i] = WIN if game.length + 1 == area else PLAYING
        elif game.hunger + 1 >= STALL_LAPS * area:
            ending[i] = STALL
    return headings, turns, ate, ending, before, after


@kernel
def _advance(
    games: np.ndarray,
    expiry: np.ndarray,
    trail: np.ndarray,
    turns: np.ndarray,
    ate: np.ndarray,
    ending: np.ndarray,
) -> None:
    for i, game in enumerate(games):
        if game.ending != PLAYING:
            continue
        game.moves += 1
        game.ending = ending[i]
        game.turn, game.heading = turns[i], TURNED[game.heading, turns[i]]
        if game.ending in (WALL, BODY):
            continue  # a dead snake stays where it was, facing what it hit
        if ate[i]:
            game.length += 1
            game.hunger = 0
        else:
            game.clock += 1
            game.hunger += 1
        game.head = neighbour(game, game.head, game.heading)
        expiry[i, game.head] = game.clock + game.length
        trail[i, (game.clock + game.length) % trail.shape[1]] = game.head
        if ate[i] and game.ending != WIN:
            _draw_food(game, expiry[i])


@kernel
def _replay(
    games: np.ndarray, expiry: np.ndarray, trail: np.ndarray, asked: np.ndarray, foods: np.ndarray
) -> None:
    game, eaten = games[0], 0
    for move in range(len(asked)):
        _, turns, ate, ending, _, _ = _preview(games, expiry, asked[move : move + 1])
        _advance(games, expiry, trail, turns, ate, ending)
        if game.ending != PLAYING:
            return
        if ate[0]:
            eaten += 1
            if eaten == len(foods):
                return
            game.food = cell_at(game, foods[eaten, 0], foods[eaten, 1])
            if expiry[0, game.food] > game.clock:
                return


@kernel
def _safe_turns(games: np.ndarray, expiry: np.ndarray) -> np.ndarray:
    safe = np.empty((len(games), 3), np.bool_)
    for i, game in enumerate(games):
        for turn in range(3):
            cell = neighbour(game, game.head, TURNED[game.heading, turn])
            safe[i, turn] = expiry[i, cell] <= game.clock
    return safe


@kernel
def _restart(games: np.ndarray, expiry: np.ndarray, trail: np.ndarray, which: np.ndarray) -> None:
    cells = np.empty(START_LENGTH, np.int64)
    for i in which:
        game = games[i]
        if game.width < 11 or game.height < 11:
            x, y = _randint(game, 2, game.width - 2), _randint(game, 0, game.height - 1)
        else:
            x, y = _randint(game, 3, game.width - 8), _randint(game, 3, game.height - 8)
        for behind in range(START_LENGTH):
            cells[behind] = cell_at(game, x - behind, y)
        _lay_snake(game, expiry[i], trail[i], cells, RIGHT)


@kernel
def _lay_snake(
    game: Game, expiry: np.ndarray, trail: np.ndarray, cells: np.ndarray, heading: int
) -> None:
    expiry[:] = NEVER
    for y in range(game.height):
        expiry[cell_at(game, 0, y) : cell_at(game, game.width, y)] = 0
    for behind, cell in enumerate(cells):
        expiry[cell] = len(cells) - behind
        trail[expiry[cell] % len(trail)] = cell
    game.head, game.heading, game.turn, game.length = cells[0], heading, STRAIGHT, len(cells)
    game.clock, game.moves, game.hunger, game.ending = 0, 0, 0, PLAYING
    _draw_food(game, expiry)


@kernel
def _move_food(games: np.ndarray, expiry: np.ndarray, which: np.ndarray) -> None:
    for i in which:
        _draw_food(games[i], expiry[i])


@kernel
def _draw_food(game: Game, expiry: np.ndarray) -> None:
    """Try cells until one is free. There always is one: a full board is a win."""
    while True:
        game.food = _randint(game, 0, cell_at(game, game.width - 1, game.height - 1))
        if expiry[game.food] <= game.clock:
            return


@kernel
def _randint(game: Game, low: int, high: int) -> int:
    """A uniform number from `low` to `high` inclusive, by the SplitMix64 generator."""
    game.random += np.uint64(0x9E3779B97F4A7C15)
    bits = game.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return low + int(np.int64(bits >> np.uint64(1))) % (high - low + 1)
