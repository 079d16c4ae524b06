"""Returns: how the moves of a game are made into the transitions that are learned from."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from dqn_snake.inputs import whole
from dqn_snake.jit import kernel
from dqn_snake.settings import Needs
from replay_buffer import Transitions

SEVERAL = Needs("--n-steps 2 or more", lambda run: run.n_steps > 1)
SUMMED = ("reward", "done", "ended", "greedy", "value")  # what `sum_up` is shown


class NStepReturns:
    """Gives a transition whose reward is the discounted sum of the next n rewards.

    News of a reward then travels n moves back with each update, not one. The transition carries
    `steps`, the number of moves that it covers, and its `next_state` follows the last of them.

    A sum stops at a game's end. With `cut` it also stops before an exploratory move: what follows
    such a move says nothing about the greedy policy, whose value we are learning.
    """

    needs_values = False  # whether `sum_up` reads the moves' `value`, which takes time to work out

    def __init__(
        self,
        n_steps: Annotated[int, whole(1, 200), "The real rewards that a target adds up."] = 1,
        gamma: float = 0.99,
        cut: Annotated[bool, SEVERAL, "Stop adding them up before an exploratory move."] = True,
    ) -> None:
        self.n_steps, self.gamma, self.cut = n_steps, gamma, cut
        self.discounts = np.array([gamma**delay for delay in range(n_steps)], np.float32)
        self.window: dict[str, np.ndarray] = {}  # the last n steps, in a ring
        self.time = 0

    def add(self, step: Transitions) -> Transitions | None:
        """Take one move of each board. Give the move of n - 1 steps ago, once there is one."""
        for name, values in step.given().items():
            if name not in self.window:
                self.window[name] = np.zeros((self.n_steps, *values.shape), values.dtype)
            self.window[name][self.time % self.n_steps] = values
        self.time += 1
        if self.time < self.n_steps:
            return None

        window, order = self.window, (self.time + np.arange(self.n_steps)) % self.n_steps
        moves = Transitions(**{name: window[name][order] for name in SUMMED if name in window})
        reward, done, steps = self.sum_up(moves)
        first = Transitions(**{name: values[order[0]] for name, values in window.items()})
        return first._replace(  # it is only good until the next call
            reward=reward.astype(np.float32),
            next_state=window["next_state"][order[steps - 1], np.arange(len(steps))],
            done=done.astype(np.float32),
            steps=steps.astype(np.float32) if self.n_steps > 1 else None,
        )

    def sum_up(self, moves: Transitions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From n moves in a row on each board, as (n, boards): the reward, `done` and `steps`."""
        goes_on = moves.greedy if self.cut else np.ones_like(moves.greedy)
        reward, steps = sum_rewards(moves.reward, moves.ended, goes_on, self.discounts)
        return reward, moves.done[steps - 1, np.arange(len(steps))], steps

    def state_dict(self) -> dict[str, Any]:
        return {"window": self.window, "time": self.time}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.window, self.time = state["window"], state["time"]


RETURNS: dict[str, Callable[..., NStepReturns]] = {
    "n-step": NStepReturns,
}


@kernel
def sum_rewards(
    rewards: np.ndarray,  # (steps, boards), as are the next two
    ended: np.ndarray,
    goes_on: np.ndarray,  # whether a sum may take in this step, if it is not its first
    discounts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each board's discounted sum, and the number of steps in it."""
    boards = rewards.shape[1]
    sums, steps, is_open = rewards[0].copy(), np.ones(boards, np.int32), ~ended[0]
    for delay in range(1, len(rewards)):
        reward, ends, may = rewards[delay], ended[delay], goes_on[delay]
        for board in range(boards):
            counts = is_open[board] & may[board]
            sums[board] += discounts[delay] * reward[board] * np.float32(counts)
            steps[board] += counts
            is_open[board] = counts & ~ends[board]
    return sums, steps
