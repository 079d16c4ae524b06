"""What turns steps into the buffer's items: n-step transitions, or sequences of them.

A transition carries `steps`, the number of moves that its reward covers, and `done`. Its
discount is gamma ** steps * (1 - done).
"""

from collections import deque
from typing import Any, Protocol

import numpy as np

from dqn_agent import Choice
from replay_buffer import Items


class Outcome(Protocol):
    """What an accumulator needs to know of a step, for each environment of a batch."""

    @property
    def next_states(self) -> np.ndarray: ...
    @property
    def rewards(self) -> np.ndarray: ...
    @property
    def dones(self) -> np.ndarray: ...  # nothing more can be earned
    @property
    def ended(self) -> np.ndarray: ...  # done, or cut off


def n_step_return(window: list[Items], gamma: float) -> Items:
    """Add up the rewards of consecutive steps, as seen from the first.

    The sum stops at a game's end, and before an exploratory move: what follows such a move says
    nothing about the greedy policy, whose value we are learning.
    """
    first = window[0]
    reward, done = first["reward"].copy(), first["done"].copy()
    steps, going = np.ones_like(reward), ~first["ended"]
    for delay, later in enumerate(window[1:], start=1):
        going &= later["greedy"]
        reward += np.float32(gamma**delay) * later["reward"] * going
        done |= later["done"] & going
        steps += going
        going &= ~later["ended"]
    return {"reward": reward, "done": done.astype(np.float32), "steps": steps}


def _facts(choice: Choice, outcome: Outcome) -> Items:
    return {
        "action": choice.actions,
        "greedy": choice.greedy,
        "reward": outcome.rewards,
        "done": outcome.dones,
        "ended": outcome.ended,
    }


class NStepAccumulator:
    """Gives one transition per environment and step, once the n - 1 steps after it are known."""

    def __init__(self, n_steps: int, gamma: float) -> None:
        self.gamma = gamma
        self.window: deque[Items] = deque(maxlen=n_steps)

    def add(self, choice: Choice, outcome: Outcome) -> Items:
        states = {"state": choice.states, "next_state": outcome.next_states}
        self.window.append(states | _facts(choice, outcome))
        if len(self.window) != self.window.maxlen:
            return {}
        window = list(self.window)
        items = n_step_return(window, self.gamma)
        next_state = window[-1]["next_state"].copy()
        for steps, step in enumerate(window[:-1], start=1):
            cut_here = np.flatnonzero(items["steps"] == steps)
            next_state[cut_here] = step["next_state"][cut_here]
        state, action = window[0]["state"], window[0]["action"]
        return {"state": state, "action": action, "next_state": next_state} | items

    def state_dict(self) -> dict[str, Any]:
        return {"window": list(self.window)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.window = deque(state["window"], self.window.maxlen)


class SequenceAccumulator:
    """Gives stretches of `length` moves, each with the memory that the network had at its start.

    A game's end closes its sequence early, and `valid` marks the moves that are real. So no
    sequence, and no loss, ever spans two games.
    """

    def __init__(self, length: int, n_steps: int, gamma: float) -> None:
        self.length, self.n_steps, self.gamma = length, n_steps, gamma
        self.open: Items = {}  # each environment's unfinished sequence

    def add(self, choice: Choice, outcome: Outcome) -> Items:
        facts = _facts(choice, outcome)
        if not self.open:
            self._allocate(choice, facts)
        each, time = np.arange(len(choice.actions)), self.open["time"]
        starting = time == 0
        self.open["memory"][starting] = choice.memory[starting]
        self.open["state"][starting, 0] = choice.states[starting]
        self.open["state"][each, time + 1] = outcome.next_states
        for name, values in facts.items():
            self.open[name][each, time] = values
        time += 1
        closing = np.flatnonzero(outcome.ended | (time == self.length))
        return self._close(closing) if len(closing) else {}

    def _allocate(self, choice: Choice, facts: Items) -> None:
        count, *shape = choice.states.shape
        # Past the last real move `greedy` stays false, which stops the n-step sums there.
        padded = (count, self.length + self.n_steps)
        self.open = {name: np.zeros(padded, values.dtype) for name, values in facts.items()}
        self.open["state"] = np.zeros((count, self.length + 1, *shape), choice.states.dtype)
        self.open["memory"] = np.zeros_like(choice.memory)
        self.open["time"] = np.zeros(count, np.int64)

    def _close(self, which: np.ndarray) -> Items:
        closed = {name: values[which] for name, values in self.open.items()}
        for values in self.open.values():
            values[which] = 0
        names = ("reward", "done", "ended", "greedy")
        window = [
            {name: closed[name][:, delay : delay + self.length] for name in names}
            for delay in range(self.n_steps)
        ]
        sequences = {
            "state": closed["state"],  # one more than there are moves
            "action": closed["action"][:, : self.length],
            "memory": closed["memory"],
            "valid": np.arange(self.length) < closed["time"][:, None],
        }
        return n_step_return(window, self.gamma) | sequences

    def state_dict(self) -> dict[str, Any]:
        return {"open": self.open}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.open = state["open"]
