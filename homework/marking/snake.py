"""The check of all the parts together: they must learn to play Snake."""

from typing import Any

from dqn_checkpoint import Model
from dqn_evaluation import play_games, summarise
from marking.verdict import RIGHT, WRONG, Verdict, Words
from snake_agent import BOARD, PLAN, REWARD, Agent, Game

GAMES, PASS_MARK = 100, 4


def check_snake(yours: Any) -> Verdict:
    agent = Agent(yours)
    yours.train_loop(Game(yours), agent, PLAN)
    # The student's state has proved to be the project's `ten`, so the project can play the model.
    model = Model(agent.q_net, reward=REWARD, board=BOARD, name="your own DQN")
    score = summarise(play_games(model, games=GAMES), BOARD)["mean_score"]
    words = Words(
        f"Your snake eats {score:.1f} foods a game.", f"你的蛇每局吃到 {score:.1f} 个食物。"
    )
    if score >= PASS_MARK:
        return Verdict(RIGHT, words, model=model)
    words += Words(f"It should eat {PASS_MARK} or more.", f"至少要吃到 {PASS_MARK} 个。")
    return Verdict(WRONG, words, model=model)
