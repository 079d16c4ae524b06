"""Measure each speed figure beside its yardstick, and print the ratios.

    python benchmarks/run.py [ROW ...]

Run it on an idle machine. docs/speed.md explains the rows.
"""

import argparse
import contextlib
import copy
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

import numpy as np
import oracle
import torch

from dqn_checkpoint import Model
from dqn_evaluation import Match
from dqn_snake.baselines import AGENTS
from dqn_snake.training.config import Config
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.planning import plan_network
from dqn_snake.training.run import Run
from env_snake import VectorSnakeEnv
from replay_buffer import ReplayBuffer
from train_dqn import train

Work = Callable[[], object]
ROUNDS = 7
NAMES = (f"bench{n}" for n in itertools.count())
# What both libraries can do: plain one-step DQN with a clipped gradient, on the default's state.
PLAIN = Config(
    board=((20, 20),),
    network="mlp",
    double=False,
    n_steps=1,
    advantage_learning=0.0,
    max_grad_norm=10.0,
    lr_final=1.0,
    epsilon_start=0.02,
    epsilon_end=0.02,
    epsilon_spread=1.0,
    safe_exploration=0.0,
)


def seconds(work: Work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def side_by_side(*works: Work) -> list[float]:
    """Median times. The works take turns, so that a busy moment hurts all alike."""
    times = [[seconds(work) for work in works] for _ in range(ROUNDS + 1)]
    return [median(column) for column in zip(*times[1:], strict=True)]


def show(what: str, figures: str, ratio: float, target: str) -> None:
    print(f"{what}\n    {figures}\n    ratio {ratio:.2f} (target: {target})", flush=True)


def script(name: str, flags: str) -> str:
    command = [sys.executable, str(ROOT / name), *flags.split()]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Stretch(Run):
    """The real training loop, a few steps at a time, without validations."""

    left = 0

    def goes_on(self) -> bool:
        self.left -= 1
        return self.left >= 0 and self._attend()

    def advance(self, steps: int) -> None:
        self.left = steps
        train(self)


@contextlib.contextmanager
def training(config: Config) -> Iterator[Stretch]:
    folder = RunFolder(next(NAMES))
    folder.path.mkdir(parents=True)
    with Stretch(config, plan_network(config), "cpu", folder) as run:
        run.monitor.bar.close()
        yield run


def matrix_products(config: Config) -> Work:
    """The products of one step of training, and nothing else."""
    architecture = plan_network(config)
    widths = (architecture.state_dim, *architecture.hidden, 1 + architecture.action_dim)
    passes = 2 + config.double + bool(config.advantage_learning)
    products = []
    for layer, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
        weight, x = torch.randn(outputs, inputs), torch.randn(config.batch_size, inputs)
        gradient = torch.randn(config.batch_size, outputs)
        products += [(torch.randn(config.envs, inputs), weight.T), *[(x, weight.T)] * passes]
        products += [(gradient.T, x), *[(gradient, weight)] * (layer > 0)]
    with_room = [(a, b, a @ b) for a, b in products]
    return lambda: [torch.mm(a, b, out=out) for a, b, out in with_room]


def limit() -> None:
    config, steps = Config(), 150
    with training(config) as run:
        run.advance(2000)  # until the buffer is full and the snakes are long
        products = matrix_products(config)
        ours, bare = side_by_side(
            lambda: run.advance(steps), lambda: [products() for _ in range(steps)]
        )
        saving = seconds(run.save)
    moves = steps * config.envs
    figures = f"{moves / ours:,.0f} moves/s against {moves / bare:,.0f}"
    show("Default training against its matrix products alone", figures, bare / ours, ">= 0.5")
    show("Saving against the 45 s between saves", f"{saving:.2f} s", saving / 45, "< 0.05")


def sb3() -> None:
    from sb3_peer import Peer

    one_board = PLAIN.changed(envs=1, batch_size=64, warmup=100)
    for config, steps in ((PLAIN, 60), (one_board, 400)):
        with training(config) as run:
            peer = Peer(config)
            ours, theirs = side_by_side(
                *(lambda each=each, n=steps: each.advance(n) for each in (run, peer))
            )
        moves = steps * config.envs
        show(
            f"Against Stable-Baselines3, {config.envs} boards, batch {config.batch_size}",
            f"{moves / ours:,.0f} moves/s against {moves / theirs:,.0f}",
            theirs / ours,
            ">= 3",
        )

    def time_to_100(learner: Stretch | Peer) -> float:
        spent = 0.0
        while spent < 120:
            spent += seconds(lambda: learner.advance(40))
            if mean_score(learner.model) >= 100:
                return spent
        return float("inf")

    times: dict[str, list[float]] = {"ours": [], "theirs": [], "default preset": []}
    for seed in range(3):
        with training(PLAIN.changed(seed=seed)) as run:
            times["ours"].append(time_to_100(run))
        times["theirs"].append(time_to_100(Peer(PLAIN.changed(seed=seed))))
        with training(Config(board=PLAIN.board, seed=seed)) as run:
            times["default preset"].append(time_to_100(run))
    figures = "; ".join(f"{who} {np.round(each, 1).tolist()} s" for who, each in times.items())
    ratio = median(times["theirs"]) / median(times["ours"])
    show("Training time to a greedy mean of 100 on 20x20, seeds 0 to 2", figures, ratio, "none")


def mean_score(model: Model) -> float:
    match = Match(model, (20, 20), range(16), seed=0, goal=150).play(float("inf"))
    return float(np.mean([result.score for result in match.results]))


def engine() -> None:
    rng = np.random.default_rng(0)
    race_oracle("random", lambda envs: rng.integers(4, size=len(envs)))
    race_oracle("greedy", lambda envs: AGENTS["greedy"].preferences(envs).argmax(axis=1))


def race_oracle(name: str, choose: Callable[[VectorSnakeEnv], np.ndarray]) -> None:
    """Both make moves that were chosen beforehand. Only the engine has to restart and draw food."""
    envs, steps = VectorSnakeEnv([(40, 30)] * 2048, seed=0), 50
    for _ in range(3000):  # until the snakes are as long as this player gets them
        envs.step(choose(envs))
    rehearsal, rounds, positions = copy.deepcopy(envs), [], []
    for _ in range(ROUNDS + 1):
        boards, foods = rehearsal.boards, rehearsal.boards.food.tolist()
        games = [oracle.Game(40, 30, boards.snake(i).tolist(), f) for i, f in enumerate(foods)]
        rounds.append([])
        for _ in range(steps):
            rounds[-1].append(choose(rehearsal))
            rehearsal.step(rounds[-1][-1])
        positions.append(list(zip(games, rounds[-1][0].tolist(), strict=True)))

    # The lists stay whole, so that freeing the games is not timed as part of a move.
    next_round, next_positions = iter(rounds), iter(positions)

    def batched() -> None:
        for actions in next(next_round):
            envs.step(actions)

    def naive() -> None:
        for game, action in next(next_positions):
            game.ten()
            game.step(action)

    fast, slow = side_by_side(batched, naive)
    fast, slow = len(envs) * steps / fast, len(envs) / slow
    what = f"The engine against the oracle, {name} play, mean length {boards.length.mean():.0f}"
    show(what, f"{fast:,.0f} moves/s against {slow:,.0f}", fast / slow, ">= 50")


def scaling() -> None:
    def playing(side: int) -> Work:
        envs = VectorSnakeEnv([(side, side)] * 64, "features", "lanes", seed=0)
        script = AGENTS["lanes"].preferences
        return lambda: [envs.step(script(envs).argmax(axis=1)) for _ in range(400)]

    small, large = side_by_side(playing(20), playing(64))
    figures = f"{large / 400 / 64 * 1e6:.1f} us a move against {small / 400 / 64 * 1e6:.1f}"
    show("Features on 64x64 against 20x20", figures, large / small, "<= 10")

    def sampling(capacity: int) -> Work:
        buffer, states = ReplayBuffer(capacity), np.ones((50_000, 75), np.float32)
        while len(buffer) < capacity:
            buffer.extend({"state": states, "next_state": states})
        return lambda: [buffer.sample_items(512) for _ in range(1000)]

    small, large = side_by_side(sampling(250_000), sampling(2_500_000))
    figures = f"{large * 1e3:.0f} us a batch against {small * 1e3:.0f}"
    show("Sampling from 2,500,000 against 250,000", figures, large / small, "<= 2")


def watch() -> None:
    from dqn_snake.viewer.window import BoardWindow

    with training(Config()) as run:
        window, unwatched = BoardWindow((640, 640), "leave out the row 'watch'"), run.watch

        def stretch(watcher: Callable[..., None]) -> None:
            run.watch = watcher
            run.advance(150)

        with_it, without = side_by_side(lambda: stretch(window.glance), lambda: stretch(unwatched))
        window.close()
    figures = f"{with_it:.2f} s against {without:.2f}"
    show("Training with --watch against without", figures, with_it / without, "< 1.1")


def sweep() -> None:
    flags = "--preset lstm --steps 300k --seeds 0 1 --set evaluations=1 --jobs"
    times = []
    for jobs in (1, 2):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            times.append(seconds(lambda n=jobs: script("sweep_dqn.py", f"{flags} {n}")))
    figures = f"{times[0]:.0f} s against {times[1]:.0f}"
    show("Two jobs in turn against two at once", figures, times[0] / times[1], ">= 1.7")


def default_run() -> None:
    trained = seconds(lambda: script("train_dqn.py", "--device cpu"))
    evaluated = seconds(lambda: script("evaluate_dqn.py", ""))
    figures = f"{evaluated:.0f} s against {trained:.0f}"
    show("100 games on 40x30 against the default run", figures, evaluated / trained, "<= 0.1")


def learning() -> None:
    wins = []
    for seed in range(3):
        script("train_dqn.py", f"--steps 1M --seed {seed}")
        wins.append(json.loads(script("evaluate_dqn.py", "--json"))["wins"])
    figures = f"{wins} wins in 100 games"
    show("--steps 1M on 40x30, seeds 0 to 2", figures, min(wins) / 100, ">= 0.95")


ROWS = {
    row.__name__: row for row in (limit, sb3, engine, scaling, sweep, default_run, learning, watch)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"{', '.join(ROWS)} (default: all but watch)")
    rows = parser.parse_args().rows or [name for name in ROWS if name != "watch"]
    if unknown := set(rows) - set(ROWS):
        parser.error(f"unknown row {unknown.pop()}")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in rows:
            ROWS[name]()
