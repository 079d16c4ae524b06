import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector
from helpers import snippets

from dqn_snake.inputs import InputError
from snake_gymnasium import GymnasiumVectorSnakeEnv
from snake_observations import OBSERVATIONS

FLAGS = ("won", "died", "hit_wall", "hit_body", "stalled")
SNAKE = "snake_gymnasium:Snake-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.filterwarnings("ignore:pkg_resources is deprecated")
@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_check_env_has_nothing_to_say(observation, screen):
    check_env(gymnasium.make(SNAKE, board=(8, 8), observation=observation).unwrapped)


def test_reward_score_and_truncation():
    env = gymnasium.make(SNAKE, board=(4, 4), reward="tutorial", render_mode="rgb_array")
    env.reset(seed=0, options={"snake": [(2, 1), (1, 1), (0, 1)], "food": (3, 1)})
    assert env.step(3)[1:] == (11.5, False, False, {"score": 1} | dict.fromkeys(FLAGS, False))
    assert env.step(3)[1:4] == (-10, True, False) and env.render().shape[2] == 3
    env.reset(options={"snake": [(2, 1), (1, 1), (0, 1)], "food": (3, 3)})
    assert [env.step([0, 2, 1, 3][n % 4])[2:4] for n in range(48)][-1] == (False, True)


def test_np_random_decides_the_games():
    def starts(env, **first):
        return np.array([env.reset(**first)[0], env.reset()[0], env.reset()[0]])

    first, second = (gymnasium.make(SNAKE, board=(8, 8), observation="image") for _ in range(2))
    assert np.array_equal(starts(first), starts(second, seed=first.np_random_seed))
    first.np_random, second.np_random = np.random.default_rng(5), np.random.default_rng(5)
    games = starts(first)
    assert np.array_equal(games, starts(second)) and not np.array_equal(games[0], games[1])


def pair(mode=AutoresetMode.NEXT_STEP, **options):
    """Our batched engine, and Gymnasium's own loop over single environments."""
    options = {"num_envs": 4, "board": (5, 4), "reward": "clipped"} | options
    ours = gymnasium.make_vec(SNAKE, autoreset_mode=mode, **options)
    assert isinstance(ours, GymnasiumVectorSnakeEnv)
    sync = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    return ours, gymnasium.make_vec(SNAKE, **sync, **options)


def agree(envs, method, *arguments, **options):
    ours, theirs = (getattr(env, method)(*arguments, **copy.deepcopy(options)) for env in envs)
    np.testing.assert_equal(plain(ours), plain(theirs))
    return ours


def plain(value):
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items() if key != "t"}  # t is a time
    if isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return [plain(part) for part in value]
    return value


def play_alike(envs, steps=150):
    """Return how many games were terminated, and how many truncated."""
    rng, endings = np.random.default_rng(0), np.zeros(2)
    for _ in range(steps):
        actions = rng.integers(envs[0].single_action_space.n, size=4)
        states, _, terminated, truncated, _ = agree(envs, "step", actions)
        assert envs[0] is not envs[0].unwrapped or states in envs[0].observation_space
        endings += terminated.sum(), truncated.sum()
        ended = terminated | truncated
        if ended.any() and envs[0].metadata["autoreset_mode"] == AutoresetMode.DISABLED:
            with pytest.raises(InputError, match="reset_mask"):
                envs[0].step(actions)
            agree(envs, "reset", options={"reset_mask": ended})
    return endings


