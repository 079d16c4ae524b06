"""The process in which one student's code runs. `marker.py` starts it, and tells it what to do."""

import os
import signal
import sys
import threading
from io import TextIOWrapper
from multiprocessing.connection import Connection
from pathlib import Path
from typing import cast

from tqdm import tqdm

from marking.report import with_page
from marking.tasks import PARTS, TASKS, judge
from marking.work import Work


def serve(connection: Connection, folder: Path, steps: list[str], scratch: Path | None) -> None:
    """Answer each name of a task, or of a file to load, with a verdict."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the marker gets Ctrl-C too, and ends us
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process would leak
    if scratch is None:
        cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace", line_buffering=True)
    else:
        _silence()
        os.chdir(scratch)
    for name, task in TASKS.items():
        if name in steps and task.prepare:
            task.prepare()
    sys.path.insert(0, str(folder))
    works = {file: Work(folder / file) for file in PARTS.values()}
    connection.send(None)  # ready
    while True:
        step = connection.recv()
        if step in works:
            verdict = judge(_load, works[step])
        else:
            verdict = judge(TASKS[step].check, works[TASKS[step].file])
        if scratch is None:
            verdict, _ = with_page(step, verdict)
        connection.send(verdict._replace(model=None))


def _load(work: Work) -> None:
    work.load()


def _silence() -> None:
    """Discard what the student's code prints, whether through Python or past it."""
    sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    for stream in (1, 2):
        os.dup2(sys.stdout.fileno(), stream)
