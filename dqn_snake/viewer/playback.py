"""One game as the window holds it: played by a model, a script or a person, or replayed."""

import copy
from collections import deque
from typing import NamedTuple

import numpy as np

from dqn_snake.baselines import Script
from dqn_snake.game.engine import Boards
from dqn_snake.game.geometry import REVERSE, TURNED, Point
from dqn_snake.game.labels import Inputs
from dqn_snake.game.records import TAKEN, Record
from dqn_snake.inputs import InputError, Size
from dqn_snake.policy import SLOTS, Player, Policy, one_thread
from dqn_snake.progress import progress_bar
from dqn_snake.viewer.course import Course
from env_snake import EVALUATION, ONLY, VectorSnakeEnv

KEPT_STATES = 1000  # a large picture for every move of a long game would fill the memory
NOBODY = Script("nobody", lambda envs: np.zeros((len(envs), 4)))  # looks on, if no model can


class Replay:
    """A record and a place in it. `boards` is the position after `move` of its moves."""

    player: Player | None = None
    origin: "LiveGame | None" = None  # the game that this one branched off, if its food was moved

    def __init__(self, record: Record, start: Boards | None = None) -> None:
        self.record, self.move = record, 0
        self._start = self._shown = 0, record.position(0) if start is None else start
        self._course: Course | None = None

    @property
    def boards(self) -> Boards:
        """Played on from the position that was last shown, unless that lies ahead."""
        move, boards = self._shown if self._shown[0] <= self.move else self._start
        if move < self.move:
            boards = boards.take(ONLY)
            self.record.play_on(boards, move, self.move)
            self._shown = self.move, boards
        return boards

    @property
    def course(self) -> Course:
        if self._course is None or len(self._course.on_lane) < len(self.record.headings):
            self._course = Course(self.record, self.origin.course.lanes if self.origin else None)
        return self._course

    @property
    def moves_made(self) -> int:
        """Up to the position shown, with those before the food was moved."""
        return self.move + (self.origin.moves_made if self.origin else 0)

    @property
    def at_end(self) -> bool:
        return self.record.ending is not None and self.move == len(self.record.headings)

    def forward(self) -> None:
        self.seek(self.move + 1)

    def seek(self, move: int) -> None:
        """Go to any move that has been played."""
        self.move = max(0, min(move, len(self.record.headings)))

    def play_out(self) -> "Replay":
        self.seek(len(self.record.headings))
        return self

    def summary(self) -> str:
        end = Replay.play_out(copy.copy(self))
        ending, moved = self.record.ending or "unfinished", ", food moved" * bool(self.origin)
        return f"{ending} after {end.moves_made:,} moves, score {end.boards.score[0]:,}{moved}"


class Seen(NamedTuple):
    """All that a player had to go on before one move."""

    state: np.ndarray
    memory: np.ndarray | None  # of a recurrent network


class Choices(NamedTuple):
    """For each move of a game: the player's value of each action, and the action that it chose."""

    values: list[np.ndarray]
    actions: list[int]


