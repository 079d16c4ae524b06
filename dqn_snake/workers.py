"""Other processes to work in. They leave Ctrl-C to this one, and never outlive it."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil
from joblib.externals import loky

from dqn_snake.inputs import InputError


class Workers:
    """Up to `count` processes, which start at the first `map` and end with the `with` block."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.pool: loky.ProcessPoolExecutor | None = None

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Functions from a notebook travel too."""
        try:
            if self.pool:
                return list(self.pool.map(function, items))
            with _ignoring_ctrl_c():  # the new processes inherit that
                self.pool = loky.ProcessPoolExecutor(
                    self.count, initializer=_begin, initargs=[os.getpid()]
                )
                results = self.pool.map(function, items)
            return list(results)
        except loky.process_executor.TerminatedWorkerError:
            raise InputError(
                "a worker process was killed, perhaps for want of memory; try fewer --jobs"
            ) from None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *error: object) -> None:
        if self.pool:
            self.pool.shutdown(kill_workers=True)


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # no other may set a handler
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _begin(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows it is not inherited
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)
