"""The check of all the parts together: they must learn to play Snake."""

from typing import Any

from dqn_checkpoint import Model
from dqn_evaluation import play_games, summarise
from marking import acting, learning, memory
from marking.report import Passed, keep, require
from play import show
from training_loop import BOARD, REWARD, train_on_snake

GAMES, PASS_MARK = 100, 4
USED_PARTS = [acting.check_state, acting.check_choice, memory.check_buffer, memory.check_n_step]
USED_PARTS += [learning.check_double, learning.check_update]


def check_snake(yours: Any) -> Passed:
    try:
        for check in USED_PARTS:
            check(yours)
    except Exception:
        raise NotImplementedError("It trains once the parts that it uses are right.") from None
    # The student's state has proved to be the project's `ten`, so the project can play the model.
    model = Model(train_on_snake(yours), reward=REWARD, board=BOARD, name="your own DQN")
    score = summarise(play_games(model, games=GAMES), BOARD)["mean_score"]
    words = f"Your snake eats {score:.1f} foods a game."
    require(score >= PASS_MARK, f"{words} It should eat {PASS_MARK} or more.")
    page = show(model, games=3, seed=0)
    return Passed(f"{words} Watch it in {keep(page, 'snake.html')}.", page)
