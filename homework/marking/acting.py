"""The checks of the state and of the epsilon-greedy choice."""

import copy
from functools import cache
from typing import Any

import numpy as np

from dqn_snake.game.geometry import DX, DY, TURNED
from env_snake import SnakeEnv
from marking.verdict import Mistake, Words, require
from snake_agent import position
from snake_observations import DANGER, FOOD_RAY, HEADING

HEADINGS, SIDES = ("UP", "DOWN", "LEFT", "RIGHT"), 3
MIRRORED = [2, 1, 0, 5, 4, 3, 6, 7, 8, 9]
# Its head has the body on both sides and the tail ahead, and food can lie behind each.
COIL = [(2, 2), (2, 3), (1, 3), (1, 2), (1, 1), (1, 0), (2, 0), (3, 0), (4, 0), (4, 1), (4, 2)]
COIL += [(3, 2), (3, 1), (2, 1)]
DRAWS, LUCK = 4000, 0.04  # a share of so many draws is all but never off by this much


def check_state(yours: Any) -> None:
    for arguments, right in positions():
        given = copy.deepcopy(arguments)
        state = np.asarray(yours.make_state(*given))
        require(
            given == arguments,
            "It changes the list `snake`, which belongs to the game.",
            "它改动了列表 `snake`，而这个列表属于游戏。",
        )
        require(
            state.shape == (10,),
            f"A state has the shape (10,), but yours has {state.shape}.",
            f"状态的形状是 (10,)，而你的是 {state.shape}。",
        )
        if not np.array_equal(state, right):
            snake, food, heading, width, height = arguments
            call = f"make_state({snake}, {food}, {HEADINGS[heading]}, {width}, {height})"
            example = Words(f"Try {call}.", f"试试 {call}。")
            raise Mistake(_fault_of_state(state, right, arguments) + example)


@cache
def positions() -> list[tuple[tuple[Any, ...], np.ndarray]]:
    """Positions on boards that are not square, each with the project's state. Short ones first."""
    rng, found = np.random.default_rng(0), []
    for board in ((7, 4), (5, 6)):
        env = SnakeEnv(board=board, seed=0)
        state = env.reset()
        for _ in range(300):
            found.append((position(env), state))
            state, _, is_over, _ = env.step((rng.random(4) + env.batch.safe_moves[0]).argmax())
            state = env.reset() if is_over else state
    env = SnakeEnv(board=(40, 30), seed=0)
    for snake in (COIL, [(y, x) for x, y in COIL], COIL[::-1], COIL[3:], COIL[7:]):
        x, y = snake[0]
        for food in sorted({(0, y), (39, y), (x, 0), (x, 29), (39, 29)} - set(snake)):
            state = env.reset(snake=snake, food=food)
            found.append((position(env), state))
    return sorted(found, key=lambda case: len(case[0][0]))


def _fault_of_state(state: np.ndarray, right: np.ndarray, arguments: tuple[Any, ...]) -> Words:
    if not np.isin(state, (0, 1)).all():
        return Words("Each of the ten numbers is 0 or 1.", "十个数都只能是 0 或 1。")
    if not np.array_equal(state[HEADING:], right[HEADING:]):
        return Words("The last four numbers do not show the heading.", "最后四个数没有表示出朝向。")
    if np.array_equal(state[MIRRORED], right):
        return Words(
            "The snake's left and right are swapped. Remember that y grows downward.",
            "蛇的左右弄反了。别忘了 y 是向下增大的。",
        )
    n = np.flatnonzero(state != right)[0]
    if n >= FOOD_RAY and state[n]:
        return Words(
            f"Number {n} sees food that does not lie straight in that direction.",
            f"{n} 号数看到了食物，但食物并不在那个方向的直线上。",
        )
    if n >= FOOD_RAY:
        return Words(
            f"Number {n} misses food that lies straight in that direction.",
            f"{n} 号数漏掉了那个方向直线上的食物。",
        )
    if state[n]:
        return Words(f"Number {n} calls a free cell deadly.", f"{n} 号数把空格当成了致命的格子。")
    snake, _, heading, _, _ = arguments
    way = TURNED[heading, SIDES - 1 - (n - DANGER)]
    cell = snake[0][0] + DX[way], snake[0][1] + DY[way]
    what = Words("a wall", "墙")
    if cell in snake:
        what = Words("the tail", "蛇尾") if cell == snake[-1] else Words("the body", "蛇身")
    return Words(
        f"Number {n} misses {what.en}, which is deadly.", f"{n} 号数漏掉了致命的{what.zh}。"
    )


