"""The checks of what is remembered: the buffer, `done`, and transitions of several moves."""

from typing import Any

import numpy as np

from dqn_snake.game.engine import DONE, ENDINGS
from dqn_snake.learning.returns import NStepReturns
from given import Step, Transition
from marking.report import Mistake, require
from replay_buffer import Transitions

IS_DONE = {None: False} | {name: bool(DONE[number]) for number, name in ENDINGS.items()}
STALL = "It takes a stall for a death. Could the snake have earned more, had we let it play on?"


def check_buffer(yours: Any) -> None:
    capacity, rng = 20, np.random.default_rng(0)
    buffer = yours.Buffer(capacity)
    require(len(buffer) == 0, f"A new buffer is empty, but its length is {len(buffer)}.")
    for count in (5, capacity, 2 * capacity + 7):
        buffer = yours.Buffer(capacity)
        require(len(buffer) == 0, "A new buffer holds the transitions of an earlier one.")
        for number in range(count):
            buffer.push(_numbered(number))
        length = len(buffer)
        require(length <= capacity, f"It grows to {length}, with a capacity of {capacity}.")
        require(length == min(count, capacity), f"Its length is {length} after {count} pushes.")
        drawn = np.array([_draw(buffer, 3, rng) for _ in range(300)])
        numbers, times = np.unique(drawn, return_counts=True)
        require(len(numbers) > 3, "Every sample is the same, although `rng` gives new numbers.")
        require(numbers[0] >= count - capacity, "When it is full, it does not drop the oldest.")
        require(len(numbers) == length, "Some of the stored transitions are never drawn.")
        require(abs(times / times.mean() - 1).max() < 0.7, "Some are drawn far more often.")
    first, second = (_draw(buffer, 8, np.random.default_rng(1)) for _ in range(2))
    require(first == second, "The same seed gives other samples. Draw them with `rng`.")

    for field in ("state", "next_state"):
        buffer, transition = yours.Buffer(capacity), _numbered(0)
        buffer.push(transition)
        getattr(transition, field)[:] = -1
        require(
            np.array_equal(getattr(buffer.sample(1, rng)[0], field), getattr(_numbered(0), field)),
            f"It keeps a reference: if the caller reuses the array `{field}`, the memory changes.",
        )


def _numbered(n: int) -> Transition:
    state, next_state = np.full(3, n, np.float32), np.full(3, n + 0.5, np.float32)
    return Transition(state, n % 4, float(n), next_state, n % 3 == 0, 1 + n % 2)


def _draw(buffer: Any, size: int, rng: np.random.Generator) -> list[int]:
    """The numbers of the transitions in one sample."""
    length, sample = len(buffer), buffer.sample(size, rng)
    require(len(buffer) == length, "Sampling removes transitions, which should be used again.")
    is_list = isinstance(sample, list) and all(isinstance(each, Transition) for each in sample)
    require(is_list and len(sample) == size, f"A sample of {size} is a list of {size} Transitions.")
    numbers = [int(each.reward) for each in sample]
    for each, number in zip(sample, numbers, strict=True):
        field = _differing_field(each, _numbered(number))
        require(not field, f"A transition comes back with another `{field}` than it had.")
    return numbers


def _differing_field(one: Transition, other: Transition) -> str | None:
    for name in Transition._fields:
        a, b = np.array(getattr(one, name), float), np.array(getattr(other, name), float)
        if a.shape != b.shape or not abs(a - b).max() < 1e-4:
            return name
    return None


def check_done(yours: Any) -> None:
    death = "After a death nothing more can be earned."
    for ending, otherwise in {
        None: "It calls a game done that is still going on.",
        "wall": death,
        "body": death,
        "win": "What could the snake still earn, once it has filled the board?",
        "stall": STALL,
    }.items():
        done = yours.is_done(ending)
        require(done in (True, False), f"It returned {done!r} for {ending!r}, not True or False.")
        require(done == IS_DONE[ending], otherwise)


def check_n_step(yours: Any) -> None:
    cases: list[list[str | None]] = [[None] * 3, [None], [None] * 5, [None, None, "body"]]
    cases += [[None, "wall", None], ["win", None, None], [None, "stall", None, "wall"]]
    cases += [["wall", None, "stall"]]
    for endings, gamma in zip(cases, (0.5, 0.9) * 4, strict=True):
        transition = yours.n_step_transition(_steps(endings), gamma)
        require(isinstance(transition, Transition), "It must return a Transition.")
        right = _by_the_project(_steps(endings), gamma)
        if field := _differing_field(transition, right):
            fault = _fault_of_n_step(field, transition, right, endings, gamma)
            raise Mistake(f"{fault} The steps' endings were {endings}.")


def _steps(endings: list[str | None]) -> list[Step]:
    return [Step(*_numbered(n)[:4], ending) for n, ending in enumerate(endings, 2)]


def _by_the_project(steps: list[Step], gamma: float) -> Transition:
    returns = NStepReturns(len(steps), gamma)
    for step in steps:
        one_board = [np.array([value]) for value in (*step[:4], IS_DONE[step.ending])]
        ended, greedy = np.array([step.ending is not None]), np.array([True])
        result = returns.add(Transitions(*one_board)._replace(ended=ended, greedy=greedy))
    assert result
    return Transition(*(column[0] for column in result[:6] if column is not None))


def _fault_of_n_step(
    field: str, got: Transition, right: Transition, endings: list[str | None], gamma: float
) -> str:
    if field == "reward":
        steps = _steps(endings)
        unending = [step._replace(ending=None) for step in steps]
        for reward, fault in (
            (_by_the_project(steps, 1).reward, "Later rewards count as much as the first one."),
            (gamma * right.reward, "Even the first reward is discounted."),
            (_by_the_project(unending[::-1], gamma).reward, "It discounts in the wrong order."),
            (_by_the_project(unending, gamma).reward, "It adds rewards from the next game."),
        ):
            if np.isclose(got.reward, reward):
                return fault
        return "Its reward is not the discounted sum up to and including the game's last move."
    if field == "done" and endings[int(right.steps) - 1] == "stall":
        return STALL
    if field in ("state", "action"):
        return f"Its `{field}` is not that of the move whose Q-value is to be learned."
    if field == "steps":
        return "Its `steps` is not the number of rewards that were added up."
    return f"Its `{field}` does not belong to the last move whose reward was added."
