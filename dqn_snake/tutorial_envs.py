"""Training on `SnakeEnv` itself, so that an edit to its `step`, `reset` or `_get_state` counts."""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from dqn_snake.game.checks import check_rewards, check_states
from dqn_snake.game.engine import PLAYING
from dqn_snake.game.starts import LateStarts
from dqn_snake.inputs import Size
from env_snake import Outcome, SnakeEnv, VectorSnakeEnv

ONLY = np.array([0])  # the one board of a SnakeEnv


class SnakeEnvBatch(VectorSnakeEnv):
    """One `SnakeEnv` for each board, stepped in turn. `boards` is a copy of their positions."""

    def __init__(
        self,
        sizes: Sequence[Size],
        observation: str = "ten",
        reward: str | None = "tutorial",
        *,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(sizes, observation, reward, seed=seed, **options)
        self.envs = [
            SnakeEnv(
                board=size, observation=observation, reward=reward, **asdict(self.boards.rules(i))
            )
            for i, size in enumerate(sizes)
        ]
        self.reseed(np.arange(len(self)), self._seeds(seed, len(self)))
        self.states = self._checked([self._reset(i) for i in range(len(self))])
        self.state_shape = self.states.shape[1:]

    def move(self, actions: np.ndarray) -> Outcome:
        actions, scores = self.check_actions(actions), self.boards.score
        steps = [env.step(action) for env, action in zip(self.envs, actions.tolist(), strict=True)]
        states, rewards, overs, infos = zip(*steps, strict=True)
        for i, env in enumerate(self.envs):
            self.boards.put(ONLY + i, env.batch.boards)
        self.states = self._checked(states)
        truncated = np.array([info.get("truncated", False) for info in infos])
        # Only training lets an edit end a game early. An evaluation keeps to the rules.
        ended = np.array(overs, bool) if self.reward else self.boards.ending != PLAYING
        paid = check_rewards(rewards, len(self), "SnakeEnv.step")
        return self._outcome(paid, ended & ~truncated, ended, self.boards.score > scores)

    def restart(self, which: np.ndarray, late_starts: LateStarts | None = None) -> None:
        if self.moved_on:
            self.boards.move_on(which)
        self.states = self.states.copy()
        self.states[which] = self._checked([self._reset(i) for i in which])
        if late_starts and len(late := late_starts.replace(self.boards, which)):
            self.observe_afresh(late)

    def observe_afresh(self, which: np.ndarray) -> None:
        for i in which:
            self._hand_over(i).batch.observe_afresh(ONLY)
        self.states = self.states.copy()
        self.states[which] = self._checked([self.envs[i]._get_state() for i in which])

    def keep(self, which: np.ndarray) -> None:
        super().keep(which)
        self.envs = [self.envs[i] for i in which]

    def state_dict(self) -> dict[str, Any]:
        """With whatever a reader keeps on the SnakeEnv, such as a count of moves."""
        kept = [{n: v for n, v in vars(env).items() if _is_plain(v)} for env in self.envs]
        shown = np.concatenate([env.batch.states for env in self.envs])
        return super().state_dict() | {"attributes": kept, "shown": shown}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for i, attributes in enumerate(state["attributes"]):
            env = self._hand_over(i)
            env.batch.states = state["shown"][i : i + 1]
            vars(env).update(attributes)

    def _hand_over(self, index: int) -> SnakeEnv:
        self.envs[index].batch.boards = self.boards.take(ONLY + index)
        return self.envs[index]

    def _reset(self, index: int) -> np.ndarray:
        env = self._hand_over(index)
        state = env.reset()
        self.boards.put(ONLY + index, env.batch.boards)
        return state

    def _checked(self, states: Sequence[Any]) -> np.ndarray:
        return check_states(states, len(states), "SnakeEnv._get_state")


def make_envs(*arguments: Any, snake_env: bool, **options: Any) -> VectorSnakeEnv:
    """A `VectorSnakeEnv`. With `snake_env`, the slower one that plays through `SnakeEnv`."""
    return (SnakeEnvBatch if snake_env else VectorSnakeEnv)(*arguments, **options)


def _is_plain(value: Any) -> bool:
    """Can a checkpoint hold it?"""
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    if isinstance(value, list | tuple | set | deque):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str | np.ndarray | np.generic)
