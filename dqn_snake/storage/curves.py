"""A run's learning curves, read back from its TensorBoard files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from dqn_checkpoint import RUNS
from dqn_snake.inputs import InputError
from dqn_snake.storage.files import CONFIG

EVENT_FILES = "events.out.tfevents.*"  # their names sort by the time at which they were begun
LENGTH, CHECKSUM = 8, 4  # bytes. A record is a length, a checksum, an event and a checksum.


class Curve(NamedTuple):
    moves: np.ndarray
    values: np.ndarray


class Curves(dict[str, Curve]):
    """A curve for each tag."""

    def __missing__(self, tag: str) -> NoReturn:
        raise InputError(f"unknown tag '{tag}'; this run logged: {', '.join(self) or 'nothing'}")


def read_curves(run: str | os.PathLike[str]) -> Curves:
    """Every point that a run has logged so far. `run` is its folder, or its name under runs/."""
    points: dict[str, dict[int, float]] = {}
    for path in sorted(find_run(run).glob(EVENT_FILES)):
        for event in _events(path):
            if event.session_log.status == SessionLog.START:
                # The run went on from a checkpoint, and lived through these moves again.
                points = {tag: _before(event.step, curve) for tag, curve in points.items()}
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    points.setdefault(value.tag, {})[event.step] = value.simple_value
    return Curves({tag: _as_curve(points[tag]) for tag in sorted(points) if points[tag]})


def find_run(run: str | os.PathLike[str]) -> Path:
    for folder in (Path(run), RUNS / run):
        if is_run(folder):
            return folder
    names = sorted(folder.name for folder in RUNS.glob("*/") if is_run(folder))
    known = f"choose from: {', '.join(names)}" if names else f"there are none in {RUNS.resolve()}"
    raise InputError(f"unknown run '{run}'; {known}")


def is_run(folder: Path) -> bool:
    return (folder / CONFIG).is_file() or any(folder.glob(EVENT_FILES))


def _events(path: Path) -> Iterator[Any]:
    """The whole records of a file. TensorBoard's own reader takes many times as long."""
    data, at = path.read_bytes(), 0
    while True:
        start = at + LENGTH + CHECKSUM
        end = start + int.from_bytes(data[at : at + LENGTH], "little")
        if (at := end + CHECKSUM) > len(data):
            return  # the end, or a record that is still being written
        try:
            yield Event.FromString(data[start:end])
        except DecodeError:
            return  # a crash tore this record


def _before(moves: int, curve: dict[int, float]) -> dict[int, float]:
    return {step: value for step, value in curve.items() if step < moves}


def _as_curve(curve: dict[int, float]) -> Curve:
    moves = sorted(curve)
    return Curve(np.array(moves), np.array([curve[step] for step in moves]))
