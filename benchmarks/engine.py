"""The game's speed, alone and under each rule, beside that of another checkout.

    python benchmarks/engine.py [OTHER_CHECKOUT]

Each checkout plays in a process of its own, and the two take turns. The figures are CPU time, the
best of several rounds. A rule that the other checkout lacks is compared with its plain game.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parents[1]
ROUNDS, REPEATS = 3, 5
BOARDS, SIZE, STEPS = 1024, (20, 20), 1000
RULES: dict[str, dict[str, Any]] = {
    "plain": {},
    "wrap": {"wrap": True},
    "rocks": {"walls": "rocks"},
    "rooms": {"walls": "rooms"},
    "three foods": {"foods": 3},
    "all three": {"walls": "rocks", "wrap": True, "foods": 3},
}


def towards_food(envs: Any) -> np.ndarray:
    """The moves of the greedy agent, whose games last some hundreds of moves."""
    from dqn_snake.game.geometry import DX, DY, TURNED

    boards = envs.boards
    x, y = getattr(boards, "food_offset", boards.food - boards.head).T[:, :, None]
    headings = TURNED[boards.heading] if envs.action_dim == 3 else np.arange(4)
    nearer = np.sign(x) * DX[headings] + np.sign(y) * DY[headings]
    return (nearer + 9 * envs.safe_moves).argmax(axis=1)


def replayed(make: Callable[[], Any], play: Callable[[Any, Any], Any], moves: Any) -> float:
    """Microseconds a call, for moves that were chosen beforehand."""
    times = []
    for _ in range(REPEATS):
        game, start = make(), time.process_time()
        for move in moves:
            play(game, move)
        times.append(time.process_time() - start)
    return 1e6 * min(times) / len(moves)


def chosen_moves(envs: Any, steps: int) -> list[np.ndarray]:
    moves = []
    for _ in range(steps):
        moves.append(towards_food(envs))
        envs.step(moves[-1])
    return moves


def bare_step(boards: Any, headings: np.ndarray) -> None:
    move = boards.preview(headings)
    boards.advance(move)
    boards.restart(np.flatnonzero(move.ending))


def single_step(env: Any, action: int) -> None:
    if env.step(action)[2]:
        env.reset()


def measure_batches(rule: str) -> dict[str, float]:
    from env_snake import VectorSnakeEnv

    def make(observation: str) -> Any:
        return VectorSnakeEnv([SIZE] * BOARDS, observation, "events", seed=0, **RULES[rule])

    headings, turns = (chosen_moves(make(name), STEPS) for name in ("ten", "nearby"))
    return {
        f"{BOARDS} boards, rules only: {rule}": replayed(
            lambda: make("ten").boards, bare_step, headings
        ),
        f"{BOARDS} boards, with `nearby`: {rule}": replayed(
            lambda: make("nearby"), lambda envs, move: envs.step(move), turns
        ),
    }


def measure_interfaces() -> dict[str, float]:
    import gymnasium

    from dqn_snake.tutorial_envs import SnakeEnvBatch
    from env_snake import SnakeEnv, VectorSnakeEnv

    def gym(make: Callable[..., Any], *count: int) -> Any:
        env = make("snake_gymnasium:Snake-v0", *count)
        env.reset(seed=0)
        return env

    def step(envs: Any, move: np.ndarray) -> None:
        envs.step(move)

    moves = chosen_moves(VectorSnakeEnv([(40, 30)], seed=0), 5 * STEPS)
    actions = [int(move[0]) for move in moves]
    times = {
        "SnakeEnv.step": replayed(lambda: SnakeEnv(seed=0), single_step, actions),
        "SnakeEnvBatch.step": replayed(lambda: SnakeEnvBatch([(40, 30)], seed=0), step, moves),
        "Snake-v0": replayed(lambda: gym(gymnasium.make), single_step, actions),
    }
    for count in (8, 256):
        lots = np.random.default_rng(0).integers(4, size=(STEPS, count))
        times[f"Snake-v0, {count} boards at random"] = replayed(
            partial(gym, gymnasium.make_vec, count), step, lots
        )
    return times


def measure(checkout: Path) -> dict[str, float]:
    sys.path.insert(0, str(checkout))
    times = measure_interfaces()
    for rule in RULES if (checkout / "dqn_snake/game/rules.py").exists() else ["plain"]:
        times |= measure_batches(rule)
    return times


def compare(checkouts: list[Path], rounds: int) -> None:
    best: list[dict[str, float]] = [{} for _ in checkouts]
    for _ in range(rounds):
        for times, checkout in zip(best, checkouts, strict=True):
            output = subprocess.check_output([sys.executable, __file__, "--alone", checkout])
            for name, taken in json.loads(output).items():
                times[name] = min(taken, times.get(name, taken))
    print(f"{'microseconds a step':44} {'here':>8}" + "    there  as fast" * (len(best) > 1))
    for name, here in best[0].items():
        row = f"{name:44} {here:8.1f}"
        for other in best[1:]:
            there = other.get(name) or other[name.partition(":")[0] + ": plain"]
            row += f" {there:8.1f} {there / here:8.2f}"
        print(row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", nargs="?", type=Path, help="the folder of another checkout")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--alone", action="store_true", help="measure only that one, as JSON")
    args = parser.parse_args()
    if args.other and not (args.other / "env_snake.py").is_file():
        parser.error(f"{args.other} is no checkout of this project")
    if args.alone:
        print(json.dumps(measure(args.other or ROOT)))
    else:
        compare([ROOT, args.other] if args.other else [ROOT], args.rounds)


if __name__ == "__main__":
    main()
