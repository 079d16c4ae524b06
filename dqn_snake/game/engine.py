"""`Boards`: a batch of games of any sizes and levels, and all that can be read off them.

moves.py has the rules of a move, and new_game.py those of a start.
"""

import copy
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dqn_snake.game import dice, moves, new_game
from dqn_snake.game import food as feeding
from dqn_snake.game.checks import wrong_actions
from dqn_snake.game.food import FOOD
from dqn_snake.game.geometry import (
    TURN_FOR,
    Game,
    Point,
    cell_at,
    neighbour,
    offset,
    points_of,
)
from dqn_snake.game.moves import (  # noqa: F401 (users take the endings from here)
    BODY,
    DIED,
    ENDINGS,
    GAME,
    HAZARD,
    HIT_BODY,
    HIT_WALL,
    NEVER,
    PLAYING,
    RULE,
    STALL,
    STALLED,
    WALL,
    WIN,
    WON,
)
from dqn_snake.game.rules import PLAIN, START_LENGTH, WALLS, Rules, check_level
from dqn_snake.inputs import InputError, Size
from dqn_snake.jit import kernel

PCG64: Any = np.random.PCG64(0).state  # setting a state is far quicker than making a generator


class Move(NamedTuple):
    """What one move does on each board. Every array has one entry per board."""

    heading: np.ndarray  # the heading taken
    turn: np.ndarray  # the same as TURN_LEFT, STRAIGHT or TURN_RIGHT
    ate: np.ndarray
    ending: np.ndarray  # PLAYING, WIN, WALL, BODY, STALL or RULE
    distance_before: np.ndarray  # Manhattan distance from the head to the nearest food
    distance_after: np.ndarray  # from the cell that is entered, before any new food appears
    states: np.ndarray | None = None  # what the agent was shown before it chose
    observation: Callable[..., np.ndarray] | None = (
        None  # what made those, unless they stack frames
    )

    @property
    def won(self) -> np.ndarray:
        return WON[self.ending]

    @property
    def died(self) -> np.ndarray:
        return DIED[self.ending]

    @property
    def stalled(self) -> np.ndarray:
        return STALLED[self.ending]

    @property
    def hit_wall(self) -> np.ndarray:
        return HIT_WALL[self.ending]

    @property
    def hit_body(self) -> np.ndarray:
        return HIT_BODY[self.ending]


