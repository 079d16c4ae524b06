"""Measure the tables of the ladder in docs/default.md, and draw the ladder as runs/ladder.png.

python benchmarks/ladder.py [rungs] [parts] [controls]
"""

import sys
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from matplotlib.figure import Figure

from dqn_evaluation import play_games, summarise
from dqn_snake.training.planning import make_setup
from dqn_snake.training.presets import PRESETS
from snake_observations import OBSERVATIONS, from_groups, scout
from train_dqn import train

BOARD, GAMES, SEEDS, FULL_SCORE = (16, 16), 100, (0, 1, 2), 16 * 16 - 3
EPSILON = {"epsilon_start": 0.05, "epsilon_end": 0.05, "epsilon_spread": 50}
RUNG_8 = {"observation": "glance"}  # the preset `quick`, with parities of 0 or 1
WITHOUT: dict[str, dict[str, Any]] = {  # what takes each idea out of rung 8
    "a view from the head": {"observation": "ten"},
    "two towers": {"network": "mlp", "hidden": (64, 64, 64)},
    "a margin": {"margin": 0},
    "60-step returns": {"n_steps": 1},
    "softmax exploration": {"temperature": 0} | EPSILON,
    "exploratory replay": {"replay": "uniform"},
    "advantage learning": {"advantage_learning": 0},
    "weight decay": {"weight_decay": 0, "value_decay": 0},
    "late starts": {"late_starts": 0},
    "Muon": {"optimiser": "adam"},
}
RUNGS = [  # the ideas that each adds to the rung before it
    ("many small boards", "a reward for events only"),
    ("a view from the head",),
    ("two towers", "a margin"),
    ("60-step returns",),
    ("softmax exploration", "exploratory replay"),
    ("advantage learning", "weight decay"),
    ("late starts",),
    ("Muon",),
]
LEFT_OUT = {  # the groups of inputs that each control's state lacks
    "no-parities": ("loud_parity",),
    "no-scent": ("scent", "far_scent"),
    "no-visits": ("loud_visits",),
}
OBSERVATIONS |= {name: from_groups(scout.without(*groups)) for name, groups in LEFT_OUT.items()}
CONTROLS: dict[str, dict[str, Any]] = {"none": {}, "gamma 0": {"gamma": 0}}
CONTROLS |= {name: {"observation": name} for name in LEFT_OUT}
Figures = tuple[float, float, float]  # over the seeds: the mean score, its deviation, the win rate


def measure(label: str, preset: str, settings: dict[str, Any]) -> Figures:
    """Train with each seed, and print a row of a table."""
    unused = make_setup(PRESETS[preset].changed(**settings), "cpu").unused
    settings = {name: value for name, value in settings.items() if name not in unused}
    runs = (train(preset, seed=seed, copy=False, quiet=True, **settings) for seed in SEEDS)
    figures = [summarise(play_games(run.model, BOARD, GAMES), BOARD) for run in runs]
    scores, wins = ([each[key] for each in figures] for key in ("mean_score", "wins"))
    score = f"{fmean(scores):.1f} ± {stdev(scores):.1f}"
    print(f"| {label} | {score} | {', '.join(map(str, wins))} |", flush=True)
    return fmean(scores), stdev(scores), fmean(wins) / GAMES


def rungs() -> None:
    ladder = {"0. the tutorial": measure("0. the tutorial", "tutorial", {})}
    for number, ideas in enumerate(RUNGS, start=1):
        to_come = (WITHOUT[idea] for later in RUNGS[number:] for idea in later)
        settings = {name: value for each in to_come for name, value in each.items()}
        label = f"{number}. {', '.join(ideas)}"
        ladder[label] = measure(label, "quick", RUNG_8 | settings)
    label = f"{len(ladder)}. a fuller state, a longer run, mazes"
    draw(ladder | {label: measure(label, "default", {})})


def parts() -> None:
    for idea, settings in list(WITHOUT.items())[1:]:
        measure(idea, "quick", RUNG_8 | settings)


def controls() -> None:
    for label, settings in CONTROLS.items():
        model = train("default", copy=False, quiet=True, **settings).model
        games = play_games(model, BOARD, GAMES), play_games(model, (20, 20), GAMES, walls="maze")
        wins = [sum(game.ending == "win" for game in each) for each in games]
        print(f"| {label} | {wins[0]} | {wins[1]} |", flush=True)


def draw(ladder: dict[str, Figures]) -> None:
    figure = Figure(figsize=(8.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for place, (score, deviation, wins) in enumerate(ladder.values()):
        axes.barh(place, score, xerr=deviation, color="darkcyan")
        if wins >= 0.01:
            axes.text(4, place, f"{wins:.1%} wins", va="center", color="white")
    axes.axvline(FULL_SCORE, color="grey", linestyle=":")
    axes.set_yticks(range(len(ladder)), list(ladder))
    axes.set(xlabel="score on 16x16 (line: the seeds' deviation; dotted: a full board)")
    axes.set(xlim=(0, 1.25 * FULL_SCORE))
    axes.invert_yaxis()
    figure.savefig("runs/ladder.png", dpi=110)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (rungs, parts, controls)}
    if unknown := set(sys.argv[1:]) - tables.keys():
        sys.exit(f"error: unknown table '{min(unknown)}'; choose from: {', '.join(tables)}")
    for name in sys.argv[1:] or tables:
        tables[name]()
        print()
