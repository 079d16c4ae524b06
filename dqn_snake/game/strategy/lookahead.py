"""Searches that look ahead from each of the three moves, for maps whose walls cut the lanes.

They know the time: a body cell is open if the tail has left it when the search arrives. A snake
that can get onto its own trail can follow it for ever, so that is called an escape.
"""

import numpy as np

from dqn_snake.game.engine import Boards
from dqn_snake.game.food import FOOD
from dqn_snake.game.geometry import TURNED, Game, cell_count, neighbour
from dqn_snake.game.moves import NEVER
from dqn_snake.game.strategy.search import fill_all_exits
from dqn_snake.jit import helper, kernel

ESCAPES, SHORTEST, NEARNESS, SAFE, SHORTEST_SAFE = range(5)  # the facts about a move
CELL, MOVES, PARENT, CLOSED, LATER = range(5)  # the rows of the working space
TRAIL, NO_WAY = 0, 10**6  # the former is a goal: any cell that the body covers now


def look_ahead(boards: Boards) -> np.ndarray:
    """(boards, 3, facts), each from 0 to 1. All are 0 unless the snake has a choice."""
    return _facts(boards.games, boards.expiry, boards.safe_turns)


@kernel
def _facts(games: np.ndarray, expiry: np.ndarray, legal: np.ndarray) -> np.ndarray:
    facts, ways = np.zeros((len(games), 3, 5), np.float32), np.empty(3, np.int64)
    exits = np.empty((4, expiry.shape[1]), np.uint32)
    space = np.empty((5, expiry.shape[1]), np.int32)
    for i in range(len(games)):
        game, fact = games[i], facts[i]
        if i == 0 or game.level != games[i - 1].level:
            fill_all_exits(game, exits)
        has_choice = int(legal[i, 0]) + int(legal[i, 1]) + int(legal[i, 2]) > 1
        shortest = shortest_safe = NO_WAY
        for turn in range(3):
            ways[turn] = NO_WAY
            if has_choice and legal[i, turn]:
                cell = neighbour(game, game.head, TURNED[game.heading, turn])
                ways[turn] = _try_move(game, expiry[i], exits, cell, space, fact[turn])
                shortest = min(shortest, ways[turn])
                shortest_safe = min(shortest_safe, ways[turn] if fact[turn, SAFE] else NO_WAY)
        for turn in range(3):
            if ways[turn] < NO_WAY:
                fact[turn, SHORTEST] = ways[turn] == shortest
                fact[turn, NEARNESS] = 16 / (16 + ways[turn])
                fact[turn, SHORTEST_SAFE] = fact[turn, SAFE] * (ways[turn] == shortest_safe)
    return facts


@helper
def _try_move(
    game: Game,
    expiry: np.ndarray,
    exits: np.ndarray,
    cell: int,
    space: np.ndarray,
    fact: np.ndarray,
) -> int:
    """Note the escapes now and after the meal. Return the moves from `cell` to the food."""
    eats, last_meal = expiry[cell] == FOOD, game.length + 1 == game.open_cells
    escape = _search(game, expiry, exits, cell, TRAIL, game.clock + (not eats), space)
    fact[ESCAPES] = escape >= 0 or (eats and last_meal)
    entry = _search(game, expiry, exits, cell, game.food, game.clock + 1, space)
    if entry < 0:
        return NO_WAY
    way, later = space[MOVES, entry], space[LATER]  # the board once the snake has gone that way
    for each in range(cell_count(game)):
        later[each] = expiry[each]
    while entry >= 0:
        later[space[CELL, entry]] = game.clock + game.length + 1 + space[MOVES, entry]
        entry = space[PARENT, entry]
    escape = _search(game, later, exits, game.food, TRAIL, game.clock + way, space)
    fact[SAFE] = escape >= 0 or last_meal
    return way


@helper
def _search(
    game: Game,
    expiry: np.ndarray,
    exits: np.ndarray,
    start: int,
    goal: int,
    clock: int,  # once the head is on `start`
    space: np.ndarray,
) -> int:
    """Breadth first. Return the goal's entry in the rows CELL, MOVES and PARENT, or -1."""
    cells, moves, parents, closed = space[CELL], space[MOVES], space[PARENT], space[CLOSED]
    for each in range(cell_count(game)):
        closed[each] = expiry[each]
    cells[0], moves[0], parents[0], closed[start] = start, 0, -1, NEVER
    done, found = 0, 1
    while done < found:
        here, arrival = cells[done], moves[done]
        if here == goal or (goal == TRAIL and done > 0 and expiry[here] > clock):
            return done
        for heading in range(4):
            cell, place = exits[heading, np.uint64(here)], np.uint64(found)  # unsigned is quicker
            is_open = closed[cell] <= clock + arrival  # an `if` would be mispredicted too often
            cells[place], moves[place], parents[place] = cell, arrival + 1, done
            closed[cell] = NEVER if is_open else closed[cell]
            found += is_open
        done += 1
    return -1
