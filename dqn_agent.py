"""The DQN agent: two networks, the epsilon-greedy choice, the target and the loss."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from q_network import Actor, QNetwork
from replay_buffer import ReplayBuffer


class Choice(NamedTuple):
    """The agent's moves in a batch of games, with what they were based on."""

    states: np.ndarray
    memory: np.ndarray  # a recurrent network's, before it saw these states
    actions: np.ndarray
    greedy: np.ndarray  # whether each action is the network's own best


class DQNAgent:
    """With its defaults, the tutorial's agent. The keyword-only options give the other presets."""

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
        double: bool = False,
        advantage_learning: float = 0.0,
        max_grad_norm: float = 0.0,  # 0 leaves the gradient as it is
        games: int = 1,  # how many games it plays at once
        epsilon_spread: float = 1.0,  # the last of them explores this many times less
        safe_exploration: float = 0.0,  # the share of random moves drawn from the safe ones
        seed: int | None = None,  # for exploration; torch.manual_seed fixes the first weights
    ) -> None:
        self.state_dim, self.action_dim, self.device = state_dim, action_dim, device
        self.gamma, self.lr, self.batch_size = gamma, lr, batch_size
        self.epsilon_start, self.epsilon_end = epsilon_start, epsilon_end
        self.epsilon_decay = epsilon_decay
        self.double, self.advantage_learning = double, advantage_learning
        self.max_grad_norm, self.safe_exploration = max_grad_norm, safe_exploration

        self.q_net = QNetwork(state_dim, action_dim) if network is None else network
        self.target_q_net = copy.deepcopy(self.q_net).requires_grad_(False).to(device)
        self.q_net.to(device)
        self.optimizer = torch.optim.Adam(self.q_net.parameters(), lr=lr, fused=True)

        self.actor = Actor(self.q_net, games)
        self.epsilon = epsilon_start
        self.epsilon_shares = np.geomspace(1, 1 / epsilon_spread, games)
        self.learn_step = 0  # the moves chosen so far, not counting forced random ones
        self.rng = np.random.default_rng(seed)

    # Acting

    def select_action(self, state: Any, force_random: bool = False) -> int:
        """Choose a move in one game: at random with probability epsilon, else the best."""
        states = np.array(state, np.float32)[None]
        return int(self.select_actions(states, force_random=force_random).actions[0])

    def select_actions(
        self, states: np.ndarray, safe_moves: np.ndarray | None = None, force_random: bool = False
    ) -> Choice:
        """Choose a move in each game of a batch."""
        self.actor.network = self.q_net  # a reader may have put their own in its place
        memory = self.actor.memory
        best = self.actor.q_values(states).argmax(axis=1)
        if not force_random:
            self.learn_step += len(states)
            decay = math.exp(-self.learn_step / self.epsilon_decay)
            self.epsilon = self.epsilon_end + (self.epsilon_start - self.epsilon_end) * decay
        epsilons = 1.0 if force_random else self.epsilon * self.epsilon_shares
        explore = self.rng.random(len(states)) < epsilons
        actions = np.where(explore, self._random_actions(len(states), safe_moves), best)
        return Choice(states, memory, actions, actions == best)

    def _random_actions(self, count: int, safe_moves: np.ndarray | None) -> np.ndarray:
        lots = self.rng.random((count, self.action_dim))  # the highest lot wins
        if safe_moves is not None:
            lots += safe_moves & (self.rng.random((count, 1)) < self.safe_exploration)
        return lots.argmax(axis=1)

    # Learning

    def update(
        self, replay_buffer: ReplayBuffer, writer: Any, global_step: int | None = None
    ) -> float | None:
        """Take one gradient step and return its loss, or None until the buffer holds a batch."""
        if len(replay_buffer) < self.batch_size:
            return None
        batch = replay_buffer.sample_items(self.batch_size)
        batch = {name: values.to(self.device) for name, values in batch.items()}

        q, target = self._sequence_q(batch) if self.actor.recurrent else self._transition_q(batch)
        actions = batch["action"][batch["valid"]] if self.actor.recurrent else batch["action"]
        q_taken = pick(q, actions)
        loss = nn.functional.mse_loss(q_taken, target)
        if not math.isfinite(loss_value := loss.item()):
            raise FloatingPointError("the loss is no longer finite")

        self.optimizer.zero_grad()
        loss.backward()
        if self.max_grad_norm:
            nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm, foreach=True)
        self.optimizer.step()

        if writer is not None:
            step = self.learn_step if global_step is None else global_step
            writer.add_scalar("loss", loss_value, step)
            writer.add_scalar("q_value/max", q.amax(dim=-1).mean().item(), step)
            writer.add_scalar("q_value/mean", q_taken.mean().item(), step)
            writer.add_scalar("epsilon", self.epsilon, step)
        return loss_value

    def learning_target(
        self,
        batch: dict[str, Tensor],
        target_next: Tensor,  # Q_target(s', .)
        main_next: Tensor | None = None,  # Q(s', .), for Double DQN
        target_now: Tensor | None = None,  # Q_target(s, .), for advantage learning
    ) -> Tensor:
        """What Q(s, a) should be: the reward, plus the discounted value of the next state."""
        if main_next is None:
            next_value = target_next.amax(dim=-1)
        else:  # one network chooses and the other values, so that lucky errors are not believed
            next_value = pick(target_next, main_next.argmax(dim=-1))
        discount = self.gamma ** batch["steps"] * (1 - batch["done"])
        target = batch["reward"] + discount * next_value
        if target_now is not None:  # widen the gap between the best action and the others
            gap = target_now.amax(dim=-1) - pick(target_now, batch["action"])
            target -= self.advantage_learning * gap
        return target

    def _transition_q(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Q(s, .) and the target of each transition."""
        with torch.no_grad():
            target = self.learning_target(
                batch,
                self.target_q_net(batch["next_state"]),
                self.q_net(batch["next_state"]) if self.double else None,
                self.target_q_net(batch["state"]) if self.advantage_learning else None,
            )
        return self.q_net(batch["state"]), target

    def _sequence_q(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The same for each real move of each sequence. Its next state lies `steps` further on."""
        q, _ = self.q_net(batch["state"], batch["memory"])  # (batch, moves + 1, actions)
        with torch.no_grad():
            target_q, _ = self.target_q_net(batch["state"], batch["memory"])
            now = torch.arange(q.shape[1] - 1, device=q.device)
            later = (now + batch["steps"].long())[..., None].expand(-1, -1, self.action_dim)
            target = self.learning_target(
                batch,
                target_q.gather(1, later),
                q.gather(1, later) if self.double else None,
                target_q[:, :-1] if self.advantage_learning else None,
            )
        return q[:, :-1][batch["valid"]], target[batch["valid"]]

    def update_target(self) -> None:
        """Copy the main network into the target network."""
        self.target_q_net.load_state_dict(self.q_net.state_dict())

    def set_lr(self, lr: float) -> None:
        self.lr = self.optimizer.param_groups[0]["lr"] = lr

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


def pick(q: Tensor, actions: Tensor) -> Tensor:
    """Each row's Q-value for its own action: (..., actions) and (...) -> (...)."""
    return q.gather(-1, actions[..., None])[..., 0]
