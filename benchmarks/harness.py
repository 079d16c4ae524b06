"""What the benchmarks share: timing side by side, and the real training loop in stretches."""

import contextlib
import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]


from dqn_snake.training.config import Config
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.isolation import own_torch
from dqn_snake.training.planning import make_setup
from dqn_snake.training.run import Run
from train_dqn import build, learn

Work = Callable[[], object]
ROUNDS = 7
NAMES = (f"bench{n}" for n in itertools.count())


def seconds(work: Work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def side_by_side(*works: Work) -> list[float]:
    """Median times. The works take turns, so that a busy moment hurts all alike."""
    times = [[seconds(work) for work in works] for _ in range(ROUNDS + 1)]
    return [median(column) for column in zip(*times[1:], strict=True)]


def show(what: str, figures: str, ratio: float) -> None:
    print(f"{what}\n    {figures}\n    ratio {ratio:.2f}", flush=True)


def script(name: str, flags: str) -> str:
    command = [sys.executable, str(ROOT / name), *flags.split()]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Stretch(Run):
    """The real training loop, a few steps at a time, without evaluations."""

    left = 0

    @property
    def over(self) -> bool:
        self.left -= 1
        return self.left < 0

    def evaluate_if_due(self) -> None:
        pass

    def advance(self, steps: int) -> None:
        self.left = steps
        learn(self)


@contextlib.contextmanager
def training(config: Config) -> Iterator[Stretch]:
    folder = RunFolder(next(NAMES))
    folder.path.mkdir(parents=True)
    folder.create(config, None, reusable=False)
    with own_torch(config.seed):
        setup = make_setup(config, "cpu")
        run = Stretch(folder, setup, build(setup), quiet=True)
        with run.monitor.opened(folder.path):
            yield run
