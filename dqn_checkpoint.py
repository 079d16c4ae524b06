"""Models: saving, finding and loading them. Loading never runs code, and always opens on a CPU.

A model carries the states of some fixed positions and its Q-values for them. So it is refused,
and does not play nonsense, once an edit has changed its observation or its network.
"""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from dqn_snake.game.rules import PLAIN, Rules, read_walls
from dqn_snake.inputs import TUTORIAL_BOARD, InputError, Size, check_board, check_name, format_board
from dqn_snake.storage import earlier, model_checks
from dqn_snake.storage.model_files import REMEDY, read_model, write_model
from dqn_snake.storage.randomness import OwnRandomNumbers
from dqn_snake.tutorial_envs import make_envs
from env_snake import VectorSnakeEnv
from q_network import NETWORKS, Actor, Architecture, QNetwork
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

BUNDLED = Path(__file__).parent / "dqn_snake" / "models"
DEFAULT = BUNDLED / "default.pth"
RUNS = Path("runs")
BEST = "best.pth"  # in a run's folder
LATEST = Path("dqn_snake.pth")  # a copy of the latest run's best model
FACTS = ("observation", "reward", "preset", "snake_env", "settings")  # stored as they are


@dataclass
class Model:
    """A network with all that is needed to play it. The defaults are the tutorial's."""

    network: nn.Module
    architecture: Architecture = Architecture()  # noqa: RUF009 (it is frozen)
    observation: str = "ten"
    reward: str = "tutorial"
    board: Size = TUTORIAL_BOARD  # where it plays unless told otherwise
    preset: str = "tutorial"
    name: str = "the model"
    snake_env: bool = False  # it learned from SnakeEnv itself, edits and all
    settings: dict[str, Any] = field(default_factory=dict)  # of its run, its rules among them

    def __post_init__(self) -> None:
        if not isinstance(self.network, nn.Module):
            raise InputError("a Model takes a network, not its weights; use load_state_dict first")
        check_name("observation", self.observation, OBSERVATIONS)
        self.board = check_board(self.board)
        if isinstance(self.network, QNetwork) and self.architecture == Architecture():
            width, inputs = self.network.fc1.weight.shape
            actions = len(self.network.out.weight)
            self.architecture = Architecture("mlp", (inputs,), actions, (width,) * 3)

    @property
    def rules(self) -> Rules:
        """What it plays by unless told otherwise: the settings of the same names."""
        return Rules(**{n: self.settings.get(n, plain) for n, plain in asdict(PLAIN).items()})

    def player(self) -> Callable[[Any], int]:
        """A function from state to greedy action. Take a new one per game: it holds the memory."""
        actor, dtype = Actor(self.network), np.uint8 if self.architecture.in_bytes else np.float32

        def choose(state: Any) -> int:
            state = state.detach().cpu() if torch.is_tensor(state) else state
            states = np.asarray(state, dtype)[None]
            if states.shape[1:] != self.architecture.state_shape:
                raise InputError(
                    f"{self.name} takes a state of shape {self.architecture.state_shape}, not "
                    f"{states.shape[1:]}; make the game with observation='{self.observation}'"
                )
            return int(self.check_finite(actor.q_values(states)).argmax())

        return choose

    def check_finite(self, q_values: np.ndarray) -> np.ndarray:
        """The argmax of NaN would pass for a choice."""
        if not np.isfinite(q_values).all():
            raise InputError(f"{self.name} gives NaN or infinity; check its network and its states")
        return q_values

    def make_envs(
        self, sizes: Sequence[Size], paid: bool = False, **options: Any
    ) -> VectorSnakeEnv:
        """Games like those that the model learned from. Only if `paid` need there be rewards."""
        pays = (paid or self.snake_env) and self.reward in REWARDS  # an edit may read the reward
        options = asdict(self.rules) | options | {"snake_env": self.snake_env}
        return make_envs(sizes, self.observation, self.reward if pays else None, **options)

    def check_board(self, board: Size) -> None:
        """Refuse a board on which the network would get another input than it was built for."""
        if self.rules.board not in (None, board):
            raise InputError(
                f"the map is {format_board(self.rules.board or board)}, so the board cannot be "
                f"{format_board(board)}; leave the board out, or add --walls none"
            )
        if OBSERVATIONS[self.observation].one_size and board != self.board:
            raise InputError(
                f"{self.name} only fits the {format_board(self.board)} board; play it there, "
                f"or train a model with --board {format_board(board)}"
            )
        env = self.make_envs([board], seed=0)
        wanted = self.architecture.state_shape, self.architecture.action_dim
        if (env.state_shape, env.action_dim) != wanted:
            raise InputError(
                f"{self.name} takes states of shape {wanted[0]} and has {wanted[1]} actions, but "
                f"'{self.observation}' on {format_board(board)} has {env.state_shape} and "
                f"{env.action_dim}; use its own board and observation code, or train a new model"
            )


