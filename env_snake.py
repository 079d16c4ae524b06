"""The game as a learner meets it: `SnakeEnv` for one board, `VectorSnakeEnv` for many.

`VectorSnakeEnv.move` is the way from an action to a reward and the next state. It calls on
- the rules: `ending_of` and `_make_move` in dqn_snake/game/engine.py;
- the reward: a function in snake_rewards.py;
- the state: a function in snake_observations.py.

`--preset tutorial` trains on `SnakeEnv`, so an edit to its `step` or `_get_state` counts there.
"""

import copy
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dqn_snake.game import engine
from dqn_snake.game.checks import all_below, check_rewards, check_states
from dqn_snake.game.engine import ENDINGS, PLAYING, STALL, TURNED, Boards
from dqn_snake.game.groups import State
from dqn_snake.game.readonly import Cell, Cells, refuse
from dqn_snake.game.rules import PLAIN, Rules
from dqn_snake.game.starts import LateStarts
from dqn_snake.inputs import InputError, Size, check_board, check_name
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

TRAINING, VALIDATION, EVALUATION = range(3)  # no seed gives the same game in two of these


class SnakeEnv:
    """One game of Snake. `width`, `height` and `cell_size` are pixels; `board` is cells."""

    UP, DOWN, LEFT, RIGHT = engine.UP, engine.DOWN, engine.LEFT, engine.RIGHT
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
    ) -> None:
        rules = Rules(walls, wrap, foods)
        board = rules.board if board is None else board
        if cell_size < 1:
            raise InputError(f"cell_size must be at least 1, not {cell_size}")
        if board is None:
            board = (width // cell_size, height // cell_size)
        else:
            width, height = (side * cell_size for side in check_board(board))
        self.map_width, self.map_height = check_board(board)
        self.width, self.height, self.cell_size = width, height, cell_size
        self.batch = VectorSnakeEnv([board], observation, reward, seed=seed, rules=rules)
        self.action_dim = self.batch.action_dim
        self._window: Any = None

    def reset(
        self,
        *,
        seed: int | None = None,
        snake: Sequence[Any] | None = None,
        food: Any = None,
    ) -> np.ndarray:
        """Start a game, at random or from `snake` (head first) and `food`. Return its state."""
        if snake is not None:
            self.batch.boards.check_position(0, snake, food)
        elif food is not None:
            raise InputError("food can only be placed together with a snake")
        self.batch.reset(seed)
        if snake is not None:
            self.batch.boards.place(0, snake, food)
            self.batch.observe_afresh(np.array([0]))
        return self._get_state()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, dict[str, Any]]:
        """Make one move. Return the state, the reward, whether the game is over, and info."""
        try:
            actions = np.array([operator.index(action)])
        except TypeError:
            raise InputError(f"an action is a whole number, not {action!r}") from None
        self.batch.check_actions(actions)
        reward = 0.0 if self.done else float(self.batch.move(actions).rewards[0])
        ending = int(self.batch.boards.ending[0])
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
        if name in ("snake", "food"):
            refuse()
        super().__setattr__(name, value)

    @property
    def state_shape(self) -> tuple[int, ...]:
        return np.shape(self._get_state())

    @property
    def snake(self) -> Cells:
        return Cells(Cell(x=x, y=y) for x, y in self.batch.boards.snake(0).tolist())

    @property
    def food(self) -> Cell:
        x, y = self.batch.boards.food[0].tolist()
        return Cell(x=x, y=y)

    @property
    def direction(self) -> int:
        return int(self.batch.boards.heading[0])

    @property
    def score(self) -> int:
        return int(self.batch.boards.score[0])

    @property
    def done(self) -> bool:
        return bool(self.batch.boards.ending[0] != PLAYING)


class Outcome(NamedTuple):
    """What one step did. Every field has one entry per board."""

    next_states: np.ndarray  # where a game ended, its last state and not the next game's first
    rewards: np.ndarray
    dones: np.ndarray  # death or win: nothing more can be earned
    ended: np.ndarray  # done, or cut off by a stall or `max_moves`
    endings: np.ndarray  # PLAYING, WIN, WALL, BODY or STALL
    scores: np.ndarray


