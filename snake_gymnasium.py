"""Snake as a Gymnasium environment: `gymnasium.make("snake_gymnasium:Snake-v0")`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dqn_snake.game.picture import board_picture
from dqn_snake.inputs import TUTORIAL_BOARD, Size, check_name
from env_snake import SnakeEnv, VectorSnakeEnv

ROOM = (808, 608)  # pixels that a rendered board may take


def _observation_space(envs: VectorSnakeEnv) -> spaces.Box:
    if envs.states.dtype == np.uint8:
        return spaces.Box(0, 255, envs.state_shape, np.uint8)
    return spaces.Box(*envs.observation.bounds, envs.state_shape, np.float32)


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

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        options = options or {}
        state = self.game.reset(seed=seed, snake=options.get("snake"), food=options.get("food"))
        if self.render_mode == "human":
            self.render()
        return state, {"score": self.game.score}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        state, reward, done, info = self.game.step(action)
        truncated = info.pop("truncated")
        if self.render_mode == "human":
            self.render()
        return state, reward, done and not truncated, truncated, info

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return board_picture(self.game.batch.boards, ROOM)
        if self.render_mode == "human":
            self.game.render()
        return None

    def close(self) -> None:
        self.game.close()


class GymnasiumVectorSnakeEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """The batched engine. A game that ends restarts in the same step; see `info["final_obs"]`."""

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 15,
        "autoreset_mode": AutoresetMode.SAME_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        board: Size = TUTORIAL_BOARD,
        observation: str = "ten",
        reward: str = "plain",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        if render_mode is not None:
            check_name("render mode", render_mode, self.metadata["render_modes"])
        self.num_envs, self.render_mode = num_envs, render_mode
        sizes = [board] * num_envs
        self.games = VectorSnakeEnv(sizes, observation, reward, max_moves=max_episode_steps)
        self.single_observation_space = _observation_space(self.games)
        self.single_action_space = spaces.Discrete(self.games.action_dim)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return self.games.reset(seed).copy(), self._info()

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        outcome = self.games.step(actions)
        info, ended = self._info(), outcome.ended
        if ended.any():
            final = np.full(self.num_envs, None, object)
            for i in np.flatnonzero(ended):
                final[i] = outcome.next_states[i].copy()
            info["final_obs"], info["_final_obs"] = final, ended.copy()
            info["final_info"] = {"score": outcome.scores * ended, "_score": ended.copy()}
            info["_final_info"] = ended.copy()
        return (
            self.games.states.copy(),
            outcome.rewards,
            outcome.dones,
            ended & ~outcome.dones,
            info,
        )

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return tuple(board_picture(self.games.boards, ROOM, i) for i in range(self.num_envs))

    def _info(self) -> dict[str, Any]:
        return {"score": self.games.boards.score, "_score": np.ones(self.num_envs, bool)}


gymnasium.register(
    "Snake-v0",
    entry_point="snake_gymnasium:GymnasiumSnakeEnv",
    vector_entry_point="snake_gymnasium:GymnasiumVectorSnakeEnv",
)
