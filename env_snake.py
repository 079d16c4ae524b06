"""The game as a learner meets it: `SnakeEnv` for one board, `VectorSnakeEnv` for many.

`VectorSnakeEnv._play` is the way from an action to a reward and the next state. It calls on
- the rules: `ending_of` and `make_move` in dqn_snake/game/moves.py;
- the reward: a function in snake_rewards.py;
- the state: a function in snake_observations.py.

`--preset tutorial` trains on `SnakeEnv`, so an edit to its `step` or `_get_state` counts there.
"""

import copy
import operator
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dqn_snake.game import geometry
from dqn_snake.game.checks import (
    check_actions,
    check_rewards,
    check_states,
    check_whole,
    wrong_actions,
)
from dqn_snake.game.engine import Boards, Move
from dqn_snake.game.groups import State
from dqn_snake.game.hazards import carry_out
from dqn_snake.game.moves import DONE, ENDINGS, PLAYING, RULE, STALL
from dqn_snake.game.own_rules import RULES
from dqn_snake.game.readonly import Cell, Cells, cannot_set, refuse
from dqn_snake.game.rules import PLAIN, START_LENGTH, Rules
from dqn_snake.game.starts import LateStarts
from dqn_snake.inputs import InputError, Size, check_board, check_name
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

TRAINING, VALIDATION, EVALUATION = range(3)  # no seed gives the same game in two of these
ONLY = np.array([0])  # the one board of a SnakeEnv
WINDOW = 800, 600  # pixels
# The tutorial's own class has its rules in these methods. Here the engine has them.
NEVER_CALLED = ("_move", "_is_alive", "_random_food")
FIXED = {"width", "height", "cell_size", "map_width", "map_height", "action_dim", "state_shape"}
FIXED |= {"walls", "wrap", "foods", "score", "UP", "DOWN", "LEFT", "RIGHT", "HEAD"}


