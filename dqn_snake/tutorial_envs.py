"""Training on `SnakeEnv` itself, so that an edit to its `step`, `reset` or `_get_state` counts."""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from dqn_snake.game.checks import check_actions, check_rewards, check_states
from dqn_snake.game.moves import PLAYING, RULE
from dqn_snake.game.starts import LateStarts
from dqn_snake.inputs import Size
from env_snake import ONLY, Outcome, SnakeEnv, VectorSnakeEnv


class SnakeEnvBatch(VectorSnakeEnv):
    """One `SnakeEnv` for each board, stepped in turn. Each plays on its own part of `boards`."""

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
        self.envs = []
        for index, size in enumerate(sizes):
            rules = asdict(self.boards.rules(index))
            self.envs.append(
                SnakeEnv(board=size, observation=observation, reward=reward, seed=0, **rules)
            )
        self._share_boards()
        self.reseed(np.arange(len(self)), self._seeds(seed, len(self)))
        self.states = self._checked([env.reset() for env in self.envs])
        self.state_shape = self.states.shape[1:]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._share_boards()  # for in a copy, no two arrays share their memory

    def move(self, actions: np.ndarray) -> Outcome:
        chosen = check_actions(actions, len(self), self.action_dim).tolist()
        return self.outcome_of([env.step(one) for env, one in zip(self.envs, chosen, strict=True)])

    def outcome_of(self, steps: list[tuple[Any, Any, Any, Any]]) -> Outcome:
        """From what `step` returned for each of `envs`."""
        states, rewards, overs, infos = zip(*steps, strict=True)
        self.states, games = self._checked(states), self.boards.games
        ended = dones = np.array(overs, bool)
        if any(overs):
            dones = ended & [not info.get("truncated") for info in infos]
            games["ending"][ended & (games["ending"] == PLAYING)] = RULE  # an edit has ended these
        paid = check_rewards(rewards, len(self), "SnakeEnv.step")
        return self._outcome(paid, dones, ended, games["hunger"] == 0)

    def observe_afresh(self, which: np.ndarray) -> None:
        for index in which:
            self.envs[index].batch.observe_afresh(ONLY)
        self._show(which, [self.envs[index]._get_state() for index in which])

    def keep(self, which: Any) -> None:
        self.envs = [self.envs[index] for index in self._indices(which)]
        super().keep(which)
        self._share_boards()

    def state_dict(self) -> dict[str, Any]:
        """With whatever a reader keeps on the SnakeEnv, such as a count of moves."""
        kept = [{n: v for n, v in vars(env).items() if _is_plain(v)} for env in self.envs]
        shown = np.concatenate([env.batch.states for env in self.envs])
        return super().state_dict() | {"attributes": kept, "shown": shown}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for i, attributes in enumerate(state["attributes"]):
            env = self.envs[i]
            env.batch.states = state["shown"][i : i + 1]
            vars(env).update(attributes)

    def _begin(self, which: np.ndarray, late_starts: LateStarts | None) -> None:
        for index in which if self.moved_on else ():
            env, (width, height) = self.envs[index], self.boards.size(index)
            vars(env).update(map_width=width, width=width * env.cell_size)
            vars(env).update(map_height=height, height=height * env.cell_size)
        self._show(which, [self.envs[index].reset() for index in which])
        if late_starts and len(late := late_starts.replace(self.boards, which)):
            self.observe_afresh(late)

    def _share_boards(self) -> None:
        for index, env in enumerate(self.envs):
            env.batch.boards, env.batch.own_rules = self.boards.share(index), self.own_rules

    def _show(self, which: np.ndarray, states: Sequence[Any]) -> None:
        self.states = self.states.copy()
        self.states[which] = self._checked(states)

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
