"""What a recurrent network learns from: stretches of moves, with n-step returns along them."""

from typing import Any

import numpy as np

from dqn_snake.learning.returns import sum_rewards
from replay_buffer import Items

NOT_PER_MOVE = ("state", "next_state", "memory", "time")


class Sequences:
    """Gives stretches of `length` moves, each with the memory that the network had at its start.

    A game's end closes its sequence early, and `valid` marks the moves that are real. So no
    sequence, and no loss, ever spans two games.
    """

    def __init__(self, length: int, n_steps: int, gamma: float, cut: bool = True) -> None:
        self.length, self.n_steps, self.cut = length, n_steps, cut
        self.discounts = np.array([gamma**delay for delay in range(n_steps)], np.float32)
        self.open: Items = {}  # each board's unfinished sequence

    def add(self, step: Items) -> Items:
        facts = {name: values for name, values in step.items() if name not in NOT_PER_MOVE}
        facts["greedy"] = step["greedy"] | (not self.cut)
        if not self.open:
            self._allocate(step, facts)
        each, time = np.arange(len(step["action"])), self.open["time"]
        starting = time == 0
        self.open["memory"][starting] = step["memory"][starting]
        self.open["state"][starting, 0] = step["state"][starting]
        self.open["state"][each, time + 1] = step["next_state"]
        for name, values in facts.items():
            self.open[name][each, time] = values
        time += 1
        closing = np.flatnonzero(step["ended"] | (time == self.length))
        return self._close(closing) if len(closing) else {}

    def _allocate(self, step: Items, facts: Items) -> None:
        count, *shape = step["state"].shape
        # Past the last real move `greedy` stays false, which stops the n-step sums there.
        padded = (count, self.length + self.n_steps)
        self.open = {name: np.zeros(padded + v.shape[1:], v.dtype) for name, v in facts.items()}
        self.open["state"] = np.zeros((count, self.length + 1, *shape), step["state"].dtype)
        self.open["memory"] = np.zeros_like(step["memory"])
        self.open["time"] = np.zeros(count, np.int64)

    def _close(self, which: np.ndarray) -> Items:
        closed = {name: values[which] for name, values in self.open.items()}
        for values in self.open.values():
            values[which] = 0
        whole = {name: closed.pop(name) for name in ("state", "memory")}  # a state more than moves
        moves, delays = np.arange(self.length), np.arange(self.n_steps)
        valid = moves < closed.pop("time")[:, None]

        def ahead(name: str) -> np.ndarray:  # (delays, all moves of all sequences)
            values = closed.pop(name)
            return np.array([values[:, delay + moves].ravel() for delay in delays])

        facts = ahead("reward"), ahead("ended"), ahead("greedy")
        reward, steps = sum_rewards(*facts, delays, self.discounts)
        done = ahead("done")[steps - 1, np.arange(len(steps))]
        sums = {"reward": reward, "done": done, "steps": steps}
        sums = {name: v.reshape(valid.shape).astype(np.float32) for name, v in sums.items()}
        rest = {name: values[:, : self.length] for name, values in closed.items()}
        return whole | sums | rest | {"valid": valid}

    def state_dict(self) -> dict[str, Any]:
        return {"open": self.open}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.open = state["open"]
