"""Named groups of inputs, and `State`, which is a list of them.

The board is turned so that the snake faces up. Every number is read straight off it, but for the
scent, which is a search round the walls. Nothing names a strategy. docs/game.md gives each formula.

A group is one small function that writes all its numbers to `out`, with their labels above it. To
add one, write it here, give it a line in `_states`, and name it in a `State`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.geometry import (
    DOWN,
    LEFT,
    RIGHT,
    TURNED,
    UP,
    Game,
    Line,
    along,
    line_from,
    neighbour,
    point_of,
    seen_from_head,
    to_edge,
)
from dqn_snake.game.labels import TURNS, Inputs
from dqn_snake.game.moves import HAZARD, tail_of
from dqn_snake.game.scent import has_walls, spread_scents
from dqn_snake.inputs import InputError, check_name
from dqn_snake.jit import helper, kernel

REACH = 2  # of the window, in cells from the head
SIDE = 2 * REACH + 1
NEAR = 3  # offsets beyond this many cells all look alike
STEPS = 2 * NEAR + 1
ODD_REACH = 4  # the far wall of an odd side shows from fewer cells away than this

TO_FRONT, TO_RIGHT, TO_BACK, TO_LEFT = range(4)  # the snake's four sides
FACING = np.array(  # FACING[heading, side] is the heading towards that side
    [
        [UP, RIGHT, DOWN, LEFT],
        [DOWN, LEFT, UP, RIGHT],
        [LEFT, UP, RIGHT, DOWN],
        [RIGHT, DOWN, LEFT, UP],
    ]
)
# The cells whose age is shown, as (ahead, right).
AGED = np.array([(1, -1), (1, 0), (1, 1), (0, -1), (0, 1), (2, 0), (0, -2), (0, 2)])
LOG_VISITS = np.log2(1 + np.arange(256, dtype=np.float32))
RAY_CELL, RAY_LENGTH, RAY_LIFE = range(3)  # the columns of `rays`

COMMON = {"blocked", "stays", "food", "hunger", "loud_hunger", "loud_parity", "loud_odd_walls"}
COMMON |= {"scent", "loud_visits", "far_scent", "far_food", "far_tail", "far_walls", "board"}

WAYS = ("ahead", "right", "behind", "left")
OFFSETS = ("-3", "-2", "-1", "0", "1", "2", "3")
LINES = ("ahead", "aside")  # the way in which an L-shaped line to the food sets out


class Group(NamedTuple):
    inputs: tuple[Inputs, ...]
    value_only: bool  # it tells the board's size, so the choice of move never sees it

    @property
    def size(self) -> int:
        return sum(inputs.size for inputs in self.inputs)


GROUPS: dict[str, Group] = {}


def group(*inputs: Inputs, value_only: bool = False) -> Callable[[Any], Any]:
    """Enter a kernel in GROUPS under its own name."""

    def enter(function: Any) -> Any:
        GROUPS[function.__name__] = Group(inputs, value_only)
        return function

    return enter


class State:
    """An observation's function, made of the named groups in their order.

    Those that only the value sees are moved to the end, where the network expects them.
    """

    def __init__(self, *names: str) -> None:
        names = tuple(check_name("group of inputs", name, GROUPS) for name in names)
        if not names or len(set(names)) < len(names):
            raise InputError("a state needs at least one group of inputs, and each only once")
        self.names = tuple(sorted(names, key=lambda name: GROUPS[name].value_only))
        groups = [GROUPS[name] for name in self.names]
        self.inputs = tuple(inputs for each in groups for inputs in each.inputs)
        self.value_only = sum(each.size for each in groups if each.value_only)
        self.size, self._smells = 0, not {"scent", "far_scent"}.isdisjoint(names)
        self._starts = np.full(1, -1, [(name, np.int64) for name in GROUPS])  # -1: left out
        for name, each in zip(self.names, groups, strict=True):
            self._starts[name] = self.size
            self.size += each.size

    def __call__(self, boards: Boards) -> np.ndarray:
        games, expiry, marks = boards.games, boards.expiry, boards.marks
        if self._smells:
            spread_scents(games, expiry, boards.food_cells, marks)
        states = np.empty((len(games), self.size), np.float32)
        rays = None if COMMON.issuperset(self.names) else np.empty((4, 3), np.int64)
        if not _states(games, expiry, boards.trail, marks, self._starts, rays, states):
            left = [
                n
                for n in self.names
                if np.isnan(states[:, self._starts[n][0] :][:, : GROUPS[n].size]).any()
            ]
            raise InputError(
                f"the group '{left[0]}' left a number unwritten or NaN; "
                "write them all, and give the group its line in `_states`"
            )
        return states

    def __repr__(self) -> str:
        return f"State{self.names}"

    def plus(self, *names: str) -> "State":
        return State(*self.names, *names)

    def without(self, *names: str) -> "State":
        dropped = [check_name("group of this state", name, self.names) for name in names]
        return State(*(name for name in self.names if name not in dropped))


class View(NamedTuple):
    """What several groups need to know about one board, worked out once."""

    x: int  # of the head
    y: int
    food: tuple[int, int]  # how far the nearest one lies ahead, and to the right
    tail: tuple[int, int]
    edges: tuple[int, int, int, int]  # the cells up to the edge on each of the snake's sides
    clock: int
    length: int
    free: int  # the open cells that the snake does not cover
    longest: int  # of the board's sides


@kernel
def _states(
    games: np.ndarray,
    expiry: np.ndarray,
    trail: np.ndarray,
    marks: np.ndarray,
    starts: np.ndarray,
    rays: np.ndarray | None,  # working space, which a state of only COMMON groups does without
    states: np.ndarray,
) -> bool:
    """Fill `states`, and say whether every number was written."""
    at, written = starts[0], True
    window = np.empty(SIDE * SIDE, np.int32)
    for i in range(len(games)):
        game, cells, state = games[i], expiry[i], states[i]
        for n in range(len(state)):
            state[n] = np.nan
        view = _view(game, trail[i])
        _read_window(game, view, cells, window)
        # fmt: off
        if at.blocked >= 0: blocked(view, window, state[at.blocked :])
        if at.stays >= 0: stays(view, window, state[at.stays :])
        if at.food >= 0: food(view, state[at.food :])
        if at.hunger >= 0: hunger(game, state[at.hunger :])
        if at.loud_hunger >= 0: loud_hunger(game, state[at.loud_hunger :])
        if at.loud_parity >= 0: loud_parity(game, view, state[at.loud_parity :])
        if at.loud_odd_walls >= 0: loud_odd_walls(game, view, state[at.loud_odd_walls :])
        if at.scent >= 0: scent(game, view, marks[i], state[at.scent :])
        if at.loud_visits >= 0: loud_visits(game, cells, marks[i], state[at.loud_visits :])
        if at.far_food >= 0: far_food(view, state[at.far_food :])
        if at.far_scent >= 0: far_scent(game, view, marks[i], state[at.far_scent :])
        if at.far_tail >= 0: far_tail(view, state[at.far_tail :])
        if at.far_walls >= 0: far_walls(game, view, state[at.far_walls :])
        if at.board >= 0: board(game, view, state[at.board :])
        if rays is not None:  # without them, numba does not spend time on compiling these
            if at.food_rays >= 0 or at.food_sides >= 0: _cast_rays(game, view, cells, rays)
            if at.lap_hunger >= 0: lap_hunger(game, state[at.lap_hunger :])
            if at.visits >= 0: visits(game, cells, marks[i], state[at.visits :])
            if at.idle >= 0: idle(game, view, cells, state[at.idle :])
            if at.age >= 0: age(view, window, state[at.age :])
            if at.tail >= 0: tail(view, state[at.tail :])
            if at.wall_parity >= 0: wall_parity(view, state[at.wall_parity :])
            if at.parity >= 0: parity(game, view, state[at.parity :])
            if at.odd_walls >= 0: odd_walls(game, view, state[at.odd_walls :])
            if at.blank_parity >= 0: blank_parity(state[at.blank_parity :])
            if at.lines >= 0: lines(game, view, cells, state[at.lines :])
            if at.distances >= 0: distances(game, view, state[at.distances :])
            if at.food_sides >= 0: food_sides(game, view, cells, rays, state[at.food_sides :])
            if at.board_and_odd >= 0: board_and_odd(game, view, state[at.board_and_odd :])
            if at.food_rays >= 0: food_rays(view, rays, state[at.food_rays :])
        # fmt: on
        for n in range(len(state)):
            written &= state[n] == state[n]
    return written


# What the choice of move sees. These mean the same on a board of any size.


@group(Inputs("blocked", shape=(SIDE, SIDE)))
@helper
def blocked(view: View, window: np.ndarray, out: np.ndarray) -> None:
    """1 for a wall or the body, in a square round the head."""
    for n in range(SIDE * SIDE):
        out[n] = window[n] > view.clock


@group(Inputs("body stays", shape=(SIDE, SIDE)))
@helper
def stays(view: View, window: np.ndarray, out: np.ndarray) -> None:
    """How long the body will stay on each cell of that square."""
    for n in range(SIDE * SIDE):
        out[n] = _stay(view, _life(view, window[n]))


@group(Inputs("age at ahead,right", tuple(f"{ahead},{right}" for ahead, right in AGED)))
@helper
def age(view: View, window: np.ndarray, out: np.ndarray) -> None:
    """How far along the body, from the tail, the cells in front of and beside the head are."""
    for n in range(len(AGED)):
        place = (REACH - AGED[n, 0]) * SIDE + REACH + AGED[n, 1]
        out[n] = _ratio(_life(view, window[place]), view.length)


@group(Inputs("food ahead", OFFSETS), Inputs("food to the right", OFFSETS))
@helper
def food(view: View, out: np.ndarray) -> None:
    _note_near(view.food, out)


@group(Inputs("tail ahead", OFFSETS), Inputs("tail to the right", OFFSETS))
@helper
def tail(view: View, out: np.ndarray) -> None:
    _note_near(view.tail, out)


@group(Inputs("snake", ("hunger",)))
@helper
def hunger(game: Game, out: np.ndarray) -> None:
    """The moves since the last meal, against the size of the board."""
    out[0] = game.hunger / (game.hunger + game.open_cells)


@group(Inputs("snake", ("hunger",)))
@helper
def lap_hunger(game: Game, out: np.ndarray) -> None:
    """The same against one lap: the moves to follow the whole body and then cross the board."""
    out[0] = _ratio(game.hunger, game.hunger + game.length + game.width + game.height)


@group(Inputs("snake", ("hunger",)))
@helper
def loud_hunger(game: Game, out: np.ndarray) -> None:
    lap_hunger(game, out)
    out[0] *= 2


@group(Inputs("wall parity", WAYS))
@helper
def wall_parity(view: View, out: np.ndarray) -> None:
    """Whether the distance to each edge is odd."""
    for side in range(4):
        out[side] = view.edges[side] % 2


@group(Inputs("wall parity", WAYS))
@helper
def parity(game: Game, view: View, out: np.ndarray) -> None:
    """The same, as if the right or bottom edge of an odd side stood one cell further out.

    So what was learned on even boards holds on odd ones too, except near that edge.
    """
    for side in range(4):
        out[side] = (view.edges[side] + _is_odd_edge(game, side)) % 2


@group(Inputs("wall parity", WAYS))
@helper
def blank_parity(out: np.ndarray) -> None:
    """Four zeros, which take the place of the parities in `no-parity`."""
    out[0] = out[1] = out[2] = out[3] = 0


@group(Inputs("wall parity", WAYS))
@helper
def loud_parity(game: Game, view: View, out: np.ndarray) -> None:
    """`parity` as -2 or 2. Under weight decay, an input of 0 or 1 is too faint to decide a move."""
    parity(game, view, out)
    for side in range(4):
        out[side] = 4 * out[side] - 2


@group(Inputs("odd wall near", WAYS), Inputs("odd", ("a side", "both")))
@helper
def odd_walls(game: Game, view: View, out: np.ndarray) -> None:
    for side in range(4):
        out[side] = _is_odd_edge(game, side) * max(1 - view.edges[side] / ODD_REACH, 0)
    out[4], out[5] = (game.width | game.height) % 2, (game.width & game.height) % 2


@group(Inputs("odd wall near", WAYS), Inputs("odd", ("a side", "both")))
@helper
def loud_odd_walls(game: Game, view: View, out: np.ndarray) -> None:
    odd_walls(game, view, out)
    for side in range(4):
        out[side] *= 3


@group(Inputs("scent", WAYS))
@helper
def scent(game: Game, view: View, marks: np.ndarray, out: np.ndarray) -> None:
    """2 on each side that lies one move nearer to a food, by the shortest way round the walls."""
    ahead, right = view.food
    nearer = ahead > 0, right > 0, ahead < 0, right < 0
    for side in range(4):
        if has_walls(game):
            beside = neighbour(game, game.head, FACING[game.heading, side])
            out[side] = 2 * (marks[beside].scent < marks[game.head].scent)
        else:
            out[side] = 2 * nearer[side]


@group(Inputs("visits", TURNS))
@helper
def visits(game: Game, expiry: np.ndarray, marks: np.ndarray, out: np.ndarray) -> None:
    """How often each move's cell was entered since the last meal. It grows while it circles."""
    for turn in range(3):
        cell = neighbour(game, game.head, TURNED[game.heading, turn])
        out[turn] = LOG_VISITS[marks[cell].visits] * (expiry[cell] <= game.clock)