class SnakeEnv:
    """One game of Snake. `width`, `height` and `cell_size` are pixels; `board` is cells.

    Until it is given a seed, each game is drawn with Python's `random`, as in the tutorial.
    """

    UP, DOWN, LEFT, RIGHT = geometry.UP, geometry.DOWN, geometry.LEFT, geometry.RIGHT
    HEAD = 0
    snake_speed = 15  # frames a second

    def __init__(
        self,
        width: int = 800,
        height: int = 600,
        cell_size: int = 20,
        *,
        board: Size | None = None,
        observation: str = "ten",
        reward: str | None = "tutorial",
        seed: int | None = None,
        walls: str = "",
        wrap: bool = False,
        foods: int = 1,
        rule: str = "",
    ) -> None:
        for name in NEVER_CALLED:
            if hasattr(self, name):
                raise _never_called(name)
        rules, cell_size = Rules(walls, wrap, foods, rule), check_whole("cell_size", cell_size, 1)
        board = rules.board if board is None else check_board(board)
        in_pixels = (
            check_whole("width", width, 1) // cell_size,
            check_whole("height", height, 1) // cell_size,
        )
        if board is None:
            board = in_pixels
        elif (width, height) == WINDOW or board == in_pixels:
            width, height = board[0] * cell_size, board[1] * cell_size
        else:
            raise InputError("the board or the map gives the size, so leave out width and height")
        self.map_width, self.map_height = check_board(board)
        self.width, self.height, self.cell_size = width, height, cell_size
        self.batch = VectorSnakeEnv([board], observation, reward, seed=seed, rules=rules)
        self.action_dim = self.batch.action_dim
        self._seeded = seed is not None
        self._window: Any = None

    def reset(
        self,
        *,
        seed: int | None = None,
        snake: Sequence[Any] | None = None,
        food: Any = None,
    ) -> np.ndarray:
        """Start a game, at random or from `snake` (head first) and `food`. Return its state."""
        if seed is None and not self._seeded:
            self.batch.reseed(ONLY, random.getrandbits(64))
        self.batch.reset(seed, snake=snake, food=food)
        self._seeded |= seed is not None
        return self._get_state()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, dict[str, Any]]:
        """Make one move. Return the state, the reward, whether the game is over, and info."""
        try:
            actions = np.array([operator.index(action)], np.int64)
        except (TypeError, OverflowError):
            raise wrong_actions(repr(action), self.action_dim) from None
        move, rewards = self.batch._play(actions)
        reward, ending = rewards.item(), move.ending.item()
        info = {"score": self.score, "truncated": ending == STALL, "ending": ENDINGS.get(ending)}
        return self._get_state(), reward, self.done, info

    def _get_state(self) -> np.ndarray:
        """The state that `reset` and `step` return. Override it to try your own."""
        return self.batch.states[0].copy()

    def render(self) -> None:
        """Draw the game, at most `snake_speed` times a second. The first call opens a window."""
        from dqn_snake.viewer.window import BoardWindow  # only now is pygame needed

        if self._window is None:
            self._window = BoardWindow((self.width, self.height))
        self._window.show(self.batch.boards, self.snake_speed)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        """Any copy, even a shallow one, has a game of its own and opens its own window."""
        return {**self.__dict__, "batch": copy.deepcopy(self.batch), "_window": None}

    def __setattr__(self, name: str, value: Any) -> None:
        """What is assigned either reaches the game or is refused."""
        if name in ("snake", "food"):
            refuse()
        if name in NEVER_CALLED:
            raise _never_called(name)
        if name not in FIXED or not (name in vars(self) or hasattr(SnakeEnv, name)):
            super().__setattr__(name, value)
        elif not hasattr(self, name) or not np.array_equal(value, getattr(self, name)):
            raise cannot_set(name)

    @property
    def state_shape(self) -> tuple[int, ...]:
        return np.shape(self._get_state())

    @property
    def snake(self) -> Cells:
        return Cells.at(self.batch.boards.snake(0))

    @property
    def food(self) -> Cell:
        """Of several, the nearest."""
        return Cells.at(self.batch.boards.food)[0]

    @property
    def foods(self) -> Cells:
        return Cells.at(self.batch.boards.foods(0))

    @property
    def walls(self) -> Cells:
        return Cells.at(self.batch.boards.wall_cells(0))

    @property
    def hazards(self) -> Cells:
        return Cells.at(self.batch.boards.hazard_cells(0))

    @property
    def wrap(self) -> bool:
        return self.batch.boards.rules(0).wrap

    @property
    def score(self) -> int:
        return self.batch.boards.games["length"].item() - START_LENGTH

    @property
    def direction(self) -> int:
        return self.batch.boards.games["heading"].item()

    @direction.setter
    def direction(self, heading: int) -> None:
        """Turn the head on the spot."""
        self.batch.boards.face(0, heading)
        self.batch.observe_afresh(ONLY)

    @property
    def done(self) -> bool:
        return self.batch.boards.games["ending"].item() != PLAYING

    @done.setter
    def done(self, over: bool) -> None:
        """A rule of your own may end the game."""
        if self.done and not over:
            raise InputError("a game that is over cannot go on; start the next with env.reset()")
        if over and not self.done:
            self.batch.boards.games["ending"] = RULE


def _never_called(name: str) -> InputError:
    return InputError(
        f"SnakeEnv never calls {name}, for the rules are in the engine; see 'A rule' in "
        "docs/tinkering.md, or rename the method if your own code calls it"
    )


class Outcome(NamedTuple):
    """What one step did. Every field has one entry per board."""

    next_states: np.ndarray  # where a game ended, its last state and not the next game's first
    rewards: np.ndarray
    dones: np.ndarray  # death or win: nothing more can be earned
    ended: np.ndarray  # done, or cut off by a stall or `max_moves`
    endings: np.ndarray  # PLAYING, WIN, WALL, BODY, STALL or RULE
    scores: np.ndarray


