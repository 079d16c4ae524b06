"""Runs and checkpoints of format 1, as format 2 has them."""

from typing import Any

import numpy as np
import torch

from dqn_snake.training.config import Config
from env_snake import VectorSnakeEnv


def settings_from_1(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that did not exist keep Config's defaults, which are what was done then."""
    preset = settings["preset"]
    renamed = {"preset": "lanes" if preset == "default" else preset}
    return settings | renamed | {"snake_env": preset == "tutorial"}


def checkpoint_from_1(
    state: dict[str, Any], config: Config, envs: VectorSnakeEnv
) -> dict[str, Any]:
    state["buffer"]["added"] = state["buffer"]["end"]
    state["envs"] |= {"attributes": [{}] * len(envs), "shown": state["envs"]["states"]}
    if (steps := state["accumulator"].get("window")) is not None:  # a list, where now is a ring
        padded = (steps * config.n_steps)[: config.n_steps]
        window = {name: np.array([step[name] for step in padded]) for name in next(iter(steps), ())}
        state["accumulator"] = {"window": window, "time": len(steps)}
        state["buffer"]["blocks"] = list(map(_with_greedy, state["buffer"]["blocks"]))
    if envs.late_starts and len(envs.boards.levels) > 1:  # all sizes shared one pool
        pool = state["envs"]["late_starts"]
        saved = envs.late_starts.older_positions(pool)
        envs.late_starts.remember(saved, np.flatnonzero(pool["used"]))
        state["envs"]["late_starts"] = envs.late_starts.state_dict()
    return state | {"games": [], "torch_rng": torch.get_rng_state()}


def _with_greedy(block: np.ndarray) -> np.ndarray:
    """Transitions now say whether they were greedy. Uniform replay does not ask."""
    wider = np.zeros(len(block), [*block.dtype.descr, ("greedy", bool)])
    wider[list(block.dtype.names or ())] = block
    return wider