def save_model(model: Model, path: str | Path) -> None:
    """Write a file that `load_model` opens, or else write nothing and say why.

    A QNetwork is saved so that the tutorial's own program can load it too.
    """
    if not isinstance(model, Model):
        raise InputError("save_model takes a Model, as in save_model(Model(network), path)")
    weights = {name: values.cpu() for name, values in model.network.state_dict().items()}
    about = {name: getattr(model, name) for name in FACTS}
    if "walls" in model.settings:  # a map's cells take the place of its file
        about["settings"] = model.settings | {"walls": read_walls(model.settings["walls"])}
    about = json.loads(json.dumps(about, default=lambda value: np.asarray(value).tolist()))
    about |= {"board": check_board(model.board), "architecture": asdict(model.architecture)}
    with torch.device("cpu"), OwnRandomNumbers():
        again = _build(about | {"weights": weights}, model.name)
        again.check_board(again.rules.board or again.board)
    about["probe"] = model_checks.probe_of(model)
    model_checks.check_network(again, about["probe"])
    write_model(about, weights, Path(path).expanduser(), isinstance(model.network, QNetwork))


def find_model(name: str | Path) -> Path:
    """A file, a run's folder, a run's name, or a bundled model's name, in that order."""
    given, bundled = Path(os.path.expanduser(name)), earlier.MODELS.get(str(name), name)
    for path in (given, given / BEST, RUNS / name / BEST, BUNDLED / f"{bundled}.pth"):
        if os.path.isfile(path):
            return path
    known = ", ".join(sorted(path.stem for path in BUNDLED.glob("*.pth")))
    raise InputError(f"no model at '{name}'; give a file, a run's folder or one of: {known}")


def load_model(name: str | Path = DEFAULT) -> Model:
    path = find_model(name)
    label = f"the bundled model '{path.stem}'" if path.parent == BUNDLED else str(path)
    data = read_model(path)
    with torch.device("cpu"), OwnRandomNumbers():  # a new network draws weights
        model = _build(data, label)
        model_checks.check_observation(model, data["probe"])
        model_checks.check_other_levels(model, data["probe"])
        model_checks.check_network(model, data["probe"])
    return model


def is_finite(network: nn.Module) -> bool:
    return all(bool(weights.isfinite().all()) for weights in network.parameters())


def _build(data: dict[str, Any], label: str) -> Model:
    try:
        architecture, weights = Architecture(**data["architecture"]), data["weights"]
        facts, board = {name: data[name] for name in FACTS}, check_board(data["board"])
    except (KeyError, TypeError):
        raise InputError(
            f"{label} lacks a part of a model, or has a strange one; {REMEDY}"
        ) from None
    for kind, name, table, file in (
        ("network", architecture.kind, NETWORKS, "q_network.py"),
        ("observation", facts["observation"], OBSERVATIONS, "snake_observations.py"),
    ):
        if name not in table:
            raise InputError(f"{label} needs the {kind} '{name}'; add it to {file}")
    try:
        network = architecture.build()
        network.load_state_dict(weights)
    except (TypeError, ValueError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[-1].strip().rstrip(".")
        raise InputError(
            f"{label} does not fit the network '{architecture.kind}' as it is now "
            f"({cause}); use the code and the Architecture that it was trained with"
        ) from None
    if not is_finite(network):
        raise InputError(f"{label} has weights that are NaN or infinite; use another model")
    return Model(network.eval(), architecture, board=board, name=label, **facts)
