"""Measure each part of Rainbow, and print the tables of docs/rainbow.md.

python benchmarks/rainbow.py [lab] [cartpole] [sampling]
"""

import sys
import time
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import gymnasium
import numpy as np
import torch

from dqn_agent import DQNAgent
from dqn_snake.learning.replay import REPLAYS, PrioritizedBuffer
from dqn_snake.learning.returns import NStepReturns
from dqn_snake.training.config import Config
from dqn_snake.training.presets import PRESETS, flags
from q_network import Architecture
from replay_buffer import Transitions
from train_dqn import train

NO_EPSILON = {"epsilon_start": 0, "epsilon_end": 0}
PARTS: dict[str, tuple[str, dict[str, Any]]] = {  # a preset, and what is changed
    "plain DQN": ("lab", {}),
    "Double DQN": ("lab", {"double": True}),
    "dueling head": ("lab", {"network": "dueling"}),
    "3-step returns": ("lab", {"n_steps": 3}),
    "prioritised replay": ("lab", {"replay": "prioritized"}),
    "noisy network": ("lab", {"network": "noisy"} | NO_EPSILON),
    "quantiles": ("lab", {"network": "quantile"}),
    "Huber loss": ("lab", {"loss": "huber"}),
    "soft target": ("lab", {"target_sync": 1, "tau": 0.05}),
    "rainbow": ("rainbow", {}),
}
ON_LAB = PARTS | {
    "rainbow without epsilon": ("rainbow", NO_EPSILON),
    "plain DQN at rainbow's rate": ("lab", {"lr": PRESETS["rainbow"].lr}),
}

SCALE = np.float32([1, 1, 10, 1])  # the angle is ten times smaller than the other inputs
FALL = -10.0  # the only reward: +1 a move would tell the same, with far larger Q-values
ON_CARTPOLE = {"steps": 160_000, "envs": 16, "gamma": 0.99, "lr": 1e-3, "evaluations": 40}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def spread(values: list[float]) -> str:
    return f"{fmean(values):.1f} ± {stdev(values):.1f}"


def lab() -> None:
    row("part", "flags", "last score", "mean of all evaluations")
    for part, (preset, settings) in ON_LAB.items():
        runs = [train(preset, seed=seed, copy=False, quiet=True, **settings) for seed in range(5)]
        scores = [run.curves["greedy/score"].values for run in runs]
        figures = spread([each[-1] for each in scores]), spread([each.mean() for each in scores])
        row(part, f"`{' '.join(flags(runs[0].config))}`", *figures)


def cartpole() -> None:
    row("part", "moves of training", "score in 100 new games")
    for part in PARTS:
        moves, scores = zip(*(solve_cartpole(part, seed) for seed in range(3)), strict=True)
        row(part, ", ".join(f"{n // 1000}k" for n in moves), ", ".join(f"{s:.0f}" for s in scores))


def solve_cartpole(part: str, seed: int) -> tuple[int, float]:
    """Train until 100 greedy games are all whole. Return the moves, and the score in 100 others."""
    preset, settings = PARTS[part]
    config = PRESETS[preset].changed(seed=seed, **settings, **ON_CARTPOLE)
    agent, moves = make_agent(config), 0
    buffer = REPLAYS[config.replay](config.steps, seed=seed)
    returns, poles = NStepReturns(config.n_steps, config.gamma), Poles(config.envs, seed)

    for step in range(1, config.steps // config.envs + 1):
        choice, moves = agent.select_actions(poles.states), step * config.envs
        if transitions := returns.add(poles.step(choice)):
            buffer.extend(transitions)
        buffer.progress = moves / config.steps
        agent.update(buffer, None)
        if step % config.target_sync == 0:
            agent.update_target()
        if moves % (config.steps // config.evaluations) == 0 and balance(agent, 1000) == 500:
            break
    return moves, balance(agent, 2000)


def make_agent(config: Config) -> DQNAgent:
    torch.manual_seed(config.seed)
    names = "gamma lr batch_size epsilon_start epsilon_end epsilon_decay loss envs seed"
    names += " epsilon_schedule double tau"
    options = {name: getattr(config, name) for name in names.split()}
    if not config.epsilon_start:
        del options["epsilon_schedule"]
    if config.network in ("quantile", "rainbow"):
        del options["loss"]
    network = Architecture(config.network, (4,), 2, config.hidden).build()
    return DQNAgent(4, 2, "cpu", network=network, **options)


class Poles:
    """Several games of CartPole, each begun anew when it ends."""

    def __init__(self, count: int, seed: int) -> None:
        self.envs = gymnasium.make_vec(
            "CartPole-v1", count, "sync", vector_kwargs={"autoreset_mode": "SameStep"}
        )
        self.states = SCALE * self.envs.reset(seed=seed * count)[0]

    def step(self, moves: Transitions) -> Transitions:
        shown, _, fell, timed_out, info = self.envs.step(moves.action)
        self.states, next_states, ended = SCALE * shown, SCALE * shown, fell | timed_out
        for game in np.flatnonzero(ended):
            next_states[game] = SCALE * info["final_obs"][game]
        reward = np.float32(FALL) * fell
        return moves._replace(reward=reward, next_state=next_states, done=fell, ended=ended)


def balance(agent: DQNAgent, seed: int) -> float:
    """The mean score of 100 greedy games, by CartPole's own reward."""
    envs = gymnasium.make_vec("CartPole-v1", 100)
    states, going, scores = envs.reset(seed=seed)[0], np.ones(100, bool), np.zeros(100)
    while going.any():
        actions = agent.actor.q_values(SCALE * states).argmax(axis=1)
        states, rewards, fell, timed_out, _ = envs.step(actions)
        scores += going * rewards
        going &= ~(fell | timed_out)
    return float(scores.mean())


def sampling() -> None:
    """The sizes take turns, so that a change in the machine's load meets all alike."""
    buffers = {size: full_buffer(size) for size in (10_000, 100_000, 1_000_000)}
    rounds = [[seconds_a_sample(buffer) for buffer in buffers.values()] for _ in range(7)]
    row("transitions", "microseconds a batch")
    for size, seconds in zip(buffers, zip(*rounds, strict=True), strict=True):
        row(f"{size:,}", f"{1e6 * median(seconds):.0f}")


def full_buffer(size: int) -> PrioritizedBuffer:
    buffer, rng = PrioritizedBuffer(size, seed=0), np.random.default_rng(0)
    states, numbers = rng.random((size, 10), np.float32), rng.random(size, np.float32)
    buffer.extend(Transitions(states, numbers, numbers, states, numbers))
    buffer.set_errors(np.arange(size), rng.exponential(size=size))
    return buffer


def seconds_a_sample(buffer: PrioritizedBuffer, repeats: int = 500) -> float:
    """Drawing a batch and giving it new priorities."""
    errors, start = buffer.rng.exponential(size=(repeats, 128)), time.process_time()
    for each in errors:
        buffer.set_errors(buffer.sample_items(len(each)).number.numpy(), each)
    return (time.process_time() - start) / repeats


if __name__ == "__main__":
    torch.set_num_threads(1)
    tables = {table.__name__: table for table in (lab, cartpole, sampling)}
    if unknown := set(sys.argv[1:]) - tables.keys():
        sys.exit(f"error: unknown table '{min(unknown)}'; choose from: {', '.join(tables)}")
    for name in sys.argv[1:] or tables:
        tables[name]()
        print()