@group(Inputs("visits", TURNS))
@helper
def loud_visits(game: Game, expiry: np.ndarray, marks: np.ndarray, out: np.ndarray) -> None:
    visits(game, expiry, marks, out)
    for turn in range(3):
        out[turn] *= 2


@group(*(Inputs(f"idle: {name}", TURNS) for name in ("most", "least", "stay", "laps")))
@helper
def idle(game: Game, view: View, expiry: np.ndarray, out: np.ndarray) -> None:
    """How long each move's cell has lain free. The idlest lies off the snake's usual round."""
    times = _idle(game, expiry, 0), _idle(game, expiry, 1), _idle(game, expiry, 2)
    longest = shortest = max(times)
    for time in times:
        shortest = min(shortest, time) if time else shortest
    for turn, time in enumerate(times):
        out[turn], out[3 + turn] = 2 * (0 < time == longest), 2 * (0 < time == shortest)
        out[6 + turn] = 2 * _stay(view, time)
        out[9 + turn] = 2 * min(_ratio(time, game.open_cells), 2)


@group(Inputs("L: blocked", LINES), Inputs("L: stays", LINES))
@helper
def lines(game: Game, view: View, expiry: np.ndarray, out: np.ndarray) -> None:
    """Whether each of the two L-shaped lines to the food is blocked, and for how long."""
    ahead, right = view.food
    forth = _line_from_head(game, view, TO_FRONT if ahead > 0 else TO_BACK)
    aside = _line_from_head(game, view, TO_RIGHT if right > 0 else TO_LEFT)
    head, far_forth, far_aside = game.head, along(forth, abs(ahead)), along(aside, abs(right))
    first = second = 0  # the latest expiry on each line
    for moves in range(1, abs(ahead) + 1):
        cell = head + along(forth, moves)
        first, second = max(first, expiry[cell]), max(second, expiry[cell + far_aside])
    for moves in range(1, abs(right) + 1):
        cell = head + along(aside, moves)
        first, second = max(first, expiry[cell + far_forth]), max(second, expiry[cell])
    for line, latest in enumerate((first, second)):
        life = min(max(latest - view.clock, 0), view.length)  # a wall counts as the whole snake
        out[line], out[2 + line] = life > 0, _stay(view, life)


