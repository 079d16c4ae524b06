"""For teachers: hand the homework out, and mark what comes back."""

import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path[:0] = [path for path in map(str, (FOLDER, FOLDER.parent)) if path not in sys.path]

from argparse import Namespace
from contextlib import closing
from tempfile import TemporaryDirectory

import joblib

from dqn_snake.cli import Parser, run_script, typed
from dqn_snake.inputs import whole
from dqn_snake.progress import progress_bar
from marking import marks
from marking.exports import read_all
from marking.flags import add_marking_flags
from marking.hand_ins import by_student, lay_out
from marking.handout import write_handout
from marking.marker import Marker, run_markers
from marking.tasks import chosen

WARNING = "Marking runs the students' code, which can do all that you can do on this computer."


def hand_out(args: Namespace) -> None:
    count = write_handout(args.folder)
    print(f"Wrote {count} files to {args.folder}, without solutions, tests or history.")
    print("The solutions are public, though: they are in the project's repository.")


def mark(args: Namespace) -> None:
    tasks = chosen(args.only)
    marks.check_destination(args.csv)
    students, strays = by_student(read_all(args.folder), args.folder)
    print(WARNING)
    for name in strays:
        print(f"Not marked, for it is no folder, zip or file of the homework: {name}")
    markers, notes = {}, {}
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        for number, (student, files) in enumerate(students.items()):
            folder = Path(temporary, str(number))
            notes[student] = lay_out(files, folder)
            for note in notes[student]:
                print(f"{student}: {note}")
            markers[student] = Marker(folder, tasks, args.time_factor, scratch=folder)
        with closing(run_markers(markers.values(), args.jobs)) as verdicts:
            total = len(markers) * len(tasks)
            for _ in progress_bar(verdicts, total=total, desc="Marking", unit="task"):
                pass
    results = {name: {task: one.verdicts[task] for task in tasks} for name, one in markers.items()}
    print(marks.summary(results))
    print(marks.write(args.csv, results, notes, args.language))


def make_parser() -> Parser:
    parser = Parser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    handout = commands.add_parser("handout", help="write a copy of the project for students")
    handout.add_argument("folder", metavar="FOLDER", type=Path, help="a new or empty folder")
    handout.set_defaults(run=hand_out)

    marking = commands.add_parser("mark", help="mark a class", description=WARNING)
    add = marking.add_argument
    add("folder", metavar="FOLDER", type=Path, help="a folder or zip, with one for each student")
    add("--csv", metavar="FILE", type=Path, default="marks.csv", help="default: marks.csv")
    add("--only", metavar="X", nargs="+", default=[], help="mark only these parts or tasks, as 1 2")
    add(
        "--jobs",
        metavar="N",
        type=typed(whole(1, 60)),  # Windows cannot wait for many more
        default=min(joblib.cpu_count(only_physical_cores=True), 8),
        help="mark N students at a time (default: one for each core, up to 8)",
    )
    add_marking_flags(marking)
    marking.set_defaults(run=mark)
    return parser


def teach() -> None:
    args = make_parser().parse_args()
    args.run(args)


def main() -> None:
    run_script(teach)


if __name__ == "__main__":
    main()
