"""From settings to the parts of a run: environments, agent, buffer, accumulator and clock."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
import torch

from dqn_agent import DQNAgent
from dqn_snake.game.starts import LEVELS, PER_LEVEL
from dqn_snake.inputs import InputError, Size
from dqn_snake.learning.returns import NStepAccumulator, SequenceAccumulator
from dqn_snake.training.config import UNITS, Config
from env_snake import VectorSnakeEnv
from q_network import Architecture
from replay_buffer import BLOCKS, ReplayBuffer

DEVICES = ("auto", "cpu", "cuda", "mps")
GPU_PAYS_FROM = 10**8  # weights times samples per update; less is done before a GPU gets going


class Clock:
    """Counts moves, updates and episodes, the units in which every schedule is given."""

    def __init__(self, config: Config) -> None:
        self.limits = {"moves": config.steps, "episodes": config.episodes}
        self.counts = self.before = dict.fromkeys(UNITS, 0)

    def tick(self, **added: int) -> None:
        self.before = self.counts
        self.counts = {unit: count + added[unit] for unit, count in self.before.items()}

    def is_due(self, every: int, unit: str) -> bool:
        """Did the last tick pass a multiple of `every`?"""
        return self.counts[unit] // every > self.before[unit] // every

    @property
    def moves(self) -> int:
        return self.counts["moves"]

    @property
    def progress(self) -> float:
        """From 0 at the start of the run to 1 at its end."""
        return min(1.0, max(self.counts[unit] / end for unit, end in self.limits.items() if end))

    def state_dict(self) -> dict[str, Any]:
        return self.counts

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.counts = self.before = state


@dataclass
class Parts:
    envs: VectorSnakeEnv
    agent: DQNAgent
    buffer: ReplayBuffer
    accumulator: NStepAccumulator | SequenceAccumulator
    clock: Clock


def build_parts(config: Config, architecture: Architecture, device: str) -> Parts:
    torch.set_num_threads(1)  # on networks this small a second thread only gets in the way
    torch.set_flush_denormal(True)  # Adam's tiny averages would slow the CPU down
    torch.manual_seed(config.seed)
    explore_seed, sample_seed = np.random.SeedSequence(config.seed).generate_state(2).tolist()
    envs = VectorSnakeEnv(
        board_sizes(config),
        config.observation,
        config.reward,
        seed=config.seed,
        max_moves=config.max_moves,
        late_starts=config.late_starts,
    )
    agent = DQNAgent(
        architecture.state_dim,
        architecture.action_dim,
        device,
        config.gamma,
        config.lr,
        config.batch_size,
        config.epsilon_start,
        config.epsilon_end,
        config.epsilon_decay,
        network=architecture.build(),
        double=config.double,
        advantage_learning=config.advantage_learning,
        max_grad_norm=config.max_grad_norm,
        games=config.envs,
        epsilon_spread=config.epsilon_spread,
        safe_exploration=config.safe_exploration,
        seed=explore_seed,
    )
    accumulator = (
        SequenceAccumulator(config.sequence_length, config.n_steps, config.gamma)
        if config.recurrent
        else NStepAccumulator(config.n_steps, config.gamma)
    )
    buffer = ReplayBuffer(config.capacity, seed=sample_seed)
    return Parts(envs, agent, buffer, accumulator, Clock(config))


def board_sizes(config: Config) -> list[Size]:
    """One size per environment: those given, in turn, or else a mix.

    Each board gets fewer moves than one large game takes, so endgames are learned on the small
    ones. The mix has even sides from 4 to 30; on 30% of boards one or both are one longer.
    """
    if config.board:
        return [config.board[i % len(config.board)] for i in range(config.envs)]
    rng = np.random.default_rng(config.seed)
    even = 2 * rng.integers(2, 16, size=(config.envs, 2))
    extra = rng.choice([(0, 0), (1, 0), (0, 1), (1, 1)], config.envs, p=[0.7, 0.1, 0.1, 0.1])
    return [(width, height) for width, height in (even + extra).tolist()]


def plan_network(config: Config) -> Architecture:
    """Work out the network from one state, and refuse a run that cannot work or will not fit."""
    config.check()
    sizes = set(board_sizes(config))
    probes = [VectorSnakeEnv([size], config.observation, reward=None) for size in sizes]
    if len({probe.state_shape for probe in probes}) > 1:
        raise InputError(f"'{config.observation}' changes size with the board; give one --board")
    state, action_dim = probes[0].states[0], probes[0].action_dim
    in_bytes = state.dtype == np.uint8
    architecture = Architecture(config.network, state.shape, action_dim, config.hidden, in_bytes)

    cells = max((width + 2) * (height + 2) for width, height in sizes)
    boards = config.envs + (LEVELS * PER_LEVEL if config.late_starts else 0)
    floats_per_sample = 16 * state.size + 4 * sum(config.hidden)
    needs = {  # in bytes, by the flag that lowers each
        "--buffer-size": config.buffer_size * (2 * state.nbytes + 24) * (1 + 1 / BLOCKS),
        "--envs": 12 * cells * boards + (config.n_steps + 8) * state.nbytes * config.envs,
        "--hidden": 4 * 6 * count_weights(architecture),
        "--batch-size": 4 * floats_per_sample * samples_per_update(config),
    }
    needed, free = sum(needs.values()), psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"this run needs about {needed / 1e9:,.1f} GB of memory and {free / 1e9:.1f} GB is "
            f"free; lower {max(needs, key=lambda flag: needs[flag])} or use a smaller board"
        )
    return architecture


def count_weights(architecture: Architecture) -> int:
    try:
        with torch.device("meta"):  # shapes only, no memory
            network = architecture.build()
    except ValueError as error:
        raise InputError(str(error)) from None
    return sum(math.prod(weights.shape) for weights in network.parameters())


def samples_per_update(config: Config) -> int:
    return config.batch_size * (config.sequence_length if config.recurrent else 1)


def choose_device(asked: str, config: Config, architecture: Architecture) -> tuple[str, str]:
    """The device to train on, and why."""
    found = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.mps.is_available()}
    if asked != "auto":
        if not found[asked]:
            raise InputError(f"torch finds no {asked} device here; use --device cpu")
        return asked, "as asked"
    if not found["cuda"]:
        return "cpu", "no CUDA device found"
    work = count_weights(architecture) * samples_per_update(config)
    if architecture.kind == "conv" or work >= GPU_PAYS_FROM:
        return "cuda", "the network is large enough to gain from it"
    return "cpu", "the network is too small to gain from CUDA"
