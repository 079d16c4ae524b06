"""Stable-Baselines3's DQN in the fastest setup that we found for it.

It gets our batched engine through its own vector interface, one thread and fused Adam.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from dqn_checkpoint import Model
from dqn_snake.training.config import Config
from dqn_snake.training.planning import board_sizes, plan_network
from env_snake import VectorSnakeEnv


class BatchedSnake(VecEnv):
    def __init__(self, config: Config) -> None:
        sizes = board_sizes(config)
        self.games = VectorSnakeEnv(sizes, config.observation, config.reward, seed=config.seed)
        states = spaces.Box(-1, 1, self.games.state_shape, np.float32)
        super().__init__(len(sizes), states, spaces.Discrete(self.games.action_dim))

    def reset(self) -> np.ndarray:
        return self.games.reset()

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        outcome = self.games.step(self.actions)
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for i in np.flatnonzero(outcome.ended):
            last, cut = outcome.next_states[i], not outcome.dones[i]
            infos[i] = {"terminal_observation": last, "TimeLimit.truncated": cut}
        return self.games.states, outcome.rewards, outcome.ended, infos

    def get_attr(self, *args: Any, **options: Any) -> list[Any]:
        return [None] * self.num_envs

    def unused(self, *args: Any, **options: Any) -> Any:
        raise NotImplementedError

    close = set_attr = env_method = env_is_wrapped = unused


class Peer:
    def __init__(self, config: Config) -> None:
        self.envs = config.envs
        self.dqn = DQN(
            "MlpPolicy",
            BatchedSnake(config),
            learning_rate=config.lr,
            buffer_size=config.buffer_size,
            learning_starts=config.warmup,
            batch_size=config.batch_size,
            gamma=config.gamma,
            train_freq=1,
            target_update_interval=config.target_sync * config.envs,
            exploration_initial_eps=config.epsilon_start,
            exploration_final_eps=config.epsilon_end,
            max_grad_norm=config.max_grad_norm,
            policy_kwargs={"net_arch": list(config.hidden), "optimizer_kwargs": {"fused": True}},
            seed=config.seed,
            device="cpu",
        )
        self.dqn.set_logger(Logger(None, []))
        self.model = Model(self.dqn.q_net, plan_network(config), config.observation)

    def advance(self, steps: int) -> None:
        self.dqn.learn(steps * self.envs, reset_num_timesteps=False, log_interval=None)
