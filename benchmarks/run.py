"""Measure each speed figure beside its yardstick, and print the ratios.

    python benchmarks/run.py [ROW ...]

Run it on an idle machine. docs/results.md explains the rows.
"""

import argparse
import contextlib
import copy
import math
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, median

from harness import ROUNDS, Stretch, Work, script, seconds, show, side_by_side, training

# isort: split
import numpy as np
import oracle
import torch
from sb3_peer import TRIED, Peer

from dqn_checkpoint import Model
from dqn_evaluation import Match
from dqn_snake.baselines import AGENTS
from dqn_snake.training.presets import DEFAULT
from env_snake import VectorSnakeEnv
from replay_buffer import ReplayBuffer, Transitions

GOAL, PATIENCE = 100, 40  # a greedy mean on 20x20, and the seconds that a learner gets to reach it


def matrix_products(run: Stretch) -> Work:
    """The products of one step of the default's training, and nothing else."""
    network, batch, products = run.parts.agent.q_net, run.config.batch_size, []
    # The least that is needed: one tower chooses the moves, the other values the next states.
    for tower, rows in ((network.advantage_tower, run.config.envs), (network.value_tower, batch)):
        for depth, layer in enumerate(tower.values()):
            weight = layer.weight.detach()
            x, gradient = (torch.randn(batch, size) for size in weight.T.shape)
            products += [(torch.randn(rows, layer.in_features), weight.T), (x, weight.T)]
            products += [(gradient.T, x), *[(gradient, weight)] * (depth > 0)]
    with_room = [(a, b, a @ b) for a, b in products]
    return lambda: [torch.mm(a, b, out=out) for a, b, out in with_room]


def limit() -> None:
    steps = 150
    with training(DEFAULT) as run:
        run.advance(1000)  # until the buffer is full and the snakes are long
        products = matrix_products(run)
        ours, bare = side_by_side(
            lambda: run.advance(steps), lambda: [products() for _ in range(steps)]
        )
        saving, size = seconds(run.save), run.folder.checkpoint.stat().st_size
    moves = steps * DEFAULT.envs
    figures = f"{moves / ours:,.0f} moves/s against {moves / bare:,.0f}"
    show("Default training against its matrix products alone", figures, bare / ours)
    figures = f"{saving:.2f} s for {size / 1e6:.1f} MB"
    show("Saving against the 45 s between saves", figures, saving / 45)


def first_wins() -> None:
    """The seconds of training, without the games that check it."""
    for seed in range(3):
        with training(DEFAULT.changed(seed=seed)) as run:
            spent = 0.0
            while not (won := wins_nearly_all(run.model)) and run.clock.progress < 1:
                spent += seconds(lambda: run.advance(500))
        moves = f"{run.clock.moves / 1e6:.0f}M moves"
        when = "after" if won else "not within"
        print(f"95% wins on 20x20, seed {seed}: {when} {spent:.0f} s and {moves}", flush=True)


def wins_nearly_all(model: Model, games: int = 200) -> bool:
    match = Match(model, (20, 20), range(games), seed=0)
    while sum(result.ending != "win" for result in match.results) <= 0.05 * games:
        if not len(match.numbers):
            return True
        match.play(0.05)
    return False


def race(learner: Stretch | Peer) -> tuple[float, float]:
    """The seconds of training until it reaches GOAL, if it does, and its best score."""
    spent = best = 0.0
    while spent < PATIENCE and best < GOAL:
        until = spent + 2
        while spent < until:
            spent += seconds(lambda: learner.advance(20))
        best = max(best, mean_score(learner.model))
    return round(spent, 1) if best >= GOAL else math.inf, round(best, 1)


def mean_score(model: Model) -> float:
    match = Match(model, (20, 20), range(32), seed=0, goal=2 * GOAL).play(math.inf)
    return fmean(result.score for result in match.results)


