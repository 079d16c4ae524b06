"""The copy of the project that students get. Only what is listed here goes into it."""

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from dqn_snake.inputs import InputError
from marking.marker import Marker, run_markers
from marking.tasks import PARTS, TASKS
from marking.verdict import RIGHT, TO_DO

HOMEWORK = Path(__file__).resolve().parents[1]
PROJECT = HOMEWORK.parent
OF_THE_PROJECT = ["*.py", "README*.md", "CHANGELOG.md", "LICENSE", "requirements.txt"]
OF_THE_PROJECT += ["pyproject.toml", "dqn_snake/**/*", "docs/**/*"]
OF_THE_HOMEWORK = ["README*.md", "check.py", "teach.py", "given.py", "snake_agent.py"]
OF_THE_HOMEWORK += [
    "tiny_worlds.py",
    "boards_view.py",
    *PARTS.values(),
    "marking/*.py",
    "ruff.toml",
]
LEFT_OUT = {"__pycache__", "runs"}


def write_handout(target: Path) -> int:
    """Return the number of files."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is there already; name a new or empty folder")
    _refuse_answers()
    copies = {target / name: PROJECT / name for name in _files(PROJECT, OF_THE_PROJECT)}
    for name in _files(HOMEWORK, OF_THE_HOMEWORK):
        copies[target / "homework" / name] = HOMEWORK / name
    for copy, original in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy)
    return len(copies)


def _files(folder: Path, patterns: list[str]) -> list[Path]:
    found = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    return [
        name
        for name in (path.relative_to(folder) for path in found)
        if not any(part in LEFT_OUT or part.startswith(".") for part in name.parts)
    ]


def _refuse_answers() -> None:
    """A teacher may have tried the homework in this very copy, so check it."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        marker = Marker(HOMEWORK, list(TASKS), scratch=Path(temporary))
        with closing(run_markers([marker])) as verdicts:
            for task, verdict in verdicts:
                is_plain_baseline = verdict.score is not None and verdict.status != RIGHT
                if verdict.status != TO_DO and not is_plain_baseline:
                    raise InputError(
                        f"{HOMEWORK / TASKS[task].file} holds an answer to '{task}', or is broken; "
                        "make the handout from a fresh copy of the project"
                    )
