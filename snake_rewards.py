"""Events to reward: r(s, a).

A reward is a function of the `Boards` before a move and of the `Move`, which says what happens.
It returns one number per board. To add one, write it in plain Python or NumPy and name it in
REWARDS; docs/tinkering.md has an example.
"""

from collections.abc import Callable

import numpy as np

from dqn_snake.game.engine import Boards, Move
from dqn_snake.game.strategy import features as facts

KEEP_RIGHT = np.arange(3)  # by turn


def tutorial(boards: Boards, move: Move) -> np.ndarray:
    """Pays for nearing the food and for being near it, so circling it earns for ever."""
    closer = move.distance_before - move.distance_after
    reward = 0.5 * closer + 1 / (move.distance_after + 1) + 10 * move.ate
    reward[move.died] = -10
    reward[move.hit_body] = -20
    return reward


def events(boards: Boards, move: Move) -> np.ndarray:
    """Food, the win and death, with no hint of how to play."""
    return 1.0 * move.ate + 4.0 * move.won - 8.0 * move.died


def milder(boards: Boards, move: Move) -> np.ndarray:
    """The same events, with a death that costs less."""
    return 1.0 * move.ate + 4.0 * move.won - 5.0 * move.died


def keep_eating(boards: Boards, move: Move) -> np.ndarray:
    """The default's: `milder`, and a cost for going too long without food."""
    return milder(boards, move) - 4.0 * move.stalled


def no_stalling(boards: Boards, move: Move) -> np.ndarray:
    """Where games mostly end in death, a snake that may stall for free stops eating."""
    return events(boards, move) - 4.0 * move.stalled


def plain(boards: Boards, move: Move) -> np.ndarray:
    """`events` with a milder death."""
    return 1.0 * move.ate + 4.0 * move.won - 4.0 * move.died


def clipped(boards: Boards, move: Move) -> np.ndarray:
    """+1 for food and -1 for death: the range that Mnih et al. clip their rewards to."""
    return 1.0 * move.ate - 1.0 * move.died


def lanes(boards: Boards, move: Move) -> np.ndarray:
    """Food, death and the win, and hand-designed costs that teach the way of the lanes.

    What a move does to the shape of the snake only pays off when the tail gets there, hundreds
    of moves later, which is more than a discounted return can see. These costs stand in for it.
    """
    states = move.states if move.observation is facts.features else None  # searched already
    states = facts.features(boards) if states is None else states
    fact = facts.per_move(states).transpose(2, 0, 1)  # [fact][board, turn]
    off_lane = fact[facts.LANE] == 0
    strands = fact[facts.COSTLY] == 1
    tidiness = 2 * fact[facts.SHORTEST] + 3 * fact[facts.HUG] + 0.05 * KEEP_RIGHT
    tidiest = np.where(off_lane | strands, 0, tidiness).max(axis=1, keepdims=True)
    costs = 3.0 * off_lane + 2.5 * strands + np.maximum(tidiest - tidiness, 0)
    cost = costs[np.arange(len(boards)), move.turn]

    # Lanes fill an odd board to within two cells. That counts as its win, and the death that must
    # follow is free: otherwise the snake would sooner starve than get there.
    cells = boards.open_cells
    to_go = cells - 2 * (cells % 2) - boards.length
    earned = move.ate * np.where(to_go == 1, 4.0, 1.0) - cost
    return np.where(move.died, -6.0 * (to_go > 0), earned)


REWARDS: dict[str, Callable[[Boards, Move], np.ndarray]] = {
    "tutorial": tutorial,
    "events": events,
    "milder": milder,
    "keep-eating": keep_eating,
    "no-stalling": no_stalling,
    "plain": plain,
    "clipped": clipped,
    "lanes": lanes,
}
