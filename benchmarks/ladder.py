"""Run the ladder of docs/ladder.md, one sweep per rung, and draw it as runs/ladder.png.

python benchmarks/ladder.py [FLAGS FOR sweep_dqn.py]
"""

import csv
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

SWEEP = Path(__file__).resolve().parent.parent / "sweep_dqn.py"
FULL_SCORE = 16 * 16 - 3
RUNGS = {  # each adds its settings to all before it
    "the tutorial": "",
    "many boards": "board=16x16 steps=400k envs=256 batch_size=512 buffer_size=250k max_moves=0 "
    "warmup=5000 warmup_unit=moves target_sync=50 target_sync_unit=updates lr=2e-3 lr_final=0.03 "
    "epsilon_start=0.1 epsilon_end=0.1 epsilon_spread=100 safe_exploration=0.9 "
    "evaluations=2 eval_games=16",
    "plain reward": "reward=plain",
    "features": "observation=open-space",
    "Double DQN": "double=true",
    "3-step returns": "n_steps=3",
    "dueling, advantage learning": "network=dueling advantage_learning=0.3",
    "lanes in the state": "observation=features",
    "lanes in the reward": "reward=lanes",
    "five times as long": "steps=2M",
    "a shorter horizon": "gamma=0.95",
}


def climb() -> list[dict[str, str]]:
    settings, rows = {}, []
    for number, (idea, added) in enumerate(RUNGS.items()):
        print(f"\nRung {number}: {idea}", flush=True)
        settings |= {setting.split("=")[0]: setting for setting in added.split()}
        flags = ["--preset", "tutorial", "--board", "16x16", "--name", f"rung{number}"]
        flags += [f"--set={setting}" for setting in settings.values()]
        subprocess.run([sys.executable, SWEEP, *flags, *sys.argv[1:]], check=True)
        rows += csv.DictReader(Path(f"runs/rung{number}.csv").read_text().splitlines())
    return rows


def draw(rows: list[dict[str, str]]) -> None:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    labels = [f"{number}. {idea}" for number, idea in enumerate(RUNGS)]
    scores = [float(row["mean_score"]) for row in rows]
    spread = [float(row["mean_score_std"] or 0) for row in rows]
    above = [min(up, FULL_SCORE - score) for up, score in zip(spread, scores, strict=True)]
    axes.barh(labels, scores, xerr=[spread, above], color="darkcyan", capsize=3)
    for number, row in enumerate(rows):
        if wins := float(row["win_rate"]):
            axes.text(FULL_SCORE + 5, number, f"{wins:.0%} wins", va="center")
    axes.axvline(FULL_SCORE, color="grey", linestyle=":")
    axes.set(xlabel="greedy score on 16x16 (mean and deviation over seeds; dotted: a full board)")
    axes.set(xlim=(0, 1.2 * FULL_SCORE))
    axes.invert_yaxis()
    figure.savefig("runs/ladder.png", dpi=110)


if __name__ == "__main__":
    draw(climb())
