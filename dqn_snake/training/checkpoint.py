"""Checkpoints: all the state of an unfinished run, in a file that loads without running code."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dqn_snake.formats import check_header, header, read_tensors, write_tensors


def save_checkpoint(state: dict[str, Any], path: Path) -> None:
    write_tensors(header("checkpoint") | {"state": _pack(state)}, path)


def load_checkpoint(path: Path) -> dict[str, Any]:
    remedy = "start a new run with another --name, and --init to keep the best model"
    data = read_tensors(path, remedy)
    check_header(data, "checkpoint", path, remedy)
    return _unpack(data["state"])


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
