"""Checkpoints: all the state of an unfinished run, in a file that loads without running code."""

import zlib
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dqn_snake.storage.earlier import upgrade_checkpoint
from dqn_snake.storage.formats import check_header, header, read_tensors, write_tensors
from dqn_snake.training.config import Config
from env_snake import VectorSnakeEnv

LARGE = 1000  # numbers in a tensor, from which it is worth compressing


def save_checkpoint(state: dict[str, Any], path: Path) -> None:
    write_tensors(header("checkpoint") | {"state": _pack(state)}, path)


def load_checkpoint(path: Path, config: Config, envs: VectorSnakeEnv) -> dict[str, Any]:
    remedy = "start a new run with another --name, and --init to keep the best model"
    data = read_tensors(path, remedy)
    check_header(data, "checkpoint", path, remedy)
    state = _unpack(data["state"])
    upgrade_checkpoint(state, data["version"], config, envs)
    return {"torch_rng": torch.get_rng_state()} | state


def _pack(value: Any) -> Any:
    """The safe loader refuses NumPy and deques. States are mostly zeros, and shrink tenfold."""
    if torch.is_tensor(value) and value.numel() > LARGE and value.dtype != torch.bfloat16:
        return {"tensor": _pack(value.cpu().numpy())}
    if isinstance(value, np.ndarray):
        squeezed = torch.frombuffer(bytearray(zlib.compress(value.tobytes(), 1)), dtype=torch.uint8)
        dtype = np.lib.format.dtype_to_descr(value.dtype)
        return {"array_zlib": squeezed, "dtype": dtype, "shape": value.shape}
    if isinstance(value, deque):
        return {"deque": _pack(list(value)), "maxlen": value.maxlen}
    return value.item() if isinstance(value, np.generic) else _map(_pack, value)


def _unpack(value: Any) -> Any:
    match value:
        case {"array_zlib": squeezed}:
            raw = bytearray(zlib.decompress(squeezed.numpy()))
        case {"array_bytes": plain}:  # format 1
            raw = plain.numpy()
        case {"tensor": array}:
            return torch.from_numpy(_unpack(array))
        case {"deque": items, "maxlen": maxlen}:
            return deque(_unpack(items), maxlen)
        case _:
            return _map(_unpack, value)
    return np.frombuffer(raw, np.lib.format.descr_to_dtype(value["dtype"])).reshape(value["shape"])


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {function(key): function(inner) for key, inner in value.items()}
    for kind in (list, tuple, set):
        if isinstance(value, kind):
            return kind(map(function, value))
    return value
