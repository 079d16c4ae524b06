"""Snake as a Gymnasium environment: `gymnasium.make("snake_gymnasium:Snake-v0")`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dqn_snake.game.engine import ENDINGS, PLAYING, Boards
from dqn_snake.game.picture import board_picture
from dqn_snake.inputs import TUTORIAL_BOARD, InputError, Size, check_name
from env_snake import TRAINING, SnakeEnv, VectorSnakeEnv

ROOM = (808, 608)  # pixels that a rendered board may take
ENDING_NAMES = np.array([ENDINGS.get(ending) for ending in [PLAYING, *ENDINGS]], object)


def _observation_space(envs: VectorSnakeEnv) -> spaces.Box:
    if envs.states.dtype == np.uint8:
        return spaces.Box(0, 255, envs.state_shape, np.uint8)
    return spaces.Box(*envs.observation.bounds, envs.state_shape, np.float32)


def _frame(boards: Boards, index: int = 0) -> np.ndarray:
    """A picture with even sides: most video players cannot show any other."""
    picture = board_picture(boards, ROOM, index)
    height, width, _ = picture.shape
    return np.pad(picture, [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")


class GymnasiumSnakeEnv(gymnasium.Env[np.ndarray, Any]):
    """`reset` takes the options `snake` and `food`, to start from a given position."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 15}  # noqa: RUF012

    def __init__(
        self,
        board: Size = TUTORIAL_BOARD,
        observation: str = "ten",
        reward: str = "plain",
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None:
            check_name("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.game = SnakeEnv(board=board, observation=observation, reward=reward)
        self.observation_space = _observation_space(self.game.batch)
        self.action_space = spaces.Discrete(self.game.action_dim)
        self._seeded_from: np.random.Generator | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if self.np_random is not self._seeded_from:  # the first reset, a seed, or a generator given
            self._seeded_from, seed = self.np_random, self.np_random_seed
            seed = seed if seed >= 0 else int(self.np_random.integers(2**63))
        options = options or {}
        state = self.game.reset(seed=seed, snake=options.get("snake"), food=options.get("food"))
        if self.render_mode == "human":
            self.render()
        return state, {"score": self.game.score, "ending": None}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        state, reward, done, info = self.game.step(action)
        truncated = info.pop("truncated")
        if self.render_mode == "human":
            self.render()
        return state, reward, done and not truncated, truncated, info

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return _frame(self.game.batch.boards)
        if self.render_mode == "human":
            self.game.render()
        return None

    def close(self) -> None:
        self.game.close()


class GymnasiumVectorSnakeEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """The batched engine. It gives what Gymnasium's `SyncVectorEnv` would, many times as fast."""

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 15,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        board: Size = TUTORIAL_BOARD,
        observation: str = "ten",
        reward: str = "plain",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if render_mode is not None:
            check_name("render mode", render_mode, self.metadata["render_modes"])
        self.num_envs, self.render_mode = num_envs, render_mode
        self.board, self.autoreset_mode = board, AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        sizes = [board] * num_envs
        limit = None if max_episode_steps == -1 else max_episode_steps  # as in `gymnasium.make`
        self.games = VectorSnakeEnv(sizes, observation, reward, max_moves=limit)
        self.over = np.zeros(num_envs, bool)  # the boards that wait for their next game
        self.single_observation_space = _observation_space(self.games)
        self.single_action_space = spaces.Discrete(self.games.action_dim)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Takes the options `reset_mask`, `snake` and `food`. One seed counts up by board."""
        options = options or {}
        snake, food = options.get("snake"), options.get("food")
        chosen = np.array(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.dtype != bool or chosen.shape != (self.num_envs,) or not chosen.any():
            raise InputError(f"reset_mask must be {self.num_envs} bools, at least one of them True")
        if snake is not None:
            self.games.boards.check_position(0, snake, food)
        elif food is not None:
            raise InputError("food can only be placed together with a snake")

        which = np.flatnonzero(chosen)
        self._reseed(which, seed)
        self.games.restart(which)
        if snake is not None:
            for index in which.tolist():
                self.games.boards.place(index, snake, food)
            self.games.observe_afresh(which)
        self.over = self.over & ~chosen
        return self.games.states.copy(), self._info(chosen)

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        games, actions = self.games, self.games.check_actions(actions)
        if self.over.any() and self.autoreset_mode == AutoresetMode.DISABLED:
            raise InputError('a game is over; first call reset(options={"reset_mask": ended})')

        # A board whose game ended in the last step spends this one on starting the next.
        starting, playing = np.flatnonzero(self.over), ~self.over
        games.boards.restart(starting)
        started = games.boards.take(starting)
        outcome = games.move(actions)
        if len(starting):
            games.boards.put(starting, started)
            games.observe_afresh(starting)
        rewards = np.where(playing, outcome.rewards, 0)
        terminated, ended = outcome.dones & playing, outcome.ended & playing
        truncated = ended & ~terminated
        if games.max_moves:  # as under TimeLimit, a game that dies on its last move is both
            truncated |= games.boards.moves >= games.max_moves

        info = {}
        self.over = ended
        if ended.any() and self.autoreset_mode == AutoresetMode.SAME_STEP:
            info, self.over = self._final_info(ended), np.zeros_like(ended)
            games.restart(np.flatnonzero(ended))
        info |= self._info(np.ones_like(ended))
        return games.states.copy(), rewards, terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return tuple(_frame(self.games.boards, index) for index in range(self.num_envs))

    def _reseed(self, which: np.ndarray, seed: Any) -> None:
        """Give each board the games that a single environment has with its seed."""
        if seed is None:
            return
        if np.ndim(seed) == 0:
            super().reset(seed=seed)
            seed = range(seed, seed + self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"give one seed or {self.num_envs}, not {len(seed)}")
        for index in which:
            if seed[index] is not None:
                sequence = np.random.SeedSequence(seed[index], spawn_key=(TRAINING, 0))
                self.games.reseed(np.array([index]), sequence.generate_state(1, np.uint64))

    def _info(self, about: np.ndarray) -> dict[str, Any]:
        boards = self.games.boards
        info = {"score": boards.score * about, "ending": ENDING_NAMES[boards.ending * about]}
        return info | {f"_{key}": about.copy() for key in info}

    def _final_info(self, ended: np.ndarray) -> dict[str, Any]:
        states = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended):
            states[index] = self.games.states[index].copy()
        info = {"final_obs": states, "final_info": self._info(ended)}
        return info | {f"_{key}": ended.copy() for key in info}


gymnasium.register(
    "Snake-v0",
    entry_point="snake_gymnasium:GymnasiumSnakeEnv",
    vector_entry_point="snake_gymnasium:GymnasiumVectorSnakeEnv",
)
