import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import DQN

from snake_gymnasium import GymnasiumVectorSnakeEnv
from snake_observations import OBSERVATIONS

SNAKE = "snake_gymnasium:Snake-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.filterwarnings("ignore:pkg_resources is deprecated")
@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_check_env_has_nothing_to_say(observation, screen):
    check_env(gymnasium.make(SNAKE, board=(8, 8), observation=observation).unwrapped)


def test_reward_score_and_truncation():
    env = gymnasium.make(SNAKE, board=(4, 4), reward="tutorial", render_mode="rgb_array")
    env.reset(seed=0, options={"snake": [(2, 1), (1, 1), (0, 1)], "food": (3, 1)})
    assert env.step(3)[1:] == (11.5, False, False, {"score": 1, "ending": None})
    assert env.step(3)[1:4] == (-10, True, False) and env.render().shape[2] == 3
    env.reset(options={"snake": [(2, 1), (1, 1), (0, 1)], "food": (3, 3)})
    assert [env.step([0, 2, 1, 3][n % 4])[2:4] for n in range(48)][-1] == (False, True)


def test_make_vec_is_the_batched_engine_and_plays_the_same_game():
    options = {"board": (6, 6), "observation": "features"}
    many, one = gymnasium.make_vec(SNAKE, num_envs=5, **options), gymnasium.make(SNAKE, **options)
    assert isinstance(many, GymnasiumVectorSnakeEnv)
    assert np.array_equal(many.reset(seed=4)[0][0], one.reset(seed=4)[0])
    many.action_space.seed(0)
    games = 0
    for _ in range(200):
        actions = many.action_space.sample()
        states, rewards, terminated, _, info = many.step(actions)
        state, reward, done, _, single = one.step(actions[0])
        assert states in many.observation_space and (reward, done) == (rewards[0], terminated[0])
        if done:
            assert np.array_equal(info["final_obs"][0], state)
            assert info["final_info"]["score"][0] == single["score"]
            state, games = one.reset()[0], games + 1
        assert np.array_equal(states[0], state)
    assert games > 5


def test_stable_baselines3_learns():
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
