"""Check the homework. It prints a line for each task, and exits with 0 only if all are right."""

import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path[:0] = [path for path in map(str, (FOLDER, FOLDER.parent)) if path not in sys.path]

from collections.abc import Callable, Mapping
from typing import Any

from dqn_snake.cli import Parser, run_script
from dqn_snake.inputs import check_name
from marking import acting, bugs, contest, learning, memory, snake
from marking.report import OUTPUT, Passed, Report, Work

# Each task has the file with its answer, and its check.
TASKS: dict[str, tuple[str, Callable[[Any], Passed | None]]] = {
    "state": ("write_dqn", acting.check_state),
    "choice": ("write_dqn", acting.check_choice),
    "buffer": ("write_dqn", memory.check_buffer),
    "done": ("write_dqn", memory.check_done),
    "target": ("write_dqn", learning.check_target),
    "update": ("write_dqn", learning.check_update),
    "double": ("write_dqn", learning.check_double),
    "n-step": ("write_dqn", memory.check_n_step),
    "snake": ("write_dqn", snake.check_snake),
    "bugs": ("find_the_bug", bugs.check_diagnosis),
    "baseline": ("beat_the_baseline", contest.check_entry),
}


def check(*tasks: str, answers: Mapping[str, Any] | None = None) -> Report:
    """Check these tasks, or all of them. The files are read anew at each call.

    In a notebook, `answers=globals()` takes what its cells define in place of what the files do.
    """
    report = Report()
    for task in [check_name("task", task, TASKS) for task in tasks] or TASKS:
        file, check_task = TASKS[task]
        report.mark(task, check_task, Work(FOLDER / f"{file}.py", answers))
    return report


def investigate(answers: Mapping[str, Any] | None = None) -> Any:
    """The evidence for part 2. It prints the tiny worlds' table, and returns the Snake curves."""
    student = Work(FOLDER / "find_the_bug.py", answers).STUDENT
    print(bugs.table(student, Work(FOLDER / "tiny_worlds.py", answers).WORLDS), end="\n\n")
    return bugs.curves(student)


def check_from_command_line() -> int:
    parser = Parser(description=__doc__)
    either = parser.add_mutually_exclusive_group().add_argument
    either("tasks", nargs="*", default=[], help=f"check only these, out of: {', '.join(TASKS)}")
    either("--investigate", action="store_true", help="gather the evidence for the task 'bugs'")
    args = parser.parse_args()
    if args.investigate:
        curves = investigate()
        OUTPUT.mkdir(parents=True, exist_ok=True)
        print(curves.save(OUTPUT / "bugs"))
        return 0
    report = check(*args.tasks)
    print(report)
    return 0 if report.all_right else 1


if __name__ == "__main__":
    run_script(check_from_command_line)
