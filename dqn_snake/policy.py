"""What a model or a script does in each of some games, exactly as if each were played alone."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from dqn_checkpoint import Model
from dqn_snake.baselines import Script
from dqn_snake.game.rules import read_walls
from dqn_snake.inputs import Size, check_board
from env_snake import VectorSnakeEnv
from q_network import Actor

Player = Model | Script

# Matrix products round differently for different batch sizes, which can flip an argmax. So in a
# close call, game number n is asked again in row n % SLOTS of a block of SLOTS rows.
SLOTS = 64
CLEAR = 1e-4  # a lead of this share of the Q-values is more than any rounding can undo


def under_rules(player: Player, **rules: Any) -> Player:
    """The same player with other `walls`, `wrap`, `foods` or `rule`. None keeps its own."""
    given = {name: value for name, value in rules.items() if value is not None}
    changed = replace(player.rules, **given)  # which also checks them
    if isinstance(player, Script):
        return replace(player, rules=changed)
    given |= {"walls": read_walls(given["walls"])} if "walls" in given else {}
    return replace(player, settings=player.settings | given)


def checked_board(player: Player, board: Size | None) -> Size:
    """This board, or else that of the player's map, or its own. It must be one that it can play."""
    board = check_board(board or player.rules.board or player.board)
    player.check_board(board)
    return board


@contextmanager
def one_thread() -> Iterator[None]:
    """On small networks a second thread is slower, and it would round differently too."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Policy:
    """A player in up to `games` games with consecutive numbers, from their first moves on."""

    def __init__(self, player: Player, games: int = SLOTS) -> None:
        self.player, blocks = player, range(math.ceil(games / SLOTS))
        self.actors = [Actor(player.network, SLOTS) for _ in blocks if isinstance(player, Model)]

    def values(self, envs: VectorSnakeEnv, numbers: np.ndarray) -> np.ndarray:
        """(games, actions): a model's Q-values, or a script's preferences. The argmax is played."""
        if isinstance(self.player, Script):
            return self.player.preferences(envs)
        if self.actors[0].recurrent:  # each game's memory lies in its own row of a block
            return self.player.check_finite(self._in_blocks(envs.states, numbers))
        q = self.player.check_finite(self.actors[0].q_values(envs.states))
        ranked = np.sort(q, axis=1)
        best, second = ranked[:, -1], ranked[:, -2]
        (close,) = (best - second < CLEAR * (10 + abs(best))).nonzero()
        if len(close):
            q[close] = self._in_blocks(envs.states[close], numbers[close])
        return q

    def _in_blocks(self, states: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        blocks, rows = numbers // SLOTS % len(self.actors), numbers % SLOTS
        used, places = np.unique(blocks, return_inverse=True)
        batches = np.zeros((len(used), SLOTS, *states.shape[1:]), states.dtype)
        batches[places, rows] = states
        values = [self.actors[block].q_values(batches[n]) for n, block in enumerate(used)]
        return np.array(values)[places, rows]
