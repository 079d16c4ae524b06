"""Every setting of a training run. presets.py has the sets of values that we ship.

Each field is also a flag of train_dqn.py: `batch_size` is `--batch-size`.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from dqn_agent import LOSSES
from dqn_snake.inputs import (
    InputError,
    Size,
    check_board,
    check_name,
    format_board,
    format_count,
    number,
    parse_board,
    parse_switch,
    whole,
)
from dqn_snake.training.mixes import MIXES
from q_network import NETWORKS
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

UNITS = ("moves", "updates", "episodes")
REPLAYS = ("uniform", "exploratory", "prioritized")
SHARE, POSITIVE, SPREAD = number(0, 1), number(0, math.inf), number(1, 10**9)


def setting(default: Any, parse: Callable[[str], Any], help: str) -> Any:
    """A field, with the function that reads and checks one typed value of it."""
    return field(default=default, metadata={"parse": parse, "help": help})


def choice(default: str, kind: str, names: Iterable[str], help: str) -> Any:
    """A field that names an entry of a table, which may still grow."""
    metadata = {"parse": one_of(kind, names), "help": help, "names": names}
    return field(default=default, metadata=metadata)


def one_of(kind: str, names: Iterable[str]) -> Callable[[str], str]:
    return lambda text: check_name(kind, text.strip(), names)


@dataclass(frozen=True)
class Config:
    """The defaults are plain DQN, with every addition off.

    They never change: a stored run that is older than a setting resumes with its default.
    """

    # fmt: off
    preset: str = "default"
    seed: int = setting(0, whole(0), "fixes the first weights, the games and the exploration")
    steps: int = setting(0, whole(0), "stop after this many moves over all boards")
    episodes: int = setting(0, whole(0), "or stop after this many games")

    # The game
    board: tuple[Size, ...] = setting((), parse_board, "the sizes to train on, as 20x20")
    mix: str = choice("wide", "mix", MIXES, "the sizes to train on if no --board is given")
    observation: str = choice("ten", "observation", OBSERVATIONS, "what the network sees")
    reward: str = choice("plain", "reward", REWARDS, "what it is paid for")
    snake_env: bool = setting(False, parse_switch, "play through SnakeEnv, so its edits count")
    envs: int = setting(1, whole(1, 65_536), "boards played at once; a step moves them all")
    max_moves: int = setting(0, whole(0), "cut a training game off after this many moves; 0: never")
    late_starts: float = setting(0.0, number(0, 0.99),
                                 "share of games begun from the agent's own saved positions")

    # The network
    network: str = choice("mlp", "network", NETWORKS, "the kind of network")
    hidden: tuple[int, ...] = setting((128, 128, 128), whole(1, 65_536), "the layers' widths")
    averaging: float = setting(0.0, SHARE, "the model is a running average of the weights, which "
                                           "moves by this share at each target update; 0: off")

    # The target
    gamma: float = setting(0.99, SHARE, "the discount per move")
    n_steps: int = setting(1, whole(1, 200), "rewards summed before the target network takes over")
    cut: bool = setting(True, parse_switch, "stop that sum before an exploratory move")
    double: bool = setting(False, parse_switch, "Double DQN")
    advantage_learning: float = setting(0.0, number(0, 0.99),
                                        "share of an action's gap to the best taken off its target")
    gap_limit: float = setting(0.0, POSITIVE, "a larger gap counts as this; 0: no limit")
    stored_gap: bool = setting(False, parse_switch, "take the gap from when the move was chosen")
    target_sync: int = setting(50, whole(1), "update the target network this often")
    target_sync_unit: str = choice("updates", "unit", UNITS, "counted in")
    tau: float = setting(1.0, number(1e-9, 1), "it moves this share of the way; 1: a full copy")

    # The update
    loss: str = choice("mse", "loss", LOSSES, "how an error counts")
    margin: float = setting(0.0, POSITIVE, "hold fatal moves this far below the best safe one")
    lr: float = setting(1e-3, number(1e-12, math.inf), "Adam's first learning rate")
    lr_final: float = setting(1.0, SHARE, "it falls linearly to this share of that")
    weight_decay: float = setting(0.0, POSITIVE, "AdamW's weight decay")
    value_decay: float = setting(0.0, POSITIVE, "in its place, for the value tower of `towers`")
    max_grad_norm: float = setting(0.0, POSITIVE, "clip the gradient to this; 0: never")
    updates: int = setting(1, whole(1, 1000), "updates per step")
    batch_size: int = setting(64, whole(1), "transitions per update; sequences if recurrent")
    sequence_length: int = setting(16, whole(1, 1000), "moves per sequence, if recurrent")
    buffer_size: int = setting(250_000, whole(1), "moves that the replay buffer holds")
    replay: str = choice("uniform", "replay", REPLAYS, "how it is sampled")
    greedy_weight: float = setting(1.0, number(1e-6, 1),
                                   "exploratory replay draws a greedy move this much as often")
    warmup: int = setting(0, whole(0), "play at random, without updates, for this long")
    warmup_unit: str = choice("moves", "unit", ("moves", "episodes"), "counted in")

    # Exploration
    epsilon_start: float = setting(1.0, SHARE, "the first chance of a random move")
    epsilon_end: float = setting(0.05, SHARE, "the chance that it falls to")
    epsilon_decay: int = setting(2000, whole(1), "moves in which the difference shrinks to 1/e, "
                                                 "or to nothing if it falls linearly")
    epsilon_schedule: str = choice("exponential", "schedule", ("exponential", "linear"),
                                   "how it falls")
    epsilon_spread: float = setting(1.0, SPREAD,
                                    "the last board explores this many times less than the first")
    safe_exploration: float = setting(0.0, SHARE,
                                      "share of random moves drawn from those that do not kill")
    temperature: float = setting(0.0, POSITIVE, "draw the other moves from a softmax; 0: argmax")
    temperature_spread: float = setting(1.0, SPREAD, "the last board is this many times colder")

    # Choosing the best model
    evaluations: int = setting(10, whole(1, 1000), "greedy evaluations in the course of the run")
    eval_power: float = setting(1.0, number(1, 10), "1 spaces them evenly; more, closer at first")
    eval_games: int = setting(64, whole(1), "games per board size in each of them")
    eval_moves: int = setting(15_000, whole(1), "cut those games off after this many moves")
    # fmt: on

    def __post_init__(self) -> None:
        """A value from Python or from a file passes the same check as a typed one."""
        for name in SETTINGS:
            try:
                object.__setattr__(self, name, _checked(name, getattr(self, name)))
            except InputError as error:
                raise InputError(f"{flag(name)}: {error}") from None

    def additions(self) -> dict[str, Any]:
        """DQNAgent's options beyond plain DQN."""
        names = ["double", "advantage_learning", "gap_limit", "stored_gap", "margin", "tau"]
        names += ["averaging", "weight_decay", "value_decay", "max_grad_norm", "epsilon_spread"]
        names += ["safe_exploration", "temperature", "temperature_spread"]
        return {name: getattr(self, name) for name in names} | {
            "prioritized": self.replay == "prioritized",
            "linear_epsilon": self.epsilon_schedule == "linear",
        }

    def changed(self, **settings: Any) -> "Config":
        """A copy with other settings. A length in one unit replaces a length in the other."""
        for name in settings:
            check_name("setting", name, SETTINGS)
        if settings.keys() & {"steps", "episodes"}:
            settings = {"steps": 0, "episodes": 0} | settings
        if "mix" in settings:
            settings = {"board": ()} | settings
        return replace(self, **settings)

    def check(self) -> None:
        """Refuse settings that cannot work together."""
        if not (self.steps or self.episodes):
            raise InputError("the run has no length; give --steps or --episodes of at least 1")
        if self.epsilon_end > self.epsilon_start:
            raise InputError(
                f"--epsilon-end {self.epsilon_end} is above --epsilon-start {self.epsilon_start}; "
                "lower the one or raise the other"
            )
        if len(self.board) > self.envs:
            raise InputError(f"{len(self.board)} board sizes need --envs {len(self.board)} or more")
        if OBSERVATIONS[self.observation].one_size and len(set(self.board)) != 1:
            raise InputError(f"the observation '{self.observation}' needs exactly one --board")


SETTINGS = {each.name: each.metadata for each in fields(Config) if each.metadata}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_typed(value: Any) -> list[str]:
    """A setting's value as words on the command line."""
    if isinstance(value, tuple):
        return [format_board(part) if isinstance(part, tuple) else str(part) for part in value]
    return [format_count(value) if type(value) is int else str(value)]


def _checked(name: str, value: Any) -> Any:
    parse = SETTINGS[name]["parse"]
    if not isinstance(getattr(Config, name), tuple):
        return parse(str(value))
    parts = list(value) if isinstance(value, tuple | list | np.ndarray) else [value]
    if parse is not parse_board:
        if not parts:
            raise InputError("give at least one value")
        return tuple(parse(str(part)) for part in parts)
    if len(parts) == 2 and all(isinstance(part, int | np.integer) for part in parts):
        parts = [parts]  # (20, 10) is one board
    return tuple(check_board(part) if np.ndim(part) else parse(str(part)) for part in parts)
