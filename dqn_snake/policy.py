"""What a model or a script would do in each of some games."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from dqn_checkpoint import Model
from dqn_snake.baselines import Script
from dqn_snake.game.rules import Rules
from dqn_snake.greedy import SLOTS, Greedy
from dqn_snake.inputs import Size, check_board
from env_snake import VectorSnakeEnv

Player = Model | Script


def under_rules(player: Player, **rules: Any) -> Player:
    """The same player with other `walls`, `wrap` or `foods`. None keeps its own rule."""
    given = {name: value for name, value in rules.items() if value is not None}
    if isinstance(player, Script):
        return replace(player, rules=replace(player.rules, **given))
    read = asdict(Rules(**given))  # a map's file is read once, now
    return replace(player, settings=player.settings | {name: read[name] for name in given})


def checked_board(player: Player, board: Size | None) -> Size:
    """This board, or else that of the player's map, or its own. It must be one that it can play."""
    board = check_board(board or player.rules.board or player.board)
    player.check_board(board)
    return board


class Policy:
    """A player in up to `games` games with consecutive numbers, from their first moves on."""

    def __init__(self, player: Player, games: int = SLOTS) -> None:
        self.player = player
        if isinstance(player, Model):
            self.greedy = Greedy(player.network, player.architecture, games)

    def values(self, envs: VectorSnakeEnv, numbers: np.ndarray) -> np.ndarray:
        """(games, actions): a model's Q-values, or a script's preferences. The argmax is played."""
        if isinstance(self.player, Script):
            return self.player.preferences(envs)
        _use_one_thread()
        return self.greedy.q_values(envs.states, numbers)

    def actions(self, envs: VectorSnakeEnv, numbers: np.ndarray) -> np.ndarray:
        """That argmax, which can be quicker to find than the values."""
        if isinstance(self.player, Script):
            return self.values(envs, numbers).argmax(axis=1)
        _use_one_thread()
        return self.greedy.actions(envs.states, numbers)


def _use_one_thread() -> None:
    if torch.get_num_threads() != 1:  # more are slower here, and would round differently too
        torch.set_num_threads(1)