def check_choice(yours: Any) -> None:
    for q_values in np.array([-3.5, -0.5, -7.5, -2.5]), np.array([0.25, 0.5, 1.5]):
        _check_extremes(yours, q_values)
        for epsilon in (0.3, 0.8):
            _check_between(yours, q_values, epsilon)
    rng = np.random.default_rng(0)
    for scale in np.geomspace(1e-3, 1e6, 100):
        some = scale * rng.normal(size=rng.integers(2, 7))
        require(
            _actions(yours, some, 0.0, draws=1)[0] == some.argmax(),
            f"With epsilon 0 it does not take the highest Q-value of {some}.",
            f"epsilon 为 0 时，它没有选 {some} 中最大的 Q 值。",
        )
    for epsilon in (0.5, 1.0):
        first, again, other = (_actions(yours, q_values, epsilon, seed, 200) for seed in (1, 1, 2))
        require(
            first == again and first != other,
            "The same seed must give the same actions, and another seed others. "
            "Draw every random number from `rng`.",
            "相同的种子应当给出相同的动作，不同的种子给出不同的动作。所有随机数都要取自 `rng`。",
        )


def _check_extremes(yours: Any, q_values: np.ndarray) -> None:
    best, count = q_values.argmax(), len(q_values)
    never, always = _shares(yours, q_values, 0.0), _shares(yours, q_values, 1.0)
    require(
        always[best] < 1 or never[best] == 1,
        "Epsilon is the chance of a random action, but yours is the chance of the best one.",
        "epsilon 是选随机动作的概率，而你把它当成了选最佳动作的概率。",
    )
    require(
        never[best] == 1,
        "With epsilon 0 it does not always take the highest Q-value.",
        "epsilon 为 0 时，它并不总是选最大的 Q 值。",
    )
    require(
        always[best] < 1,
        "It never explores, not even with epsilon 1.",
        "它从不探索，即使 epsilon 是 1。",
    )
    require(
        always[best] > 0,
        "A random action may be any action, and so also the best one.",
        "随机动作可以是任何动作，也包括最好的那个。",
    )
    require(
        always.all(),
        f"It never tries action {always.argmin()} of {count}.",
        f"在 {count} 个动作里，它从不尝试动作 {always.argmin()}。",
    )
    require(
        abs(always - 1 / count).max() < LUCK,
        "Its random actions are not equally likely.",
        "它的各个随机动作机会不相等。",
    )


def _check_between(yours: Any, q_values: np.ndarray, epsilon: float) -> None:
    others = np.delete(_shares(yours, q_values, epsilon), q_values.argmax())
    explored = others.mean() * len(q_values)
    require(
        abs(explored - epsilon) < 1.5 * LUCK,
        f"With epsilon {epsilon} it explores in {explored:.0%} of its moves.",
        f"epsilon 为 {epsilon} 时，它在 {explored:.0%} 的步数里探索。",
    )
    require(
        abs(others - others.mean()).max() < LUCK,
        f"With epsilon {epsilon} its random actions are not equally likely.",
        f"epsilon 为 {epsilon} 时，它的各个随机动作机会不相等。",
    )


def _shares(yours: Any, q_values: np.ndarray, epsilon: float) -> np.ndarray:
    """How often each action is chosen."""
    return np.bincount(_actions(yours, q_values, epsilon), minlength=len(q_values)) / DRAWS


def _actions(
    yours: Any, q_values: np.ndarray, epsilon: float, seed: int = 0, draws: int = DRAWS
) -> list[int]:
    rng, choose, count = np.random.default_rng(seed), yours.choose_action, len(q_values)
    actions = [choose(q_values.copy(), epsilon, rng) for _ in range(draws)]
    for action in actions:
        if not (isinstance(action, int | np.integer) and 0 <= action < count):
            raise Mistake(
                Words(
                    f"It returned {action!r}, which is not one of the {count} actions.",
                    f"它返回了 {action!r}，这不是 {count} 个动作之一。",
                )
            )
    return actions
