"""The DQN agent: two networks, the epsilon-greedy choice, the target and the loss.

In each method plain DQN comes first, and an `if` holds each addition to it. For an algorithm of
your own, write a subclass and name it in ALGORITHMS; docs/tinkering.md has examples.
"""

import math
import random
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.learning import options as about
from dqn_snake.learning.exploration import Exploration, NoisyLinear, noise_on
from dqn_snake.learning.optimisers import OPTIMISERS
from dqn_snake.learning.quantile import quantile_huber
from dqn_snake.learning.recurrent import as_moves, q_along_sequences
from dqn_snake.settings import OneOf, settings_of, share_of
from q_network import Actor, QNetwork, blend, frozen_copy
from replay_buffer import Transitions, as_batch_of_one

FAR_BELOW = 1e6  # any Q-value


def squared_error(q: Tensor, target: Tensor) -> Tensor:
    return nn.functional.mse_loss(q, target, reduction="none")


def huber(q: Tensor, target: Tensor) -> Tensor:
    """error ** 2 / 2 up to an error of 1, then |error| - 1 / 2: a surprise pulls no harder."""
    return nn.functional.huber_loss(q, target, reduction="none")


# A loss gives one number for each sample of the batch.
LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": squared_error,
    "huber": huber,
}

LOSS = OneOf("loss", LOSSES)


