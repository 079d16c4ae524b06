"""Run the ladder of docs/ladder.md, one sweep per rung, and draw it as runs/ladder.png.

python benchmarks/ladder.py [FLAGS FOR sweep_dqn.py]
"""

import csv
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from matplotlib.figure import Figure

SWEEP = Path(__file__).resolve().parent.parent / "sweep_dqn.py"
FULL_SCORE = 16 * 16 - 3
RUNGS = {  # each adds its settings to all before it
    "the tutorial": "",
    "many small boards": "snake_env=false mix=small reward=events steps=8M envs=1024 max_moves=0 "
    "hidden=64+64+64 batch_size=512 buffer_size=38k lr=2e-3 lr_final=0 "
    "warmup=0 warmup_unit=moves target_sync=16 target_sync_unit=updates "
    "epsilon_start=0.05 epsilon_end=0.05 epsilon_spread=50 evaluations=2 eval_games=32",
    "a view from the head": "observation=nearby",
    "two towers": "network=towers hidden=64+32",
    "a margin for fatal moves": "margin=2",
    "60-step returns": "n_steps=60 cut=false gamma=0.995",
    "softmax, exploratory replay": "epsilon_start=0 epsilon_end=0 epsilon_spread=1 "
    "temperature=0.3 temperature_spread=30 replay=exploratory greedy_weight=0.1",
    "four steadying parts": "advantage_learning=0.9 gap_limit=2 stored_gap=true late_starts=0.8 "
    "weight_decay=0.35 value_decay=0.1 averaging=0.005",
}
SHORT = (  # these make the default into rung 7
    "steps=8M envs=1024 batch_size=512 buffer_size=38k lr=2e-3 target_sync=16 "
    "evaluations=2 eval_games=32"
)
DEFAULTS = {
    "the default: six times as long": "",
    "control: 7 with gamma 0": f"{SHORT} gamma=0",
    "control: 7 without parities": f"{SHORT} observation=no-parity",
}


def sweep(number: int, preset: str, settings: Iterable[str]) -> dict[str, str]:
    print(f"\nRung {number}", flush=True)
    flags = ["--preset", preset, "--board", "16x16", "--name", f"rung{number}"]
    flags += [f"--set={setting}" for setting in settings]
    subprocess.run([sys.executable, SWEEP, *flags, *sys.argv[1:]], check=True)
    return next(csv.DictReader(Path(f"runs/rung{number}.csv").read_text().splitlines()))


def rungs() -> Iterator[tuple[str, list[str]]]:
    """Each one's preset and settings."""
    settings = {}
    for added in RUNGS.values():
        settings |= {setting.split("=")[0]: setting for setting in added.split()}
        yield "tutorial", list(settings.values())
    for changed in DEFAULTS.values():
        yield "default", changed.split()


def draw(rows: list[dict[str, str]]) -> None:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    labels = [f"{number}. {idea}" for number, idea in enumerate(RUNGS | DEFAULTS)]
    scores = [float(row["mean_score"]) for row in rows]
    spread = [float(row["mean_score_std"] or 0) for row in rows]
    above = [min(up, FULL_SCORE - score) for up, score in zip(spread, scores, strict=True)]
    colours = ["grey" if "control" in label else "darkcyan" for label in labels]
    axes.barh(labels, scores, xerr=[spread, above], color=colours, capsize=3)
    for number, row in enumerate(rows):
        if (wins := float(row["win_rate"])) >= 0.01:
            axes.text(FULL_SCORE + 5, number, f"{wins:.1%} wins", va="center")
    axes.axvline(FULL_SCORE, color="grey", linestyle=":")
    axes.set(xlabel="greedy score on 16x16 (mean and deviation over seeds; dotted: a full board)")
    axes.set(xlim=(0, 1.25 * FULL_SCORE))
    axes.invert_yaxis()
    figure.savefig("runs/ladder.png", dpi=110)


if __name__ == "__main__":
    draw([sweep(number, *rung) for number, rung in enumerate(rungs())])
