"""One game as the window holds it: played by a model, a script or a person, or replayed."""

from collections import deque

import numpy as np

from dqn_evaluation import Player, Policy
from dqn_snake.game.engine import REVERSE, TURNED, Boards
from dqn_snake.game.records import Record
from dqn_snake.inputs import Size
from env_snake import EVALUATION, VectorSnakeEnv
from snake_rewards import REWARDS


class Replay:
    """A record and a place in it. `boards` is the position after `move` moves."""

    player: Player | None = None

    def __init__(self, record: Record) -> None:
        self.record = record
        self.move = 0
        self._shown: tuple[int, Boards] | None = None

    @property
    def boards(self) -> Boards:
        if self._shown is None or self._shown[0] != self.move:
            self._shown = self.move, self.record.position(self.move)
        return self._shown[1]

    @property
    def at_end(self) -> bool:
        return self.record.ending is not None and self.move == len(self.record.headings)

    @property
    def values(self) -> np.ndarray | None:
        """The player's value of each action in the position shown."""
        return None

    def forward(self) -> None:
        self.seek(self.move + 1)

    def seek(self, move: int) -> None:
        """Go to any move that has been played."""
        self.move = max(0, min(move, len(self.record.headings)))

    def summary(self) -> str:
        moves = len(self.record.headings)
        score, ending = self.record.position(moves).score[0], self.record.ending or "unfinished"
        return f"{ending} after {moves:,} moves, score {score:,}"


class LiveGame(Replay):
    """A game whose record grows as it is played. It is evaluate_dqn.py's game of that number."""

    player: Player

    def __init__(self, player: Player, board: Size, seed: int, number: int) -> None:
        self.player, self.policy, self.numbers = player, Policy(player), np.array([number])
        reward = player.reward if player.reward in REWARDS else None
        self.envs = VectorSnakeEnv(
            [board], player.observation, reward, seed=seed, purpose=EVALUATION, first_game=number
        )
        super().__init__(Record.begin(self.envs.boards))
        self.total_reward = 0.0
        self.history = [self.policy.values(self.envs, self.numbers)[0].tolist()]

    @property
    def at_present(self) -> bool:
        return self.move == len(self.record.headings)

    @property
    def boards(self) -> Boards:
        return self.envs.boards if self.at_present else super().boards

    @property
    def values(self) -> np.ndarray | None:
        return None if self.at_end else np.array(self.history[self.move])

    def forward(self) -> None:
        if self.at_present and not self.at_end:
            self.total_reward += float(self.envs.move(np.array([self._choose()])).rewards[0])
            Record.note_moves([self.record], self.envs.boards)
            self.history.append(self.policy.values(self.envs, self.numbers)[0].tolist())
        super().forward()

    def action_headings(self) -> list[int]:
        """The heading that each action asks for in the position shown."""
        turns = self.envs.observation.turns
        return TURNED[self.boards.heading[0]].tolist() if turns else list(range(4))

    def summary(self) -> str:
        reward = f", total reward {self.total_reward:,.1f}" if self.envs.reward else ""
        return super().summary() + reward

    def _choose(self) -> int:
        return int(np.argmax(self.history[-1]))


class HumanGame(LiveGame):
    """A person steers. The player only looks on, to give hints."""

    def __init__(self, player: Player, board: Size, seed: int, number: int) -> None:
        super().__init__(player, board, seed, number)
        self.turns: deque[int] = deque()  # pressed and not yet taken, one for each move

    def steer(self, heading: int) -> None:
        last = self.turns[-1] if self.turns else self.envs.boards.heading[0]
        if heading not in (last, REVERSE[last]):
            self.turns.append(heading)

    def _choose(self) -> int:
        heading = self.turns.popleft() if self.turns else self.envs.boards.heading[0]
        return self.action_headings().index(heading)
