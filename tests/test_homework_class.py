"""Handing the homework out, reading what comes back, and marking it in other processes."""

import csv
import io
import json
import multiprocessing
import os
import re
import shutil
import zipfile
from pathlib import Path
from unittest import mock

import pytest
from helpers import call, finish, refuse, start, succeed
from homework_solutions import SOLUTIONS, solution_text

from homework.check import FOLDER, TASKS

# isort: split
from marking import handout, marker, marks, worker  # homework.check has put its folder on the path
from marking.diagnosis import planted
from marking.exports import read_all
from marking.hand_ins import by_student, lay_out
from marking.report import for_gradescope
from marking.verdict import Verdict

BLANK = (FOLDER / "write_dqn.py").read_text("utf-8")


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def zipped(files, encoding=None):
    """With an encoding, the names are written in it and not marked, as Windows and Macs do."""
    data, renamed = io.BytesIO(), {}
    with zipfile.ZipFile(data, "w") as archive:
        for number, (name, content) in enumerate(files.items()):
            if encoding:
                raw = name.encode(encoding)
                name = str(number).ljust(len(raw), "~")
                renamed[name.encode()] = raw
            archive.writestr(name, content)
    result = data.getvalue()
    for stand_in, raw in renamed.items():
        result = result.replace(stand_in, raw)
    return result


def rows(file):
    return list(csv.reader(Path(file).read_text("utf-8-sig").splitlines()))


def found_in(source):
    """Each student's write_dqn.py, as it would be marked."""
    texts = {}
    students, _ = by_student(read_all(Path(source)), Path(source))
    for number, (student, entries) in enumerate(students.items()):
        lay_out(entries, Path(f"laid-{number}"))
        file = Path(f"laid-{number}/write_dqn.py")
        texts[student] = file.read_text("utf-8") if file.exists() else None
    return texts


EXPORTS = {
    "plain": {"class/ada/write_dqn.py": "a", "class/bo/write_dqn.py": "b"},
    "nested and renamed": {
        "class/ada/week 3/final/Write-DQN (1).PY": "a",
        "class/bo/作业/bo_write_dqn.py.txt": "b",
    },
    "zips in a wrapper": {
        "class/export/all/ada.zip": zipped({"x/inner.ZIP": zipped({"write_dqn.py": "a"})}),
        "class/export/all/bo/upload.zip": zipped({"homework\\write_dqn.py": "b"}),
        "class/index.html": "",
    },
    "clutter": {
        "class/__MACOSX/ada/._write_dqn.py": "x",
        "class/.DS_Store": "x",
        "class/ada/.ipynb_checkpoints/write_dqn.py": "x",
        "class/ada/deep/er/write_dqn.py": "a",
        "class/bo.zip": zipped({"__MACOSX/write_dqn.py": "x", "my/own/write_dqn.py": "b"}),
    },
    "whole projects": {
        "class/ada/tests/homework_solutions/write_dqn.py": "x",
        "class/ada/snake/main/homework/write_dqn.py": "a",
        "class/bo/write_dqn.py": "\ufeff" + BLANK.replace("\n", "\r\n"),
        "class/bo/write_dqn - Copy.py": "b",
    },
    "loose files": {"class/ada_write_dqn.py": "a", "class/write_dqn-bo.py": "b"},
}


@pytest.mark.parametrize("files", EXPORTS.values(), ids=EXPORTS)
def test_each_students_file_is_found(files):
    write(files)
    assert found_in("class") == {"ada": "a", "bo": "b"}


def test_a_flat_export_has_one_student_for_all_their_files():
    write({"class/ada_17_501_write_dqn-2.py": "a", "class/ada_17_502_find_the_bug.py": ""})
    write({"class/bo_LATE_18_503_work.zip": zipped({"write_dqn.py": "b"})})
    assert found_in("class") == {"ada_17": "a", "bo_18": "b"}