@pytest.mark.parametrize("observation", ["ten", "pixels"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_make_vec_plays_as_gymnasiums_own_loop_does(mode, observation):
    envs = pair(mode, observation=observation, max_episode_steps=5)
    agree(envs, "reset", seed=4)
    assert play_alike(envs).min() > 5


def test_make_vec_takes_seeds_masks_and_positions():
    envs = pair(observation="image")
    position = {"snake": [(2, 1), (1, 1), (0, 1)], "food": (3, 1)}
    some = {"reset_mask": np.array([True, False, False, True])}
    for seed, options in [
        ([3, 1, 2, 1], None),
        ([7, None, None, 8], None),
        (None, some),
        (9, some),
        (None, position),
        (5, some | {"snake": position["snake"]}),
    ]:
        agree(envs, "reset", seed=seed, options=options)
        play_alike(envs, 7)
    for wrong in [
        {"seed": [1, 2]},
        {"options": {"reset_mask": np.array([0, 3])}},
        {"options": {"food": (1, 1)}},
        {"options": {"snake": [(9, 9)]}},
    ]:
        with pytest.raises(InputError):
            envs[0].reset(**wrong)
    play_alike(envs, 7)


@pytest.mark.filterwarnings("error")
def test_make_vec_works_under_gymnasiums_wrappers():
    envs = [
        vector.NormalizeObservation(vector.FlattenObservation(vector.RecordEpisodeStatistics(env)))
        for env in (gymnasium.make_vec(SNAKE, 4, mode, board=(5, 4)) for mode in (None, "sync"))
    ]
    agree(envs, "reset", seed=0)
    assert play_alike(envs)[0] > 5


@pytest.mark.parametrize("board", [(40, 30), (12, 12), (7, 5)])
def test_frames_suit_a_video(board):
    env = gymnasium.make(SNAKE, board=board, render_mode="rgb_array_list")
    envs = gymnasium.make_vec(SNAKE, 2, board=board, render_mode="rgb_array")
    env.reset(seed=0)
    envs.reset(seed=0)
    env.step(3)
    first, second = env.render()
    assert first.shape == second.shape and first.shape[0] % 2 == first.shape[1] % 2 == 0
    assert np.array_equal(first, envs.render()[0]) and not np.array_equal(first, second)


def test_closing_one_window_leaves_another(screen):
    import pygame

    first, second = (gymnasium.make(SNAKE, board=(8, 8), render_mode="human") for _ in range(2))
    first.reset(seed=0)
    second.reset(seed=0)
    first.close()
    pygame.display.get_surface().fill("black")
    second.step(3)
    assert pygame.surfarray.array3d(pygame.display.get_surface()).any()
    second.close()


def test_the_page():
    names = {}
    exec(snippets("docs/python.md")[-1], names)
    assert len(names["states"]) == 256 and names["info"]["score"].shape == (256,)


def test_stable_baselines3_learns():
    from stable_baselines3 import DQN

    env = gymnasium.make(SNAKE, board=(8, 8), observation="features")
    model = DQN("MlpPolicy", env, 1e-3, gamma=0.9, target_update_interval=200, seed=0, device="cpu")
    model.learn(8000)
    scores = []
    for seed in range(20):
        (state, info), over = env.reset(seed=seed), False
        while not over:
            state, _, *endings, info = env.step(model.predict(state, deterministic=True)[0])
            over = any(endings)
        scores.append(info["score"])
    assert np.mean(scores) > 8  # random play scores about 0.2


@pytest.mark.parametrize("mode", AutoresetMode)
def test_make_vec_plays_alike_under_every_rule(mode):
    rules = {"walls": "rocks", "wrap": True, "foods": 3}
    envs = pair(mode, board=(8, 8), observation="image", max_episode_steps=9, **rules)
    states, _ = agree(envs, "reset", seed=4)
    assert ((states[:, 2] > 0).sum(axis=(1, 2)) >= 3).all()
    assert play_alike(envs).min() > 5


def test_a_map_gives_the_board():
    walls = "#..../..#../...../....#"
    for env in (gymnasium.make, gymnasium.make_vec):
        assert env(SNAKE, walls=walls, observation="pixels").reset()[0].shape[-2:] == (4, 5)


def test_info_is_numbers_and_booleans_with_the_same_keys():
    env, seen = gymnasium.make(SNAKE, board=(4, 4)), set()
    env.action_space.seed(0)
    snake = [(1, 1), (1, 2), (2, 2), (2, 1)]
    for seed in range(60):
        infos, over = [env.reset(seed=seed, options={"snake": snake})[1]], False
        while not over:
            action = env.action_space.sample()
            mask = env.unwrapped.action_masks()
            *_, terminated, truncated, info = env.step(action)
            assert info["died"] != mask[action] or mask.all()
            assert info["died"] == (info["hit_wall"] or info["hit_body"]) == terminated
            infos, over = [*infos, info], terminated or truncated
        for info in infos:
            kinds = {key: (value.dtype, value.shape) for key, value in info.items()}  # for TorchRL
            assert kinds == {"score": (np.int64, ())} | dict.fromkeys(FLAGS, (bool, ()))
            seen |= {key for key in info if info[key]}
    assert {"hit_wall", "hit_body"} <= seen


def test_a_trapped_snake_may_take_any_action():
    envs = gymnasium.make_vec(SNAKE, 2, board=(4, 4))
    envs.reset(options={"snake": [(0, 0), (1, 0), (1, 1), (0, 1), (0, 2)]})
    envs.reset(options={"snake": [(0, 0), (1, 0), (2, 0)], "reset_mask": np.array([False, True])})
    assert envs.action_masks().tolist() == [[True] * 4, [False, True, False, False]]
    assert envs.step(np.array([0, 1]))[1].dtype == np.float64


def test_np_random_decides_the_games_of_a_batch():
    both = [gymnasium.make_vec(SNAKE, 4, observation="nearby") for _ in range(2)]
    assert not np.array_equal(*(envs.reset()[0] for envs in both))
    for envs in both:
        envs.np_random = np.random.default_rng(5)
    assert np.array_equal(*(envs.reset()[0] for envs in both))


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_an_unknown_option_is_refused(make):
    with pytest.raises(InputError, match="unknown option 'apple'"):
        make(SNAKE).reset(options={"apple": (1, 1)})
