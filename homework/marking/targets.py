"""The checks of the targets.

A usual mistake is known by its result: the project's agent gives the same, when it is handed a
batch or a network that has been changed to match.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from given import Batch
from marking.reference import (
    BROADCAST,
    GAMMA,
    ROWS,
    WHOLE_COLUMNS,
    new_batch,
    new_network,
    same,
    targets_of,
)
from marking.torch_errors import run_with_hints
from marking.verdict import Mistake, Words, require

Answer = Callable[[Batch, float], Any]  # it takes a batch and gamma
Guess = tuple[Tensor, str, str]  # what a mistake would give, and its hint in both languages


def check_target(yours: Any) -> None:
    function, target_net = yours.dqn_target, new_network()
    _check(lambda batch, gamma: function(batch, target_net, gamma), target_net, target_net)


def check_double(yours: Any) -> None:
    function, q_net, target_net = yours.double_target, new_network(), new_network()
    _check(lambda batch, gamma: function(batch, q_net, target_net, gamma), q_net, target_net)


def _check(answer: Answer, chooser: nn.Module, valuer: nn.Module) -> None:
    batch = new_batch()
    given = copy.deepcopy(batch)
    got = run_with_hints(lambda some: answer(some, GAMMA), given)
    kind = type(got).__name__
    require(
        torch.is_tensor(got),
        f"It returned {kind}, and not a tensor.",
        f"它返回了 {kind}，而不是张量。",
    )
    if got.shape == (ROWS, ROWS):
        values = _values(answer, batch)
        is_repeated = (values == values[:1]).all() or (values == values[:, :1]).all()
        raise Mistake(BROADCAST if is_repeated else WHOLE_COLUMNS)
    require(
        got.shape == (ROWS,),
        f"The shape is {tuple(got.shape)}, for {ROWS} transitions.",
        f"经验有 {ROWS} 条，结果的形状却是 {tuple(got.shape)}。",
    )
    require(
        all(map(torch.equal, given, batch)),
        "It changes the batch, which is needed again.",
        "它改动了这批经验，而之后还要用到它们。",
    )
    if not same(got, targets_of(batch, chooser, valuer)):
        raise Mistake(_fault(answer, got, batch, chooser, valuer))
    require(
        not got.requires_grad,
        "A gradient can flow through the target, and would move it.",
        "梯度可以流过目标，训练会因此改变它。",
    )
    require(
        same(answer(given, 0.5), targets_of(batch, chooser, valuer, 0.5)),
        "It does not use the `gamma` that it is given.",
        "它没有使用传给它的 `gamma`。",
    )


def _values(answer: Answer, batch: Batch) -> Tensor:
    """What the answer takes each next state to be worth: its target with nothing else in it."""
    zeros = torch.zeros(ROWS)
    return answer(copy.deepcopy(batch)._replace(reward=zeros, done=zeros, steps=zeros + 1), 1.0)


def _fault(
    answer: Answer, got: Tensor, batch: Batch, chooser: nn.Module, valuer: nn.Module
) -> Words:
    for wrong, english, chinese in _wrong_sums(batch, chooser, valuer):
        if same(got, wrong):
            return Words(english, chinese)
    values = _values(answer, batch)
    for wrong, english, chinese in _wrong_values(batch, chooser, valuer):
        if same(values, wrong):
            return Words(english, chinese)
    alone = [answer(Batch(*(column[n, None] for column in batch)), GAMMA) for n in range(ROWS)]
    if not same(got, torch.cat([target.reshape(-1) for target in alone])):
        return Words(
            "A target depends on other rows of the batch. Over which dimension do you look?",
            "一条经验的目标受到了这一批里其他行的影响。你是沿哪一维查找的？",
        )
    return Words(
        "The values are wrong. Work out one transition by hand, and compare.",
        "数值不对。请手算一条经验，再比较一下。",
    )


def _wrong_sums(batch: Batch, chooser: nn.Module, valuer: nn.Module) -> Iterator[Guess]:
    alive, zeros = 1 - batch.done, torch.zeros(ROWS)
    one_step = batch._replace(steps=zeros + 1)
    changes: list[tuple[dict[str, Tensor], str, str]] = [
        (
            {"done": zeros},
            "It counts on a future after the game is done.",
            "游戏终结后，它仍然计入未来。",
        ),
        (
            {"done": alive},
            "It keeps the future only where the game is done.",
            "它只在游戏终结时才计入未来。",
        ),
        (
            {"reward": batch.reward * alive},
            "It drops the reward of a game's last move.",
            "它丢掉了一局最后一步的奖励。",
        ),
        ({"reward": zeros}, "It leaves out the reward.", "它漏掉了奖励。"),
        ({"steps": zeros}, "The future is not discounted.", "未来的价值没有打折扣。"),
        (
            {"next_state": batch.state},
            "It values the state before the move.",
            "它估计的是这一步之前的状态。",
        ),
    ]
    for change, english, chinese in changes:  # alone, or together with the mistake after this loop
        for base in (batch, one_step):
            yield targets_of(base._replace(**change), chooser, valuer), english, chinese
    yield (
        targets_of(one_step, chooser, valuer),
        "It discounts once, although the next state may lie several `steps` ahead.",
        "它只打了一次折扣，可是下一个状态可能在好几步（`steps`）之后。",
    )


def _wrong_values(batch: Batch, chooser: nn.Module, valuer: nn.Module) -> list[Guess]:
    with torch.no_grad():
        choosers, valuers = chooser(batch.next_state), valuer(batch.next_state)
        earlier = chooser(batch.state)
    rows = torch.arange(ROWS)
    guesses = [
        (
            choosers.argmax(dim=1).float(),
            "It takes the number of the best action for its Q-value.",
            "它把最佳动作的序号当成了它的 Q 值。",
        ),
        (
            valuers[rows, choosers.argmin(dim=1)],
            "It values the worst action.",
            "它估计的是最差的动作。",
        ),
        (
            valuers.mean(dim=1),
            "It takes the mean of all actions, and not the best.",
            "它取的是所有动作的平均值，而不是最好的那个。",
        ),
        (
            valuers[rows, batch.action],
            "It values the action that was taken, and not the best next one.",
            "它估计的是已经做过的动作，而不是下一步最好的动作。",
        ),
        (
            valuers[rows, earlier.argmax(dim=1)],
            "It chooses the action in the state before the move.",
            "它是在这一步之前的状态里选动作的。",
        ),
    ]
    if chooser is valuer:
        return guesses
    return [
        *guesses,
        (
            valuers.amax(dim=1),
            "The target network both chooses and values, as in plain DQN.",
            "目标网络既选动作又估值，和普通 DQN 一样。",
        ),
        (
            choosers.amax(dim=1),
            "The main network both chooses and values the next action.",
            "主网络既选下一个动作又给它估值。",
        ),
        (
            choosers[rows, valuers.argmax(dim=1)],
            "The two networks have each other's jobs.",
            "两个网络的分工弄反了。",
        ),
    ]
