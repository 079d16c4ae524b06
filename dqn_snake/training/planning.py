"""From settings to a setup: the boards, the network and the device. What cannot work is refused."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from itertools import cycle, islice
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import nn

from dqn_snake.game.rules import PLAIN, Level, check_level
from dqn_snake.game.starts import pool_bytes
from dqn_snake.inputs import InputError, check_name
from dqn_snake.settings import flag, settings_of, unmet
from dqn_snake.training.config import TABLES, Config
from dqn_snake.training.memory import free_memory
from dqn_snake.training.mixes import BEGINNERS, MIXES, level_under_rules
from dqn_snake.tutorial_envs import make_envs
from q_network import Architecture
from replay_buffer import BLOCKS
from snake_observations import OBSERVATIONS

DEVICES = ("auto", "cpu", "cuda", "mps")
GPU_PAYS_FROM = 10**8  # weights times samples per update; less is done before a GPU gets going
AS_THE_TUTORIAL: dict[str, Any] = {"snake_env": True, "envs": 1, "updates": 1, "lr_final": 1}
AS_THE_TUTORIAL |= {"margin": 0, "stored_gap": False, "safe_exploration": 0, "n_steps": 1}
AS_THE_TUTORIAL |= {"returns": "n-step", "replay": "uniform", "averaging": 0}


@dataclass(frozen=True)
class RunSetup:
    config: Config
    first: list[Level]  # the size and the rules that each board begins with
    later: list[Level] | None  # and those that it takes after --begin-small
    architecture: Architecture
    capacity: int  # of the buffer, in transitions or sequences
    memory: float  # roughly the bytes that the run needs, beyond the libraries
    device: str
    why_device: str
    exploration_seed: int
    sampling_seed: int
    unused: dict[str, str]  # the settings that would do nothing, each with what it needs

    @property
    def used(self) -> dict[str, Any]:
        return {name: v for name, v in self.config.values.items() if name not in self.unused}

    @property
    def is_tutorial(self) -> bool:
        """Whether the tutorial's loop will do: one `SnakeEnv`, and no setting that needs more."""
        plain = all(self.used.get(name, value) == value for name, value in AS_THE_TUTORIAL.items())
        return plain and not self.later and "sequence_length" not in self.used

    def settings_for(self, *parts: Callable[..., Any]) -> dict[str, Any]:
        """What to build these parts with. A setting at its default is left to the part."""
        declared = [each for part in parts for each in settings_of(part).items()]
        used = self.used
        return {n: used[n] for n, each in declared if n in used and used[n] != each.default}

    def check_given(self, names: Iterable[str]) -> None:
        """Refuse a new run that would not be all that it was asked to be."""
        for name in names:
            if name in self.unused:
                raise InputError(f"{flag(name)} would do nothing; it needs {self.unused[name]}")
        config = self.config
        in_mix = [asdict(rules) for _, rules in self.later or self.first]
        for name in asdict(PLAIN).keys() & set(names) if not config.board else ():
            if any(rules[name] != config.values[name] for rules in in_mix):
                raise InputError(f"the mix '{config.mix}' has rules of its own; give another --mix")
        sizes = len(config.board) or MIXES[config.mix].least
        if sizes > config.envs:
            what = f"{sizes} board sizes need" if config.board else f"the mix '{config.mix}' needs"
            raise InputError(f"{what} --envs {sizes} or more; raise it, or give one --board")


def make_setup(config: Config, device: str = "auto") -> RunSetup:
    _check_settings(config)
    first, later = choose_levels(config)
    levels = first + (later or [])
    architecture = _fit_network(config, list(dict.fromkeys(levels)))
    with torch.device("meta"):  # shapes only, no memory
        network = architecture.build()

    item_moves = config.sequence_length if hasattr(network, "memory_dim") else 1
    capacity = config.buffer_size // item_moves
    _check_fit(config, network, capacity)

    samples = config.batch_size * item_moves
    memory = _check_memory(config, levels, architecture, _count_weights(network), samples)
    _check_output(architecture, min(config.batch_size, 5))
    one, other = np.random.SeedSequence(config.seed).generate_state(2).tolist()
    where = _choose_device(device, network, samples)
    unused = _unused(config, network)
    return RunSetup(
        config, first, later, architecture, capacity, memory, *where, one, other, unused
    )


def choose_levels(config: Config) -> tuple[list[Level], list[Level] | None]:
    def for_each_board(levels: list[Level]) -> list[Level]:
        return list(islice(cycle(levels), config.envs))

    rules = config.rules
    if config.board:
        levels = for_each_board([check_level(size, rules) for size in config.board])
    else:
        levels = [
            level_under_rules(rules, *each)
            for each in MIXES[config.mix].levels(config.envs, config.seed)
        ]
    if not config.begin_small or (config.board and rules == PLAIN):
        return levels, None
    if OBSERVATIONS[config.observation].one_size:
        return [Level(size, PLAIN) for size, _ in levels], levels
    return for_each_board(BEGINNERS), levels


