"""Keeping a run and the program around it apart: torch's global state, and signals."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dqn_snake.policy import one_thread
from dqn_snake.startup import stop_signals

_ONE_AT_A_TIME = threading.RLock()  # all threads share torch's random generator


class Stopped(KeyboardInterrupt):
    """A signal came, and the run has been saved."""

    def __init__(self, folder: Path, signal: int) -> None:
        super().__init__(f"{folder} is saved; train(resume={folder.name!r}) continues it")
        self.folder, self.signal = folder, signal


@contextmanager
def own_torch(seed: int) -> Iterator[None]:
    """Seed torch and make it quick for small networks, and afterwards leave it as it was."""
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=[]), one_thread(), torch.enable_grad():
        np.finfo(np.float32), np.finfo(np.float64)  # or NumPy 2.1 warns of the next line later on
        torch.set_flush_denormal(True)  # Adam's tiny averages would slow the CPU down
        torch.default_generator.manual_seed(seed)  # torch.manual_seed would reseed the GPU too
        try:
            yield
        finally:
            torch.set_flush_denormal(False)


@contextmanager
def catching_stops(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Only the main thread gets signals. One that is ignored, as under nohup, stays so."""
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {stop: signal.signal(stop, handler) for stop in stop_signals() if is_main}
    try:
        yield
    finally:
        for stop, earlier_handler in earlier.items():
            signal.signal(stop, earlier_handler)
