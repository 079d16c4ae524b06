"""The DQN agent: two networks, the epsilon-greedy choice, the target and the loss.

This is plain DQN. Each addition to it overrides a method from a file in dqn_snake/learning/.
"""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.inputs import check_name
from dqn_snake.learning.additions import mix_in
from dqn_snake.learning.huber import huber
from dqn_snake.learning.layers import pick
from q_network import Actor, QNetwork
from replay_buffer import Batch, Items, ReplayBuffer


def squared_error(q: Tensor, target: Tensor) -> Tensor:
    return nn.functional.mse_loss(q, target, reduction="none")


# A loss gives one number for each sample of the batch.
LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": squared_error,
    "huber": huber,
}


class Choice(NamedTuple):
    """The agent's moves on a batch of boards."""

    actions: np.ndarray
    q: np.ndarray  # the values that they were chosen by
    notes: Items  # what to store with each transition


class DQNAgent:
    """With its defaults, the tutorial's agent. `--preset tutorial` takes its settings from them."""

    def __init__(
        self,
        state_dim: int,
        action_dim: int,
        device: torch.device | str,
        gamma: float = 0.99,
        lr: float = 1e-3,
        batch_size: int = 64,
        epsilon_start: float = 1.0,
        epsilon_end: float = 0.05,
        epsilon_decay: float = 2000,
        *,
        network: nn.Module | None = None,  # in place of a new QNetwork
        loss: str = "mse",
        envs: int = 1,  # how many boards it plays at once
        seed: int | None = None,  # for exploration; torch.manual_seed fixes the first weights
        **additions: Any,  # such as double=True; see dqn_snake/learning/additions.py
    ) -> None:
        self.state_dim, self.action_dim, self.device = state_dim, action_dim, device
        self.gamma, self.lr, self.batch_size = gamma, lr, batch_size
        self.epsilon_start, self.epsilon_end = epsilon_start, epsilon_end
        self.epsilon, self.epsilon_decay = epsilon_start, epsilon_decay
        self.loss, self.envs = LOSSES[check_name("loss", loss, LOSSES)], envs
        self.learn_step = 0  # the moves chosen so far, not counting forced random ones
        self.rng = np.random.default_rng(seed)
        self.additions = additions
        self.q_net = QNetwork(state_dim, action_dim) if network is None else network

    @property
    def q_net(self) -> nn.Module:
        """The main network. Another put in its place gets its own target network and optimiser."""
        return self.actor.network

    @q_net.setter
    def q_net(self, network: nn.Module) -> None:
        mix_in(self, network)
        self.adopt(network.to(self.device))

    def adopt(self, network: nn.Module) -> None:
        self.actor = Actor(network, self.envs)
        self.target_q_net = copy.deepcopy(network).requires_grad_(False)
        self.optimizer = torch.optim.Adam(network.parameters(), lr=self.lr, fused=True)

    @property
    def playing_net(self) -> nn.Module:
        """The network that is evaluated and saved as the model."""
        return self.q_net

    # Acting

    def select_action(self, state: Any, force_random: bool = False) -> int:
        """Choose a move in one game: at random with probability epsilon, else the best."""
        states = np.asarray(state, np.float32)[None]
        return int(self.select_actions(states, force_random=force_random).actions[0])

    def select_actions(
        self, states: np.ndarray, safe_moves: np.ndarray | None = None, force_random: bool = False
    ) -> Choice:
        """Choose a move on each board of a batch."""
        if not force_random:
            self.learn_step += len(states)
            self.epsilon = self.epsilon_end + (self.epsilon_start - self.epsilon_end) * self.decay()
        q = self.acting_values(states)
        explore = self.rng.random(len(q)) < (1.0 if force_random else self.epsilons())
        lots = self.draw_lots(q, safe_moves)  # in a random move the highest lot wins
        actions = np.where(explore, lots.argmax(axis=1), self.own_actions(q))
        return Choice(actions, q, {"greedy": actions == q.argmax(axis=1)})

    def decay(self) -> float:
        return math.exp(-self.learn_step / self.epsilon_decay)

    def epsilons(self) -> np.ndarray | float:
        return self.epsilon

    def acting_values(self, states: np.ndarray) -> np.ndarray:
        return self.actor.q_values(states)

    def own_actions(self, q: np.ndarray) -> np.ndarray:
        return q.argmax(axis=1)

    def draw_lots(self, q: np.ndarray, safe_moves: np.ndarray | None) -> np.ndarray:
        return self.rng.random(q.shape)

    # Learning

    def update(
        self, replay_buffer: ReplayBuffer, writer: Any, global_step: int | None = None
    ) -> float | None:
        """Take one gradient step and return its loss, or None until the buffer holds a batch."""
        if len(replay_buffer) < self.batch_size:
            return None
        batch = self.sample(replay_buffer)
        with torch.no_grad():
            target = self.learning_target(batch)

        self.q_net.train()  # dropout and noise are on for this one pass, and nowhere else
        q, q_taken = self.predict(batch)
        self.q_net.eval()
        loss = self.losses(batch, q, q_taken, target).mean()
        if not math.isfinite(loss_value := loss.item()):
            raise FloatingPointError("the loss is no longer finite")

        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

        if writer is not None:
            step = self.learn_step if global_step is None else global_step
            writer.add_scalar("loss", loss_value, step)
            writer.add_scalar("q_value/max", q.amax(dim=-1).mean().item(), step)
            writer.add_scalar("q_value/mean", q_taken.mean().item(), step)
            writer.add_scalar("epsilon", self.epsilon, step)
        return loss_value

    def sample(self, replay_buffer: ReplayBuffer) -> Batch:
        batch = replay_buffer.sample_items(self.batch_size)
        return {name: values.to(self.device) for name, values in batch.items()}

    def learning_target(self, batch: Batch) -> Tensor:
        """What Q(s, a) should be: the reward, plus the discounted value of the next state."""
        discount = self.gamma ** batch["steps"] * (1 - batch["done"])  # plain DQN takes one step
        return batch["reward"] + discount * self.next_value(batch)

    def next_value(self, batch: Batch) -> Tensor:
        return self.q_values(self.target_q_net, batch, "next_state").amax(dim=-1)

    def predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Q(s, .), and Q(s, a) for the action that was taken."""
        q = self.q_values(self.q_net, batch, "state")
        return q, pick(q, batch["action"])

    def q_values(self, network: nn.Module, batch: Batch, states: str) -> Tensor:
        return network(batch[states])

    def losses(self, batch: Batch, q: Tensor, q_taken: Tensor, target: Tensor) -> Tensor:
        return self.loss(q_taken, target)

    def update_target(self) -> None:
        """Copy the main network into the target network."""
        self.target_q_net.load_state_dict(self.q_net.state_dict())

    def set_lr(self, lr: float) -> None:
        for group in self.optimizer.param_groups:
            self.lr = group["lr"] = lr

    def state_dict(self) -> dict[str, Any]:
        return {
            "q_net": self.q_net.state_dict(),
            "target_q_net": self.target_q_net.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "memory": self.actor.memory,
            "epsilon": self.epsilon,
            "learn_step": self.learn_step,
            "rng": self.rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.q_net.load_state_dict(state["q_net"])
        self.target_q_net.load_state_dict(state["target_q_net"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.actor.memory = state["memory"]
        self.epsilon, self.learn_step = state["epsilon"], state["learn_step"]
        self.rng.bit_generator.state = state["rng"]