class VectorSnakeEnv:
    """Many games at once, one for each of `sizes`. `states` holds what each one shows now.

    `walls`, `wrap` and `foods` hold for all boards. In their place, `rules` can list a `Rules` for
    each board. `later` lists a size and rules for each board, which it takes after `move_on`.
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
        rules: Rules | Sequence[Rules] | None = None,
        later: Sequence[tuple[Size, Rules]] | None = None,
    ) -> None:
        self.observation = OBSERVATIONS[check_name("observation", observation, OBSERVATIONS)]
        self.reward = None if reward is None else REWARDS[check_name("reward", reward, REWARDS)]
        if not sizes:
            raise InputError("there must be at least one board")
        for_all = Rules(walls, wrap, foods)
        if rules is not None and for_all != PLAIN:
            raise InputError("give either rules, or walls, wrap and foods, but not both")
        self.names = f"the observation '{observation}'", f"the reward '{reward}'"
        self.purpose, self.first_game, self.max_moves = purpose, first_game, max_moves
        seeds = self._seeds(seed, len(sizes))
        self.boards = Boards(sizes, seeds, for_all if rules is None else rules, later)
        if self.observation.one_size and len({level.size for level in self.boards.levels}) > 1:
            raise InputError(f"the observation '{observation}' needs one board size, not several")
        self.moved_on = False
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
        outcome = self.move(actions)
        ended = np.flatnonzero(outcome.ended)
        if len(ended):
            self.restart(ended, self.late_starts)
        return outcome

    def move(self, actions: np.ndarray) -> Outcome:
        """Make one move on every board, and leave the games that end as they are."""
        boards, observation = self.boards, self.observation
        actions = self.check_actions(actions)
        headings = TURNED[boards.heading, actions] if observation.turns else actions

        # The rules say what the move does, and the reward pays for that.
        move = boards.preview(headings)
        rewards = np.zeros(len(self), np.float32)
        if self.reward:
            if observation.frames == 1:
                move = move._replace(states=self.states, observation=observation.function)
            rewards = check_rewards(self.reward(boards, move), len(self), self.names[1])

        # The move is made, and the observation turns the new board into the next state.
        boards.advance(move)
        frame = self._observe(boards)
        if observation.frames > 1:
            frame = np.concatenate([self.states[:, frame.shape[1] :], frame], axis=1)
        self.states = frame

        ended = move.ending != PLAYING
        return self._outcome(rewards, ended & (move.ending != STALL), ended, move.ate)

    def reset(self, seed: int | None = None) -> np.ndarray:
        """Start a new game on every board."""
        everyone = np.arange(len(self))
        if seed is not None:
            self.reseed(everyone, self._seeds(seed, len(self)))
        self.restart(everyone)
        return self.states

    def restart(self, which: np.ndarray, late_starts: LateStarts | None = None) -> None:
        """Start new games on the boards with these indices."""
        if self.moved_on:
            self.boards.move_on(which)
        self.boards.restart(which)
        if late_starts:
            late_starts.replace(self.boards, which)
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

    def check_actions(self, actions: Any) -> np.ndarray:
        """The compiled rules check no bounds, so nothing else may reach them."""
        actions = np.asarray(actions)
        whole = actions.dtype.kind in "iu" and actions.shape == (len(self),)
        if not whole or not all_below(actions.astype(np.int64, copy=False), self.action_dim):
            raise InputError(
                f"each board takes one action from 0 to {self.action_dim - 1}, not {actions}"
            )
        return actions.astype(np.int64, copy=False)

    def observe_afresh(self, which: np.ndarray) -> None:
        """Update `states` for the boards with these indices, on which a game has just begun."""
        self.states = self.states.copy()  # the caller may still hold the old array
        self.states[which] = self._first_states(self.boards.take(which))

    def keep(self, which: np.ndarray) -> None:
        """Drop all boards but those with these indices."""
        self.boards, self.states = self.boards.take(which), self.states[which]

    def state_dict(self) -> dict[str, Any]:
        late = self.late_starts.state_dict() if self.late_starts else None
        state = {"boards": self.boards.state_dict(), "states": self.states, "late_starts": late}
        return state | {"moved_on": self.moved_on}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.boards.load_state_dict(state["boards"])
        self.states, self.moved_on = state["states"], state.get("moved_on", False)
        if self.late_starts:
            self.late_starts.load_state_dict(state["late_starts"])

    def _outcome(
        self, rewards: np.ndarray, dones: np.ndarray, ended: np.ndarray, ate: np.ndarray
    ) -> Outcome:
        boards = self.boards
        if self.max_moves:
            ended = ended | (boards.moves >= self.max_moves)
        if self.late_starts:
            self.late_starts.remember(boards, np.flatnonzero(ate & ~ended))
        return Outcome(self.states, rewards, dones, ended, boards.ending, boards.score)

    def _observe(self, boards: Boards) -> np.ndarray:
        function = self.observation.function
        fresh = isinstance(function, State)
        return check_states(function(boards), len(boards), self.names[0], fresh)

    def _first_states(self, boards: Boards) -> np.ndarray:
        return np.concatenate([self._observe(boards)] * self.observation.frames, axis=1)

    def _seeds(self, seed: int | None, count: int) -> np.ndarray:
        """A game depends only on the seed, its purpose and its number."""
        keys = [(self.purpose, self.first_game + i) for i in range(count)]
        sequences = [np.random.SeedSequence(seed, spawn_key=key) for key in keys]
        return np.concatenate([sequence.generate_state(1, np.uint64) for sequence in sequences])