class VectorSnakeEnv:
    """Many games at once, one for each of `sizes`. `states` holds what each one shows now.

    `walls`, `wrap`, `foods` and `rule` hold for all boards. In their place, `rules` can list a
    `Rules` for each. `later` lists a size and rules for each, which it takes after `move_on`.
    """

    def __init__(
        self,
        sizes: Sequence[Size],
        observation: str = "ten",
        reward: str | None = "tutorial",  # None skips the work and gives zeros
        *,
        seed: int | None = None,
        purpose: int = TRAINING,
        first_game: int = 0,  # the number of the first board's game
        max_moves: int | None = None,
        late_starts: float = 0.0,
        walls: str = "",
        wrap: bool = False,
        foods: int = 1,
        rule: str = "",
        rules: Rules | Sequence[Rules] | None = None,
        later: Sequence[tuple[Size, Rules]] | None = None,
    ) -> None:
        self.observation = OBSERVATIONS[check_name("observation", observation, OBSERVATIONS)]
        self.reward = None if reward is None else REWARDS[check_name("reward", reward, REWARDS)]
        if not len(sizes):
            raise InputError("there must be at least one board")
        for_all = Rules(walls, wrap, foods, rule)
        if rules is not None and for_all != PLAIN:
            raise InputError("give either rules, or walls, wrap, foods and rule, but not both")
        self.names = f"the observation '{observation}'", f"the reward '{reward}'"
        self.purpose, self.first_game = purpose, check_whole("first_game", first_game, 0)
        self.max_moves = None if max_moves is None else check_whole("max_moves", max_moves, 0)
        if not 0 <= late_starts <= 1:
            raise InputError(f"late_starts is a share of the games, from 0 to 1, not {late_starts}")
        seeds = self._seeds(seed, len(sizes))
        self.boards = Boards(sizes, seeds, for_all if rules is None else rules, later)
        if self.observation.one_size and len({level.size for level in self.boards.levels}) > 1:
            raise InputError(f"the observation '{observation}' needs one board size, not several")
        names = sorted({rules.rule for _, rules in self.boards.levels} - {""})
        self.own_rules = {name: RULES[check_name("rule", name, RULES)] for name in names}
        self.moved_on = False
        self._rule_the_start(np.arange(len(sizes)))
        self.states = self._first_states(self.boards)
        self.state_shape: tuple[int, ...] = self.states.shape[1:]
        self.action_dim = self.observation.action_dim
        self.late_starts = None
        if late_starts:
            self.late_starts = LateStarts(self.boards, late_starts, int(seeds[0]), bool(later))

    def __len__(self) -> int:
        return len(self.boards)

    def step(self, actions: np.ndarray) -> Outcome:
        """Make one move on every board, and start a new game wherever one ended."""
        return self.restart_ended(self.move(actions))

    def restart_ended(self, outcome: Outcome) -> Outcome:
        (ended,) = outcome.ended.nonzero()
        if len(ended):
            self.restart(ended, self.late_starts)
        return outcome

    def move(self, actions: np.ndarray) -> Outcome:
        """Make one move on every board, and leave the games that end as they are."""
        move, rewards = self._play(check_actions(actions, len(self.boards), self.action_dim))
        return self._outcome(rewards, DONE[move.ending], move.ending.astype(bool), move.ate)

    def _play(self, actions: np.ndarray) -> tuple[Move, np.ndarray]:
        """The move itself, for one int64 a board. Return what happened, and the rewards."""
        boards, observation = self.boards, self.observation

        # The rules say what the move does, and the reward pays for that.
        source = observation.function if observation.frames == 1 else None
        move = boards.preview(actions, observation.turns, self.states, source)
        rewards = self._pay(move)

        # The move is made. A rule of your own may answer it, and is paid for if it ends the game.
        over = boards.advance(move)
        if self.own_rules:
            self._follow_rules(boards)
            if (by_rule := boards.ending != move.ending).any():
                move = move._replace(ending=boards.ending)
                rewards[by_rule] = self._pay(move)[by_rule]

        # The observation turns the new board into the next state.
        states = self._observe(boards)
        if observation.frames > 1:
            states = np.concatenate([self.states[:, states.shape[1] :], states], axis=1)
        if over is not None:  # a game that had ended earns nothing, and keeps its last state
            rewards[over], states[over] = 0, self.states[over]
        self.states = states
        return move, rewards

    def _pay(self, move: Move) -> np.ndarray:
        if self.reward is None:
            return np.zeros(len(move.ate), np.float32)
        return check_rewards(self.reward(self.boards, move), len(move.ate), self.names[1])

    def _follow_rules(self, boards: Boards) -> None:
        for name, rule in self.own_rules.items():
            ruled = np.array([rules.rule == name for _, rules in boards.levels])[
                boards.games["level"]
            ]
            if ruled.any():
                carry_out(rule(boards), boards, ruled, f"the rule '{name}'")

    def _rule_the_start(self, which: np.ndarray) -> None:
        if self.own_rules:
            self._follow_rules(starting := self.boards.take(which))
            if starting.ending.any():
                raise InputError(
                    "a rule ended a game before its first move; ask for boards.moves > 0"
                )
            self.boards.put(which, starting)

    def reset(
        self, seed: int | None = None, *, snake: Sequence[Any] | None = None, food: Any = None
    ) -> np.ndarray:
        """Start a new game on every board, at random or from `snake` (head first) and `food`."""
        everyone = np.arange(len(self))
        if seed is not None:
            seeds = self._seeds(seed, len(self))
            self.reseed(everyone, seeds)
            if self.late_starts:
                self.late_starts.forget(int(seeds[0]))
        self.start_from(everyone, snake, food, seeded=seed is not None)
        return self.states

    def restart(self, which: Any, late_starts: LateStarts | None = None) -> None:
        """Start new games on the boards with these indices."""
        which = self._indices(which)
        if self.moved_on:
            self.boards.move_on(which)
        self._begin(which, late_starts)

    def start_from(self, which: np.ndarray, snake: Any, food: Any, seeded: bool = False) -> None:
        """Start these boards' games from a position, or without one at random.

        The position lies among the walls that a board has now, or that its new seed gives.
        """
        if snake is None:
            if food is not None:
                raise InputError("food can only be placed together with a snake")
            self.restart(which)
            return
        if seeded and self.boards.games["drawn"].any():
            self.restart(which)
        for index in which:
            self.boards.check_position(index, snake, food)
        self.boards.restart(which, keep_walls=True)
        for index in which:
            self.boards.place(index, snake, food)
        self._rule_the_start(which)
        self.observe_afresh(which)

    def move_on(self) -> None:
        """From now on, each board takes its `later` size and rules when its next game starts."""
        self.moved_on = True

    def reseed(self, which: np.ndarray, seeds: Any) -> None:
        """Set the state of these boards' random generators."""
        self.boards.games["random"][which] = seeds

    @property
    def safe_moves(self) -> np.ndarray:
        """(boards, actions): whether each action survives the next move."""
        return self.boards.safe_turns if self.observation.turns else self.boards.safe_headings

    def observe_afresh(self, which: np.ndarray) -> None:
        """Update `states` for the boards with these indices, on which a game has just begun."""
        self.states = self.states.copy()  # the caller may still hold the old array
        self.states[which] = self._first_states(self.boards.take(which))

    def keep(self, which: Any) -> None:
        """Drop all boards but those with these indices."""
        which = self._indices(which)
        self.boards, self.states = self.boards.take(which), self.states[which]

    def state_dict(self) -> dict[str, Any]:
        late = self.late_starts.state_dict() if self.late_starts else None
        state = {"boards": self.boards.state_dict(), "states": self.states, "late_starts": late}
        return state | {"moved_on": self.moved_on}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.boards.load_state_dict(state["boards"])
        self.states, self.moved_on = state["states"], state["moved_on"]
        if self.late_starts:
            self.late_starts.load_state_dict(state["late_starts"])

    def _indices(self, which: Any) -> np.ndarray:
        """From indices or a mask. The compiled rules check no bounds, so NumPy does it here."""
        return np.atleast_1d(np.arange(len(self))[which])

    def _begin(self, which: np.ndarray, late_starts: LateStarts | None) -> None:
        self.boards.restart(which)
        self._rule_the_start(which)
        if late_starts:
            late_starts.replace(self.boards, which)
        self.observe_afresh(which)

    def _outcome(
        self, rewards: np.ndarray, dones: np.ndarray, ended: np.ndarray, ate: np.ndarray
    ) -> Outcome:
        boards = self.boards
        if self.max_moves:
            ended = ended | (boards.games["moves"] >= self.max_moves)
        if self.late_starts:
            self.late_starts.remember(boards, (ate & ~ended).nonzero()[0])
        return Outcome(self.states, rewards, dones, ended, boards.ending, boards.score)

    def _observe(self, boards: Boards) -> np.ndarray:
        function = self.observation.function
        if isinstance(function, State):  # which checks its own numbers
            return function(boards)
        return check_states(function(boards), len(boards.games), self.names[0])

    def _first_states(self, boards: Boards) -> np.ndarray:
        return np.concatenate([self._observe(boards)] * self.observation.frames, axis=1)

    def _seeds(self, seed: int | None, count: int) -> np.ndarray:
        """A game depends only on the seed, its purpose and its number."""
        seed = random.getrandbits(128) if seed is None else check_whole("seed", seed, 0)
        keys = [(self.purpose, self.first_game + i) for i in range(count)]
        sequences = [np.random.SeedSequence(seed, spawn_key=key) for key in keys]
        return np.concatenate([sequence.generate_state(1, np.uint64) for sequence in sequences])
