"""Scoring a state and a reward: a fixed learner, a fixed number of moves, and fixed seeds."""

from statistics import fmean
from typing import Any

from boards_view import BoardsView
from dqn_evaluation import play_games, summarise
from marking.verdict import RIGHT, WRONG, Mistake, Verdict, Words
from snake_observations import OBSERVATIONS, Observation
from snake_rewards import REWARDS
from train_dqn import train

BOARD, SEEDS, GAMES = (10, 10), (0, 1, 2), 100
SETTINGS: dict[str, Any] = {"board": BOARD, "walls": "rocks", "steps": 24_000}
SETTINGS |= {"epsilon_decay": 8000, "evaluations": 1, "eval_games": 1}
SETTINGS |= {"observation": "homework", "reward": "homework", "copy": False, "quiet": True}
MARKS = {"bronze": 11, "silver": 20, "gold": 40}
IN_CHINESE = {"bronze": "铜牌", "silver": "银牌", "gold": "金牌"}


def check_entry(yours: Any) -> Verdict:
    state, reward, turns = yours.my_state, yours.my_reward, bool(yours.TURNS)
    OBSERVATIONS["homework"] = Observation(lambda boards: state(BoardsView(boards)), turns=turns)
    REWARDS["homework"] = lambda boards, move: reward(BoardsView(boards), move)
    try:
        runs = [train("lab", name=f"homework-entry-{n}", seed=n, **SETTINGS) for n in SEEDS]
        games = [play_games(run.model, games=GAMES) for run in runs]
    except AttributeError as error:
        if not isinstance(error.obj, BoardsView):
            raise
        raise Mistake(_not_in_view(error.name)) from None
    scores = [summarise(played, BOARD)["mean_score"] for played in games]
    score = round(fmean(scores), 1)
    status = RIGHT if score >= min(MARKS.values()) else WRONG
    return Verdict(status, _standing(score, scores), score, runs[0].model)


def _not_in_view(name: str | None) -> Words:
    return Words(
        f"It reads `boards.{name}`, which is not among what README.md lists. "
        "The project's own states do that, so work your numbers out yourself.",
        f"它读取了 `boards.{name}`，这不在 README 列出的范围内。"
        "项目自带的状态就会这样做，所以这些数要自己算。",
    )


def _standing(score: float, scores: list[float]) -> Words:
    seeds = ", ".join(f"{each:.1f}" for each in scores)
    words = Words(f"Score {score} (seeds: {seeds}).", f"成绩 {score}（各种子：{seeds}）。")
    reached = [name for name, mark in MARKS.items() if score >= mark]
    if reached:
        words += Words(f"That is {reached[-1]}.", f"获得{IN_CHINESE[reached[-1]]}。")
    if len(reached) < len(MARKS):
        name, mark = list(MARKS.items())[len(reached)]
        words += Words(f"{name.capitalize()} takes {mark}.", f"{IN_CHINESE[name]}需要 {mark}。")
    return words