class LiveGame(Replay):
    """A game whose record grows as it is played. It is evaluate_dqn.py's game of that number."""

    player: Player

    def __init__(self, player: Player, board: Size, seed: int, number: int) -> None:
        self.player, self.number = player, number
        envs = player.make_envs(
            [board], paid=True, seed=seed, purpose=EVALUATION, first_game=number
        )
        self.inputs: tuple[Inputs, ...] = envs.observation.inputs
        self._begin(envs)

    @property
    def at_present(self) -> bool:
        return self.move == len(self.record.headings)

    @property
    def boards(self) -> Boards:
        return self.envs.boards if self.at_present else super().boards

    @property
    def action(self) -> int | None:
        """The player's choice in the position shown."""
        return None if self.at_end else self.choices.actions[self.move]

    @property
    def values(self) -> np.ndarray | None:
        """The player's value of each action there."""
        return None if self.at_end else self.choices.values[self.move]

    @property
    def seen(self) -> Seen | None:
        """What the player was given there, unless that is too long ago."""
        ago = len(self.record.headings) - self.move
        return self._seen[-1 - ago] if ago < len(self._seen) else None

    def input_names(self) -> tuple[Inputs, ...]:
        """The observation's names, until a state shows that SnakeEnv makes states of its own."""
        if self.inputs:
            observed = np.asarray(self.envs.observation.function(self.envs.boards)[0], np.float32)
            if not np.array_equal(observed, self._seen[-1].state[-len(observed) :]):
                self.inputs = ()
        return self.inputs

    def forward(self) -> None:
        if self.record.ending is None and self.at_present:
            outcome = self.envs.move(np.array([self._next_action()]))
            self.total_reward += float(outcome.rewards[0])
            Record.note_moves([self.record], self.envs.boards)
            self._look()
        super().forward()

    def play_out(self) -> Replay:
        shape = "{percentage:3.0f}% filled|{bar}| {elapsed}"
        with one_thread(), progress_bar(total=self.record.open_cells, bar_format=shape) as bar:
            while not self.at_end:
                self.forward()
                if self.move % 200 == 0:
                    bar.update(self.boards.length[0] - bar.n)
        replayed = self.record.position(self.move)
        for part in (Boards.life, Boards.food_map):
            if replayed.moves[0] != self.move or not np.array_equal(
                part(replayed), part(self.boards)
            ):
                raise InputError(
                    "this game left the rules, so its picture would show another; "
                    "write your change as an entry of RULES, as docs/tinkering.md shows"
                )
        return self

    def with_food_at(self, point: Point) -> "LiveGame":
        """A game that goes on from the position shown, with the nearest food moved to a free cell.

        This one stays as it is, since its record could not tell of a food that moves. What the
        player has seen before stays too: its memory, and the older frames of its state.
        """
        seen, envs = self.seen, copy.deepcopy(self.envs)
        assert seen
        envs.boards.put(ONLY, self.boards)
        envs.boards.put_food(0, point)
        envs.observe_afresh(ONLY)
        if self.moves_made:
            older = len(seen.state) - len(seen.state) // envs.observation.frames
            envs.states[0, :older] = seen.state[:older]
        branch = copy.copy(self)
        branch.origin = self.origin if self.origin and self.move == 0 else self
        branch._begin(envs, seen.memory)
        return branch

    def chosen_heading(self) -> int:
        """Where the player would go from the position shown."""
        asked = self.action_headings()[self.choices.actions[self.move]]
        return TAKEN[self.boards.heading[0], asked]

    def action_headings(self) -> list[int]:
        """The heading that each action asks for in the position shown."""
        turns = self.envs.observation.turns
        return TURNED[self.boards.heading[0]].tolist() if turns else list(range(4))

    def summary(self) -> str:
        paid = self.envs.reward and not self.origin
        return super().summary() + (f", total reward {self.total_reward:,.1f}" if paid else "")

    def _begin(self, envs: VectorSnakeEnv, memory: np.ndarray | None = None) -> None:
        super().__init__(Record.begin(envs.boards), envs.boards.take(ONLY))
        self.envs, self.total_reward = envs, 0.0
        self.policy, self.choices = Policy(self.player), Choices([], [])
        if memory is not None:
            self.policy.actors[0].memory[:] = memory
        self._seen: deque[Seen] = deque(maxlen=KEPT_STATES)
        self._look()

    def _look(self) -> None:
        memories = (actor.memory[self.number % SLOTS].copy() for actor in self.policy.actors)
        self._seen.append(Seen(self.envs.states[0], next(memories, None)))
        if self.record.ending is None:
            (values,) = self.policy.values(self.envs, np.array([self.number]))
            self.choices.values.append(values.copy())
            self.choices.actions.append(int(values.argmax()))

    def _next_action(self) -> int:
        return self.choices.actions[-1]


class HumanGame(LiveGame):
    """A person steers. The player only looks on, to give hints."""

    @property
    def has_hints(self) -> bool:
        return self.player.name != NOBODY.name

    def steer(self, heading: int) -> None:
        last = self.turns[-1] if self.turns else self.envs.boards.heading[0]
        if heading not in (last, REVERSE[last]):
            self.turns.append(heading)

    def summary(self) -> str:
        return Replay.summary(self)  # the reward means nothing to a person

    def _begin(self, envs: VectorSnakeEnv, memory: np.ndarray | None = None) -> None:
        super()._begin(envs, memory)
        self.turns: deque[int] = deque()  # pressed and not yet taken, one for each move

    def _next_action(self) -> int:
        heading = self.turns.popleft() if self.turns else self.envs.boards.heading[0]
        return self.action_headings().index(heading)
