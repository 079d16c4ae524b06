"""A network's greedy moves in many games at once, each exactly as if it were played alone."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from dqn_snake.inputs import InputError
from dqn_snake.jit import kernel
from q_network import Actor, Architecture

# Matrix products round differently for different batch sizes, which can flip an argmax. So game
# number n always takes row n % SLOTS of a block of SLOTS rows, whatever else is being played.
SLOTS = 64
CLEAR = 1e-3  # a lead that no rounding can undo, for values of about 1


class Greedy:
    """Plays up to `games` games with consecutive numbers, from their first moves on."""

    def __init__(
        self, network: nn.Module, architecture: Architecture, games: int, slots: int = SLOTS
    ) -> None:
        self.slots = slots
        self.actors = [Actor(network, slots) for _ in range(math.ceil(games / slots))]
        dtype = np.uint8 if architecture.in_bytes else np.float32
        self.batch = np.zeros((len(self.actors), slots, *architecture.state_shape), dtype)
        self.short_cut = self._find_short_cut(network)

    def q_values(self, states: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """(games, actions). Call this or `actions` once per move: it advances a memory."""
        blocks, rows = numbers // self.slots % len(self.actors), numbers % self.slots
        self.batch[blocks, rows] = states
        used, places = np.unique(blocks, return_inverse=True)
        values = np.array([self.actors[i].q_values(self.batch[i]) for i in used])[places, rows]
        if not np.isfinite(values).all():  # the argmax of NaN would pass for a choice
            raise InputError(
                "the model's Q-values are NaN or infinite; check its network and its states"
            )
        return values

    def actions(self, states: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """The argmax of `q_values`. Only a close call needs those, blocks and all."""
        if self.short_cut is None:
            return self.q_values(states, numbers).argmax(axis=1)
        actions, all_clear = _clear_winners(self._quickly(self.short_cut, states))
        if not all_clear:
            close = actions < 0
            actions[close] = self.q_values(states[close], numbers[close]).argmax(axis=1)
        return actions

    def _quickly(self, function: Any, states: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return function(torch.from_numpy(states.astype(self.batch.dtype))).numpy()

    def _find_short_cut(self, network: nn.Module) -> Any:
        """The network's advantages, or else the network itself on a batch of any size.

        Either must rank the actions as the Q-values do. An edit to `forward` may have ended that.
        """
        actor, rng = self.actors[0], np.random.default_rng(0)
        if actor.recurrent or actor.device.type != "cpu":
            return None
        noise = rng.random((SLOTS, *self.batch.shape[2:]), np.float32)
        noise = noise * 255 if self.batch.dtype == np.uint8 else noise * 2 - 1
        noise[::2] = noise[::2].round()  # many inputs are just 0 or 1
        states = noise.astype(self.batch.dtype)
        q_values = actor.q_values(states)[1:]
        for function in (getattr(network, "advantages", None), network):
            if callable(function):
                with np.errstate(all="ignore"):
                    shift = self._quickly(function, states[1:]) - q_values
                    if np.ptp(shift, axis=1).max() < CLEAR / 4:
                        return function
        return None


@kernel
def _clear_winners(values: np.ndarray) -> tuple[np.ndarray, bool]:
    """Each row's argmax, or -1 where that is a close call or a value is not finite."""
    actions, all_clear = np.zeros(len(values), np.int64), True
    for i, row in enumerate(values):
        actions[i] = best = row.argmax()
        needed = CLEAR * max(1.0, abs(row[best]) / 10)
        for other, value in enumerate(row):
            if not (np.isfinite(value) and (other == best or row[best] - value > needed)):
                actions[i], all_clear = -1, False
    return actions, all_clear
