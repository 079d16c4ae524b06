"""The game and the agent that your `train_loop` gets. There is nothing to write here."""

import copy
from typing import Any

import numpy as np
import torch

from env_snake import SnakeEnv
from given import Batch, Plan, Step, Transition
from q_network import QNetwork

BOARD, REWARD = (8, 8), "plain"
PLAN = Plan(moves=8000, exploring_moves=6000, warmup=150, update_every=16, renew_every=400)
GAMMA, N_STEPS, BATCH_SIZE, LEARNING_RATE = 0.9, 3, 128, 5e-3


class Game:
    """Snake, as your `make_state` sees it. `yours` holds your functions, as write_dqn does."""

    def __init__(self, yours: Any, seed: int = 0) -> None:
        self._yours, self._env = yours, SnakeEnv(board=BOARD, reward=REWARD, seed=seed)

    def reset(self) -> np.ndarray:
        """Start a game, and return its first state."""
        self._env.reset()
        return self._look()

    def step(self, action: int) -> tuple[np.ndarray, float, str | None]:
        """Make a move, and return the next state, the reward and the ending."""
        _, reward, _, info = self._env.step(action)
        return self._look(), reward, info["ending"]

    def _look(self) -> np.ndarray:
        return np.array(self._yours.make_state(*position(self._env)), np.float32)


class Agent:
    """Your parts, put together as a Double DQN with n-step transitions."""

    def __init__(self, yours: Any, seed: int = 0) -> None:
        self.q_net = QNetwork(hidden_dim=64)
        self.target_net = copy.deepcopy(self.q_net)
        self._yours, self._rng = yours, np.random.default_rng(seed)
        self._optimizer = torch.optim.Adam(self.q_net.parameters(), LEARNING_RATE)
        self._buffer = yours.Buffer(PLAN.moves)
        self._latest: list[Step] = []  # the moves that have not been stored yet
        self._moves, self._best_action = 0, 0

    def choose(self, state: np.ndarray, epsilon: float) -> int:
        with torch.no_grad():
            q_values = self.q_net(torch.from_numpy(state)).numpy()
        self._best_action = q_values.argmax()
        return self._yours.choose_action(q_values, epsilon, self._rng)

    def remember(self, step: Step) -> None:
        """What follows a random move says nothing about the moves before, so their sums stop."""
        while self._latest and (len(self._latest) == N_STEPS or step.action != self._best_action):
            self._buffer.push(self._yours.n_step_transition(self._latest.copy(), GAMMA))
            self._latest.pop(0)
        self._latest.append(step)
        self._moves += 1

    def learn(self) -> None:
        """One update of the main network. The steps grow smaller toward the end of the plan."""
        self._optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - self._moves / PLAN.moves)
        batch = stack(self._buffer.sample(BATCH_SIZE, self._rng))
        targets = self._yours.double_target(batch, self.q_net, self.target_net, GAMMA)
        self._yours.update_network(batch, targets, self.q_net, self._optimizer)


def position(env: SnakeEnv) -> tuple[Any, ...]:
    """The arguments of `make_state`."""
    *snake, food = [(cell["x"], cell["y"]) for cell in (*env.snake, env.food)]
    return snake, food, env.direction, env.map_width, env.map_height


def stack(transitions: list[Transition]) -> Batch:
    columns = zip(*transitions, strict=True)
    batch = Batch(*(torch.from_numpy(np.array(column, np.float32)) for column in columns))
    return batch._replace(action=batch.action.long())