def _unused(config: Config, network: nn.Module) -> dict[str, str]:
    facts = SimpleNamespace(**config.values, q_net=network)
    elsewhere = {
        name: f"{flag(kind)} {entry}"
        for kind, table in TABLES.items()
        for entry, part in table.items()
        for name in settings_of(part).keys() - config.settings.keys()
    }
    lacking = {name: unmet(setting, facts) for name, setting in config.settings.items()}
    return elsewhere | {name: needs for name, needs in lacking.items() if needs}


def _check_settings(config: Config) -> None:
    config.check_declarations()
    if not (config.steps or config.episodes):
        raise InputError("the run has no length; give --steps or --episodes of at least 1")
    if config.epsilon_end > config.epsilon_start:
        raise InputError(
            f"--epsilon-end {config.epsilon_end} is above --epsilon-start {config.epsilon_start}; "
            "lower the one or raise the other"
        )
    if OBSERVATIONS[config.observation].one_size and len(set(config.board)) != 1:
        raise InputError(f"the observation '{config.observation}' needs exactly one --board")


def _fit_network(config: Config, levels: list[Level]) -> Architecture:
    """Work out the network from the states, and try the reward once."""
    about = config.observation, config.reward
    options = {"seed": 0, "snake_env": config.snake_env}
    games = [make_envs([size] * 2, *about, rules=rules, **options) for size, rules in levels]
    if len({envs.state_shape for envs in games}) > 1:
        raise InputError(f"'{config.observation}' changes size with the board; give one --board")
    envs = games[0]
    envs.step(np.ones(len(envs), np.int64))
    sizes = envs.state_shape, envs.action_dim, config.hidden
    in_bytes = envs.states.dtype == np.uint8
    return Architecture(config.network, *sizes, in_bytes, envs.observation.value_only)


def _check_fit(config: Config, network: nn.Module, capacity: int) -> None:
    recurrent = hasattr(network, "memory_dim")
    if config.batch_size > capacity:
        raise InputError(
            f"a batch of {config.batch_size} is larger than the buffer of {capacity} "
            f"{'sequences' if recurrent else 'transitions'}; "
            "lower --batch-size or raise --buffer-size"
        )
    if recurrent and config.n_steps > config.sequence_length:
        raise InputError("--n-steps is longer than a sequence; raise --sequence-length")
    if recurrent and config.replay == "exploratory":
        raise InputError("a recurrent network learns from whole sequences; use --replay uniform")


def _check_output(architecture: Architecture, boards: int) -> None:
    with torch.random.fork_rng(devices=[]):
        q = architecture.try_out(architecture.build().eval(), boards)
    if not torch.is_tensor(q) or q.shape != (boards, architecture.action_dim):
        gave = f"the shape {tuple(q.shape)}" if torch.is_tensor(q) else f"a {type(q).__name__}"
        raise InputError(
            f"the network '{architecture.kind}' must give one tensor of {architecture.action_dim} "
            f"Q-values for each state, but for {boards} states it gave {gave}"
        )


def _check_memory(
    config: Config, levels: list[Level], architecture: Architecture, weights: int, samples: int
) -> float:
    cells = max((width + 2) * (height + 2) for (width, height), _ in levels)
    pools, moves_on = [size for size, _ in set(levels)], len(levels) > config.envs
    saved = pool_bytes(pools, moves_on) if config.late_starts else 0
    state = architecture.state_dim * (1 if architecture.in_bytes else 4)
    needs = {  # in bytes, by the flag that lowers each
        "--buffer-size": config.buffer_size * (2 * state + 40) * (1 + 1 / BLOCKS),
        "--envs": 12 * cells * config.envs + saved + 2 * (config.n_steps + 4) * state * config.envs,
        "--hidden": 4 * 8 * weights,
        "--batch-size": 4 * (16 * architecture.state_dim + 4 * sum(config.hidden)) * samples,
    }
    needed, free = sum(needs.values()), free_memory()
    if needed > free:
        raise InputError(
            f"this run needs about {needed / 1e9:,.1f} GB of memory and {free / 1e9:.1f} GB is "
            f"free; lower {max(needs, key=lambda flag: needs[flag])} or use a smaller board"
        )
    return needed


def _count_weights(network: nn.Module) -> int:
    return sum(weights.numel() for weights in network.parameters())


def _choose_device(asked: str, network: nn.Module, samples: int) -> tuple[str, str]:
    """The device to train on, and why."""
    if check_name("device", str(asked), DEVICES) != "auto":
        if not _works(str(asked)):
            raise InputError(f"torch finds no {asked} device that works here; use --device cpu")
        return str(asked), "as asked"
    if not torch.cuda.is_available():
        return "cpu", "no CUDA device found"
    convolves = any(isinstance(layer, nn.Conv2d) for layer in network.modules())
    if not convolves and _count_weights(network) * samples < GPU_PAYS_FROM:
        return "cpu", "the network is too small to gain from CUDA"
    if not _works("cuda"):
        return "cpu", "this torch cannot use the CUDA device"
    return "cuda", "convolutions gain from it" if convolves else "the network is large enough"


def _works(device: str) -> bool:
    """torch lists an old GPU for which it has no code, so only trying tells."""
    try:
        return bool((torch.ones(1, device=device) + 1).item())
    except (RuntimeError, AssertionError):
        return False
