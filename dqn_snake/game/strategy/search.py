"""Breadth-first searches over one board, for the hand-designed features.

`exits[way, cell]` is the cell that each way out of a cell leads to: along the lanes, or to all
four sides. `scratch` is working space from `new_scratch`, so that a search allocates nothing.
"""

import numpy as np

from dqn_snake.game.geometry import Game, cell_at, neighbour
from dqn_snake.jit import helper

UNREACHABLE = 10**6
QUEUE, ARRIVAL, SEEN = range(3)  # the rows of `scratch`
ONE = np.uint64(1)  # numba indexes faster with unsigned numbers, which cannot count from the end


@helper
def new_scratch(cells: int) -> np.ndarray:
    return np.empty((3, cells), np.uint32)


@helper
def unsee(game: Game, scratch: np.ndarray) -> None:
    scratch[SEEN, : cell_at(game, 0, game.height + 1)] = 0


@helper
def fill_all_exits(game: Game, exits: np.ndarray) -> None:
    for heading in range(4):
        for cell in range(cell_at(game, 0, 0), cell_at(game, game.width, game.height - 1)):
            exits[heading, cell] = neighbour(game, cell, heading)


@helper
def moves_to_food(
    game: Game, expiry: np.ndarray, exits: np.ndarray, start: int, scratch: np.ndarray
) -> int:
    """The moves to the food once the head has entered `start`.

    The search knows the time: a body cell is open if the tail has left it when the search arrives.
    A meal with no way out of it does not count.
    """
    queue, arrival, seen = scratch[QUEUE], scratch[ARRIVAL], scratch[SEEN]
    unsee(game, scratch)
    queue[0], arrival[0], seen[start] = start, 0, 1
    done, found, food, clock = np.uint64(0), ONE, game.food, game.clock + 1
    while done < found:
        here, moves = queue[done], arrival[done]
        if here == food:
            for way in range(len(exits)):
                if expiry[exits[way, here]] < clock + moves:  # the tail rests during the meal
                    return moves
            break
        for way in range(len(exits)):
            cell = exits[way, here]
            if expiry[cell] <= clock + moves and not seen[cell]:
                queue[found], arrival[found], seen[cell] = cell, moves + 1, 1
                found += ONE
        done += ONE
    return UNREACHABLE


@helper
def flood(
    game: Game, expiry: np.ndarray, exits: np.ndarray, start: int, goal: int, scratch: np.ndarray
) -> np.ndarray:
    """See the free cells, not seen before, that can be reached from `start`, and list them.

    It stops early at `goal`. The list is only good until the next search.
    """
    queue, seen = scratch[QUEUE], scratch[SEEN]
    queue[0], seen[start] = start, 1
    done, found, clock = np.uint64(0), ONE, game.clock
    while done < found and queue[done] != goal:
        here = queue[done]
        for way in range(len(exits)):
            cell = exits[way, here]
            if expiry[cell] <= clock and not seen[cell]:
                queue[found], seen[cell] = cell, 1
                found += ONE
        done += ONE
    return queue[:found]