@group(
    Inputs("food distance", ("ahead", "right")),
    Inputs("edge near", WAYS),
    Inputs("board", ("filled",)),
)
@helper
def distances(game: Game, view: View, out: np.ndarray) -> None:
    """The food and the edges on a scale that is fine nearby and coarse far away."""
    for n, cells in enumerate(view.food):
        out[n] = _ratio(cells, abs(cells) + 6)
    for side in range(4):
        out[2 + side] = _ratio(3, 3 + view.edges[side])
    out[6] = _ratio(view.length, game.open_cells)


@group(*(Inputs(f"food: {name}", WAYS) for name in ("ray", "stays", "age", "runs right")))
@helper
def food_sides(
    game: Game, view: View, expiry: np.ndarray, rays: np.ndarray, out: np.ndarray
) -> None:
    """What each of the four rays from the food meets, and which way the body crosses it there."""
    for side in range(4):
        cell, life = rays[side, RAY_CELL], rays[side, RAY_LIFE]
        out[side], out[4 + side] = _ratio(1, rays[side, RAY_LENGTH]), _stay(view, life)
        out[8 + side], out[12 + side] = _ratio(life, view.length), 0
        if life:
            right = expiry[neighbour(game, cell, FACING[game.heading, (side + 1) % 4])]
            left = expiry[neighbour(game, cell, FACING[game.heading, (side + 3) % 4])]
            here = expiry[cell]
            out[12 + side] = _runs(view, left, here, right) - _runs(view, right, here, left)


