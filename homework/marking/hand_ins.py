"""Finding the students in an export, and each student's three files."""

import re
from collections import defaultdict
from pathlib import Path

from dqn_snake.inputs import InputError
from marking.exports import Entry
from marking.tasks import PARTS

HOMEWORK = Path(__file__).resolve().parents[1]
# Canvas puts all files into one folder, each as name_[LATE_]user_file_ and then its own name.
CANVAS = re.compile(r"(\D+?)(?:_LATE)?(_\d+)_\d+_.+", re.IGNORECASE)


def by_student(entries: list[Entry], source: Path) -> tuple[dict[str, list[Entry]], list[str]]:
    """Each student's entries, in the order of the names, and the files that belong to nobody."""
    while _is_wrapped(entries):
        inside = [entry._replace(path=entry.path[1:]) for entry in entries]
        entries = [entry for entry in inside if any(entry.path)]
    students, strays = defaultdict(list), []
    for entry in entries:
        if student := _student_of(entry):
            students[student].append(entry)
        else:
            strays.append(entry.path[0])
    if not any(_stands_for(entry) for files in students.values() for entry in files):
        raise InputError(
            f"{source} has no student's folder or zip with any of {', '.join(PARTS.values())}; "
            "for one student's files, use check.py --work"
        )
    return dict(sorted(students.items())), strays


def lay_out(entries: list[Entry], folder: Path) -> list[str]:
    """Write the three files under their proper names, with the student's own modules beside them.

    Return what the teacher should know.
    """
    folder.mkdir(exist_ok=True)
    notes = [f"{_shown(each)} was not read: {each.trouble}." for each in entries if each.trouble]
    for file in PARTS.values():
        found = [entry for entry in entries if _stands_for(entry) == file]
        blank = _text((HOMEWORK / file).read_bytes())
        edited = [entry for entry in found if _text(entry.code) != blank]
        if not found:
            continue
        best = min(edited or found, key=lambda entry: (entry.path[-1] != file, len(entry.path)))
        if len({_text(entry.code) for entry in edited}) > 1:
            notes.append(f"Of {len(edited)} versions of {file}, {_shown(best)} was marked.")
        (folder / file).write_bytes(best.code or b"")
        for entry in entries:
            if entry.path[:-1] == best.path[:-1] and _is_own_module(entry):
                (folder / entry.path[-1]).write_bytes(entry.code or b"")
    return notes


def _is_wrapped(entries: list[Entry]) -> bool:
    """Does all the work lie in one folder, which in turn holds the work of several students?"""
    work = [entry for entry in entries if _stands_for(entry)]
    if len({entry.path[0] for entry in entries if len(entry.path) > 1}) != 1:
        return False
    if any(len(entry.path) == 1 for entry in work):
        return False
    inside = [entry._replace(path=entry.path[1:]) for entry in work]
    students = {_student_of(entry) for entry in inside}
    return "" not in students and (len(students) > 1 or _is_wrapped(inside))


def _student_of(entry: Entry) -> str:
    first = entry.path[0]
    if canvas := CANVAS.fullmatch(first):
        return canvas[1] + canvas[2]
    if len(entry.path) > 1:
        return first
    if file := _stands_for(entry):  # a loose file, such as ada_write_dqn.py or write_dqn_ada.py
        before, after = _pattern(file).split(first.partition(".py")[0], maxsplit=1)[:2]
        return before.strip(" _-") or after.strip(" _-")
    return ""


def _stands_for(entry: Entry) -> str | None:
    """Which of the three files this is, even as "Ada Write-DQN (1).py"."""
    files = [file for file in PARTS.values() if _pattern(file).search(entry.path[-1])]
    return files[0] if files and entry.code is not None else None


def _pattern(file: str) -> re.Pattern[str]:
    return re.compile(file.removesuffix(".py").replace("_", "[ _-]?"), re.IGNORECASE)


def _is_own_module(entry: Entry) -> bool:
    """Where a student's file has the name of one of the project's, the teacher's copy counts."""
    name = entry.path[-1]
    if entry.code is None or not re.fullmatch(r"\w{1,60}\.py", name) or _stands_for(entry):
        return False
    return not ((HOMEWORK / name).exists() or (HOMEWORK.parent / name).exists())


def _text(code: bytes | None) -> bytes:
    """Without what an editor changes by only saving a file."""
    return (code or b"").removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _shown(entry: Entry) -> str:
    return "/".join(entry.path).rstrip("/") or "The hand-in"
