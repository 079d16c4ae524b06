"""The checks of the state and of the epsilon-greedy choice."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from dqn_snake.game.geometry import DX, DY, TURNED
from env_snake import SnakeEnv
from marking.report import Mistake, require
from snake_observations import DANGER, FOOD_RAY, HEADING
from training_loop import position

HEADINGS, SIDES = ("UP", "DOWN", "LEFT", "RIGHT"), 3
MIRRORED = [2, 1, 0, 5, 4, 3, 6, 7, 8, 9]
DRAWS, LUCK = 4000, 0.05  # a share of so many draws is all but never off by this much


def check_state(yours: Any) -> None:
    for arguments, right in sorted(_positions(), key=lambda case: len(case[0][0])):
        given = copy.deepcopy(arguments)
        state = np.asarray(yours.make_state(*given))
        require(given == arguments, "It changes the list `snake`, which belongs to the game.")
        require(state.shape == (10,), f"A state has the shape (10,), but yours has {state.shape}.")
        if not np.array_equal(state, right):
            snake, food, heading, width, height = arguments
            call = f"make_state({snake}, {food}, {HEADINGS[heading]}, {width}, {height})"
            raise Mistake(f"{_fault_of_state(state, right, arguments)} Try {call}.")


def _positions() -> Iterator[tuple[tuple[Any, ...], np.ndarray]]:
    """Positions of random games on boards that are not square, each with the project's state."""
    rng = np.random.default_rng(0)
    for board in ((7, 4), (5, 6)):
        env = SnakeEnv(board=board, seed=0)
        state = env.reset()
        for _ in range(400):
            yield position(env), state
            state, _, is_over, _ = env.step((rng.random(4) + env.batch.safe_moves[0]).argmax())
            state = env.reset() if is_over else state


def _fault_of_state(state: np.ndarray, right: np.ndarray, arguments: tuple[Any, ...]) -> str:
    if not np.isin(state, (0, 1)).all():
        return "Each of the ten numbers is 0 or 1."
    if not np.array_equal(state[HEADING:], right[HEADING:]):
        return "The last four numbers do not show the heading."
    if np.array_equal(state[MIRRORED], right):
        return "The snake's left and right are swapped. Remember that y grows downward."
    index = np.flatnonzero(state != right)[0]
    if index >= FOOD_RAY:
        if state[index]:
            return f"Number {index} sees food that does not lie straight in that direction."
        return f"Number {index} misses food that lies straight in that direction."
    if state[index]:
        return f"Number {index} calls a free cell deadly."
    snake, _, heading, _, _ = arguments
    way = TURNED[heading, SIDES - 1 - (index - DANGER)]
    cell = snake[0][0] + DX[way], snake[0][1] + DY[way]
    what = "the tail" if cell == snake[-1] else "the body" if cell in snake else "a wall"
    return f"Number {index} misses {what}, which is deadly."


def check_choice(yours: Any) -> None:
    for q_values in np.array([-3.5, -0.5, -7.5, -2.5]), np.array([0.25, 0.5, 1.5]):
        best, even = q_values.argmax(), 1 / len(q_values)
        never, sometimes, always = (_shares(yours, q_values, e) for e in (0.0, 0.3, 1.0))
        require(
            always[best] < 1 or never[best] == 1,
            "Epsilon is the chance of a random action, but yours is the chance of the best one.",
        )
        require(never[best] == 1, "With epsilon 0 it does not always take the highest Q-value.")
        require(always[best] < 1, "It never explores, not even with epsilon 1.")
        require(always[best] > 0, "A random action may be any action, and so also the best one.")
        require(always.all(), f"It never tries action {always.argmin()} of {len(q_values)}.")
        require(abs(always - even).max() < LUCK, "Its random actions are not equally likely.")
        explored = (1 - sometimes[best]) / (1 - even)
        require(
            abs(explored - 0.3) < LUCK,
            f"With epsilon 0.3 it explores in {explored:.0%} of its moves.",
        )
    require(
        np.array_equal(always, _shares(yours, q_values, 1.0)),
        "The same seed gives other actions. Draw every random number from `rng`.",
    )


def _shares(yours: Any, q_values: np.ndarray, epsilon: float) -> np.ndarray:
    """How often each action is chosen."""
    rng, counts = np.random.default_rng(0), np.zeros(len(q_values))
    for _ in range(DRAWS):
        action = yours.choose_action(q_values.copy(), epsilon, rng)
        if not (isinstance(action, int | np.integer) and 0 <= action < len(q_values)):
            raise Mistake(f"It returned {action!r}, which is not one of the {len(counts)} actions.")
        counts[action] += 1
    return counts / DRAWS
