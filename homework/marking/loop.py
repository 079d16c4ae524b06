"""The check of the training loop. It gets a stand-in for the game and one for the agent."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

from given import Plan, Step
from marking.verdict import require

PLANS = (
    Plan(moves=60, exploring_moves=40, warmup=12, update_every=3, renew_every=10),
    Plan(moves=43, exploring_moves=50, warmup=9, update_every=1, renew_every=7),
)
ENDINGS = {5: "wall", 14: "stall", 15: "body", 23: "win", 30: "stall", 37: "wall"}  # by move


def check_loop(yours: Any) -> None:
    for plan in PLANS:
        game = WatchingGame(plan)
        agent = WatchingAgent(game, plan)
        yours.train_loop(game, agent, plan)
        require(
            game.moves == plan.moves,
            f"It makes {game.moves} moves, but the plan has {plan.moves}.",
            f"它走了 {game.moves} 步，而计划是 {plan.moves} 步。",
        )
        agent.check_last_move()


class WatchingGame:
    """No state of it comes twice, so a stale one is seen."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.moves = 0
        self.state: np.ndarray | None = None  # while a game goes on
        self.chosen: int | None = None  # the agent's action, until it is made
        self.last: Step | None = None

    def reset(self) -> np.ndarray:
        require(
            self.state is None or self.moves == 0,
            "It starts a new game although the last one is not over.",
            "上一局还没有结束，它就开始了新的一局。",
        )
        self.state = np.full(10, self.moves + 0.5, np.float32)
        return self.state.copy()

    def step(self, action: int) -> tuple[np.ndarray, float, str | None]:
        state = self.current_state()
        require(
            self.chosen is not None and action == self.chosen,
            "It makes a move that the agent has not just chosen.",
            "它走的这一步不是智能体刚刚选的。",
        )
        self.moves, self.chosen = self.moves + 1, None
        require(
            self.moves <= self._plan.moves,
            f"It makes more than the plan's {self._plan.moves} moves.",
            f"它走的步数超过了计划的 {self._plan.moves} 步。",
        )
        next_state, ending = np.full(10, self.moves, np.float32), ENDINGS.get(self.moves)
        self.last = Step(state, action, self.moves - 20.25, next_state, ending)
        self.state = None if ending else next_state
        return next_state.copy(), self.last.reward, ending

    def current_state(self) -> np.ndarray:
        ending = ENDINGS.get(self.moves)
        require(
            self.moves or self.state is not None,
            "It plays before it has started a game.",
            "它还没有开始一局就开始走了。",
        )
        require(
            self.state is not None,
            f"It plays on after the ending {ending!r}, without starting a new game.",
            f"出现结局 {ending!r} 之后，它没有开始新的一局就继续走了。",
        )
        return np.array(self.state)


class WatchingAgent:
    """The one weight of its main network counts the updates, so a copy of it shows its age."""

    def __init__(self, game: WatchingGame, plan: Plan) -> None:
        self.q_net = nn.Linear(1, 1, bias=False)
        nn.init.zeros_(self.q_net.weight)
        self.target_net = copy.deepcopy(self.q_net)
        self._game, self._plan = game, plan
        self._stored = 0
        self._updates: list[int] = []  # the move of each

    def choose(self, state: np.ndarray, epsilon: float) -> int:
        self.check_last_move()
        move = self._game.moves + 1
        require(
            np.array_equal(state, self._game.current_state()),
            f"At move {move}, the agent is not shown the state that the game is in.",
            f"第 {move} 步，智能体看到的不是游戏当前的状态。",
        )
        require(
            np.isclose(epsilon, self._plan.epsilon(move)),
            f"At move {move}, epsilon is not the plan's. The first move has the number 1.",
            f"第 {move} 步的 epsilon 与计划不符。第一步的序号是 1。",
        )
        self._game.chosen = move % 4
        return self._game.chosen

    def remember(self, step: Step) -> None:
        require(
            isinstance(step, Step), "`remember` takes a Step.", "`remember` 接收的是一个 Step。"
        )
        self._stored += 1
        require(
            self._stored <= self._game.moves,
            "It stores a move twice, or before it is made.",
            "它把一步存了两次，或者还没走就存了。",
        )
        for name in Step._fields:
            require(
                np.array_equal(getattr(step, name), getattr(self._game.last, name)),
                f"The `{name}` that it stores for move {self._stored} is not that of this move.",
                f"它为第 {self._stored} 步存下的 `{name}` 不是这一步的。",
            )

    def learn(self) -> None:
        move = self._game.moves
        require(
            move > self._plan.warmup,
            f"It learns at move {move}, during a warm-up of {self._plan.warmup} moves.",
            f"预热有 {self._plan.warmup} 步，它却在第 {move} 步就学习了。",
        )
        require(
            self._stored == move,
            "It learns before it has stored the move.",
            "它还没有存下这一步就学习了。",
        )
        self._updates.append(move)
        with torch.no_grad():
            self.q_net.weight += 1

    def check_last_move(self) -> None:
        """Has all been done that follows a move?"""
        move, plan = self._game.moves, self._plan
        require(
            self._stored == move, f"It does not store move {move}.", f"它没有存下第 {move} 步。"
        )
        due = [n for n in range(plan.warmup + 1, move + 1) if n % plan.update_every == 0]
        require(
            self._updates == due,
            f"With a warm-up of {plan.warmup} and `update_every` {plan.update_every}, "
            f"it has learned at the moves {self._updates[-5:]} by the end of move {move}.",
            f"预热是 {plan.warmup} 步，`update_every` 是 {plan.update_every}，"
            f"而到第 {move} 步结束时，它学习的步号是 {self._updates[-5:]}。",
        )
        require(
            self.q_net.weight.item() == len(due),
            "The main network loses what it has learned. Which network is copied into which?",
            "主网络丢掉了学到的东西。应该把哪个网络复制给哪个？",
        )
        require(
            self.target_net.weight.data_ptr() != self.q_net.weight.data_ptr(),
            "The two networks share their weights, so the target moves with every update.",
            "两个网络共用同一份权重，所以目标会随每次更新而移动。",
        )
        renewed = move - move % plan.renew_every
        age = sum(n <= renewed for n in due) - self.target_net.weight.item()
        require(
            age <= 0,
            f"After move {move}, the target network lacks an update that it should have. "
            f"`renew_every` is {plan.renew_every}, and a move's update comes before its renewal.",
            f"第 {move} 步之后，目标网络缺少本应有的更新。"
            f"`renew_every` 是 {plan.renew_every}，同一步里要先学习，再更新目标网络。",
        )
        require(
            age == 0,
            f"It renews the target network at move {move}, with `renew_every` {plan.renew_every}.",
            f"`renew_every` 是 {plan.renew_every}，它却在第 {move} 步更新了目标网络。",
        )
