"""Scoring a state and a reward: a fixed learner, a fixed number of moves, and fixed seeds."""

from statistics import fmean
from typing import Any

from dqn_evaluation import play_games, summarise
from marking.report import Passed, keep, require
from play import show
from snake_observations import OBSERVATIONS, Observation
from snake_rewards import REWARDS
from train_dqn import train

BOARD, SEEDS, GAMES = (10, 10), (0, 1, 2), 100
SETTINGS: dict[str, Any] = {"board": BOARD, "walls": "rocks", "steps": 24_000}
SETTINGS |= {"epsilon_decay": 8000, "evaluations": 1, "eval_games": 1}
SETTINGS |= {"observation": "homework", "reward": "homework", "copy": False, "quiet": True}
MARKS = {"bronze": 11, "silver": 20, "gold": 40}


def check_entry(yours: Any) -> Passed:
    OBSERVATIONS["homework"] = Observation(yours.my_state, turns=bool(yours.TURNS))
    REWARDS["homework"] = yours.my_reward
    models = [
        train("lab", name=f"homework-entry-{seed}", seed=seed, **SETTINGS).model for seed in SEEDS
    ]
    scores = [summarise(play_games(model, games=GAMES), BOARD)["mean_score"] for model in models]
    score, page = round(fmean(scores), 1), show(models[0], seed=0)

    reached = [name for name, mark in MARKS.items() if score >= mark]
    words = f"Score {score} (seeds: {', '.join(f'{each:.1f}' for each in scores)})"
    words += f", which is {reached[-1]}." if reached else "."
    for name in list(MARKS)[len(reached) :][:1]:
        words += f" {name.capitalize()} takes {MARKS[name]}."
    words += f" Watch it in {keep(page, 'baseline.html')}."
    require(reached, words)
    return Passed(words, page)
