"""What diagnosis.py goes by: a few games of the model, of a script, and its run's curves."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dqn_checkpoint import Model
from dqn_snake.baselines import greedy
from dqn_snake.game.geometry import DX, DY, TURNED
from dqn_snake.inputs import Size
from dqn_snake.policy import Policy, one_thread
from dqn_snake.storage.curves import is_run, read_curves
from env_snake import VALIDATION, VectorSnakeEnv

GAMES, MOVES = 32, 1500  # at most


class Moves(NamedTuple):
    """The moves of some games, with one row for each."""

    game: np.ndarray
    state: np.ndarray
    safe: np.ndarray  # which actions would have survived
    values: np.ndarray  # of the actions, to whoever chose
    reward: np.ndarray
    hunger: np.ndarray  # the moves since the last meal, which is 0 if this move ate
    nearer: np.ndarray  # to the food
    ending: np.ndarray
    score: np.ndarray

    @property
    def mean_score(self) -> float:
        return float(np.mean([self.score[self.game == game].max() for game in range(GAMES)]))


class Evidence:
    def __init__(
        self, model: Model, board: Size, figures: dict[str, Any], run: Path | None
    ) -> None:
        """`figures` are those of an evaluation. `run` is the model's folder, if it has one."""
        self.model, self.board, self.figures, self.settings = model, board, figures, model.settings
        self.gamma = min(self.settings.get("gamma", 0.99), 0.9999)
        policy, rng = Policy(model), np.random.default_rng(0)
        with one_thread():
            self.own = self._play(policy.values)
        self.scripted = self._play(lambda envs, numbers: _towards_food(envs), paid=False)
        self.roaming = self._play(lambda envs, numbers: _roaming(envs, rng))
        self.is_poor = self.own.mean_score < self.scripted.mean_score / 2
        curves = read_curves(run) if run and is_run(run) else {}
        self.curves: dict[str, Any] = {tag: curve.values for tag, curve in curves.items()}

    def share_blind_to_food(self) -> float:
        """How often the state stays the same when the food is moved to right beside the head."""
        envs, same = self.model.make_envs([self.board] * GAMES, seed=0), []
        before, boards = envs.states, envs.boards
        headings = TURNED[boards.heading, np.arange(GAMES) % 3]
        beside = boards.head + np.column_stack([DX[headings], DY[headings]])
        away = boards.food_offset.all(axis=1)  # not in line with the head
        for index in np.flatnonzero(boards.is_empty(beside) & away).tolist():
            boards.put_food(index, beside[index])
            envs.observe_afresh(np.array([index]))
            same.append(np.array_equal(envs.states[index], before[index]))
        return sum(same) / max(len(same), 1)

    def _play(self, rate: Callable[..., np.ndarray], paid: bool = True) -> Moves:
        envs = self.model.make_envs([self.board] * GAMES, paid, seed=0, purpose=VALIDATION)
        numbers = np.arange(GAMES)
        rows: list[tuple[np.ndarray, ...]] = []
        while len(numbers) and len(rows) < MOVES:
            boards = envs.boards
            seen = numbers, envs.states, envs.safe_moves, rate(envs, numbers)
            before = abs(boards.food_offset).sum(axis=1)
            done = envs.move(seen[-1].argmax(axis=1))
            nearer = abs(boards.food_offset).sum(axis=1) < before
            rows.append((*seen, done.rewards, boards.hunger, nearer, done.endings, done.scores))
            if done.ended.any():
                envs.keep(~done.ended)
                numbers = numbers[~done.ended]
        return Moves(*map(np.concatenate, zip(*rows, strict=True)))


def _towards_food(envs: VectorSnakeEnv) -> np.ndarray:
    return greedy(envs, turns=envs.observation.turns)


def _roaming(envs: VectorSnakeEnv, rng: np.random.Generator) -> np.ndarray:
    """Mostly towards the food, but often anywhere, so that it meets all that can happen."""
    lots = rng.random((len(envs), envs.action_dim))
    luck = rng.random((len(envs), 1))
    return np.where(luck < 0.5, _towards_food(envs), lots + envs.safe_moves * (luck < 0.98))