# What only the value sees. These help to value a position, but they tell the board's size.


@group(Inputs("far food", ("ahead", "right")), value_only=True)
@helper
def far_food(view: View, out: np.ndarray) -> None:
    out[0], out[1] = _ratio(view.food[0], view.longest), _ratio(view.food[1], view.longest)


@group(Inputs("way to the food", ("far", "near")), value_only=True)
@helper
def far_scent(game: Game, view: View, marks: np.ndarray, out: np.ndarray) -> None:
    moves = abs(view.food[0]) + abs(view.food[1])
    if has_walls(game):
        moves = min(marks[game.head].scent, 4 * view.longest)
    out[0], out[1] = _ratio(moves, view.longest), _ratio(4, 4 + moves)


@group(Inputs("far tail", ("ahead", "right")), value_only=True)
@helper
def far_tail(view: View, out: np.ndarray) -> None:
    out[0], out[1] = _ratio(view.tail[0], view.longest), _ratio(view.tail[1], view.longest)


@group(Inputs("wall distance", WAYS), value_only=True)
@helper
def far_walls(game: Game, view: View, out: np.ndarray) -> None:
    """Edges that wrap are no walls, and leave these at 0."""
    for side in range(4):
        out[side] = 0 if game.wrap else _ratio(view.edges[side], view.longest)


