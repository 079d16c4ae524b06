"""Time every way of using the project, each on a small and on a large input.

    python benchmarks/interfaces.py [ROW ...] [--beside FOLDER]

With --beside, another checkout is timed too, taking turns with this one, and both play the same
model. The times are CPU times. docs/results.md explains the rows.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 3  # the quickest counts, since a busy machine can only add time
SMALL, LARGE = (10, 10), (40, 30)
Cases = Iterator[tuple[str, int, Callable[[], Any]]]  # a name, how many of it the work does, work
model_file = ""  # set in the process that measures

# The imports stand inside the rows, because each process takes them from its own checkout.


def one_board() -> Cases:
    from env_snake import SnakeEnv

    for board in (SMALL, LARGE):
        env = SnakeEnv(board=board, seed=0)
        yield f"SnakeEnv.step on {_size(board)}", 5000, lambda env=env: _circle(env, 5000)


def gymnasium() -> Cases:
    import gymnasium
    import numpy as np

    import snake_gymnasium  # noqa: F401

    for board in (SMALL, LARGE):
        env = gymnasium.make("Snake-v0", board=board, observation="ten")
        env.reset(seed=0)
        yield f"Snake-v0, a step on {_size(board)}", 5000, lambda env=env: _circle(env, 5000)
    for count in (8, 1024):
        envs = gymnasium.make_vec("Snake-v0", count, board=SMALL, observation="ten")
        envs.reset(seed=0)
        actions = np.random.default_rng(0).integers(4, size=(200, count))
        yield (
            f"Snake-v0, a step of {count} boards",
            200,
            lambda e=envs, a=actions: [*map(e.step, a)],
        )


def move() -> Cases:
    from dqn_checkpoint import load_model
    from env_snake import SnakeEnv

    def play(model: Any, env: SnakeEnv) -> None:
        state, choose = env.reset(seed=0), model.player()
        for _ in range(3000):
            state, _, done, _ = env.step(choose(state))
            if done:
                state, choose = env.reset(), model.player()

    for name, board in (("tutorial", SMALL), (model_file, LARGE)):
        model = load_model(name)
        env = SnakeEnv(board=board, observation=model.observation)
        what = f"a move of {Path(name).stem} and its step on {_size(board)}"
        yield what, 3000, lambda model=model, env=env: play(model, env)


def evaluation() -> Cases:
    from dqn_checkpoint import load_model
    from dqn_evaluation import play_games

    model = load_model(model_file)
    for board, games in ((SMALL, 10), ((20, 20), 300)):
        yield (
            f"{games} games on {_size(board)}",
            1,
            lambda b=board, g=games: play_games(model, b, g),
        )


def page() -> Cases:
    for board in (SMALL, (20, 20)):
        yield f"the page of a game on {_size(board)}", 1, lambda b=board: _play(b, "--html=a.html")


def gif() -> Cases:
    for board in (SMALL, (20, 20)):
        yield f"the GIF of a game on {_size(board)}", 1, lambda b=board: _play(b, "--gif=a.gif")


def start() -> Cases:
    def run(*words: str) -> None:
        subprocess.run([sys.executable, *words], check=True, capture_output=True)

    folder = Path(sys.path[0])
    step = f"import sys; sys.path[0] = {str(folder)!r}; import env_snake as e; e.SnakeEnv().step(0)"
    yield "a new process that makes one step", 1, lambda: run("-c", step)
    evaluate = str(folder / "evaluate_dqn.py"), "--board=6", "--games=1"
    yield "a new process that evaluates one game", 1, lambda: run(*evaluate)


ROWS = {row.__name__: row for row in (one_board, gymnasium, move, evaluation, page, gif, start)}


def _size(board: tuple[int, int]) -> str:
    return "{}x{}".format(*board)


def _circle(env: Any, moves: int) -> None:
    """Round and round, which only a stall or a wall ends."""
    for number in range(moves):
        if any(end is True for end in env.step((0, 2, 1, 3)[number % 4])):
            env.reset()


def _play(board: tuple[int, int], output: str) -> None:
    import play

    sys.argv = ["play.py", f"--model={model_file}", f"--board={_size(board)}", "--seed=0", output]
    with contextlib.redirect_stdout(io.StringIO()):
        play.play()


def _cpu_time() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure(row: str) -> dict[str, float]:
    """Seconds for each case. Its first run only warms up."""
    import torch

    torch.set_num_threads(1)
    seconds = {}
    for name, count, work in ROWS[row]():
        if count > 1 or not seconds or row == "start":
            work()
        began = _cpu_time()
        work()
        seconds[name] = (_cpu_time() - began) / count
    return seconds


def measure_in(folder: Path, row: str, model: Path) -> dict[str, float]:
    command = [sys.executable, __file__, row, "--inside", folder, model]
    with tempfile.TemporaryDirectory() as scratch:
        return json.loads(subprocess.check_output(command, cwd=scratch).splitlines()[-1])


def readable(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * factor:8.1f} {unit:<2}"


def compare(rows: list[str], folders: list[Path]) -> None:
    model = folders[-1] / "dqn_snake" / "models" / "default.pth"  # the older one opens in both
    print(f"{'':<44}{'here':>11}" + f"{'beside':>11}  times as fast" * (len(folders) > 1))
    for row in rows:
        rounds = [[measure_in(folder, row, model) for folder in folders] for _ in range(ROUNDS)]
        for name in rounds[0][0]:
            best = [min(each[name] for each in column) for column in zip(*rounds, strict=True)]
            ratio = f"{best[-1] / best[0]:8.2f}" * (len(best) > 1)
            print(f"{name:<44}{''.join(map(readable, best))}{ratio}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"{', '.join(ROWS)} (default: all)")
    parser.add_argument("--beside", metavar="FOLDER", type=Path, help="another checkout")
    parser.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"unknown row {unknown.pop()}")
    if args.inside:
        sys.path[0], model_file = args.inside
        print(json.dumps(measure(args.rows[0])))
    else:
        compare(args.rows or list(ROWS), [ROOT, *([args.beside.resolve()] if args.beside else [])])