def test_a_class_of_one_keeps_its_name():
    write({"class/ada/homework/write_dqn.py": "a"})
    assert found_in("class") == {"ada": "a"}


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", None])
def test_chinese_names_in_a_zip(encoding):
    files = {"作业/张三/write_dqn.py": "a", "作业/王誠/write_dqn.py": "b"}  # GBK's 誠 ends with a \
    write({"all.zip": zipped(files, encoding)})
    assert found_in("all.zip") == {"张三": "a", "王誠": "b"}


def test_own_modules_come_along_but_not_changed_copies_of_ours():
    names = ["write_dqn.py", "mine.py", "given.py", "dqn_agent.py", "old/write_dqn.py", "a.rar"]
    write({f"ada/{name}": name for name in names})
    notes = lay_out(read_all(Path("ada")), Path("laid"))
    assert {path.name for path in Path("laid").iterdir()} == {"write_dqn.py", "mine.py"}
    assert notes == [
        "a.rar was not read: only zips are opened, so unpack it first.",
        "Of 2 versions of write_dqn.py, write_dqn.py was marked.",
    ]


def test_a_fault_costs_only_the_tasks_that_it_touches(monkeypatch, capfd):
    monkeypatch.setitem(TASKS, "choice", TASKS["choice"]._replace(seconds=0.2))
    faulty = solution_text("write_dqn", "    if rng.random()", "    while True: print(1)\n    if 1")
    faulty += "\nfrom mine import is_done\nprint('noise')\nexit()\ndel is_done"
    diagnosis = f"STUDENT = '张三'\nDIAGNOSIS = {planted('张三')}".encode("utf-8-sig")
    write(
        {
            "class/007/essay.txt": "",
            "class/张三/write_dqn.py": faulty,
            "class/张三/mine.py": "def is_done(ending): return ending in ('wall', 'body', 'win')",
            "class/张三/beat_the_baseline.py": "TURNS = 'unclosed",
            "class/张三.zip": zipped({"find_the_bug.py": diagnosis}),
            "class/=1+1.zip": "not a zip",
            "class/list.pdf": "",
            "marks.csv": "earlier",
        }
    )
    out = succeed("teach", "mark class --only choice done 2 3 --jobs 1 --language zh")
    assert "runs the students' code" in out and "list.pdf" in out and capfd.readouterr() == ("", "")
    assert rows("marks.csv") == [
        ["student", "choice", "done", "bugs", "baseline", "total"],
        ["'007", "0", "0", "0", "0", "0"],
        ["'=1+1", "0", "0", "0", "0", "0"],
        ["张三", "0", "1", "1", "0", "2"],
    ]
    notes = Path("marks-notes.csv").read_text("utf-8-sig")
    for reason in ("永远不结束", "SyntaxError", "damaged", "缺少 write_dqn.py", "张三 的 bug"):
        assert reason in notes
    assert rows("marks-old1.csv") == [["earlier"]] and not multiprocessing.active_children()


def test_gradescope_gets_its_results_though_the_file_ends_python():
    write({"submission/x/write_dqn.py": "import os; os._exit(0)"})
    status, out = call("homework.check", "choice done --json --work submission")
    choice, done = json.loads(out)["tests"]
    assert status == 1 and done["output"] == choice["output"]
    words = "wrong. write_dqn.py: Your code ended Python, or crashed it."
    assert done == {"name": "done", "score": 0, "max_score": 1, "output": words}


def test_code_that_fills_the_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(marker, "MOST_BYTES", 2**20)
    write({"ada/write_dqn.py": ""})
    one, process = marker.Marker(Path("ada"), ["done"]), mock.Mock(pid=os.getpid())
    one.process, one.connection, one.is_ready = process, mock.Mock(poll=lambda: False), True
    assert "filled the memory" in dict(one.advance())["done"].words.en and process.kill.called


def test_a_slow_student_does_not_hold_up_the_others(monkeypatch):
    class Student:
        connection = None

        def __init__(self, name, steps):
            self.name, self.steps = name, [None] * steps

        def advance(self):
            yield self.name, self.steps.pop()

        def stop(self):
            assert not self.steps

    monkeypatch.setattr(marker, "wait", mock.Mock())
    students = [Student("a", 4), Student("b", 1), Student("c", 2)]
    assert "".join(name for name, _ in marker.run_markers(students, jobs=2)) == "abacaca"


