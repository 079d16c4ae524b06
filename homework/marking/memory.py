"""The checks of what is remembered: the buffer, `done`, and transitions of several moves."""

from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np

from dqn_snake.game.moves import DONE, ENDINGS
from dqn_snake.learning.returns import NStepReturns
from given import Step, Transition
from marking.verdict import Mistake, Words, require
from replay_buffer import Transitions

IS_DONE = {None: False} | {name: bool(DONE[number]) for number, name in ENDINGS.items()}
STALL = Words(
    "It takes a stall for a death. Could the snake have earned more, had we let it play on?",
    "它把停滞当成了死亡。如果让蛇继续玩下去，它还能得到奖励吗？",
)
SAMPLES, SIZE = 1000, 4


def check_buffer(yours: Any) -> None:
    rng = np.random.default_rng(0)
    length = len(yours.Buffer(20))
    require(
        length == 0,
        f"A new buffer is empty, but its length is {length}.",
        f"新的经验池是空的，它的长度却是 {length}。",
    )
    for capacity, count in ((20, 5), (20, 20), (20, 47), (9, 10)):
        buffer = _filled(yours, capacity, count)
        for size in (1, 3, 5):
            _check_sample(buffer, size, rng)
        samples = [_numbers(buffer, SIZE, rng) for _ in range(SAMPLES)]
        _check_chances(samples, range(max(0, count - capacity), count))
    first, again, other = (
        [_numbers(buffer, SIZE, rng) for _ in range(5)]
        for rng in map(np.random.default_rng, (1, 1, 2))
    )
    require(
        first == again and first != other,
        "The same seed must give the same samples, and another seed others. Draw them with `rng`.",
        "相同的种子应当抽到相同的经验，不同的种子抽到不同的经验。请用 `rng` 来抽取。",
    )
    for field in ("state", "next_state"):
        buffer, transition = yours.Buffer(20), _numbered(0)
        buffer.push(transition)
        getattr(transition, field)[:] = -1
        require(
            np.array_equal(getattr(buffer.sample(1, rng)[0], field), getattr(_numbered(0), field)),
            f"It keeps a reference: if the caller reuses the array `{field}`, the memory changes.",
            f"它保存的是引用：调用者一旦重复使用数组 `{field}`，存下的经验就变了。",
        )


def _filled(yours: Any, capacity: int, count: int) -> Any:
    buffer = yours.Buffer(capacity)
    require(
        len(buffer) == 0,
        "A new buffer holds the transitions of an earlier one.",
        "新的经验池里有上一个经验池的经验。",
    )
    for number in range(count):
        buffer.push(_numbered(number))
    length = len(buffer)
    require(
        length <= capacity,
        f"It grows to {length}, with a capacity of {capacity}.",
        f"容量是 {capacity}，它却增长到了 {length}。",
    )
    require(
        length == min(count, capacity),
        f"Its length is {length} after {count} pushes.",
        f"存入 {count} 条之后，它的长度是 {length}。",
    )
    return buffer


def _check_sample(buffer: Any, size: int, rng: np.random.Generator) -> None:
    length, sample = len(buffer), buffer.sample(size, rng)
    require(
        len(buffer) == length,
        "Sampling removes transitions, which should be used again.",
        "抽样删掉了经验，而它们本应被再次使用。",
    )
    is_list = isinstance(sample, list) and all(isinstance(each, Transition) for each in sample)
    require(
        is_list and len(sample) == size,
        f"A sample of {size} is a list of {size} Transitions.",
        f"抽取 {size} 条，应当得到含 {size} 个 Transition 的列表。",
    )
    for each in sample:
        field = _differing_field(each, _numbered(int(each.reward)))
        require(
            not field,
            f"A transition comes back with another `{field}` than it had.",
            f"抽出的经验，其 `{field}` 与存入时不同。",
        )


def _check_chances(samples: list[list[int]], stored: range) -> None:
    """Each transition must be as likely as any other, and so must each pair in one batch."""
    times = Counter(number for sample in samples for number in sample)
    require(
        any(sample != samples[0] for sample in samples),
        "Every sample is the same, although `rng` gives new numbers.",
        "`rng` 每次给出新的数，抽到的经验却总是一样。",
    )
    require(
        min(times) >= stored[0],
        "When it is full, it does not drop the oldest.",
        "存满之后，它丢掉的不是最旧的经验。",
    )
    require(
        len(times) == len(stored),
        "Some of the stored transitions are never drawn.",
        "有些存下的经验永远不会被抽到。",
    )
    require(
        all(abs(each * len(stored) / times.total() - 1) < 0.35 for each in times.values()),
        "Some are drawn far more often than others.",
        "有些经验被抽到的次数比别的多得多。",
    )
    pairs = Counter(pair for sample in samples for pair in combinations(sorted(sample), 2))
    require(
        sum(pairs[number, number] for number in stored) < 1.5 * pairs.total() / len(stored),
        "A batch holds copies of one transition too often. Draw each one on its own.",
        "一批里出现同一条经验的副本太频繁了。每一条都要单独抽取。",
    )
    together = [pairs[pair] for pair in combinations(stored, 2)]
    require(
        min(together) > 0.1 * np.mean(together),
        "Some transitions come together, as neighbours do, and others never. Draw each on its own.",
        "有些经验总是一起出现（比如相邻的），有些却从不同时出现。每一条都要单独抽取。",
    )


