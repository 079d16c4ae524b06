"""The tables of a class: its marks, the reasons for them, and the ranking of part 3."""

import re
from pathlib import Path
from typing import Any

from dqn_snake.inputs import InputError
from dqn_snake.storage.files import check_writable
from dqn_snake.sweep.output import aligned, as_csv, write_together
from marking.verdict import RIGHT, Verdict

Results = dict[str, dict[str, Verdict]]  # by student, and then by task
Rows = list[dict[str, Any]]
NOTES, RANKING = "-notes.csv", "-ranking.csv"


def check_destination(file: Path) -> None:
    """Before the work starts: can the tables be written? Excel locks a file that it shows."""
    if file.suffix.lower() != ".csv":
        raise InputError(f"{file} does not end with .csv; give another file name")
    check_writable(file.parent)
    for ending in (file.suffix, NOTES, RANKING):
        table = file.with_name(file.stem + ending)
        if table.exists():
            table.open("ab").close()


def summary(results: Results) -> str:
    """For the terminal."""
    totals = [{"student": row["student"], "total": row["total"]} for row in _marks(results)]
    tables = [rows for rows in (totals, _ranking(results)) if rows]
    lines = [[list(rows[0]), *([*map(str, row.values())] for row in rows)] for rows in tables]
    return "\n" + "\n\n".join(map(aligned, lines)) + "\n"


def write(file: Path, results: Results, notes: dict[str, list[str]], language: str) -> str:
    """Write the tables, keep any earlier ones, and say what was done."""
    tables = {file.suffix: _marks(results), NOTES: _reasons(results, notes, language)}
    if ranking := _ranking(results):
        tables[RANKING] = ranking
    files = {
        ending: as_csv([row | {"student": _as_name(row["student"])} for row in rows])
        for ending, rows in tables.items()
    }
    return write_together(file.with_suffix(""), files)


def _marks(results: Results) -> Rows:
    rows = []
    for student, verdicts in results.items():
        points = {task: int(verdict.status == RIGHT) for task, verdict in verdicts.items()}
        rows.append({"student": student, **points, "total": sum(points.values())})
    return rows


def _reasons(results: Results, notes: dict[str, list[str]], language: str) -> Rows:
    rows = []
    for student, verdicts in results.items():
        for note in notes[student]:
            rows.append({"student": student, "task": "", "verdict": "", "note": note})
        for task, verdict in verdicts.items():
            note = verdict.words.in_language(language)
            rows.append({"student": student, "task": task, "verdict": verdict.status, "note": note})
    return rows


def _ranking(results: Results) -> Rows:
    """Equal scores share a rank. An entry that did not run to its end has none."""
    scores = {
        student: score
        for student, verdicts in results.items()
        if "baseline" in verdicts and (score := verdicts["baseline"].score) is not None
    }
    best_first = sorted(scores.values(), reverse=True)
    return [
        {"rank": best_first.index(score) + 1, "student": student, "foods": score}
        for student, score in sorted(scores.items(), key=lambda pair: -pair[1])
    ]


def _as_name(student: str) -> str:
    """A spreadsheet would turn 007 into 7, round a long number, and read 3-4 as a date."""
    looks_like_a_number = re.fullmatch(r"\d[\d.,:/% -]*([eE][+-]?\d+)?", student)
    return f"'{student}" if looks_like_a_number else student
