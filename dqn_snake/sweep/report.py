"""A sweep's results: each setting's figures over its seeds, and the runs behind them."""

from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from dqn_checkpoint import RUNS
from dqn_snake.inputs import format_board
from dqn_snake.sweep.job import Job
from dqn_snake.sweep.output import aligned
from dqn_snake.training.folder import RunFolder

Groups = dict[str, list[Job]]  # the jobs of each setting, one per seed
MEASURES = {"mean_score": ",.1f", "win_rate": ".1%", "mean_steps_to_win": ",.0f", "seconds": ",.0f"}


def summarise(groups: Groups) -> list[dict[str, Any]]:
    """Per setting, the mean and the standard deviation over seeds of each measure."""
    rows = []
    for label, jobs in groups.items():
        done = [job for job in jobs if job.figures]
        figures = [RunFolder(job.name).result() | (job.figures or {}) for job in done]
        row: dict[str, Any] = {"setting": label, "board": format_board(jobs[0].board)}
        row["rules"] = str(jobs[0].rules)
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

    words = ["setting", "board", "rules"]
    lines = [[*words, "seeds", "score", "wins", "moves a win", "seconds"]]
    for row in rows:
        seeds = row["seeds"] + f" ({row['failed']} failed)" * bool(row["failed"])
        lines.append([*(row[word] for word in words), seeds, *(cell(row, m) for m in MEASURES)])
    return aligned(lines)


def finished_runs(groups: Groups) -> dict[str, list[Path]]:
    done = {label: [job for job in jobs if job.figures] for label, jobs in groups.items()}
    return {label: [RUNS / job.name for job in jobs] for label, jobs in done.items() if jobs}