def _numbered(n: int) -> Transition:
    state, next_state = np.full(3, n + 0.25, np.float32), np.full(3, n + 0.5, np.float32)
    return Transition(state, n % 4, float(n), next_state, n % 3 == 0, 1 + n % 2)


def _numbers(buffer: Any, size: int, rng: np.random.Generator) -> list[int]:
    return [int(each.reward) for each in buffer.sample(size, rng)]


def _differing_field(one: Transition, other: Transition) -> str | None:
    for name in Transition._fields:
        a, b = np.array(getattr(one, name), float), np.array(getattr(other, name), float)
        if a.shape != b.shape or not abs(a - b).max() < 1e-4:
            return name
    return None


def check_done(yours: Any) -> None:
    death = Words("After a death nothing more can be earned.", "死亡之后不可能再得到任何奖励。")
    for ending, otherwise in {
        None: Words(
            "It calls a game done that is still going on.", "游戏还在继续，它却说已经终结。"
        ),
        "wall": death,
        "body": death,
        "win": Words(
            "What could the snake still earn, once it has filled the board?",
            "蛇填满棋盘之后，还能得到什么呢？",
        ),
        "stall": STALL,
    }.items():
        done = yours.is_done(ending)
        require(
            done in (True, False),
            f"It returned {done!r} for {ending!r}, not True or False.",
            f"对于 {ending!r}，它返回了 {done!r}，而不是 True 或 False。",
        )
        if done != IS_DONE[ending]:
            raise Mistake(otherwise)


def check_n_step(yours: Any) -> None:
    cases: list[list[str | None]] = [[None] * 3, [None], [None] * 5, [None, None, "body"]]
    cases += [[None, "wall", None], ["win", None, None], [None, "stall", None, "wall"]]
    cases += [["wall", None, "stall"], [None, "body", None], ["stall"]]
    for endings, gamma in zip(cases, (0.5, 0.9) * 5, strict=True):
        transition = yours.n_step_transition(_steps(endings), gamma)
        require(
            isinstance(transition, Transition),
            "It must return a Transition.",
            "它应当返回一个 Transition。",
        )
        right = _by_the_project(_steps(endings), gamma)
        if field := _differing_field(transition, right):
            example = Words(f"The steps' endings were {endings}.", f"各步的结局是 {endings}。")
            raise Mistake(_fault_of_n_step(field, transition, right, endings, gamma) + example)


def _steps(endings: list[str | None]) -> list[Step]:
    """Their rewards are of both signs, and none equals an action."""
    steps = [Step(*_numbered(n)[:4], ending) for n, ending in enumerate(endings, 2)]
    return [step._replace(reward=(1.5 + n * n) * (-1) ** n) for n, step in enumerate(steps)]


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
) -> Words:
    if field == "reward":
        return _fault_of_sum(got.reward, _steps(endings), gamma)
    if field == "done" and endings[int(right.steps) - 1] == "stall":
        return STALL
    if field in ("state", "action"):
        return Words(
            f"Its `{field}` is not that of the move whose Q-value is to be learned.",
            f"它的 `{field}` 不属于要学习 Q 值的那一步。",
        )
    if field == "steps":
        return Words(
            "Its `steps` is not the number of rewards that were added up.",
            "它的 `steps` 不是加起来的奖励的个数。",
        )
    return Words(
        f"Its `{field}` does not belong to the last move whose reward was added.",
        f"它的 `{field}` 不属于计入了奖励的最后一步。",
    )


def _fault_of_sum(got: float, steps: list[Step], gamma: float) -> Words:
    unending = [step._replace(ending=None) for step in steps]
    for wrong, english, chinese in (
        (
            _by_the_project(steps, 1).reward,
            "Later rewards count as much as the first one.",
            "后面的奖励和第一个奖励分量一样。",
        ),
        (
            gamma * _by_the_project(steps, gamma).reward,
            "Even the first reward is discounted.",
            "连第一个奖励也打了折扣。",
        ),
        (
            _by_the_project(unending[::-1], gamma).reward,
            "It discounts in the wrong order.",
            "它打折扣的顺序反了。",
        ),
        (
            _by_the_project(unending, gamma).reward,
            "It adds rewards from the next game.",
            "它加上了下一局的奖励。",
        ),
    ):
        if np.isclose(got, wrong):
            return Words(english, chinese)
    return Words(
        "Its reward is not the discounted sum up to and including the game's last move.",
        "它的奖励不是到这一局最后一步（含）为止的折扣总和。",
    )
