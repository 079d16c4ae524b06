"""One game as the window holds it: played by a model, a script or a person, or replayed."""

import math
from collections import deque

import numpy as np

from dqn_snake.game.engine import REVERSE, TURNED, Boards
from dqn_snake.game.labels import Inputs
from dqn_snake.game.records import TAKEN, Record
from dqn_snake.inputs import Size
from dqn_snake.policy import Player, Policy
from dqn_snake.progress import progress_bar
from env_snake import EVALUATION

KEPT_STATES = 1000  # a large picture for every move of a long game would fill the memory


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

    def play_out(self) -> "Replay":
        self.seek(len(self.record.headings))
        return self

    def summary(self) -> str:
        moves = len(self.record.headings)
        score, ending = self.record.position(moves).score[0], self.record.ending or "unfinished"
        return f"{ending} after {moves:,} moves, score {score:,}"


class LiveGame(Replay):
    """A game whose record grows as it is played. It is evaluate_dqn.py's game of that number."""

    player: Player

    def __init__(self, player: Player, board: Size, seed: int, number: int) -> None:
        self.player, self.policy, self.numbers = player, Policy(player), np.array([number])
        self.envs = player.make_envs(
            [board], paid=True, seed=seed, purpose=EVALUATION, first_game=number
        )
        super().__init__(Record.begin(self.envs.boards))
        self.total_reward = 0.0
        self.history: list[np.ndarray] = []  # the player's values before each move
        self.states: deque[np.ndarray] = deque(maxlen=KEPT_STATES)  # the latest that it was shown
        self.inputs: tuple[Inputs, ...] = self.envs.observation.inputs
        self._look()

    @property
    def at_present(self) -> bool:
        return self.move == len(self.record.headings)

    @property
    def boards(self) -> Boards:
        return self.envs.boards if self.at_present else super().boards

    @property
    def values(self) -> np.ndarray | None:
        return None if self.at_end else self.history[self.move]

    @property
    def state(self) -> np.ndarray | None:
        """What the player was given in the position shown, unless that is too long ago."""
        ago = len(self.record.headings) - self.move
        return self.states[-1 - ago] if ago < len(self.states) else None

    def input_names(self) -> tuple[Inputs, ...]:
        """The observation's names, until a state shows that SnakeEnv makes states of its own."""
        if self.inputs:
            observed = np.asarray(self.envs.observation.function(self.envs.boards)[0], np.float32)
            if not np.array_equal(observed, self.states[-1][-len(observed) :]):
                self.inputs = ()
        return self.inputs

    def forward(self) -> None:
        if self.at_present and not self.at_end:
            self.total_reward += float(self.envs.move(np.array([self._choose()])).rewards[0])
            Record.note_moves([self.record], self.envs.boards)
            self._look()
        super().forward()

    def play_out(self) -> Replay:
        shape = "{percentage:3.0f}% filled|{bar}| {elapsed}"
        with progress_bar(total=math.prod(self.record.board), bar_format=shape) as bar:
            while not self.at_end:
                self.forward()
                if self.move % 200 == 0:
                    bar.update(self.boards.length[0] - bar.n)
        return self

    def chosen_heading(self) -> int:
        """Where the player would go from the position shown."""
        asked = self.action_headings()[self.history[self.move].argmax()]
        return TAKEN[self.boards.heading[0], asked]

    def action_headings(self) -> list[int]:
        """The heading that each action asks for in the position shown."""
        turns = self.envs.observation.turns
        return TURNED[self.boards.heading[0]].tolist() if turns else list(range(4))

    def summary(self) -> str:
        reward = f", total reward {self.total_reward:,.1f}" if self.envs.reward else ""
        return super().summary() + reward

    def _look(self) -> None:
        self.states.append(self.envs.states[0])
        self.history.append(self.policy.values(self.envs, self.numbers)[0].copy())

    def _choose(self) -> int:
        return int(self.history[-1].argmax())


class HumanGame(LiveGame):
    """A person steers. The player only looks on, to give hints."""

    def __init__(self, player: Player, board: Size, seed: int, number: int) -> None:
        super().__init__(player, board, seed, number)
        self.turns: deque[int] = deque()  # pressed and not yet taken, one for each move

    def steer(self, heading: int) -> None:
        last = self.turns[-1] if self.turns else self.envs.boards.heading[0]
        if heading not in (last, REVERSE[last]):
            self.turns.append(heading)

    def summary(self) -> str:
        return Replay.summary(self)  # the reward means nothing to a person

    def _choose(self) -> int:
        heading = self.turns.popleft() if self.turns else self.envs.boards.heading[0]
        return self.action_headings().index(heading)
