"""Comparing runs by the curves that they logged, with the spread over seeds."""

import base64
import html
import io
import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from dqn_snake.inputs import InputError
from dqn_snake.storage.curves import Curve, read_curves
from dqn_snake.sweep.groups import group_runs
from dqn_snake.sweep.output import aligned, as_csv, write_together
from dqn_snake.sweep.plot import Panel, Spread, draw

SCORE = "greedy/score"
Tags = str | Sequence[str]


def compare(
    runs: Any, tags: str | Sequence[Tags] = SCORE, log: bool | Tags = False
) -> "Comparison":
    """Compare runs that exist already.

    `runs`: names, folders, patterns such as "lab-*" or results of `train`; one, or a list. Those
    that differ only in their seed are grouped. A dict of label -> runs makes the groups itself.
    `tags`: a panel for each. Tags share one as "a+b", as ("a", "b"), or as a pattern, "endings/*".
    `log`: True, or the tags whose panels get a logarithmic scale.
    """
    found = group_runs(runs)
    groups = {label: list(map(read_curves, group.folders)) for label, group in found.items()}
    logged = sorted({tag for group in groups.values() for curves in group for tag in curves})
    shown = [_match(panel, logged) for panel in ([tags] if isinstance(tags, str) else tags)]
    if not (shown and all(shown)):
        raise InputError(f"give a tag for each panel; choose from: {', '.join(logged)}")
    every = [tag for panel in shown for tag in panel]
    on_log = (every if log else []) if isinstance(log, bool) else _match(log, every)
    curves = {
        label: {tag: some for tag in every if (some := [run[tag] for run in group if tag in run])}
        for label, group in groups.items()
    }
    panels = [Panel(tags, any(tag in on_log for tag in tags)) for tags in shown]
    return Comparison(curves, panels, {label: group.board for label, group in found.items()})


class Comparison:
    """What `compare` found. As the last line of a notebook's cell, it shows itself."""

    def __init__(
        self, curves: dict[str, dict[str, list[Curve]]], panels: list[Panel], boards: dict[str, str]
    ) -> None:
        self.boards = boards  # where each label's greedy games were played
        self.curves = curves  # curves[label][tag] has one for each run
        self.spreads = {
            label: {tag: spread(runs) for tag, runs in tags.items()}
            for label, tags in curves.items()
        }
        self.figure = draw(self.spreads, panels)

    @property
    def table(self) -> list[dict[str, Any]]:
        """A row for each plotted point."""
        return [
            {"setting": label, "tag": tag}
            | dict(zip(Spread._fields, point, strict=True))
            | {"board": self.boards[label]}
            for label, tags in self.spreads.items()
            for tag, columns in tags.items()
            for point in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def png(self) -> bytes:
        picture = io.BytesIO()
        self.figure.savefig(picture, format="png")
        return picture.getvalue()

    def save(self, stem: str | os.PathLike[str]) -> str:
        """Write STEM.png and STEM.csv, keep earlier files of those names, and say what was done."""
        return write_together(Path(stem), {".csv": as_csv(self.table), ".png": self.png()})

    def __repr__(self) -> str:
        """Each group at the last move that all of its runs reached."""
        lines = [["no.", "setting", "tag", "board", "runs", "moves", "last value"]]
        for number, (label, tags) in enumerate(self.spreads.items(), 1):
            for tag, curve in tags.items():
                last = np.flatnonzero(curve.runs == curve.runs.max())[-1]
                runs, moves = curve.runs[last], f"{curve.moves[last]:,}"
                if last < len(curve.moves) - 1:
                    moves += f" (the longest run has {curve.moves[-1]:,})"
                value = f"{curve.mean[last]:.4g}"
                value += f" +- {curve.std[last]:.3g}" if runs > 1 else ""
                lines.append([str(number), label, tag, self.boards[label], str(runs), moves, value])
        return aligned(lines) + "\nThese are the ends of the curves, and not the best models."

    def _repr_png_(self) -> bytes:
        return self.png()

    def _repr_html_(self) -> str:
        source = "data:image/png;base64," + base64.b64encode(self.png()).decode()
        return f'<img alt="learning curves" src="{source}"><pre>{html.escape(repr(self))}</pre>'


def spread(runs: list[Curve]) -> Spread:
    """Runs may log at different moves. Each counts only from its first point to its last."""
    moves = np.unique(np.concatenate([run.moves for run in runs]))
    values = np.array([np.interp(moves, *run) for run in runs])
    there = np.array([(run.moves[0] <= moves) & (moves <= run.moves[-1]) for run in runs])
    count = there.sum(0)
    with np.errstate(invalid="ignore", divide="ignore"):  # a single run, or one that diverged
        mean = values.sum(0, where=there) / count
        std = np.sqrt(((values - mean) ** 2).sum(0, where=there) / (count - 1))
    low, high = (
        values.min(0, where=there, initial=np.inf),
        values.max(0, where=there, initial=-np.inf),
    )
    return Spread(moves, count, mean, np.ma.masked_where(count < 2, std), low, high)


def _match(patterns: Tags, known: Iterable[str]) -> list[str]:
    tags = []
    for pattern in patterns.split("+") if isinstance(patterns, str) else patterns:
        found = [tag for tag in known if tag == pattern or fnmatchcase(tag, pattern)]
        if not found:
            choice = f"choose from: {', '.join(known)}" if known else "nothing is logged yet"
            raise InputError(f"unknown tag '{pattern}'; {choice}")
        tags += found
    return list(dict.fromkeys(tags))
