"""Check the homework. It prints a line for each task, and exits with 0 only if all are right."""

import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path[:0] = [path for path in map(str, (FOLDER, FOLDER.parent)) if path not in sys.path]

import json
from collections.abc import Mapping
from contextlib import closing
from tempfile import TemporaryDirectory
from typing import Any

from dqn_snake.cli import Parser, run_script
from dqn_snake.inputs import InputError, check_name
from marking.diagnosis import NO_NAME
from marking.exports import read_all
from marking.flags import add_marking_flags
from marking.hand_ins import lay_out
from marking.marker import Marker, run_markers
from marking.report import OUTPUT, Report, for_gradescope, with_page
from marking.tasks import PARTS, TASKS, chosen, held_up, judge, with_needs
from marking.verdict import LANGUAGES, RIGHT, Mistake, Verdict
from marking.work import Work


def check(*tasks: str, answers: Mapping[str, Any] | None = None, language: str = "en") -> Report:
    """Check these tasks or parts, or all, in this process. The files are read anew at each call.

    In a notebook, `answers=globals()` takes what its cells define in place of what the files do.
    """
    report, wanted = Report(check_name("language", language, LANGUAGES)), chosen(map(str, tasks))
    works = {file: Work(FOLDER / file, answers) for file in PARTS.values()}
    verdicts: dict[str, Verdict] = {}
    for name in with_needs(wanted):
        task = TASKS[name]
        verdicts[name] = held_up(name, verdicts) or judge(task.check, works[task.file])
        if name in wanted:
            report.tell(name, *with_page(name, verdicts[name]))
    return report


def investigate(answers: Mapping[str, Any] | None = None, language: str = "en") -> Any:
    """The evidence for part 2. It prints the tiny worlds' table, and returns the Snake curves."""
    from marking import suspects  # only now is matplotlib needed

    try:
        student = Work(FOLDER / PARTS["2"], answers).STUDENT
        worlds = Work(FOLDER / "tiny_worlds.py", answers).WORLDS
    except Mistake as mistake:
        raise InputError(mistake.words.in_language(language)) from None
    if not str(student).strip():
        raise InputError(NO_NAME.in_language(language))
    print(suspects.table(str(student), worlds), end="\n\n")
    return suspects.curves(str(student))


def make_parser() -> Parser:
    parser = Parser(description=__doc__)
    add = parser.add_argument
    add("tasks", nargs="*", help=f"check only these parts (1, 2, 3) or tasks: {', '.join(TASKS)}")
    add("--investigate", action="store_true", help="gather the evidence for the task 'bugs'")
    add("--json", action="store_true", help="print the results as Gradescope's results.json")
    add("--work", metavar="FOLDER", type=Path, help="check this folder or zip, as it was handed in")
    add_marking_flags(parser)
    return parser


def check_from_command_line() -> int:
    args = make_parser().parse_args()
    if args.investigate:
        if args.tasks or args.json or args.work:
            raise InputError("--investigate checks nothing; leave out the tasks, --json and --work")
        curves = investigate(language=args.language)
        OUTPUT.mkdir(parents=True, exist_ok=True)
        print(curves.save(OUTPUT / "bugs"))
        return 0

    tasks, report = chosen(args.tasks), Report(args.language)
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = FOLDER
        if args.work:
            folder = Path(temporary)
            for note in lay_out(read_all(args.work), folder):
                print(note, file=sys.stderr)
        marker = Marker(folder, tasks, args.time_factor, Path(temporary) if args.json else None)
        with closing(run_markers([marker])) as verdicts:
            for task, verdict in verdicts:
                if not args.json:
                    report.tell(task, verdict)
    results = {task: marker.verdicts[task] for task in tasks}
    print(json.dumps(for_gradescope(results, args.language), indent=2) if args.json else report)
    return 0 if all(verdict.status == RIGHT for verdict in results.values()) else 1


def main() -> None:
    run_script(check_from_command_line)


if __name__ == "__main__":
    main()
