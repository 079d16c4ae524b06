"""Scripted players, to give a model's results a scale. No model ever learns from them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np

from dqn_snake.game.geometry import DOWN, DX, DY, LEFT, REVERSE, RIGHT, TURNED, UP
from dqn_snake.game.rules import PLAIN, Rules
from dqn_snake.game.strategy import features, lookahead
from dqn_snake.inputs import TUTORIAL_BOARD, InputError, Size, format_board
from env_snake import VectorSnakeEnv


@dataclass(frozen=True)
class Script:
    """A rule that rates each action on each board. As with a model, the highest is played."""

    name: str
    preferences: Callable[[VectorSnakeEnv], np.ndarray]
    observation: str = "ten"
    reward: str = "tutorial"
    board: Size = TUTORIAL_BOARD
    rules: Rules = PLAIN

    def check_board(self, board: Size) -> None:
        if self.preferences is cycle:
            _check_tour(board, self.rules)

    def make_envs(
        self, sizes: Sequence[Size], paid: bool = False, **options: Any
    ) -> VectorSnakeEnv:
        """Games that show what the rule reads. Only if `paid` are there rewards."""
        options = asdict(self.rules) | options
        return VectorSnakeEnv(sizes, self.observation, self.reward if paid else None, **options)


def random(envs: VectorSnakeEnv) -> np.ndarray:
    """Any heading. The lots come from the game's own state, so it depends on no other game."""
    seeds = zip(envs.boards.games["random"].tolist(), envs.boards.moves.tolist(), strict=True)
    return np.array([np.random.default_rng(seed).random(4) for seed in seeds])


def greedy(envs: VectorSnakeEnv, turns: bool = False) -> np.ndarray:
    """Towards the nearest food by any safe move. It rates the headings, or else the turns."""
    boards = envs.boards
    offset = boards.food_offset
    distance = abs(offset[:, :1] - DX) + abs(offset[:, 1:] - DY)
    allowed = boards.safe_headings & (np.arange(4) != REVERSE[boards.heading, None])
    ratings = np.where(allowed, -distance, -np.inf)
    return np.take_along_axis(ratings, TURNED[boards.heading], axis=1) if turns else ratings


def cycle(envs: VectorSnakeEnv) -> np.ndarray:
    """One fixed tour of all cells. A win takes about cells ** 2 / 4 moves."""
    boards = envs.boards
    for size, rules in boards.levels:
        _check_tour(size, rules)
        if size != boards.size(0):
            raise InputError("the cycle agent plays boards of one size at a time")
    x, y = boards.head.T
    onward, back = _both_ways(*boards.size(0))[:, y, x]
    faces_back = onward == REVERSE[boards.heading]  # then it goes round the other way
    return np.eye(4)[np.where(faces_back, back, onward)]


def lanes(envs: VectorSnakeEnv) -> np.ndarray:
    """A rule over the lanes model's own features. Each line outweighs all the later ones."""
    move = features.per_move(envs.states).transpose(2, 0, 1)
    return (
        -1e4 * move[features.FATAL]
        + 1e3 * move[features.LANE]
        - 500 * move[features.DEAD_END]
        - 100 * move[features.COSTLY]
        + 10 * move[features.SHORTEST]
        + 3 * move[features.HUG]
        + 0.05 * np.arange(3)  # keep right
    )


def careful(envs: VectorSnakeEnv) -> np.ndarray:
    """The shortest way to the food if it can escape afterwards. Else any move that escapes."""
    boards, facts = envs.boards, lookahead.look_ahead(envs.boards).transpose(2, 0, 1)
    lots = np.column_stack([boards.random_number(1000 + turn) for turn in range(3)])
    planned = 8 * facts[lookahead.SHORTEST_SAFE] + 4 * facts[lookahead.ESCAPES]
    return planned + 2 * envs.safe_moves + lots


AGENTS = {
    "random": Script("the random agent", random),
    "greedy": Script("the greedy agent", greedy),
    "careful": Script("the careful agent", careful, "ten-and-turn"),
    "cycle": Script("the cycle agent", cycle),
    "lanes": Script("the lanes agent", lanes, "features", "lanes"),
}


def _check_tour(board: Size, rules: Rules) -> None:
    if rules.walls or rules.rule:
        raise InputError("the cycle agent's tour avoids no walls or hazards; try --agent careful")
    if board[0] % 2 and board[1] % 2:
        tour = "cycle of this agent" if rules.wrap else "cycle"
        raise InputError(f"no {tour} covers a {format_board(board)} board; make one side even")


@cache
def _both_ways(width: int, height: int) -> np.ndarray:
    onward = _tour(width, height)
    y, x = np.indices(onward.shape)
    back = np.empty_like(onward)
    back[y + DY[onward], x + DX[onward]] = REVERSE[onward]
    return np.array([onward, back])


def _tour(width: int, height: int) -> np.ndarray:
    """(height, width): the heading out of each cell. To and fro by rows, and back up column 0."""
    if height % 2:
        return np.array([LEFT, RIGHT, UP, DOWN])[_tour(height, width).T]  # the same, mirrored
    tour = np.empty((height, width), np.int64)
    tour[0::2], tour[1::2] = RIGHT, LEFT
    tour[0::2, -1] = tour[1:-1:2, 1] = DOWN
    tour[1:, 0] = UP
    return tour