@group(Inputs("board", ("filled", "nearly full", "small")), value_only=True)
@helper
def board(game: Game, view: View, out: np.ndarray) -> None:
    _note_size(game, view, 50, out)


@group(Inputs("board", ("filled", "nearly full", "small", "odd")), value_only=True)
@helper
def board_and_odd(game: Game, view: View, out: np.ndarray) -> None:
    """As the hand-designed features have it."""
    _note_size(game, view, 200, out)
    out[3] = game.open_cells % 2


@group(
    Inputs("ray", WAYS),
    Inputs("stays", WAYS),
    Inputs("food", ("opens", "moves", "tight")),
    value_only=True,
)
@helper
def food_rays(view: View, rays: np.ndarray, out: np.ndarray) -> None:
    """What lies round the food, which hints at a meal that has to wait for the tail."""
    room, soonest = 0, view.length
    for side in range(4):
        length, life = rays[side, RAY_LENGTH], rays[side, RAY_LIFE]
        out[side], out[4 + side] = _ratio(1, length), _stay(view, life)
        room, soonest = room + length, min(soonest, life) if life else soonest
    out[8], out[9], out[10] = _stay(view, soonest), _ratio(soonest, soonest + 100), _ratio(4, room)


# What the groups share


@helper
def _view(game: Game, trail: np.ndarray) -> View:
    x, y = point_of(game, game.head)
    forth = line_from(game, x, y, game.heading)
    aside = line_from(game, x, y, FACING[game.heading, TO_RIGHT])
    return View(
        x,
        y,
        seen_from_head(game, game.food),
        seen_from_head(game, tail_of(game, trail)),
        (to_edge(forth), to_edge(aside), forth.place, aside.place),
        game.clock,
        game.length,
        game.open_cells - game.length,
        max(game.width, game.height),
    )


