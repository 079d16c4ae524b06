"""Snake as a Gymnasium environment: `gymnasium.make("snake_gymnasium:Snake-v0")`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dqn_snake.game.checks import check_whole
from dqn_snake.game.engine import Boards
from dqn_snake.game.moves import DIED, HIT_BODY, HIT_WALL, PLAYING, RULE, STALLED, WON
from dqn_snake.game.picture import board_picture
from dqn_snake.game.rules import Rules
from dqn_snake.inputs import TUTORIAL_BOARD, InputError, Size, check_name
from env_snake import TRAINING, SnakeEnv, VectorSnakeEnv

ROOM = (808, 608)  # pixels that a rendered board may take
# Other libraries store an `info` in arrays, so all its values have a dtype, and none is missing.
FLAGS = {"won": WON, "died": DIED, "hit_wall": HIT_WALL, "hit_body": HIT_BODY, "stalled": STALLED}
FLAG_TABLE = np.array(list(FLAGS.values()))
INFO_KEYS = [mark + key for mark in ("", "_") for key in ("score", *FLAGS)]


def _flags(ending: int) -> dict[str, np.ndarray]:
    """As arrays, because Gymnasium's own vector environments would box np.bool_ as objects."""
    return {key: np.array(by_ending[ending]) for key, by_ending in FLAGS.items()}


def _options(options: dict[str, Any] | None, *known: str) -> list[Any]:
    """The values of the known options, or None for each that is not given."""
    for name in options or {}:
        check_name("option", name, known)
    return [(options or {}).get(name) for name in known]


def _action_masks(envs: VectorSnakeEnv) -> np.ndarray:
    """The actions that survive the next move. Where none does, all are allowed."""
    safe = envs.safe_moves
    return safe | ~safe.any(axis=1, keepdims=True)


def _observation_space(envs: VectorSnakeEnv) -> spaces.Box:
    if envs.states.dtype == np.uint8:
        return spaces.Box(0, 255, envs.state_shape, np.uint8)
    low, high = envs.observation.bounds
    return spaces.Box(low, high, envs.state_shape, np.float32)


