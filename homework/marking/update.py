"""The check of the update. A usual mistake is known by the change that it makes to the weights."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from given import Batch
from marking.reference import (
    BROADCAST,
    RATE,
    ROWS,
    WHOLE_COLUMNS,
    new_batch,
    new_network,
    same,
    update_of,
    weights_of,
)
from marking.torch_errors import run_with_hints
from marking.verdict import Mistake, Words, require


def check_update(yours: Any) -> None:
    function, spare, q_net = yours.update_network, new_network(), new_network()
    optimizer = torch.optim.SGD(spare.parameters(), 0)
    run_with_hints(
        lambda batch: function(batch, batch.reward.clone(), spare, optimizer), new_batch()
    )

    optimizer = torch.optim.SGD(q_net.parameters(), RATE)
    for is_first, size in ((True, ROWS), (False, ROWS), (False, 7)):
        batch, targets, before = new_batch(size), torch.randn(size), copy.deepcopy(q_net)
        loss = function(copy.deepcopy(batch), targets.clone(), q_net, optimizer)
        change = weights_of(q_net) - weights_of(before)
        right, right_loss = update_of(batch, targets, before)
        if not same(change, right):
            require(
                size == ROWS,
                "It is only right for one size of batch.",
                "它只在一种批大小下是对的。",
            )
            require(
                is_first,
                "The first update is right, but its gradient is still in the second.",
                "第一次更新是对的，但它的梯度还留在第二次更新里。",
            )
            raise Mistake(_fault(change, batch, targets, before))
        kind = type(loss).__name__
        require(
            isinstance(loss, float),
            f"It returned {kind}, and not a float.",
            f"它返回了 {kind}，而不是 float。",
        )
        require(
            abs(loss / right_loss - 1) < 1e-3,
            "It must return the loss from before the step.",
            "它应当返回更新之前的损失。",
        )


def _fault(change: Tensor, batch: Batch, targets: Tensor, q_net: nn.Module) -> Words:
    def step(wrong_batch: Batch = batch, wrong_targets: Tensor = targets) -> Tensor:
        return update_of(wrong_batch, wrong_targets, q_net)[0]

    right = step()
    greedy = batch._replace(action=q_net(batch.state).argmax(dim=1))
    row, column = torch.cartesian_prod(torch.arange(ROWS), torch.arange(ROWS)).T
    every_pair = batch._replace(state=batch.state[row], action=batch.action[column])
    all_with_all = Words(
        "Every Q-value is compared with every target.", "每个 Q 值都与所有目标做了比较。"
    )
    for wrong, fault in (
        (0 * right, Words("The weights have not changed.", "权重没有变化。")),
        (step(batch, targets.mean().repeat(ROWS)), BROADCAST + all_with_all),
        (step(every_pair, targets[column]), WHOLE_COLUMNS),
        (step(every_pair, targets[row]), WHOLE_COLUMNS),
        (
            ROWS * right,
            Words(
                "The squared errors are added up, so a larger batch takes a larger step.",
                "平方误差被加了起来，所以批越大，步子越大。",
            ),
        ),
        (
            step(greedy),
            Words(
                "It trains the best action, not the one taken.",
                "它训练的是最佳动作，而不是实际做的动作。",
            ),
        ),
        (
            step(batch._replace(state=batch.next_state)),
            Words("It trains the Q-values of the next state.", "它训练的是下一个状态的 Q 值。"),
        ),
        (
            step(batch, batch.reward),
            Words("It learns the rewards, and not the targets.", "它学的是奖励，而不是目标。"),
        ),
    ):
        if same(change, wrong):
            return fault
    return Words(
        "The step is not that of the mean squared error of the actions that were taken.",
        "这一步更新不是按实际所做动作的均方误差走的。",
    )
