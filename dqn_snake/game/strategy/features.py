"""Hand-designed features: the same few numbers on every board size, seen from the head.

A state is some facts about each of the three moves, a window round the head, and an overview.
docs/game.md gives each number's formula.
"""

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.food import FOOD
from dqn_snake.game.geometry import TURNED, Game, distance, neighbour
from dqn_snake.game.groups import State
from dqn_snake.game.moves import HAZARD, tail_of
from dqn_snake.game.strategy.lanes import Pocket, fill_lane_exits, stranded_by
from dqn_snake.game.strategy.search import (
    SEEN,
    UNREACHABLE,
    fill_all_exits,
    flood,
    moves_to_food,
    new_scratch,
    unsee,
)
from dqn_snake.jit import helper, kernel

# The facts about a move. A fatal move has 1 in FATAL and 0 elsewhere.
FATAL, EATS, TOWARD, HUG, SHORTEST, NEARNESS, DETOUR = range(7)
LANE, DEAD_END, STRANDS, STRANDED, WAIT, STRANDED_FOOD, COSTLY = range(7, 14)  # with lanes
AREA, TAIL = range(7, 9)  # without
LANE_FACTS, SPACE_FACTS = COSTLY + 1, TAIL + 1

OVERVIEW = State("blocked", "far_food", "far_tail", "board_and_odd")


def features(boards: Boards) -> np.ndarray:
    """The state of `--preset lanes`, with every search made along the lanes."""
    return _join(_lane_facts(boards.games, boards.expiry), boards)


def open_space(boards: Boards) -> np.ndarray:
    """The same without lanes, to show what they add."""
    return _join(_space_facts(boards.games, boards.expiry, boards.trail), boards)


def per_move(states: np.ndarray) -> np.ndarray:
    """(boards, 3, facts): the part of `features` that is about each move."""
    return states[:, : 3 * LANE_FACTS].reshape(len(states), 3, LANE_FACTS)


def _join(facts: np.ndarray, boards: Boards) -> np.ndarray:
    return np.concatenate([facts.reshape(len(boards), -1), OVERVIEW(boards)], axis=1)


@kernel
def _lane_facts(games: np.ndarray, expiry: np.ndarray) -> np.ndarray:
    facts = np.zeros((len(games), 3, LANE_FACTS), np.float32)
    exits, scratch = np.empty((2, expiry.shape[1]), np.uint32), new_scratch(expiry.shape[1])
    paths = np.empty(3, np.int64)
    for i, game in enumerate(games):
        if i == 0 or game.level != games[i - 1].level:
            fill_lane_exits(game, exits)
        paths[:] = UNREACHABLE
        first, second = exits[0, game.head], exits[1, game.head]
        is_fork = first != second and max(expiry[i, first], expiry[i, second]) <= game.clock
        for turn in range(3):
            cell = neighbour(game, game.head, TURNED[game.heading, turn])
            _note_cell(game, expiry[i], cell, facts[i, turn])
            if not facts[i, turn, FATAL] and cell in (first, second):
                _note_lane(game, expiry[i], exits, cell, facts[i, turn])
                if is_fork:  # the searches are slow, and with one way on they decide nothing
                    pocket = stranded_by(game, expiry[i], exits, cell, scratch)
                    _note_pocket(game, pocket, facts[i, turn])
                    paths[turn] = moves_to_food(game, expiry[i], exits, cell, scratch)
        _note_paths(paths, facts[i])
    return facts


@kernel
def _space_facts(games: np.ndarray, expiry: np.ndarray, trail: np.ndarray) -> np.ndarray:
    facts = np.zeros((len(games), 3, SPACE_FACTS), np.float32)
    exits, scratch = np.empty((4, expiry.shape[1]), np.uint32), new_scratch(expiry.shape[1])
    paths = np.empty(3, np.int64)
    for i, game in enumerate(games):
        fill_all_exits(game, exits)
        paths[:] = UNREACHABLE
        for turn in range(3):
            cell = neighbour(game, game.head, TURNED[game.heading, turn])
            _note_cell(game, expiry[i], cell, facts[i, turn])
            if not facts[i, turn, FATAL]:
                paths[turn] = moves_to_food(game, expiry[i], exits, cell, scratch)
                unsee(game, scratch)
                region = flood(game, expiry[i], exits, cell, game.head, scratch)
                facts[i, turn, AREA] = len(region) / _free_cells(game)
                for beside_tail in exits[:, tail_of(game, trail[i])]:
                    facts[i, turn, TAIL] = max(facts[i, turn, TAIL], scratch[SEEN, beside_tail])
        _note_paths(paths, facts[i])
    return facts


@helper
def _note_cell(game: Game, expiry: np.ndarray, cell: int, facts: np.ndarray) -> None:
    if expiry[cell] > game.clock:
        facts[FATAL] = 1
        return
    facts[EATS] = expiry[cell] == FOOD
    facts[TOWARD] = distance(game, cell, game.food) < distance(game, game.head, game.food)
    hug = 0.0  # a neighbour counts for more the longer it stays
    for heading in range(4):
        beside = neighbour(game, cell, heading)
        life = expiry[beside] - game.clock
        if expiry[beside] >= HAZARD:
            hug += 0.25
        elif life > 0 and beside != game.head:
            hug += life / (life + _free_cells(game))
    facts[HUG] = hug / 3


@helper
def _note_lane(
    game: Game, expiry: np.ndarray, exits: np.ndarray, cell: int, facts: np.ndarray
) -> None:
    free, clock_after = _free_cells(game), game.clock + (expiry[cell] != FOOD)
    facts[LANE] = 1
    facts[DEAD_END] = free > 1 and min(expiry[exits[0, cell]], expiry[exits[1, cell]]) > clock_after


@helper
def _note_pocket(game: Game, pocket: Pocket, facts: np.ndarray) -> None:
    if pocket.cells:
        free = _free_cells(game)
        facts[STRANDS] = 1
        facts[STRANDED] = (pocket.cells / free) ** 0.5
        facts[WAIT] = pocket.wait / (pocket.wait + free)
        facts[STRANDED_FOOD] = pocket.has_food
        # Food is likely to land in a pocket that stays shut for long. And with only a few cells
        # ahead and the food among them, a few quick meals would run the head into the tail.
        facts[COSTLY] = pocket.wait > free / 2 or 0 < pocket.room_with_food <= 6


@helper
def _note_paths(paths: np.ndarray, facts: np.ndarray) -> None:
    shortest = min(paths[0], paths[1], paths[2])
    for turn in range(3):
        if paths[turn] < UNREACHABLE:
            facts[turn, SHORTEST] = paths[turn] == shortest
            facts[turn, NEARNESS] = 16 / (16 + paths[turn])
            facts[turn, DETOUR] = 1 - 8 / (8 + paths[turn] - shortest)


@helper
def _free_cells(game: Game) -> int:
    return game.open_cells - game.length
