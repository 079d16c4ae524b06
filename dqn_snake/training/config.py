"""The settings of a run. presets.py has the sets of values that we ship.

Those of the loop are declared here, and all others by the part that uses them. Each is also a flag
of train_dqn.py: `batch_size` is `--batch-size`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from dqn_agent import ALGORITHMS, DQNAgent
from dqn_snake.fingerprint import digest
from dqn_snake.game.rules import NEXT_ROW, Rules, read_rule, read_walls
from dqn_snake.inputs import (
    InputError,
    Size,
    check_name,
    format_board,
    format_count,
    number,
    parse_board,
    whole,
)
from dqn_snake.learning.exploration import Exploration
from dqn_snake.learning.optimisers import OPTIMISERS
from dqn_snake.learning.recurrent import Sequences
from dqn_snake.learning.replay import REPLAYS
from dqn_snake.learning.returns import RETURNS
from dqn_snake.settings import Count, CountOrOff, Needs, OneOf, Setting, Share, settings_of
from dqn_snake.training.mixes import MIXES
from q_network import NETWORKS
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

UNITS = ("moves", "updates", "episodes")
TABLES: dict[str, Any] = {  # the parts that have settings of their own, by the one that chooses
    "optimiser": OPTIMISERS,
    "returns": RETURNS,
    "replay": REPLAYS,
    "algorithm": ALGORITHMS,
}
RESERVED = ("preset", "name", "resume", "init", "device", "watch", "copy", "quiet", "help")
NO_BOARD = Needs("a run without --board", lambda run: not run.board)
NOT_AS_GIVEN = Needs(
    "a mix, or a rule such as --wrap",
    lambda run: not run.board or run.walls or run.wrap or run.foods > 1 or run.rule,
)
WARMUP = Needs("--warmup", lambda run: run.warmup)
SEVERAL = Needs("--evaluations 2 or more", lambda run: run.evaluations > 1)


@dataclass(kw_only=True)
class LoopSettings:
    """The settings of `learn` and `build` in train_dqn.py.

    Every default here and in the parts is plain DQN. None of them ever changes, because a stored
    run that is older than a setting resumes with its default.
    """

    # fmt: off
    seed: Annotated[CountOrOff, "It fixes the first weights, the games and the exploration."] = 0
    steps: Annotated[CountOrOff, "Stop after this many moves, counted over all boards."] = 0
    episodes: Annotated[CountOrOff, "Or stop after this many games."] = 0

    # The game
    board: Annotated[tuple[Size, ...], parse_board, "The sizes to train on, such as 20x20."] = ()
    mix: Annotated[str, OneOf("mix", MIXES), NO_BOARD, "A named set of sizes to train on."] = "wide"
    walls: Annotated[str, read_walls, "A map's file, or a name such as rocks or none."] = ""
    wrap: Annotated[bool, "Leaving by one edge enters by the opposite one."] = False
    foods: Annotated[Count, "The foods that lie on the board at once."] = 1
    rule: Annotated[str, read_rule, "A rule of your own, such as poison, or none."] = ""
    begin_small: Annotated[Share, NOT_AS_GIVEN,
                           "Play this first share of the run on small boards by plain rules."] = 0.0
    observation: Annotated[str, OneOf("observation", OBSERVATIONS), "What the agent sees."] = "ten"
    reward: Annotated[str, OneOf("reward", REWARDS), "What the agent is paid for."] = "plain"
    snake_env: Annotated[bool, "Play through SnakeEnv, so that edits to it count."] = False
    envs: Annotated[int, whole(1, 65_536), "The boards that each step makes a move on."] = 1
    max_moves: Annotated[CountOrOff, "Cut a training game off after so many moves; 0 is never."] = 0
    late_starts: Annotated[float, number(0, 0.99),
                           "The share of games that begin from a position reached earlier."] = 0.0

    # The parts
    algorithm: Annotated[str, OneOf("algorithm", ALGORITHMS), "The agent's class."] = "dqn"
    network: Annotated[str, OneOf("network", NETWORKS), "The kind of network."] = "mlp"
    hidden: Annotated[tuple[int, ...], whole(1, 65_536), "The widths of its layers."] = (128,) * 3
    returns: Annotated[str, OneOf("returns", RETURNS), "How rewards are added up."] = "n-step"
    replay: Annotated[str, OneOf("replay", REPLAYS), "How the buffer is sampled."] = "uniform"
    buffer_size: Annotated[Count, "The moves that the replay buffer holds."] = 250_000

    # The schedule
    warmup: Annotated[CountOrOff, "Play at random, without updates, for this long."] = 0
    warmup_unit: Annotated[str, OneOf("unit", ("moves", "episodes")), WARMUP,
                           "What --warmup counts."] = "moves"
    updates: Annotated[int, whole(1, 1000), "The updates after each step."] = 1
    lr_final: Annotated[Share, "The learning rate falls linearly to this share of --lr."] = 1.0
    target_sync: Annotated[Count, "Update the target network this often."] = 50
    target_sync_unit: Annotated[str, OneOf("unit", UNITS), "What --target-sync counts."] = "updates"

    # Choosing the best model
    evaluations: Annotated[int, whole(1, 1000), "How often the run plays greedy games."] = 10
    eval_power: Annotated[float, number(1, 10), SEVERAL,
                          "1 spaces those evaluations evenly, and more puts them earlier."] = 1.0
    eval_games: Annotated[Count, "The games on each board size in an evaluation."] = 64
    eval_moves: Annotated[CountOrOff, "Cut those games off after so many moves; 0 is never."] = 0
    # fmt: on


def declared(parts: list[Callable[..., Any]]) -> dict[str, Setting]:
    """The settings that every run has, and those of these parts."""
    always = [LoopSettings, DQNAgent, Exploration, Sequences]
    return {name: each for part in always + parts for name, each in settings_of(part).items()}


def all_settings() -> dict[str, Setting]:
    """Those of every entry of the tables, as they are now."""
    entries = [part for table in TABLES.values() for part in table.values()]
    return declared(entries) | declared([])


class Config:
    """A value for each setting of the chosen parts, as in `config.gamma`."""

    def __init__(self, preset: str = "default", **given: Any) -> None:
        known = all_settings()
        for name in given:
            check_name("setting", name, known)
        if np.shape(np.array(given.get("board"), object)) == (2,) and _are_whole(given["board"]):
            given["board"] = [given["board"]]  # (20, 10) is one board
        names = (known[kind].read(kind, given.get(kind, known[kind].default)) for kind in TABLES)
        chosen = [table[name] for table, name in zip(TABLES.values(), names, strict=True)]
        self.preset, self.parts, self.settings = preset, chosen, declared(chosen)
        known |= self.settings
        self.given = {name: known[name].read(name, value) for name, value in given.items()}
        self.values = {name: self.given.get(name, s.default) for name, s in self.settings.items()}
        vars(self).update({name: each.default for name, each in known.items()} | self.given)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no setting '{name}'")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.as_dict() == other.as_dict()

    def __repr__(self) -> str:
        return f"Config({', '.join(f'{name}={v!r}' for name, v in self.as_dict().items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_dict, ({"preset": self.preset} | self.given,)

    @property
    def rules(self) -> Rules:
        return Rules(self.walls, self.wrap, self.foods, self.rule)

    def check_declarations(self) -> None:
        """Each setting belongs to one part, and its default passes its own check."""
        owners: dict[str, str] = {}
        for part in [LoopSettings, Exploration, Sequences, *self.parts]:
            inherited = settings_of(DQNAgent) if part is self.parts[-1] else {}  # the algorithm's
            own = getattr(part, "__name__", repr(part))
            for name, setting in (inherited | settings_of(part)).items():
                if name in owners or name in RESERVED:
                    other = owners.get(name, "train_dqn.py")
                    raise InputError(f"{own} and {other} both have a setting '{name}'; rename one")
                owners[name] = own
                setting.read(name, setting.default, f"the default of '{name}' in {own}")

    def as_dict(self) -> dict[str, Any]:
        return {"preset": self.preset} | self.values

    def changed(self, **settings: Any) -> "Config":
        """A copy with other settings. A length in one unit replaces a length in the other."""
        if settings.keys() & {"steps", "episodes"}:
            settings = {"steps": 0, "episodes": 0} | settings
        if "mix" in settings:
            settings = {"board": ()} | settings
        config = _from_dict({"preset": self.preset} | self.given | settings)
        if "mix" in settings and config.rules.board:
            raise InputError("a map has one size, and a mix many; leave out --mix, or the map")
        if "walls" in settings and "board" not in settings and config.rules.board:
            return config.changed(board=config.rules.board)
        return config


def as_typed(value: Any) -> list[str]:
    """A setting's value as words on the command line."""
    if isinstance(value, tuple):
        return [format_board(part) if isinstance(part, tuple) else str(part) for part in value]
    return [format_count(value) if type(value) is int else str(value)]


def as_named(name: str, value: Any) -> list[str]:
    """The same for a name or a label, in which a map's cells would be too long."""
    return ["map" + digest(value)[:6]] if name == "walls" and NEXT_ROW in value else as_typed(value)


def _from_dict(settings: dict[str, Any]) -> Config:
    return Config(**settings)


def _are_whole(values: Any) -> bool:
    return all(isinstance(value, int | np.integer) for value in values)
