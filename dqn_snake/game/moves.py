"""The rules of a move. `ending_of` says which moves end a game, and `make_move` moves the snake.

The snake is never shifted. Each body cell holds its *expiry*: the time on the game's clock at
which the tail will leave it. The clock ticks on every move but a meal, so

    life = expiry[cell] - game.clock

is the number of moves until the cell is vacated: 1 for the tail, 0 or less for a free cell.
A wall is a cell that never expires.
"""

from typing import Any

import numpy as np

from dqn_snake.game.checks import all_below
from dqn_snake.game.food import FOOD, distance_to_food, draw_foods, forget_eaten, nearest_food
from dqn_snake.game.geometry import TURN_FOR, TURNED, Game, cell_count, distance, neighbour
from dqn_snake.jit import helper, kernel

STALL_LAPS = 3  # a game stalls after this many moves for each open cell without a meal
PLAYING, WIN, WALL, BODY, STALL, RULE = range(6)  # RULE is for a rule that you add
ENDINGS = {WIN: "win", WALL: "wall", BODY: "body", STALL: "stall", RULE: "rule"}
# Tables by ending. A crash leaves the snake where it was; every other move is made.
WON, HIT_WALL, HIT_BODY, STALLED, BY_RULE = (np.arange(RULE + 1) == n for n in ENDINGS)
CRASHED = HIT_WALL | HIT_BODY
DIED = CRASHED | BY_RULE
DONE = DIED | WON  # nothing more can be earned

NEVER = 2**31 - 1  # the expiry of a wall: twice the moves that a fixed tour takes to win 256x256
HAZARD = NEVER - 1  # that of a deadly cell which a rule has laid, and may lift again

GAME = np.dtype(
    [
        ("width", np.int64),
        ("height", np.int64),
        ("head", np.int64),  # a cell
        ("food", np.int64),  # the nearest food's cell; the head's own once the board is full
        ("heading", np.int64),
        ("turn", np.int64),  # the last move, as a turn
        ("length", np.int64),
        ("clock", np.int64),
        ("moves", np.int64),
        ("hunger", np.int64),  # moves since the last meal
        ("ending", np.int64),
        ("random", np.uint64),  # the state of the board's own generator
        ("open_cells", np.int64),  # those that are no wall or hazard: the length that wins
        ("at_once", np.int64),  # the number of foods that the rules ask for
        ("lying", np.int64),  # the number of foods on the board
        ("level", np.int16),  # an index into `Boards.levels`
        ("later", np.int16),  # the level that `Boards.move_on` leads to
        ("wrap", np.bool_),
        ("drawn", np.bool_),  # the walls are drawn anew for each game
        ("scented", np.bool_),  # the cells' `scent` is that of the foods which lie now
    ],
    align=True,
)
MARK = np.dtype(  # what is noted for each cell
    [
        ("visits", np.uint8),  # how often the head has entered it since the last meal
        ("meal", np.bool_),  # the snake ate when it last entered it
        ("scent", np.uint16),  # the moves from it to a food; see scent.py
    ]
)


@helper
def ending_of(game: Game, expiry: np.ndarray, cell: int) -> int:
    """How the game ends if the head enters this cell, or PLAYING."""
    if expiry[cell] == NEVER:
        return WALL
    if expiry[cell] == HAZARD:
        return RULE
    if expiry[cell] > game.clock:  # the tail's cell counts too
        return BODY
    if expiry[cell] == FOOD:
        return WIN if game.length + 1 == game.open_cells else PLAYING
    return STALL if game.hunger + 1 >= STALL_LAPS * game.open_cells else PLAYING


@helper
def is_safe(game: Game, expiry: np.ndarray, turn: int) -> bool:
    cell = neighbour(game, game.head, TURNED[game.heading, turn])
    return not DIED[ending_of(game, expiry, cell)]


@helper
def make_move(game: Game, expiry: np.ndarray, trail: np.ndarray, turn: int, ending: int) -> bool:
    """Return whether the snake ate. The caller then sees to the list of foods, and the marks."""
    game.moves += 1
    game.ending = ending
    game.turn, game.heading = turn, TURNED[game.heading, turn]
    cell = neighbour(game, game.head, game.heading)
    ate = expiry[cell] == FOOD
    if CRASHED[ending] | (expiry[cell] == HAZARD):
        return False  # the snake stays where it was, facing what it hit
    if ate:
        game.length += 1
        game.hunger = 0
    else:
        game.clock += 1
        game.hunger += 1
    game.head, expiry[cell] = cell, game.clock + game.length
    trail[ring_place(trail, game.clock + game.length)] = cell
    return ate


@helper
def mark_head(game: Game, trail: np.ndarray, marks: np.ndarray, hunger: int, ate: bool) -> None:
    """Note a move that was made with this hunger. A meal clears the visits since the one before.

    Within `make_move`, this would make numba count references, at twice the cost of a move.
    """
    marks[game.head].meal = ate
    marks[game.head].visits += marks[game.head].visits < 255
    if ate and hunger < len(trail):  # the trail still lists all the cells that were visited
        for back in range(hunger + 1):
            marks[trail[ring_place(trail, game.clock + game.length - back)]].visits = 0
    elif ate:
        for cell in range(cell_count(game)):
            marks[cell].visits = 0


@kernel
def preview(
    games: np.ndarray,
    expiry: np.ndarray,
    foods: np.ndarray,
    actions: np.ndarray,
    are_turns: bool,
    facts: np.ndarray,
    ate: np.ndarray,
) -> bool:
    """Fill `facts` and `ate`, if there is one possible action for each board."""
    if len(actions) != len(games) or not all_below(actions, 3 if are_turns else 4):
        return False
    headings, turns, endings, before, after = facts[0], facts[1], facts[2], facts[3], facts[4]
    for i in range(len(games)):
        game = games[i]
        turn = actions[i] if are_turns else TURN_FOR[game.heading, actions[i]]
        heading = TURNED[game.heading, turn]
        cell, playing = neighbour(game, game.head, heading), game.ending == PLAYING
        distances = distance(game, game.head, game.food), distance_to_food(game, foods[i], cell)
        ending = ending_of(game, expiry[i], cell) if playing else game.ending
        ate[i] = (expiry[i, cell] == FOOD) & playing & (not CRASHED[ending])
        headings[i], turns[i], endings[i], (before[i], after[i]) = heading, turn, ending, distances
    return True


@kernel
def advance(
    games: np.ndarray,
    expiry: np.ndarray,
    trail: np.ndarray,
    foods: np.ndarray,
    marks: np.ndarray,
    turns: np.ndarray,
    ending: np.ndarray,
) -> np.ndarray | None:
    over, count = np.empty(len(games), np.int64), 0
    for i in range(len(games)):
        game = games[i]
        if game.ending != PLAYING:
            over[count], count = i, count + 1
            continue
        hunger = game.hunger
        ate = make_move(game, expiry[i], trail[i], turns[i], ending[i])
        mark_head(game, trail[i], marks[i], hunger, ate)
        if ate:
            forget_eaten(game, foods[i])
            draw_foods(game, expiry[i], foods[i])
        elif game.lying > 1:
            game.food = nearest_food(game, foods[i])
    return over[:count] if count else None


@helper
def ring_place(trail: np.ndarray, expiry: int) -> Any:
    """Where the trail holds the body cell with this expiry."""
    return np.uint32(expiry) % np.uint32(len(trail))


@helper
def tail_of(game: Game, trail: np.ndarray) -> int:
    return int(np.int64(trail[ring_place(trail, game.clock + 1)]))
