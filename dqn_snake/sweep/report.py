"""A sweep's results: the table, its CSV file, the learning curves and TensorBoard's HParams."""

import csv
import io
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from torch.utils.tensorboard import SummaryWriter

from dqn_snake.files import read_json, write_bytes
from dqn_snake.inputs import format_board
from dqn_snake.sweep.job import Job
from dqn_snake.training.config import SETTINGS, as_typed
from dqn_snake.training.folder import RunFolder

Groups = dict[str, list[Job]]  # the jobs of each setting, one per seed
MEASURES = {"mean_score": ",.1f", "win_rate": ".1%", "mean_steps_to_win": ",.0f", "seconds": ",.0f"}


def summarise(groups: Groups) -> list[dict[str, Any]]:
    """Per setting, the mean and the standard deviation over seeds of each measure."""
    rows = []
    for label, jobs in groups.items():
        done = [job for job in jobs if job.figures]
        figures = [_result(job) | (job.figures or {}) for job in done]
        row: dict[str, Any] = {"setting": label, "board": format_board(jobs[0].board)}
        row |= {"seeds": " ".join(str(job.config.seed) for job in done), "games": jobs[0].games}
        row["failed"] = len(jobs) - len(done)
        for measure in MEASURES:
            values = [each[measure] for each in figures if each[measure] is not None]
            row[measure] = fmean(values) if values else None
            row[f"{measure}_std"] = stdev(values) if len(values) > 1 else None
        rows.append(row)
    return rows


def table(rows: list[dict[str, Any]]) -> str:
    def cell(row: dict[str, Any], measure: str) -> str:
        values = [row[key] for key in (measure, f"{measure}_std") if row[key] is not None]
        return " +- ".join(format(value, MEASURES[measure]) for value in values) or "-"

    lines = [["setting", "board", "seeds", "score", "wins", "moves a win", "seconds"]]
    for row in rows:
        seeds = row["seeds"] + f" ({row['failed']} failed)" * bool(row["failed"])
        lines.append([row["setting"], row["board"], seeds, *(cell(row, m) for m in MEASURES)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def write_csv(rows: list[dict[str, Any]], path: Path) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    write_bytes(path, text.getvalue().encode())


def plot_curves(groups: Groups, path: Path) -> None:
    """Each setting's validation score: the mean over seeds, in a band from worst to best."""
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "moves of training"})
    for label, jobs in groups.items():
        runs = [_result(job)["validations"] for job in jobs if job.figures]
        if runs:
            curves = [np.array([(v["moves"], v["mean_score"]) for v in run]).T for run in runs]
            moves = np.unique(np.concatenate([curve[0] for curve in curves]))
            scores = np.array([np.interp(moves, *curve) for curve in curves])
            (line,) = axes.plot(
                moves, scores.mean(0), ".-", label=f"{label} ({runs[0][0]['board']})"
            )
            band = scores.min(0), scores.max(0)
            axes.fill_between(moves, *band, color=line.get_color(), alpha=0.18, linewidth=0)
    axes.set(ylabel="greedy score (line: mean of seeds; band: range)", xlim=0, ylim=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend(fontsize="small")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    write_bytes(path, picture.getvalue())


def log_hparams(job: Job) -> None:
    assert job.figures
    values = {name: getattr(job.config, name) for name in ("preset", *SETTINGS)}
    values |= {name: " ".join(as_typed(v)) for name, v in values.items() if isinstance(v, tuple)}
    metrics = {f"evaluation/{name}": job.figures[name] for name in ("mean_score", "win_rate")}
    with SummaryWriter(str(RunFolder(job.name).path)) as writer:
        writer.add_hparams(values, metrics, run_name=".", global_step=_result(job)["moves"])


def _result(job: Job) -> dict[str, Any]:
    return read_json(RunFolder(job.name).result_file)
