"""Model files. Loading one never runs code, and it always opens on a CPU."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from torch import nn

from dqn_snake.formats import check_header, header, read_tensors, write_tensors
from dqn_snake.inputs import TUTORIAL_BOARD, InputError, Size, check_board, format_board
from env_snake import VectorSnakeEnv
from q_network import Actor, Architecture
from snake_observations import OBSERVATIONS

BUNDLED = Path(__file__).parent / "dqn_snake" / "models"
RUNS = Path("runs")
BEST = "best.pth"  # in a run's folder
LATEST = Path("dqn_snake.pth")  # a copy of the latest run's best model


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

    def player(self) -> Callable[[np.ndarray], int]:
        """A function from state to greedy action. Take a new one per game: it holds the memory."""
        actor = Actor(self.network)
        return lambda state: int(actor.q_values(state[None]).argmax())

    def check_board(self, board: Size) -> None:
        """Refuse a board on which the network would get another input than it was built for."""
        if OBSERVATIONS[self.observation].one_size and board != self.board:
            raise InputError(
                f"{self.name} only fits the {format_board(self.board)} board; play it there, "
                f"or train a model with --board {format_board(board)}"
            )
        env = VectorSnakeEnv([board], self.observation, reward=None)
        wanted = self.architecture.state_shape, self.architecture.action_dim
        if (env.state_shape, env.action_dim) != wanted:
            raise InputError(
                f"{self.name} takes states of shape {wanted[0]} and has {wanted[1]} actions, but "
                f"'{self.observation}' on {format_board(board)} has {env.state_shape} and "
                f"{env.action_dim}; use its own board and observation code, or train a new model"
            )


def save_model(model: Model, path: Path) -> None:
    weights = {name: values.cpu() for name, values in model.network.state_dict().items()}
    if (model.architecture, model.observation) == (Architecture(), "ten"):
        write_tensors(weights, path)  # bare, so that the tutorial's own program can load it
        return
    about = {name: getattr(model, name) for name in ("observation", "reward", "board", "preset")}
    content = about | {"architecture": asdict(model.architecture), "weights": weights}
    write_tensors(header("model") | content, path)


def find_model(name: str | Path) -> Path:
    """A file, a run's folder, a bundled model's name, or a run's name."""
    given = Path(name).expanduser()
    for path in (given, given / BEST, BUNDLED / f"{name}.pth", RUNS / name / BEST):
        if path.is_file():
            return path
    bundled = ", ".join(sorted(path.stem for path in BUNDLED.glob("*.pth")))
    raise InputError(f"no model at '{name}'; give a file, a run's folder or one of: {bundled}")


def load_model(name: str | Path = "default") -> Model:
    path = find_model(name)
    label = f"the bundled model '{path.stem}'" if path.parent == BUNDLED else str(path)
    remedy = "give a model that train_dqn.py wrote"
    data = read_tensors(path, remedy)
    if "format" in data:
        check_header(data, "model", path, remedy)
    try:
        if "format" in data:
            architecture = Architecture(**data["architecture"])
            about = data["observation"], data["reward"], check_board(data["board"]), data["preset"]
            model = Model(architecture.build(), architecture, *about, name=label)
            model.network.load_state_dict(data["weights"])
        else:  # the tutorial's QNetwork, of any width
            architecture = Architecture(hidden=(len(data["fc1.bias"]),) * 3)
            model = Model(architecture.build(), architecture, name=label)
            model.network.load_state_dict(data)
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{path} holds some other kind of network or data; {remedy}") from None
    if not is_finite(model.network):
        raise InputError(f"{path} has weights that are NaN or infinite; use another model")
    if model.observation not in OBSERVATIONS:
        raise InputError(
            f"{path} needs the observation '{model.observation}'; add it to snake_observations.py"
        )
    return model


def is_finite(network: nn.Module) -> bool:
    return all(bool(weights.isfinite().all()) for weights in network.parameters())
