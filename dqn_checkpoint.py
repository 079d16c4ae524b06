"""Model files and checkpoints. Loading one never runs code, and it always opens on a CPU."""

import zipfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from dqn_actor import Actor
from dqn_files import replacing
from env_snake import VectorSnakeEnv
from q_network import Architecture
from snake_input import TUTORIAL_BOARD, InputError, Size, check_board, format_board
from snake_observations import OBSERVATIONS

VERSIONS = {"model": 1, "checkpoint": 1, "run": 1}
BUNDLED = Path(__file__).parent / "snake_models"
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
        _write(weights, path)  # bare, so that the tutorial's own program can load it
        return
    about = {name: getattr(model, name) for name in ("observation", "reward", "board", "preset")}
    content = about | {"architecture": asdict(model.architecture), "weights": weights}
    _write(header("model") | content, path)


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
    data = _read(path, remedy)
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


def save_checkpoint(state: dict[str, Any], path: Path) -> None:
    _write(header("checkpoint") | {"state": _pack(state)}, path)


def load_checkpoint(path: Path) -> dict[str, Any]:
    remedy = "start a new run with another --name, and --init to keep the best model"
    data = _read(path, remedy)
    check_header(data, "checkpoint", path, remedy)
    return _unpack(data["state"])


def header(kind: str) -> dict[str, Any]:
    return {"format": f"dqn-snake {kind}", "version": VERSIONS[kind]}


def check_header(data: dict[str, Any], kind: str, path: Path, remedy: str) -> None:
    if data.get("format") != header(kind)["format"] or not isinstance(data.get("version"), int):
        raise InputError(f"{path} is not a {kind} file; {remedy}")
    if data["version"] > VERSIONS[kind]:
        raise InputError(
            f"{path} has format version {data['version']}, newer than this release reads "
            f"({VERSIONS[kind]}); update DQN Snake"
        )


def _write(data: dict[str, Any], path: Path) -> None:
    with replacing(path) as file:
        try:
            torch.save(data, file)
        except RuntimeError as error:  # on a full disk torch hides the cause behind its own error
            raise error.__context__ or error from None


def _read(path: Path, remedy: str) -> dict[str, Any]:
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty; {remedy}")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # torch checks no checksums, and skips the data of an entry marked as a folder.
                folders = any(entry.external_attr & 0x10 for entry in archive.infolist())
                intact = archive.testzip() is None and not folders
            file.seek(0)
            data = torch.load(file, map_location="cpu", weights_only=True) if intact else None
        except Exception:  # a bad file can raise nearly anything
            raise InputError(f"{path} is cut short or another kind of file; {remedy}") from None
    if not intact:
        raise InputError(f"{path} is damaged: a checksum fails; {remedy}")
    if not isinstance(data, dict):
        raise InputError(f"{path} holds some other kind of data; {remedy}")
    return data


def _pack(value: Any) -> Any:
    """The safe loader refuses NumPy arrays, so each is stored as its bytes, type and shape."""
    if isinstance(value, np.ndarray):
        raw = torch.from_numpy(value.reshape(-1).view(np.uint8))
        dtype = np.lib.format.dtype_to_descr(value.dtype)
        return {"array_bytes": raw, "dtype": dtype, "shape": value.shape}
    return _map(_pack, value)


def _unpack(value: Any) -> Any:
    if isinstance(value, dict) and "array_bytes" in value:
        dtype = np.lib.format.descr_to_dtype(value["dtype"])
        return np.frombuffer(value["array_bytes"].numpy(), dtype).reshape(value["shape"])
    return _map(_unpack, value)


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: function(inner) for key, inner in value.items()}
    return [function(inner) for inner in value] if isinstance(value, list) else value