@helper
def _line_from_head(game: Game, view: View, side: int) -> Line:
    return line_from(game, view.x, view.y, FACING[game.heading, side])


@helper
def _read_window(game: Game, view: View, expiry: np.ndarray, window: np.ndarray) -> None:
    """The expiries round the head, row by row. Whatever lies beyond a wall reads as the wall."""
    forth, aside = _line_from_head(game, view, TO_FRONT), _line_from_head(game, view, TO_RIGHT)
    head = game.head
    for row in range(SIDE):
        middle = head + along(forth, REACH - row)
        for column in range(SIDE):
            window[row * SIDE + column] = expiry[np.uint64(middle + along(aside, column - REACH))]


@helper
def _cast_rays(game: Game, view: View, expiry: np.ndarray, rays: np.ndarray) -> None:
    """From the food to the first blocked cell on each side. Where edges wrap, a lap at most."""
    start = game.food
    x, y = point_of(game, start)
    for side in range(4):
        line, length = line_from(game, x, y, FACING[game.heading, side]), 1
        cell = start + along(line, 1)
        while expiry[np.uint64(cell)] <= view.clock and length < line.cells:
            length += 1
            cell = start + along(line, length) if line.wrap else cell + line.step
        rays[side, RAY_CELL], rays[side, RAY_LENGTH] = cell, length
        rays[side, RAY_LIFE] = _life(view, expiry[cell])


@helper
def _note_near(offset: tuple[int, int], out: np.ndarray) -> None:
    """How far a cell lies ahead and to the right, each one-hot up to NEAR."""
    for n in range(2):
        for step in range(STEPS):
            out[n * STEPS + step] = step - NEAR == min(max(offset[n], -NEAR), NEAR)


@helper
def _note_size(game: Game, view: View, small: int, out: np.ndarray) -> None:
    out[0], out[1] = _ratio(view.length, game.open_cells), _ratio(8, 8 + view.free)
    out[2] = _ratio(small, small + game.open_cells)


@helper
def _is_odd_edge(game: Game, side: int) -> int:
    """1 if the edge on this side of the snake is the right or bottom end of an odd side."""
    heading = FACING[game.heading, side]
    return (heading == RIGHT) * (game.width % 2) + (heading == DOWN) * (game.height % 2)


@helper
def _runs(view: View, before: int, here: int, after: int) -> int:
    """1 if the body came to a cell from the first of its neighbours, or went on to the second."""
    return int(after == here + 1 or (before == here - 1 and before > view.clock))


@helper
def _idle(game: Game, expiry: np.ndarray, turn: int) -> int:
    """0 for a blocked cell, and 1 if the tail has just left it. A food's was never covered."""
    cell = neighbour(game, game.head, TURNED[game.heading, turn])
    return int(max(game.clock + 1 - max(expiry[cell], 0), 0))


@helper
def _life(view: View, expiry: int) -> Any:
    """The moves until the body leaves a cell: 0 for a free cell and for a wall."""
    return np.int32(max(np.int32(expiry - view.clock), np.int32(0)) * (expiry < HAZARD))


@helper
def _stay(view: View, life: int) -> Any:
    """A life against the free cells: near 1 if the snake cannot wait that long."""
    moves = np.float32(life)
    return moves / max(moves + np.float32(view.free), np.float32(1))


@helper
def _ratio(part: int, whole: int) -> Any:
    return np.float32(part) / np.float32(whole)
