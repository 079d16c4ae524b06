"""Every setting of a training run, and the presets as values of them.

Each field is also a flag of train_dqn.py: `batch_size` is `--batch-size`.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from dqn_snake.inputs import (
    InputError,
    Size,
    check_name,
    format_board,
    format_count,
    number,
    parse_board,
    parse_switch,
    whole,
)
from q_network import NETWORKS
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

UNITS = ("moves", "updates", "episodes")


def setting(default: Any, parse: Callable[[str], Any], help: str) -> Any:
    """A field, with the function that reads and checks one typed value of it."""
    return field(default=default, metadata={"parse": parse, "help": help})


def one_of(kind: str, names: Iterable[str]) -> Callable[[str], str]:
    return lambda text: check_name(kind, text.strip(), names)


@dataclass(frozen=True)
class Config:
    """The defaults are the recipe that fills the board."""

    # fmt: off
    preset: str = "default"
    seed: int = setting(0, whole(0), "fixes the first weights, the games and the exploration")
    steps: int = setting(8_000_000, whole(0), "stop after this many moves over all boards")
    episodes: int = setting(0, whole(0), "or stop after this many games")

    # The game
    board: tuple[Size, ...] = setting((), parse_board, "the sizes to train on, as 20x20")
    observation: str = setting("features", one_of("observation", OBSERVATIONS),
                               f"what the network sees: {', '.join(OBSERVATIONS)}")
    reward: str = setting("lanes", one_of("reward", REWARDS),
                          f"what it is paid for: {', '.join(REWARDS)}")
    envs: int = setting(256, whole(1, 65_536), "boards played at once; one update per step of all")
    max_moves: int = setting(0, whole(0), "cut a training game off after this many moves; 0: never")
    late_starts: float = setting(0.0, number(0, 0.99),
                                 "share of games begun from the agent's own saved positions")

    # The network
    network: str = setting("dueling", one_of("network", NETWORKS), ", ".join(NETWORKS))
    hidden: tuple[int, ...] = setting((128, 128, 128), whole(1, 65_536), "the layers' widths")

    # The target
    gamma: float = setting(0.95, number(0, 1), "the discount per move")
    n_steps: int = setting(3, whole(1, 100), "rewards summed before the target network takes over")
    double: bool = setting(True, parse_switch, "Double DQN")
    advantage_learning: float = setting(0.3, number(0, 0.99),
                                        "share of an action's gap to the best taken off its target")
    target_sync: int = setting(50, whole(1), "copy the target network this often")
    target_sync_unit: str = setting("updates", one_of("unit", UNITS), ", ".join(UNITS))

    # The update
    lr: float = setting(2e-3, number(1e-12, math.inf), "Adam's first learning rate")
    lr_final: float = setting(0.03, number(0, 1), "it falls linearly to this share of that")
    batch_size: int = setting(512, whole(1), "transitions per update; sequences for rnn and lstm")
    sequence_length: int = setting(16, whole(1, 1000), "moves per sequence, for rnn and lstm")
    buffer_size: int = setting(250_000, whole(1), "moves that the replay buffer holds")
    max_grad_norm: float = setting(0.0, number(0, math.inf), "clip the gradient to this; 0: never")
    warmup: int = setting(5000, whole(0), "play at random, without updates, for this long")
    warmup_unit: str = setting("moves", one_of("unit", ("moves", "episodes")), "moves or episodes")

    # Exploration
    epsilon_start: float = setting(0.1, number(0, 1), "the first chance of a random move")
    epsilon_end: float = setting(0.1, number(0, 1), "the chance that it decays to")
    epsilon_decay: int = setting(2000, whole(1), "moves in which the difference shrinks by 1/e")
    epsilon_spread: float = setting(100.0, number(1, math.inf),
                                    "the last board explores this many times less than the first")
    safe_exploration: float = setting(0.9, number(0, 1),
                                      "share of random moves drawn from those that do not kill")

    # Choosing the best model
    evaluations: int = setting(10, whole(1, 1000), "greedy evaluations in the course of the run")
    eval_games: int = setting(64, whole(1), "games per board size in each of them")
    eval_moves: int = setting(15_000, whole(1), "cut those games off after this many moves")
    # fmt: on

    @property
    def recurrent(self) -> bool:
        return self.network in ("rnn", "lstm")

    @property
    def capacity(self) -> int:
        """The buffer's size in items: transitions, or sequences."""
        return self.buffer_size // self.sequence_length if self.recurrent else self.buffer_size

    def changed(self, **settings: Any) -> "Config":
        """A copy with other settings. A length in one unit replaces a length in the other."""
        if settings.keys() & {"steps", "episodes"}:
            settings = {"steps": 0, "episodes": 0} | settings
        return replace(self, **settings)

    def check(self) -> None:
        """Refuse settings that cannot work together."""
        if not (self.steps or self.episodes):
            raise InputError("the run has no length; give --steps or --episodes of at least 1")
        if self.batch_size > self.capacity:
            items = "sequences" if self.recurrent else "transitions"
            raise InputError(
                f"a batch of {self.batch_size} is larger than the buffer of {self.capacity} "
                f"{items}; lower --batch-size or raise --buffer-size"
            )
        if self.recurrent and self.n_steps > self.sequence_length:
            raise InputError("--n-steps is longer than a sequence; raise --sequence-length")
        if self.epsilon_end > self.epsilon_start:
            raise InputError(
                f"--epsilon-end {self.epsilon_end} is above --epsilon-start {self.epsilon_start}; "
                "lower the one or raise the other"
            )
        if len(self.board) > self.envs:
            raise InputError(f"{len(self.board)} board sizes need --envs {len(self.board)} or more")
        if OBSERVATIONS[self.observation].one_size and len(set(self.board)) != 1:
            raise InputError(f"the observation '{self.observation}' needs exactly one --board")

    def differences(self) -> dict[str, Any]:
        """The settings that `changed` needs to make this out of its preset."""
        base = PRESETS[self.preset]
        if (self.steps, self.episodes) != (base.steps, base.episodes):
            base = replace(base, steps=0, episodes=0)
        values = {name: getattr(self, name) for name in SETTINGS}
        return {name: value for name, value in values.items() if value != getattr(base, name)}

    def flags(self) -> list[str]:
        """The arguments of train_dqn.py that give these settings."""
        words = [] if self.preset == "default" else ["--preset", self.preset]
        for name, value in self.differences().items():
            if isinstance(value, bool):
                words.append(flag(name if value else f"no_{name}"))
            else:
                words += [flag(name), *as_typed(value)]
        return words


