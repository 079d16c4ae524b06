"""The two ways to get a sweep's jobs done. Each hands a job to `done` as soon as it has ended."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import psutil
from joblib import cpu_count
from tqdm import tqdm

from dqn_snake.inputs import InputError
from dqn_snake.sweep.job import Job, Scripts, run_here, run_on_worker
from dqn_snake.training.memory import free_memory

Done = Callable[[Job], None]
GLANCE = 0.2  # seconds. On Windows, a wait without an end would be deaf to Ctrl-C.
CONNECT_WITHIN = 10  # seconds
ANSWER_WITHIN = 120  # seconds
WORKER_WITHIN = 60  # seconds that a cluster gets to replace its last worker
GO_ON = "repeat the command to do what is missing"


def run_locally(jobs: list[Job], wanted: int | None, done: Done) -> None:
    at_once = _fitting(jobs, min(wanted or cpu_count(), len(jobs)))
    waiting, scripts = list(jobs), Scripts()
    running: set[Future[Job]] = set()
    with ThreadPoolExecutor(at_once) as threads:
        try:
            while waiting or running:
                while waiting and len(running) < at_once:
                    running.add(threads.submit(run_here, waiting.pop(0), scripts))
                ended, running = wait(running, GLANCE, FIRST_COMPLETED)
                for future in ended:
                    done(future.result())
        finally:
            scripts.stop()


def run_on_cluster(jobs: list[Job], address: str, done: Done) -> None:
    with _connect(address) as client:
        if not _has_workers(client, address):
            raise InputError(f"the scheduler at {address} has no workers; start `dask worker`")
        futures = {client.submit(run_on_worker, job, pure=False): job for job in jobs}
        while futures:
            time.sleep(GLANCE)
            for future in [future for future in futures if future.done()]:
                if future.cancelled():
                    raise _gone(address)
                done(_fetch(future, futures.pop(future)))
            if futures and not _has_workers(client, address):
                _await_worker(client, address)


def _fitting(jobs: list[Job], wanted: int) -> int:
    """How many jobs the memory holds at once. Each loads the libraries that this process has."""
    each, free = psutil.Process().memory_info().rss + max(job.memory for job in jobs), free_memory()
    fitting = max(1, int(free / each))
    if fitting < wanted:
        tqdm.write(
            f"Running {fitting} at once, not {wanted}: a job takes about {each / 1e9:.1f} GB "
            f"of memory, and {free / 1e9:.1f} GB is free."
        )
    return min(fitting, wanted)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask; pip install "dask[distributed]"') from None
    # Dask logs a traceback for every failure that is reported here in a line.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        return Client(address, timeout=CONNECT_WITHIN, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}; check the address") from None


def _has_workers(client: Any, address: str) -> bool:
    with suppress(OSError, RuntimeError, CancelledError):
        if scheduler := client.scheduler:  # None while there is no connection
            return bool(client.sync(scheduler.ncores, callback_timeout=ANSWER_WITHIN))
    raise _gone(address)


def _gone(address: str) -> InputError:
    return InputError(f"the scheduler at {address} has gone; start it again, and {GO_ON}")


def _await_worker(client: Any, address: str) -> None:
    tqdm.write(f"The cluster has no worker left. Waiting {WORKER_WITHIN} s for one.")
    deadline = time.monotonic() + WORKER_WITHIN
    while not _has_workers(client, address):
        if time.monotonic() > deadline:
            raise InputError(f"the cluster has no worker left; start `dask worker`, and {GO_ON}")
        time.sleep(GLANCE)


def _fetch(future: Any, job: Job) -> Job:
    try:
        return future.result(timeout=ANSWER_WITHIN)
    except Exception as error:  # a worker that died, or one without this project
        job.error = " ".join(f"{type(error).__name__} on the cluster: {error}".split())
        return job
    finally:
        future.release()
