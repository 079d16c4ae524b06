"""Marking a student's files in another process, which is ended when a task takes too long."""

import multiprocessing
import time
from collections.abc import Generator, Iterable, Iterator
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import psutil

from dqn_snake.inputs import InputError
from marking.tasks import TASKS, held_up, with_needs
from marking.verdict import RIGHT, WRONG, Verdict, Words
from marking.work import missing
from marking.worker import serve

SECONDS_TO_LOAD, MOST_BYTES = 30, 3 * 2**30
SPAWN = multiprocessing.get_context("spawn")  # the only way that Windows has
ENDED = Words("Your code ended Python, or crashed it.", "你的代码结束了 Python，或者使它崩溃了。")
TOO_LARGE = Words("It was stopped, for it filled the memory.", "它占满了内存，所以被中止了。")


class Marker:
    """Takes one student's files through the steps: each file is loaded, and then its tasks run.

    With a `scratch` folder, the code works in there and is silent. Without one, it may print, and
    the pages of its snakes are saved.
    """

    def __init__(
        self, folder: Path, tasks: list[str], time_factor: float = 1, scratch: Path | None = None
    ) -> None:
        self.folder, self.tasks = folder, tasks
        self.time_factor, self.scratch = time_factor, scratch
        steps = (step for task in with_needs(tasks) for step in (TASKS[task].file, task))
        self.steps = list(dict.fromkeys(steps))  # those that have no verdict yet
        self.verdicts: dict[str, Verdict] = {}
        self.process: Any = None
        self.connection: Any = None
        self.is_ready = False
        self.began: float | None = None  # when the process was given the first of `steps`

    def advance(self) -> Iterator[tuple[str, Verdict]]:
        """Do all that needs no waiting. Yield each task that was asked for, once it is marked."""
        while self.steps and (verdict := self._verdict_on(self.steps[0])):
            step, self.began = self.steps.pop(0), None
            self.verdicts[step] = verdict
            if step in self.tasks:
                yield step, verdict

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.connection.close()
        self.process, self.is_ready = None, False

    def _verdict_on(self, step: str) -> Verdict | None:
        if step in TASKS:
            file = self.verdicts[TASKS[step].file]
            if file.status != RIGHT:
                return file
            if verdict := held_up(step, self.verdicts):
                return verdict
        elif not (self.folder / step).is_file():
            return Verdict(WRONG, missing(step))
        if not self._has_started():
            return None
        if self.began is None:
            self.began = time.monotonic()
            self.connection.send(step)
        try:
            if self.connection.poll():
                return self.connection.recv()
            fault = self._excess(step, time.monotonic() - self.began)
        except (EOFError, OSError, psutil.NoSuchProcess):
            fault = ENDED
        if fault is None:
            return None
        self.stop()  # the next step gets a new process
        return Verdict(WRONG, fault if step in TASKS else Words(f"{step}:", f"{step}：") + fault)

    def _has_started(self) -> bool:
        if self.process is None:
            self.connection, theirs = SPAWN.Pipe()
            arguments = theirs, self.folder, self.steps, self.scratch
            process = SPAWN.Process(target=serve, args=arguments)
            process.start()
            self.process = process
            theirs.close()
        try:
            if not self.is_ready and self.connection.poll():
                self.connection.recv()
                self.is_ready = True
        except (EOFError, OSError):  # no student's code has run yet, so no student is at fault
            raise InputError("the checks could not start; free some memory and retry") from None
        return self.is_ready

    def _excess(self, step: str, seconds: float) -> Words | None:
        limit = self.time_factor * (TASKS[step].seconds if step in TASKS else SECONDS_TO_LOAD)
        if seconds > limit:
            return Words(
                f"It was stopped after {limit:g} seconds. Does a loop never end?",
                f"它运行了 {limit:g} 秒，被中止了。是不是有循环永远不结束？",
            )
        return (
            TOO_LARGE if psutil.Process(self.process.pid).memory_info().rss > MOST_BYTES else None
        )


def run_markers(
    markers: Iterable[Marker], jobs: int = 1
) -> Generator[tuple[str, Verdict], None, None]:
    """Run so many markers at a time, and yield each task with its verdict as it comes."""
    waiting = list(markers)
    try:
        while waiting:
            running = waiting[:jobs]
            for marker in running:
                yield from marker.advance()
                if not marker.steps:
                    marker.stop()
                    waiting.remove(marker)
            if all(marker.steps for marker in running):
                wait([marker.connection for marker in running], timeout=0.2)
    finally:
        for marker in waiting:
            marker.stop()