SETTINGS = {each.name: each.metadata for each in fields(Config) if each.metadata}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_typed(value: Any) -> list[str]:
    """A setting's value as words on the command line."""
    if isinstance(value, tuple):
        return [format_board(part) if isinstance(part, tuple) else str(part) for part in value]
    return [format_count(value) if type(value) is int else str(value)]


TUTORIAL = Config(
    preset="tutorial",
    steps=0,
    episodes=1000,
    board=((40, 30),),
    observation="ten",
    reward="tutorial",
    envs=1,
    max_moves=2000,
    network="mlp",
    gamma=0.99,
    n_steps=1,
    double=False,
    advantage_learning=0.0,
    target_sync=20,
    target_sync_unit="episodes",
    lr=1e-3,
    lr_final=1.0,
    batch_size=64,
    buffer_size=10_000,
    warmup=200,
    warmup_unit="episodes",
    epsilon_start=1.0,
    epsilon_end=0.05,
    epsilon_spread=1.0,
    safe_exploration=0.0,
)

LSTM = Config(
    preset="lstm",
    steps=1_000_000,
    board=((12, 12),),
    observation="ten-and-turn",
    reward="plain",
    envs=128,
    network="lstm",
    hidden=(64, 64),
    gamma=0.95,
    advantage_learning=0.0,
    target_sync=100,
    lr=2e-3,
    batch_size=32,
    epsilon_start=0.02,
    epsilon_end=0.02,
    epsilon_spread=20.0,
    eval_games=256,
)

PIXELS = Config(
    preset="pixels",
    steps=5_000_000,
    board=((6, 6),),
    observation="pixels",
    reward="clipped",
    envs=128,
    network="conv",
    hidden=(128,),
    gamma=0.95,
    n_steps=1,
    double=False,
    advantage_learning=0.0,
    target_sync=50,
    lr=3e-3,
    batch_size=128,
    epsilon_start=1.0,
    epsilon_end=0.02,
    epsilon_decay=100_000,
    epsilon_spread=1.0,
    safe_exploration=0.0,
    eval_games=256,
)

IMAGE = Config(
    preset="image",
    steps=6_000_000,
    board=((6, 6),),
    observation="image",
    reward="plain",
    envs=256,
    late_starts=0.6,
    hidden=(128, 128, 64),
    gamma=0.99,
    n_steps=10,
    advantage_learning=0.0,
    target_sync=30,
    lr=2e-3,
    batch_size=256,
    epsilon_start=0.02,
    epsilon_end=0.02,
    epsilon_spread=100.0,
    evaluations=20,
    eval_games=256,
)

RNN = replace(LSTM, preset="rnn", network="rnn")

PRESETS = {config.preset: config for config in (Config(), TUTORIAL, RNN, LSTM, PIXELS, IMAGE)}