class DQNAgent:
    """With its defaults, the tutorial's agent. `--preset tutorial` takes its settings from them."""

    keep_values = False  # whether to note each state's value with its transition

    def __init__(
        self,
        state_dim: int,
        action_dim: int,
        device: torch.device | str,
        gamma: about.Gamma = 0.99,
        lr: about.Rate = 1e-3,
        batch_size: about.BatchSize = 64,
        epsilon_start: about.EpsilonStart = 1.0,
        epsilon_end: about.EpsilonEnd = 0.05,
        epsilon_decay: about.EpsilonDecay = 2000,
        *,
        loss: Annotated[str, LOSS, about.ONE_VALUE, "How much an error counts."] = "mse",
        optimiser: about.Optimiser = "adam",
        double: about.Double = False,
        advantage_learning: about.GapShare = 0.0,
        gap_limit: about.GapLimit = 0.0,
        stored_gap: about.StoredGap = False,
        margin: about.Margin = 0.0,
        max_grad_norm: about.GradNorm = 0.0,
        tau: about.Tau = 1.0,
        averaging: about.Averaging = 0.0,
        network: nn.Module | None = None,  # in place of a new QNetwork
        envs: int = 1,  # how many boards it plays at once
        seed: int | None = None,  # for exploration; torch.manual_seed fixes the first weights
        **options: Any,  # the settings of `Exploration` and of the optimiser
    ) -> None:
        self.state_dim, self.action_dim, self.device = state_dim, action_dim, device
        self.gamma, self.batch_size, self.envs = gamma, batch_size, envs
        self.epsilon_start, self.epsilon_end = epsilon_start, epsilon_end
        self.epsilon_decay, self.learn_step = epsilon_decay, 0  # it counts the moves not forced
        self.loss, self.double, self.margin = LOSSES[LOSS(loss)], double, margin
        self.advantage_learning, self.gap_limit = advantage_learning, gap_limit
        self.stored_gap, self.max_grad_norm = stored_gap, max_grad_norm
        self.tau, self.averaging = tau, averaging
        self.rng = np.random.default_rng(random.getrandbits(64) if seed is None else seed)
        self.exploration = Exploration(**share_of(Exploration, options))
        self.make_optimiser, self.options = OPTIMISERS[about.OPTIMISER(optimiser)], options
        self.adopt(QNetwork(state_dim, action_dim) if network is None else network, lr)
        gaps = {"gap_limit": gap_limit, "stored_gap": stored_gap}
        about.refuse_unused(self, DQNAgent, loss=loss, **gaps, **options)
        self.fixed = {*READ_ONCE, *settings_of(Exploration), *settings_of(self.make_optimiser)}

    def adopt(self, network: nn.Module, lr: float) -> None:
        """Take a main network, and give it a target network and an optimiser."""
        self.actor = Actor(network.to(self.device), self.envs)
        self.target_q_net = frozen_copy(network)
        self.average_net, self.averaged = frozen_copy(network), 0
        settings = share_of(self.make_optimiser, self.options)
        self.optimizer = self.make_optimiser(network, lr, **settings)
        layers = *network.modules(), *self.target_q_net.modules()
        self.noisy_layers = [layer for layer in layers if isinstance(layer, NoisyLinear)]
        self.has_quantiles = hasattr(network, "quantiles")

    # Acting

    def select_action(self, state: Any, force_random: bool = False) -> int:
        """Choose a move in one game: at random with probability epsilon, else the best."""
        return int(self.select_actions(as_batch_of_one(state), force_random=force_random).action[0])

    def select_actions(
        self, states: np.ndarray, safe_moves: np.ndarray | None = None, force_random: bool = False
    ) -> Transitions:
        """Choose a move on each board. The result is the first half of their transitions."""
        if not force_random:
            self.learn_step += len(states)
        memory = self.actor.memory if self.actor.recurrent else None  # before it sees the states
        with noise_on(self.noisy_layers):
            q = self.actor.q_values(states)

        epsilons = 1.0 if force_random else self.exploration.epsilons(self.epsilon, len(q))
        explore = self.rng.random(len(q)) < epsilons
        random_actions = self.exploration.random_actions(q, safe_moves, self.rng)
        best = own_actions = q.argmax(axis=1)
        if self.exploration.temperature:
            own_actions = self.exploration.softmax_actions(q, self.rng)
        actions = np.where(explore, random_actions, own_actions)

        # Some additions to DQN need to know later what the agent thought now.
        each, value, gap, fatal = np.arange(len(q)), None, None, None
        if self.keep_values:
            value = q[each, best]
        if self.advantage_learning and self.stored_gap:
            gap = q[each, best] - q[each, actions]
        if self.margin:
            if safe_moves is None:
                raise ValueError("a margin needs the safe moves; pass them to select_actions")
            # Where every move kills there is nothing to prefer.
            fatal = np.float32(1) * (~safe_moves & safe_moves.any(axis=1, keepdims=True))
        greedy = actions == best
        return Transitions(
            states, actions, greedy=greedy, value=value, gap=gap, fatal=fatal, memory=memory
        )

    # Learning

    def update(self, replay_buffer: Any, writer: Any, global_step: int | None = None) -> Any:
        """Take one gradient step and return its loss, or None until the buffer holds a batch."""
        if len(replay_buffer) < self.batch_size:
            return None
        batch = self.sample(replay_buffer)
        with torch.no_grad(), noise_on(self.noisy_layers):
            target = self.learning_target(batch)

        self.q_net.train()  # dropout is on for this one pass, and nowhere else
        q, q_taken = self.predict(batch)
        self.q_net.eval()
        losses = self.losses(batch, q, q_taken, target)
        if batch.weight is not None:  # prioritised replay
            # Quantiles have no one error, so their loss stands in for it (Hessel et al., 2018).
            errors = (losses if self.has_quantiles else target - q_taken).detach().abs()
            replay_buffer.set_errors(batch.number.cpu().numpy(), errors.cpu().numpy())
            losses = batch.weight * losses
        loss = losses.mean()
        if not math.isfinite(loss_value := loss.item()):
            raise FloatingPointError("the loss is no longer finite")

        self.optimizer.zero_grad()
        loss.backward()
        if self.max_grad_norm:
            nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
        self.optimizer.step()

        if writer is not None:
            step = self.learn_step if global_step is None else global_step
            writer.add_scalar("loss", loss_value, step)
            writer.add_scalar("q_value/max", q.amax(dim=-1).mean().item(), step)
            writer.add_scalar("q_value/mean", q_taken.mean().item(), step)
            writer.add_scalar("epsilon", self.epsilon, step)
        return loss_value

    def sample(self, replay_buffer: Any) -> Transitions:
        """Draw a batch. Any buffer will do whose `sample` gives the five fields of plain DQN."""
        if not getattr(replay_buffer, "has_extra_fields", False):
            batch = Transitions.from_sample(*replay_buffer.sample(self.batch_size))
        else:
            batch = replay_buffer.sample_items(self.batch_size)
        batch = batch.to(self.device)
        return as_moves(batch) if self.actor.recurrent else batch

    def learning_target(self, batch: Transitions) -> Tensor:
        """What Q(s, a) should be: the reward, plus the discounted value of the next state."""
        discount = self.gamma if batch.steps is None else self.gamma**batch.steps
        target = batch.reward + discount * (1 - batch.done) * self.next_value(batch)
        if self.advantage_learning:
            # The best action keeps its value and the others sink, so that noise flips fewer
            # choices (Bellemare et al., 2016).
            target = target - self.advantage_learning * self.gap(batch)
        return target

    def next_value(self, batch: Transitions) -> Tensor:
        """The highest Q-value of the next state, by the target network."""
        if not (self.double or self.has_quantiles):
            return self.q_values(self.target_q_net, batch, "next_state").amax(dim=-1)
        target_net: Any = self.target_q_net
        if self.has_quantiles:  # all quantiles of the best action
            quantiles = target_net.quantiles(batch.next_state)
            q = (self.q_net if self.double else target_net)(batch.next_state)
            return pick(quantiles, q.argmax(dim=-1))
        # The max of noisy estimates favours lucky errors. So in Double DQN one network chooses
        # the action, and the other says what it is worth (van Hasselt et al., 2016).
        best = self.q_values(self.q_net, batch, "next_state").argmax(dim=-1)
        return pick(self.q_values(target_net, batch, "next_state"), best)

    def gap(self, batch: Transitions) -> Tensor:
        """How far the Q-value of the action that was taken lies below the best."""
        if self.stored_gap:
            gap = batch.required("gap", "stored_gap=True")
        else:
            q = self.q_values(self.target_q_net, batch, "state")
            gap = q.amax(dim=-1) - pick(q, batch.action)
        return gap.clamp(max=self.gap_limit) if self.gap_limit else gap

    def predict(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        """Q(s, .), and Q(s, a) for the action that was taken."""
        network: Any = self.q_net
        if not self.has_quantiles:
            q = self.q_values(network, batch, "state")
            return q, pick(q, batch.action)
        quantiles = network.quantiles(batch.state)
        q = network(batch.state) if self.margin else quantiles.mean(dim=0)  # else it is only logged
        return q, pick(quantiles, batch.action)

    def q_values(self, network: nn.Module, batch: Transitions, states: str) -> Tensor:
        """A network's Q-values for the batch's "state" or its "next_state"."""
        if not self.actor.recurrent:
            return network(batch.state if states == "state" else batch.next_state)
        return q_along_sequences(network, batch, states)

    def losses(self, batch: Transitions, q: Tensor, q_taken: Tensor, target: Tensor) -> Tensor:
        """One number for each transition of the batch."""
        losses = (quantile_huber if self.has_quantiles else self.loss)(q_taken, target)
        if self.margin:
            # A good agent hardly ever tries a fatal move, so nothing else keeps its Q-value down.
            fatal = batch.required("fatal", "a margin")
            best_safe = (q - FAR_BELOW * fatal).amax(dim=-1, keepdim=True)
            too_high = (q - best_safe + self.margin).relu() * fatal
            losses = losses + too_high.square().sum(dim=-1)
        return losses

    def update_target(self) -> None:
        """Copy the main network into the target network."""
        if self.tau == 1:
            self.target_q_net.load_state_dict(self.q_net.state_dict())
        else:  # move it only a part of the way (Lillicrap et al., 2016)
            blend(self.target_q_net, self.q_net, self.tau)

    def update_average(self) -> None:
        """Move the average towards the main network: at first faster, to forget early weights."""
        blend(self.average_net, self.q_net, max(self.averaging, 10 / (10 + self.averaged)))
        self.averaged += 1

    # What can be read, assigned and saved

    @property
    def q_net(self) -> nn.Module:
        """The main network. Another put in its place gets its own target network and optimiser."""
        return self.actor.network

    @q_net.setter
    def q_net(self, network: nn.Module) -> None:
        self.adopt(network, self.lr)

    @property
    def playing_net(self) -> nn.Module:
        """The network that is evaluated and saved as the model."""
        return self.average_net if self.averaged else self.q_net

    @property
    def epsilon(self) -> float:
        """The chance of a random move. A value that is assigned to it stays."""
        decay = self.exploration.decay(self.learn_step / self.epsilon_decay)
        return self.epsilon_end + (self.epsilon_start - self.epsilon_end) * decay

    @epsilon.setter
    def epsilon(self, epsilon: float) -> None:
        self.epsilon_start = self.epsilon_end = epsilon

    @property
    def lr(self) -> float:
        return self.optimizer.param_groups[0]["lr"]

    @lr.setter
    def lr(self, lr: float) -> None:
        self.set_lr(lr)

    def set_lr(self, lr: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = lr

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("fixed", ()):
            raise AttributeError(f"the agent reads '{name}' only once; give it to DQNAgent(...)")
        super().__setattr__(name, value)

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name).state_dict() for name in SAVED} | {
            "memory": torch.tensor(self.actor.memory),
            "epsilons": (float(self.epsilon_start), float(self.epsilon_end)),
            "learn_step": self.learn_step,
            "averaged": self.averaged,
            "rng": self.rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in SAVED:
            getattr(self, name).load_state_dict(state[name])
        self.actor.memory = np.asarray(state["memory"])
        self.epsilon_start, self.epsilon_end = state["epsilons"]
        self.learn_step, self.averaged = state["learn_step"], state["averaged"]
        self.rng.bit_generator.state = state["rng"]


READ_ONCE = ("state_dim", "action_dim", "device", "envs", "optimiser")
SAVED = ("q_net", "target_q_net", "average_net", "optimizer")


def pick(q: Tensor, actions: Tensor) -> Tensor:
    """Each row's Q-value for its own action: (..., batch, actions) and (batch,) -> (..., batch)."""
    return q.gather(-1, actions.expand(q.shape[:-1])[..., None])[..., 0]


ALGORITHMS: dict[str, type[DQNAgent]] = {
    "dqn": DQNAgent,
}