def sb3() -> None:
    ours, theirs = [], []
    for seed in range(3):
        with training(DEFAULT.changed(seed=seed)) as run:
            ours.append(race(run))
            theirs.append(race(Peer(run.setup, TRIED[0])))
    ratio = median(time for time, _ in theirs) / median(time for time, _ in ours)
    what = f"(seconds, best score) to a greedy mean of {GOAL} on 20x20, seeds 0 to 2"
    show(what, f"ours {ours}; Stable-Baselines3 {theirs}", ratio)


def tune_sb3() -> None:
    for settings in TRIED:
        with training(DEFAULT.changed(seed=9)) as run:
            print(settings, race(Peer(run.setup, settings)), flush=True)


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
        games = [oracle.Game(40, 30, boards.snake(i).tolist(), [f]) for i, f in enumerate(foods)]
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
    show(what, f"{fast:,.0f} moves/s against {slow:,.0f}", fast / slow)


def scaling() -> None:
    def playing(side: int) -> Work:
        envs = VectorSnakeEnv([(side, side)] * 64, "features", "lanes", seed=0)
        script = AGENTS["lanes"].preferences
        return lambda: [envs.step(script(envs).argmax(axis=1)) for _ in range(400)]

    small, large = side_by_side(playing(20), playing(64))
    figures = f"{large / 400 / 64 * 1e6:.1f} us a move against {small / 400 / 64 * 1e6:.1f}"
    show("Features on 64x64 against 20x20", figures, large / small)

    def sampling(capacity: int) -> Work:
        buffer, states = ReplayBuffer(capacity), np.ones((50_000, 75), np.float32)
        zeros = np.zeros(len(states), np.int64)
        moves = Transitions(state=states, action=zeros, reward=zeros, next_state=states, done=zeros)
        while len(buffer) < capacity:
            buffer.extend(moves)
        return lambda: [buffer.sample_items(512) for _ in range(1000)]

    small, large = side_by_side(sampling(250_000), sampling(2_500_000))
    figures = f"{large * 1e3:.0f} us a batch against {small * 1e3:.0f}"
    show("Sampling from 2,500,000 against 250,000", figures, large / small)


def watch() -> None:
    from dqn_snake.viewer.watch import TrainingWindow

    with training(DEFAULT) as run, contextlib.closing(TrainingWindow()) as window:

        def stretch(shown: TrainingWindow | None) -> None:
            run.window = shown
            run.advance(150)

        with_it, without = side_by_side(lambda: stretch(window), lambda: stretch(None))
    figures = f"{with_it:.2f} s against {without:.2f}"
    show("Training with --watch against without", figures, with_it / without)


def sweep() -> None:
    flags = "--preset lstm --steps 300k --seeds 0 1 --set evaluations=1 --jobs"
    times = []
    for jobs in (1, 2):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            times.append(seconds(lambda n=jobs: script("sweep_dqn.py", f"{flags} {n}")))
    figures = f"{times[0]:.0f} s against {times[1]:.0f}"
    show("Two jobs in turn against two at once", figures, times[0] / times[1])


def whole_runs() -> None:
    def run(preset: str) -> float:
        return seconds(lambda: script("train_dqn.py", f"--preset {preset} --device cpu"))

    with ThreadPoolExecutor(2) as pool:  # a core each
        ours, lanes = pool.map(run, ("default", "lanes"))
    figures = f"{ours:.0f} s against {lanes:.0f}"
    show("The whole default run against the whole lanes run", figures, ours / lanes)


USUAL = {row.__name__: row for row in (limit, first_wins, sb3, engine, scaling, sweep, whole_runs)}
ROWS = USUAL | {"watch": watch, "tune_sb3": tune_sb3}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", help=f"{', '.join(ROWS)} (default: all but the last two)"
    )
    rows = parser.parse_args().rows or list(USUAL)
    if unknown := set(rows) - set(ROWS):
        parser.error(f"unknown row {unknown.pop()}")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in rows:
            ROWS[name]()
