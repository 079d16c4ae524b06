"""Do a model's state and network still mean what they did? They are run, and compared."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from dqn_snake.game.rules import Rules
from dqn_snake.inputs import InputError, Size
from dqn_snake.storage import probes
from q_network import Actor
from snake_observations import OBSERVATIONS

Model = Any  # that of dqn_checkpoint.py
Q_TOLERANCE = 0.005  # of the largest Q-value. A GPU's convolutions keep about three digits.


def probe_of(model: Model) -> dict[str, Any]:
    """What loading compares. Noise cannot be compared, and is stored as None."""
    states = probes.states(model.observation, model.board, model.snake_env)
    again = probes.states(model.observation, model.board, model.snake_env)
    q_values = probes.steady(lambda: _q_values(model.network, states))
    noisy = not probes.close(states, again)
    sums = {} if noisy else {words: _sums(model, words) for words in _levels(model)}
    return {
        "states": torch.tensor(states),
        "noisy": noisy,
        "levels": {words: torch.tensor(s) for words, s in sums.items() if s is not None},
        "q_values": None if q_values is None else torch.tensor(q_values),
        "weight": _weight(model.network),
    }


def check_observation(model: Model, probe: dict[str, Any] | None) -> None:
    name, shape = model.observation, model.architecture.state_shape
    if probe:
        board, learned = model.board, None if probe["noisy"] else probe["states"].numpy()
    else:
        board, learned = probes.RELEASED_BOARD, probes.released_states(name)
        if learned is not None and learned.shape[1:] != shape and not OBSERVATIONS[name].one_size:
            learned = None  # it learned from an edited one, of which only the shape is known
    if learned is None:
        return model.check_board(model.board)
    if not probes.close(learned, probes.states(name, board, model.snake_env)):
        if not probes.close(learned, probes.states(name, board)):
            source = " or SnakeEnv._get_state" * model.snake_env
            raise InputError(
                f"the observation '{name}'{source} is not the one that {model.name} learned on; "
                "put the code back as it was then, or train a new model"
            )
        model.snake_env = False  # SnakeEnv was edited since, and the states of then lie beneath it


def check_other_levels(model: Model, probe: dict[str, Any] | None) -> None:
    """An edit may show only on a board with an odd side, or under some rule."""
    if probe and "levels" in probe:
        learned = {words: sums.numpy() for words, sums in probe["levels"].items()}
    else:  # it learned the released states, unless these were edited on every board
        learned = probes.released_sums(model.observation)
        if learned and not _still_shows(model, probes.EVEN, learned.pop(probes.EVEN)):
            return
    for words, sums in learned.items():
        if not _still_shows(model, words, sums):
            raise InputError(
                f"on a board {words}, the observation '{model.observation}' is not the one that "
                f"{model.name} learned on; put the code back as it was then, or train a new model"
            )


def _levels(model: Model) -> dict[str, tuple[Size, Rules]]:
    return probes.levels(model.board if OBSERVATIONS[model.observation].one_size else None)


def _sums(model: Model, words: str) -> np.ndarray | None:
    level = (probes.levels(None) | _levels(model))[words]
    return probes.sums(model.observation, *level, model.snake_env)


def _still_shows(model: Model, words: str, learned: np.ndarray) -> bool:
    now = _sums(model, words)
    return now is not None and probes.close(learned, now, 1e-3)


def check_network(model: Model, probe: dict[str, Any] | None) -> None:
    if not probe or probe["q_values"] is None:
        return
    if not math.isclose(probe["weight"], _weight(model.network), rel_tol=1e-9):
        return  # someone has pruned or averaged the weights, and so meant to change the values
    saved, now = probe["q_values"].numpy(), _q_values(model.network, probe["states"].numpy())
    if not probes.close(saved, now, Q_TOLERANCE * np.abs(saved).max()):
        raise InputError(
            f"the network '{model.architecture.kind}' does not compute what it did when "
            f"{model.name} was saved; put the code back as it was then, or train a new model"
        )


def _q_values(network: nn.Module, states: np.ndarray) -> np.ndarray:
    """Taken after two moves, so that a memory counts. A network in training is left in it."""
    modes = [(module, module.training) for module in network.modules()]
    actor = Actor(network.eval(), len(states))
    actor.q_values(states[::-1].copy())
    q_values = actor.q_values(states)
    for module, training in modes:
        module.training = training
    return q_values


def _weight(network: nn.Module) -> float:
    return sum(float(part.cpu().double().abs().sum()) for part in network.state_dict().values())
