"""n-step returns: a transition whose reward is the discounted sum of the next n.

News of a reward then travels n moves back with each update, not one. The transition carries
`steps`, the number of moves that it covers, and its `next_state` is the one after the last of them.
"""

from typing import Any

import numpy as np

from dqn_snake.jit import kernel
from replay_buffer import Items


class NStepReturns:
    """Gives one transition per board and step, once the n - 1 steps after it are known.

    A sum stops at a game's end. With `cut` it also stops before an exploratory move: what follows
    such a move says nothing about the greedy policy, whose value we are learning.
    """

    def __init__(self, n_steps: int, gamma: float, cut: bool = True) -> None:
        self.n_steps, self.cut = n_steps, cut
        self.discounts = np.array([gamma**delay for delay in range(n_steps)], np.float32)
        self.window: Items = {}  # the last n steps, in a ring
        self.time = 0

    def add(self, step: Items) -> Items:
        """What is returned is only good until the next call."""
        for name, values in step.items():
            if name not in self.window:
                self.window[name] = np.zeros((self.n_steps, *values.shape), values.dtype)
            self.window[name][self.time % self.n_steps] = values
        self.time += 1
        if self.time < self.n_steps:
            return {}

        window, order = self.window, (self.time + np.arange(self.n_steps)) % self.n_steps
        goes_on = window["greedy"] if self.cut else np.ones_like(window["greedy"])
        reward, steps = sum_rewards(
            window["reward"], window["ended"], goes_on, order, self.discounts
        )
        last = order[steps - 1], np.arange(len(steps))
        first = {name: window[name][order[0]] for name in window if name != "ended"}
        return first | {
            "reward": reward,
            "next_state": window["next_state"][last],
            "done": window["done"][last].astype(np.float32),
            "steps": steps.astype(np.float32),
        }

    def state_dict(self) -> dict[str, Any]:
        return {"window": self.window, "time": self.time}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.window, self.time = state["window"], state["time"]


@kernel
def sum_rewards(
    rewards: np.ndarray,  # (steps, boards), as are the next two
    ended: np.ndarray,
    goes_on: np.ndarray,  # whether a sum may take in this step, if it is not its first
    order: np.ndarray,  # the steps, oldest first
    discounts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each board's discounted sum, and the number of steps in it."""
    boards = rewards.shape[1]
    sums, steps = rewards[order[0]].copy(), np.ones(boards, np.int32)
    is_open = ~ended[order[0]]
    for delay in range(1, len(order)):
        reward, ends, may = rewards[order[delay]], ended[order[delay]], goes_on[order[delay]]
        for board in range(boards):
            counts = is_open[board] & may[board]
            sums[board] += discounts[delay] * reward[board] * np.float32(counts)
            steps[board] += counts
            is_open[board] = counts & ~ends[board]
    return sums, steps
