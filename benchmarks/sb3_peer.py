"""Stable-Baselines3's DQN in the fastest setup that we found for it.

It gets the default's observation, reward, boards and late starts, from our batched engine through
its own vector interface, with one thread and fused Adam.
"""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from dqn_checkpoint import Model
from dqn_snake.inputs import Size
from dqn_snake.training.config import Config
from dqn_snake.training.planning import RunSetup
from env_snake import VectorSnakeEnv


class Tuning(NamedTuple):
    n_steps: int
    gamma: float
    epsilon: float
    lr: float = 2e-3
    envs: int = 256


TRIED = [  # the best first
    Tuning(10, 0.98, 0.003, lr=5e-4),
    Tuning(10, 0.98, 0.01),
    Tuning(1, 0.95, 0.02),
    Tuning(3, 0.98, 0.02),
    Tuning(30, 0.99, 0.003),
    Tuning(10, 0.99, 0.01, envs=1024),
]


class BatchedSnake(VecEnv):
    def __init__(self, sizes: list[Size], config: Config) -> None:
        options = {"seed": config.seed, "late_starts": config.late_starts}
        self.games = VectorSnakeEnv(sizes, config.observation, config.reward, **options)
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
    def __init__(self, plan: RunSetup, tuning: Tuning) -> None:
        config, self.envs = plan.config, tuning.envs
        self.dqn = DQN(
            "MlpPolicy",
            BatchedSnake([size for size, _ in plan.later or plan.first][: tuning.envs], config),
            learning_rate=tuning.lr,
            buffer_size=100_000,
            learning_starts=20_000,
            batch_size=config.batch_size,
            gamma=tuning.gamma,
            n_steps=tuning.n_steps,
            train_freq=1,
            target_update_interval=config.target_sync * tuning.envs,
            exploration_initial_eps=tuning.epsilon,
            exploration_final_eps=tuning.epsilon,
            policy_kwargs={"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}},
            seed=config.seed,
            device="cpu",
        )
        self.dqn.set_logger(Logger(None, []))
        self.model = Model(self.dqn.q_net, plan.architecture, config.observation)

    def advance(self, steps: int) -> None:
        self.dqn.learn(steps * self.envs, reset_num_timesteps=False, log_interval=None)
