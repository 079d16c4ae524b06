from pathlib import Path

import pytest
from helpers import train
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter

from dqn_snake.curves import read_curves
from dqn_snake.inputs import InputError


def log(folder, curves, **options):
    with SummaryWriter(str(folder), **options) as writer:
        for tag, points in curves.items():
            for moves, value in points.items():
                writer.add_scalar(tag, value, moves)


def points(curve):
    return dict(zip(*(array.tolist() for array in curve), strict=True))


def test_curves_are_what_tensorboard_reads():
    train("--preset tutorial --steps 2k --name mine")
    theirs, ours = EventAccumulator("runs/mine").Reload(), read_curves("mine")
    assert "loss" in ours and list(ours) == sorted(theirs.Tags()["scalars"])
    for tag, curve in ours.items():
        assert points(curve) == {event.step: event.value for event in theirs.Scalars(tag)}
    with pytest.raises(InputError, match=r"unknown tag 'los'.*greedy/score.*loss"):
        ours["los"]
    with pytest.raises(InputError, match="unknown run 'yours'; choose from: mine"):
        read_curves("yours")


def test_curves_drop_what_a_resumed_run_did_again_and_a_torn_end():
    log("run", {"a": {1: 1, 2: 2, 3: 3, 4: 4}, "b": {3: 1}})
    (first,) = Path("run").iterdir()
    first.rename("run/events.out.tfevents.0")
    log("run", {"a": {3: 30, 5: 50}}, purge_step=3)
    last = max(Path("run").iterdir())
    assert {tag: points(curve) for tag, curve in read_curves("run").items()} == {
        "a": {1: 1, 2: 2, 3: 30, 5: 50}
    }
    last.write_bytes(last.read_bytes()[:-6])
    assert points(read_curves(Path("run"))["a"]) == {1: 1, 2: 2, 3: 30}