def _frame(boards: Boards, index: int = 0) -> np.ndarray:
    """A picture with even sides: most video players cannot show any other."""
    picture = board_picture(boards, ROOM, index)
    height, width, _ = picture.shape
    return np.pad(picture, [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")


class GymnasiumSnakeEnv(gymnasium.Env[np.ndarray, Any]):
    """`reset` takes the options `snake` and `food`, to start from a given position."""

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 15}  # noqa: RUF012

    def __init__(
        self,
        board: Size | None = None,
        observation: str = "ten",
        reward: str = "plain",
        render_mode: str | None = None,
        *,
        walls: str = "",
        wrap: bool = False,
        foods: int = 1,
        rule: str = "",
    ) -> None:
        if render_mode is not None:
            check_name("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # so that a change concerns only this environment
        rules: dict[str, Any] = {"walls": walls, "wrap": wrap, "foods": foods, "rule": rule}
        self.game = SnakeEnv(board=board, observation=observation, reward=reward, seed=0, **rules)
        self.observation_space = _observation_space(self.game.batch)
        self.action_space = spaces.Discrete(self.game.action_dim)
        self._seeded_from: np.random.Generator | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        snake, food = _options(options, "snake", "food")
        super().reset(seed=seed)
        if self.np_random is not self._seeded_from:  # the first reset, a seed, or a generator given
            self._seeded_from, seed = self.np_random, self.np_random_seed
            seed = seed if seed >= 0 else int(self.np_random.integers(2**63))
        state = self.game.reset(seed=seed, snake=snake, food=food)
        if self.render_mode == "human":
            self.render()
        return state, {"score": np.int64(self.game.score)} | _flags(PLAYING)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        state, reward, done, info = self.game.step(action)
        truncated = bool(info.pop("truncated", False))
        if done and not truncated:
            self.game.done = True  # in case it was an edit to SnakeEnv.step that ended the game
        info.pop("ending", None)
        info["score"] = np.int64(self.game.score)
        info |= _flags(self.game.batch.boards.ending.item())
        if self.render_mode == "human":
            self.render()
        return state, reward, bool(done) and not truncated, truncated, info

    def action_masks(self) -> np.ndarray:
        return _action_masks(self.game.batch)[0]

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return _frame(self.game.batch.boards)
        if self.render_mode == "human":
            self.game.snake_speed = self.metadata["render_fps"]
            self.game.render()
        return None

    def close(self) -> None:
        self.game.close()


class GymnasiumVectorSnakeEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """The batched engine. It gives what Gymnasium's `SyncVectorEnv` would, many times as fast."""

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 15,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        board: Size | None = None,
        observation: str = "ten",
        reward: str = "plain",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        walls: str = "",
        wrap: bool = False,
        foods: int = 1,
        rule: str = "",
    ) -> None:
        if render_mode is not None:
            check_name("render mode", render_mode, self.metadata["render_modes"])
        self.num_envs, self.render_mode = check_whole("num_envs", num_envs, 1), render_mode
        self.metadata = self.metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        rules = Rules(walls, wrap, foods, rule)
        sizes = [rules.board or TUTORIAL_BOARD if board is None else board] * num_envs
        limit = None if max_episode_steps == -1 else max_episode_steps  # as in `gymnasium.make`
        if limit is not None:
            check_whole("max_episode_steps", limit, 1)
        self.games = VectorSnakeEnv(
            sizes, observation, reward, seed=0, max_moves=limit, rules=rules
        )
        self._seeded_from: np.random.Generator | None = None
        self.over = np.zeros(num_envs, bool)  # the boards that wait for their next game
        self.single_observation_space = _observation_space(self.games)
        self.single_action_space = spaces.Discrete(self.games.action_dim)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        return self.metadata["autoreset_mode"]

    @autoreset_mode.setter
    def autoreset_mode(self, mode: AutoresetMode | str) -> None:
        self.metadata["autoreset_mode"] = AutoresetMode(mode)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Takes the options `reset_mask`, `snake` and `food`. One seed counts up by board."""
        mask, snake, food = _options(options, "reset_mask", "snake", "food")
        chosen = np.ones(self.num_envs, bool) if mask is None else np.array(mask)
        if chosen.dtype != bool or chosen.shape != (self.num_envs,) or not chosen.any():
            raise InputError(f"reset_mask must be {self.num_envs} bools, at least one of them True")
        which = np.flatnonzero(chosen)
        self._reseed(which, seed)
        self.games.start_from(which, snake, food, seeded=seed is not None)
        self.over = self.over & ~chosen
        return self.games.states.copy(), self._info(chosen)

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        games, mode, (waiting,) = self.games, self.autoreset_mode, self.over.nonzero()
        if len(waiting) and mode == AutoresetMode.DISABLED:
            raise InputError('a game is over; first call reset(options={"reset_mask": ended})')

        # A board whose game ended in the last step spends this one on starting the next.
        outcome = games.move(actions)
        terminated, ended = outcome.dones, outcome.ended
        if len(waiting):
            games.restart(waiting)
            terminated[waiting] = ended[waiting] = False
        truncated = ended & ~terminated
        if games.max_moves:  # as under TimeLimit, a game that dies on its last move is both
            truncated |= games.boards.moves >= games.max_moves

        info, self.over = {}, ended
        if mode == AutoresetMode.SAME_STEP and ended.any():
            info, self.over = self._final_info(ended), np.zeros_like(ended)
            games.restart(ended)
        info |= self._info()
        if games.max_moves:  # the engine must leave a game alone that was cut off
            games.boards.games["ending"][self.over & (outcome.endings == PLAYING)] = RULE
        return games.states.copy(), outcome.rewards.astype(np.float64), terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return _action_masks(self.games)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return tuple(_frame(self.games.boards, index) for index in range(self.num_envs))

    def _reseed(self, which: np.ndarray, seed: Any) -> None:
        """Give each board the games that a single environment has with its seed."""
        if np.ndim(seed) == 0 and seed is not None:
            super().reset(seed=seed)
            seed = range(seed, seed + self.num_envs)
        if self.np_random is not self._seeded_from:  # the first reset, a seed, or a generator given
            self._seeded_from, first = self.np_random, self._seeded_from is None
            chosen = np.arange(self.num_envs) if first else which
            self.games.reseed(chosen, self.np_random.integers(2**63, size=len(chosen)))
        if seed is None:
            return
        if len(seed) != self.num_envs:
            raise InputError(f"give one seed or {self.num_envs}, not {len(seed)}")
        for index in which:
            if seed[index] is not None:
                sequence = np.random.SeedSequence(seed[index], spawn_key=(TRAINING, 0))
                self.games.reseed(np.array([index]), sequence.generate_state(1, np.uint64))

    def _info(self, about: np.ndarray | None = None) -> dict[str, Any]:
        """For these boards, or all. As in Gymnasium, `_key` tells which boards have a `key`."""
        score, ending = self.games.boards.score, self.games.boards.ending
        masks = np.ones((len(INFO_KEYS) // 2, self.num_envs), bool)
        if about is not None:
            score, ending, masks = score * about, ending * about, masks & about
        return dict(zip(INFO_KEYS, (score, *FLAG_TABLE.take(ending, axis=1), *masks), strict=True))

    def _final_info(self, ended: np.ndarray) -> dict[str, Any]:
        states = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(ended):
            states[index] = self.games.states[index].copy()
        info = {"final_obs": states, "final_info": self._info(ended)}
        return info | {f"_{key}": ended.copy() for key in info}


gymnasium.register(
    "Snake-v0",
    entry_point="snake_gymnasium:GymnasiumSnakeEnv",
    vector_entry_point="snake_gymnasium:GymnasiumVectorSnakeEnv",
)
