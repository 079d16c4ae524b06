"""Checkpoints: all the state of an unfinished run, in a file that loads without running code."""

import zlib
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dqn_snake.storage.formats import check_header, header, read_tensors, write_tensors
from dqn_snake.training.config import Config
from dqn_snake.training.migrations import checkpoint_from_1
from env_snake import VectorSnakeEnv


def save_checkpoint(state: dict[str, Any], path: Path) -> None:
    write_tensors(header("checkpoint") | {"state": _pack(state)}, path)


def load_checkpoint(path: Path, config: Config, envs: VectorSnakeEnv) -> dict[str, Any]:
    remedy = "start a new run with another --name, and --init to keep the best model"
    data = read_tensors(path, remedy)
    check_header(data, "checkpoint", path, remedy)
    state = _unpack(data["state"])
    return checkpoint_from_1(state, config, envs) if data["version"] == 1 else state


def _pack(value: Any) -> Any:
    """The safe loader refuses NumPy and deques. States are mostly zeros, and shrink tenfold."""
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