def test_slow_first_uses_come_before_the_clock_starts(monkeypatch):
    order, connection = [], mock.Mock()
    connection.send.side_effect = lambda message: order.append("ready")
    connection.recv.side_effect = EOFError
    task = TASKS["target"]._replace(prepare=lambda: order.append("prepared"))
    monkeypatch.setitem(TASKS, "target", task)
    for name in ("signal", "sys", "tqdm"):  # leave this process as it is
        monkeypatch.setattr(worker, name, mock.Mock())
    with pytest.raises(EOFError):
        worker.serve(connection, Path(), ["write_dqn.py", "target"], None)
    assert order == ["prepared", "ready"]


def test_part_3_gives_a_ranking():
    scores = {"ada": 12.5, "bo": None, "cy": 40.0, "di": 12.5, "ed": 6.0}
    results = {name: {"baseline": Verdict("right", score=n)} for name, n in scores.items()}
    marks.write(Path("marks.csv"), results, {name: [] for name in scores}, "en")
    ranking = ["rank student foods", "1 cy 40.0", "2 ada 12.5", "2 di 12.5", "4 ed 6.0"]
    assert [" ".join(row) for row in rows("marks-ranking.csv")] == ranking
    assert re.search(r"1 +cy +40.0", marks.summary(results))
    assert for_gradescope(results["cy"], "en")["leaderboard"] == [{"name": "foods", "value": 40.0}]


@pytest.mark.parametrize(
    ("script", "words", "reason"),
    [
        ("teach", "mark nowhere", "not a folder or a zip"),
        ("teach", "mark class/ada", "for one student's files"),
        ("teach", "mark class --only 4", "unknown task or part"),
        ("teach", "mark class --csv class/ada/write_dqn.py", "does not end with .csv"),
        ("teach", "mark class --csv nowhere/marks.csv", "cannot write"),
        ("teach", "mark class --jobs 0", "out of range"),
        ("teach", "handout class", "is there already"),
        ("homework.check", "--work nowhere", "not a folder or a zip"),
        ("homework.check", "done --investigate", "checks nothing"),
        ("homework.check", "--investigate", "Put your name"),
    ],
)
def test_bad_input_is_refused(script, words, reason):
    write({"class/ada/write_dqn.py": "a"})
    assert reason in refuse(script, words)


def checks_give(monkeypatch, **verdicts):
    monkeypatch.setattr(handout, "run_markers", lambda markers: (each for each in verdicts.items()))


@pytest.mark.parametrize(
    ("task", "verdict"),
    [
        ("done", Verdict("wrong")),
        ("bugs", Verdict("right")),
        ("baseline", Verdict("right", score=12)),
    ],
)
def test_no_handout_is_made_from_a_copy_with_answers(task, verdict, monkeypatch):
    checks_give(monkeypatch, **{task: verdict})
    assert f"holds an answer to '{task}'" in refuse("teach", "handout out")


def test_a_student_works_in_the_handout(monkeypatch):
    checks_give(monkeypatch, done=Verdict("to do"), baseline=Verdict("wrong", score=6.4))
    succeed("teach", "handout out")
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    assert not {"tests", ".git", "runs", "__pycache__"} & {p for path in files for p in path.parts}
    answers = [path.read_bytes() for path in SOLUTIONS.glob("*_*.py")]
    assert not [path for path in files if path.read_bytes() in answers]
    handed_out = {path.name for path in Path("out/homework").glob("*.*")}
    assert handed_out == {path.name for path in FOLDER.glob("[!.]*.*")}

    folder = Path(shutil.move("out/homework", "out/my homework"))
    text = BLANK + "\ndef is_done(e): return e in ('wall', 'body', 'win')\nprint('hello')\nexit()"
    (folder / "write_dqn.py").write_text(text, "utf-8-sig", newline="\r\n")
    out, _ = finish(start("check", "choice done", root=folder), status=1)
    assert re.fullmatch(r"hello\nchoice +to do\ndone +right\nRight: 1 of 2.\n", out)
