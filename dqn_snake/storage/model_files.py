"""What is in a model's file, in each format, and how to tell people what else they have given."""

from collections import OrderedDict
from pathlib import Path
from typing import Any

from torch import Tensor

from dqn_snake.inputs import TUTORIAL_BOARD, InputError
from dqn_snake.storage.earlier import upgrade_model
from dqn_snake.storage.formats import check_header, header, read_tensors, write_tensors

REMEDY = "give a model that train_dqn.py wrote"
OURS = "dqn-snake"  # our key in a state dict's `_metadata`, which load_state_dict passes over
WRAPPERS = ("module", "_orig_mod")  # what DataParallel and torch.compile put before each name


def write_model(about: dict[str, Any], weights: dict[str, Tensor], path: Path, bare: bool) -> None:
    """A bare file is a state dict to any program, and yet holds all the rest."""
    if not bare:
        return write_tensors(header("model") | about | {"weights": weights}, path)
    state_dict = OrderedDict(weights)
    vars(state_dict)["_metadata"] = {OURS: header("model") | about}
    write_tensors(state_dict, path)


def read_model(path: Path) -> dict[str, Any]:
    """A file's content, with the keys of today's format whichever it was written in."""
    data = read_tensors(path, REMEDY)
    if "format" not in data:
        weights = _unwrapped(data, path)
        data = getattr(data, "_metadata", {}).get(OURS) or _about_tutorial(weights, path)
        data = data | {"weights": weights}
    check_header(data, "model", path, REMEDY)
    return upgrade_model(data)


def _unwrapped(data: dict[Any, Any], path: Path) -> dict[str, Tensor]:
    if not _is_weights(data):
        for key in (key for key, value in data.items() if _is_weights(value)):
            raise InputError(
                f"{path} holds its weights under the key '{key}', among other things; "
                "save them alone, with torch.save(network.state_dict(), path)"
            )
        raise InputError(f"{path} holds some other kind of data; {REMEDY}")
    while (wrapper := next(iter(data)).partition(".")[0]) in WRAPPERS and wrapper not in data:
        data = {name.removeprefix(f"{wrapper}."): values for name, values in data.items()}
    return data


def _is_weights(data: Any) -> bool:
    items = data.items() if isinstance(data, dict) else ()
    return bool(items) and all(isinstance(n, str) and isinstance(v, Tensor) for n, v in items)


def _about_tutorial(weights: dict[str, Tensor], path: Path) -> dict[str, Any]:
    """All that the tutorial's own program leaves unsaid. Its QNetwork may be of any size."""
    ours = {
        f"{layer}.{part}" for layer in ("fc1", "fc2", "fc3", "out") for part in ("weight", "bias")
    }
    strange = sorted(weights.keys() - ours) or sorted(ours - weights.keys())
    shapes = {weights[f"fc{n}.bias"].shape for n in (1, 2, 3)} if not strange else set()
    if strange or len(shapes) > 1 or weights["fc1.weight"].ndim != 2:
        differs = f"'{strange[0]}'" if strange else "its shapes"
        raise InputError(
            f"{path} holds only the weights of some other kind of network than QNetwork (they "
            f"differ in {differs}); docs/files.md shows how to bring in such a model"
        )
    width, inputs = weights["fc1.weight"].shape
    actions = len(weights["out.bias"])
    return header("model") | {
        "version": 1,
        "architecture": {"state_shape": (inputs,), "action_dim": actions, "hidden": (width,) * 3},
        "observation": "ten",
        "reward": "tutorial",
        "board": TUTORIAL_BOARD,
        "preset": "tutorial",
        "snake_env": inputs != 10,  # then an edit has made them, and `_get_state` shows any edit
    }
