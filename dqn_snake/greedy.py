"""A network's greedy moves in many games at once, each exactly as if it were played alone."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from dqn_snake.inputs import InputError
from dqn_snake.jit import kernel
from q_network import Actor, Architecture

# Matrix products round differently for different batch sizes, which can flip an argmax. So game
# number n always takes row n % SLOTS of a block of SLOTS rows, whatever else is being played.
SLOTS = 64
CLEAR = 1e-3  # a lead that no rounding can undo, for values of about 1
ShortCut = Callable[[np.ndarray], np.ndarray]  # from states to Q-values, give or take a shift


class Greedy:
    """Plays up to `games` games with consecutive numbers, from their first moves on."""

    def __init__(
        self, network: nn.Module, architecture: Architecture, games: int, slots: int = SLOTS
    ) -> None:
        self.slots = slots
        self.actors = [Actor(network, slots) for _ in range(math.ceil(games / slots))]
        dtype = np.uint8 if architecture.in_bytes else np.float32
        self.batch = np.zeros((len(self.actors), slots, *architecture.state_shape), dtype)
        self.short_cut = self._find_short_cut()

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
        actions, all_clear = _clear_winners(self.short_cut(states.astype(self.batch.dtype)))
        if not all_clear:
            close = actions < 0
            actions[close] = self.q_values(states[close], numbers[close]).argmax(axis=1)
        return actions

    def _find_short_cut(self) -> ShortCut | None:
        """The quickest that rates the actions as the Q-values do, which an edit may have ended."""
        actor = self.actors[0]
        if actor.recurrent or actor.device.type != "cpu":
            return None
        noise = np.random.default_rng(0).random((SLOTS, *self.batch.shape[2:]), np.float32)
        noise = noise * 255 if self.batch.dtype == np.uint8 else noise * 2 - 1
        noise[::2] = noise[::2].round()  # many inputs are just 0 or 1
        states = noise.astype(self.batch.dtype)
        q_values = actor.q_values(states.copy())
        short_cuts: list[ShortCut] = [partial(actor.q_values, relative=True), actor.q_values]
        if layers := _tower_layers(actor.network):
            short_cuts.insert(0, partial(_through, layers))
        for short_cut in short_cuts:
            with suppress(RuntimeError), np.errstate(all="ignore"):  # as when shapes do not fit
                shift = short_cut(states[1:].copy()) - q_values[1:]  # at another batch size
                if np.ptp(shift, axis=1).max() < CLEAR / 4:
                    return short_cut
        return None


def _tower_layers(network: nn.Module) -> list[tuple[Tensor, Tensor]]:
    """The weights and biases of its tower for the advantages, as views that follow any training."""
    layers = getattr(network, "advantage_tower", nn.Sequential()).modules()
    dense = [layer for layer in layers if isinstance(layer, nn.Linear) and layer.bias is not None]
    return [(layer.weight.detach().T, layer.bias.detach()) for layer in dense]


def _through(layers: list[tuple[Tensor, Tensor]], states: np.ndarray) -> np.ndarray:
    """On layers this small, calling each as a module costs more than its arithmetic."""
    (weight, bias), *rest = layers
    x = torch.addmm(bias, torch.from_numpy(states[:, : weight.shape[0]]), weight)
    for weight, bias in rest:
        x = torch.addmm(bias, x.relu_(), weight)
    return x.numpy()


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