class Boards:
    """A batch of games. Its properties are NumPy arrays with one entry per board.

    `rules` holds for all boards, or lists the rules of each. `later` lists a second size and rules
    for each board, which `move_on` gives it.
    """

    ARRAYS = ("games", "expiry", "trail", "food_cells", "marks")

    def __init__(
        self,
        sizes: Sequence[Size],
        seeds: np.ndarray,
        rules: Rules | Sequence[Rules] = PLAIN,
        later: Sequence[tuple[Size, Rules]] | None = None,
    ) -> None:
        rules = [rules] * len(sizes) if isinstance(rules, Rules) else rules
        if len(rules) != len(sizes) or (later is not None and len(later) != len(sizes)):
            raise InputError(f"rules and later need one entry for each of the {len(sizes)} boards")
        first = [check_level(*level) for level in zip(sizes, rules, strict=True)]
        second = first if later is None else [check_level(*level) for level in later]
        self.levels = sorted({*first, *second})
        numbers = {level: number for number, level in enumerate(self.levels)}
        self.games = np.zeros(len(sizes), GAME)
        self.games["random"], self.games["later"] = seeds, [numbers[level] for level in second]

        width, height = np.array([level.size for level in self.levels]).T
        area, foods = int((width * height).max()), max(rules.foods for _, rules in self.levels)
        self.expiry = np.zeros((len(sizes), ((width + 2) * (height + 2)).max()), np.int32)
        # The body in order: a ring in which trail[expiry % its size] is the cell.
        self.trail = np.zeros((len(sizes), area), np.int32)
        self.food_cells = np.zeros((len(sizes), min(foods, area)), np.int32)
        self.marks = np.zeros(self.expiry.shape, moves.MARK)
        drawn = any(rules.walls in WALLS for _, rules in self.levels)
        self._rng = np.random.default_rng(0) if drawn else None  # each use sets its state
        self._set_levels(np.arange(len(sizes)), np.array([numbers[level] for level in first]))
        self.restart(np.arange(len(sizes)))

    def __len__(self) -> int:
        return len(self.games)

    def restart(self, which: np.ndarray, keep_walls: bool = False) -> None:
        """Start new games on the boards with these indices."""
        if self._rng is not None and not keep_walls:
            self._draw_walls(which, self._rng)
        new_game.restart(self.games, self.expiry, self.trail, self.food_cells, self.marks, which)

    def move_on(self, which: np.ndarray) -> None:
        """Give these boards their later size and rules. They must be restarted next."""
        which = which[self.games["level"][which] != self.games["later"][which]]
        if len(which):
            self._set_levels(which, self.games["later"][which])

    def preview(
        self,
        actions: np.ndarray,
        turns: bool = False,
        states: np.ndarray | None = None,
        observation: Callable[..., np.ndarray] | None = None,
    ) -> Move:
        """Say what these headings, or turns, would do, and change nothing."""
        facts, ate = np.empty((5, len(actions)), np.int64), np.empty(len(actions), bool)
        if not moves.preview(self.games, self.expiry, self.food_cells, actions, turns, facts, ate):
            raise wrong_actions(actions, 3 if turns else 4)
        heading, turn, ending, before, after = facts[0], facts[1], facts[2], facts[3], facts[4]
        return Move(heading, turn, ate, ending, before, after, states, observation)

    def advance(self, move: Move) -> np.ndarray | None:
        """Make a previewed move. If any games were over before it, and stay so, list them."""
        arrays = self.games, self.expiry, self.trail, self.food_cells, self.marks
        return moves.advance(*arrays, move.turn, move.ending)

    def place(self, index: int, snake: Sequence[Point], food: Any = None) -> None:
        """Start a game from a given position, head first, among the walls that the board has.

        `food` is one cell or a list of them. Foods that are not given are drawn.
        """
        body, foods, heading = self.check_position(index, snake, food)
        new_game.lay_snake(*self.rows(index), body, heading)
        if len(foods):
            feeding.set_foods(self.games[index], self.expiry[index], self.food_cells[index], foods)

    def check_position(
        self, index: int, snake: Sequence[Point], food: Any
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """The cells of the snake and the foods, and the heading, if the rules could lead there."""
        game = self.games[index]
        body, foods = self._cells(index, snake), self._cells(index, _listed(food))
        shortest, free = max(START_LENGTH, 2), (self._grid(index) != NEVER).sum() - len(body)
        if len(body) < shortest or free < 1:
            raise InputError(f"the snake must be at least {shortest} long and leave a cell free")
        if len({*body.tolist(), *foods.tolist()}) < len(body) + len(foods):
            raise InputError("the snake must not cross itself or cover the food")
        if len(foods) > game["at_once"]:
            raise InputError(f"{len(foods)} foods are given, but the rules lay {game['at_once']}")
        headings = new_game.headings_along(game, body)
        if (headings < 0).any():
            raise InputError("each cell of the snake must be beside the one before it")
        return body, foods, int(headings[0])

    def face(self, index: int, heading: int) -> None:
        """Turn one snake's head on the spot, to any side but that of its neck."""
        game, neck = self.games[index], self._cells(index, self.snake(index)[1:2])
        if heading not in range(4) or neighbour(game, game["head"], int(heading)) in neck:
            raise InputError(f"the snake cannot face {heading!r}; use any heading but the reverse")
        game["heading"] = heading

    def put_food(self, index: int, point: Point) -> None:
        """Move one board's nearest food to a cell that holds nothing."""
        game, expiry, _, foods, _ = self.rows(index)
        (cell,) = self._cells(index, [point])
        if not (game["lying"] and feeding.is_empty(game, expiry, cell)):
            raise InputError("the food can only be moved to a free cell")
        lying = foods[: game["lying"]]
        feeding.set_foods(game, expiry, foods, np.where(lying == game["food"], cell, lying))

    def take(self, which: np.ndarray) -> "Boards":
        """A copy of the boards with these indices."""
        return self._with(getattr(self, name).take(which, axis=0) for name in self.ARRAYS)

    def share(self, index: int) -> "Boards":
        """One board, and no copy of it: a move made there is made here."""
        return self._with(getattr(self, name)[index : index + 1] for name in self.ARRAYS)

    def put(self, which: np.ndarray, source: "Boards") -> None:
        """Overwrite the boards with these indices: the reverse of `take`."""
        for name in self.ARRAYS:
            getattr(self, name)[which] = getattr(source, name)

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
    def hunger(self) -> np.ndarray:
        """The moves since the last meal: 0 at the start, and right after a meal."""
        return self.games["hunger"].copy()

    @property
    def vacated(self) -> np.ndarray:
        """(boards, 2): the cell that the tail has just left. It is NOWHERE while hunger is 0."""
        cells = self.trail[np.arange(len(self)), self.games["clock"] % self.trail.shape[1]]
        moved = (self.hunger > 0) & (self.moves > 0)
        return np.where(moved[:, None], points_of(self.games, cells), feeding.NOWHERE)

    @property
    def ending(self) -> np.ndarray:
        return self.games["ending"].copy()

    @property
    def score(self) -> np.ndarray:
        return self.games["length"] - START_LENGTH

    @property
    def filled(self) -> np.ndarray:
        """The share of the open cells that the snake covers."""
        return self.games["length"] / self.games["open_cells"]

    @property
    def open_cells(self) -> np.ndarray:
        """The number of cells that are no wall, which is the length that wins."""
        return self.games["open_cells"].copy()

    @property
    def wrap(self) -> np.ndarray:
        return self.games["wrap"].copy()

    @property
    def head(self) -> np.ndarray:
        """(boards, 2): x and y."""
        return points_of(self.games, self.games["head"].astype(np.int32))

    @property
    def food(self) -> np.ndarray:
        """(boards, 2): x and y of the nearest food."""
        return points_of(self.games, self.games["food"].astype(np.int32))

    @property
    def food_offset(self) -> np.ndarray:
        """(boards, 2): how far that lies from the head in x and in y, the short way round."""
        return _food_offsets(self.games)

    @property
    def safe_headings(self) -> np.ndarray:
        """(boards, 4): whether asking for each heading survives the next move."""
        return _safe_actions(self.games, self.expiry, False)

    @property
    def safe_turns(self) -> np.ndarray:
        """(boards, 3): the same for each turn."""
        return _safe_actions(self.games, self.expiry, True)

    def snake(self, index: int) -> np.ndarray:
        """(length, 2): the x and y of one board's snake, head first."""
        clock, length = self.games["clock"][index], self.games["length"][index]
        body = self.trail[index].take(np.arange(clock + length, clock, -1) % self.trail.shape[1])
        return points_of(self.games[index, None], body)

    def foods(self, index: int) -> np.ndarray:
        """(foods, 2): the x and y of all foods on one board, oldest first."""
        return points_of(
            self.games[index, None], self.food_cells[index, : self.games["lying"][index]]
        )

    def size(self, index: int) -> Size:
        return self.levels[self.games["level"][index]].size

    def rules(self, index: int) -> Rules:
        return self.levels[self.games["level"][index]].rules

    def life(self) -> np.ndarray:
        """(boards, y, x): each cell's life, 0 if it is free, and -1 for a wall or a hazard."""
        expiry = self._grids()
        life = np.maximum(expiry - self.games["clock"][:, None, None], 0)
        return np.where(expiry >= HAZARD, -1, life)

    def walls(self) -> np.ndarray:
        """(boards, y, x): true on a wall or a hazard, and beyond a smaller board's edge."""
        return self._grids() >= HAZARD

    def wall_cells(self, index: int) -> np.ndarray:
        """(walls, 2): the x and y of the walls inside one board."""
        return np.argwhere(self._grid(index) == NEVER)[:, ::-1]

    def hazard_cells(self, index: int) -> np.ndarray:
        """(hazards, 2): the same for the hazards that a rule has laid."""
        return np.argwhere(self._grid(index) == HAZARD)[:, ::-1]

    def is_empty(self, points: np.ndarray) -> np.ndarray:
        """For an x and y on each board: whether that cell exists, and nothing lies on it."""
        expiry = self.expiry[np.arange(len(self)), self._cell_on_each(points)]
        return (expiry != FOOD) & (expiry <= self.games["clock"])

    def ate_at(self, points: np.ndarray) -> np.ndarray:
        """For an x and y on each board: whether the snake ate when it last entered that cell."""
        return self.marks["meal"][np.arange(len(self)), self._cell_on_each(points)]

    def random_number(self, draw: int = 0) -> np.ndarray:
        """From 0 to 1, by each board's own dice. Within one move, each `draw` has one answer."""
        return dice.rule_numbers(self.games, draw)

    def random_empty_cell(self, when: np.ndarray, draw: int = 0) -> np.ndarray:
        """(boards, 2), by the same dice. It is NOWHERE if `when` is false or no cell is empty."""
        wanted = np.broadcast_to(when, len(self)).astype(bool)
        return feeding.random_empty_points(self.games, self.expiry, wanted, draw)

    def food_map(self) -> np.ndarray:
        """(boards, y, x): true where a food lies."""
        return self._grids() == FOOD

    def _cell_on_each(self, points: np.ndarray) -> np.ndarray:
        """A point off its board gives cell 0, which is a wall."""
        (x, y), width = np.broadcast_to(points, (len(self), 2)).T, self.games["width"]
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < self.games["height"])
        return inside * ((y + 1) * (width + 2) + x + 1)

    def _with(self, arrays: Iterable[np.ndarray]) -> "Boards":
        part = copy.copy(self)
        vars(part).update(zip(self.ARRAYS, arrays, strict=True))
        return part

    def _grids(self) -> np.ndarray:
        """(boards, y, x): the expiries. What lies beyond a smaller board's edge is a wall."""
        games = self.games[:, None, None]
        y, x = np.ogrid[: games["height"].max(), : games["width"].max()]
        inside = (x < games["width"]) & (y < games["height"])
        cells = inside * ((y + 1) * (games["width"] + 2) + x + 1)
        return self.expiry[np.arange(len(self))[:, None, None], cells]

    def _grid(self, index: int) -> np.ndarray:
        """(y, x): a view of one board's expiries."""
        width, height = self.size(index)
        return self.expiry[index, : (width + 2) * (height + 2)].reshape(height + 2, -1)[1:-1, 1:-1]

    def rows(self, index: int) -> tuple[Game, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """One board's part of each of the ARRAYS, as the compiled functions take them."""
        game, expiry, trail = self.games[index], self.expiry[index], self.trail[index]
        return game, expiry, trail, self.food_cells[index], self.marks[index]

    def _cells(self, index: int, given: Any) -> np.ndarray:
        """The cells at a user's points, which must be open."""
        try:
            pairs = [(at["x"], at["y"]) if isinstance(at, Mapping) else at for at in given]
            points = [(operator.index(x), operator.index(y)) for x, y in pairs]
        except (TypeError, ValueError, KeyError):
            raise InputError(
                "the snake and the food must be (x, y) pairs of whole numbers"
            ) from None
        game, grid = self.games[index], self._grid(index)
        height, width = grid.shape
        for x, y in points:
            if not (0 <= x < width and 0 <= y < height):
                raise InputError(f"the snake and the food must lie on the {width}x{height} board")
            if grid[y, x] == NEVER:
                raise InputError(f"the snake and the food cannot lie on the wall at ({x}, {y})")
        return np.array([cell_at(game, x, y) for x, y in points], np.int64)

    def _set_levels(self, which: np.ndarray, numbers: np.ndarray) -> None:
        for number in np.unique(numbers).tolist():
            these, ((width, height), rules) = which[numbers == number], self.levels[number]
            drawn, at_once = rules.walls in WALLS, min(rules.foods, width * height)
            fields = ["level", "width", "height", "wrap", "drawn", "at_once"]
            self.games[fields][these] = number, width, height, rules.wrap, drawn, at_once
            if not drawn:
                walls = rules.draw_walls((width, height), None)
                for index in these:
                    new_game.lay_walls(self.games, self.expiry, index, walls)

    def _draw_walls(self, which: np.ndarray, rng: np.random.Generator) -> None:
        """The walls come from the board's own generator, which seeds NumPy's."""
        for index, level, seed in new_game.to_draw(self.games, which).tolist():
            rng.bit_generator.state = PCG64 | {"state": PCG64["state"] | {"state": seed}}
            size, rules = self.levels[level]
            new_game.lay_walls(self.games, self.expiry, index, rules.draw_walls(size, rng))


def _listed(food: Any) -> Any:
    """No food, one cell or a list of cells, as a list."""
    if food is None:
        return []
    several = isinstance(food, Sequence | np.ndarray) and not any(map(np.isscalar, food))
    return food if several else [food]


@kernel
def _safe_actions(games: np.ndarray, expiry: np.ndarray, are_turns: bool) -> np.ndarray:
    safe = np.empty((len(games), 3 if are_turns else 4), np.bool_)
    for i in range(len(games)):
        game = games[i]
        for action in range(safe.shape[1]):
            turn = action if are_turns else TURN_FOR[game.heading, action]
            safe[i, action] = moves.is_safe(game, expiry[i], turn)
    return safe


@kernel
def _food_offsets(games: np.ndarray) -> np.ndarray:
    offsets = np.empty((len(games), 2), np.int64)
    for i, game in enumerate(games):
        offsets[i, 0], offsets[i, 1] = offset(game, game.head, game.food)
    return offsets
