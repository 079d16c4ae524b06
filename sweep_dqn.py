"""Train every combination of presets, seeds and settings, and compare them on the same games.

Run the same command again to do only what is missing. With --compare, or with `compare` from
Python, nothing is trained: the curves of runs that exist already are plotted.
"""

import dqn_snake.startup  # noqa: F401

# isort: split
import argparse
import hashlib
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from tqdm import tqdm

from dqn_checkpoint import RUNS
from dqn_snake.cli import Parser, add_rule_flags, given_rules, run_script, typed
from dqn_snake.fingerprint import fingerprint
from dqn_snake.game.own_rules import RULES
from dqn_snake.game.rules import PLAIN, Rules
from dqn_snake.inputs import (
    TUTORIAL_BOARD,
    InputError,
    Size,
    check_name,
    format_board,
    parse_board,
    whole,
)
from dqn_snake.progress import progress_bar
from dqn_snake.storage.files import check_writable
from dqn_snake.sweep import report, store
from dqn_snake.sweep.comparison import SCORE, compare
from dqn_snake.sweep.grid import combine, parse_values
from dqn_snake.sweep.job import Job
from dqn_snake.sweep.output import as_csv, write_together
from dqn_snake.sweep.runners import run_locally, run_on_cluster
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.planning import DEVICES, RunSetup
from dqn_snake.training.presets import PRESETS
from snake_observations import OBSERVATIONS

FOR_COMPARING = ("compare", "tags", "log", "name")  # all other flags are for training


def parse_arguments() -> argparse.Namespace:
    parser = Parser(description=__doc__)
    add = parser.add_argument
    presets = typed(lambda name: check_name("preset", name, PRESETS))
    add(
        "--preset",
        nargs="+",
        metavar="NAME",
        type=presets,
        default=[None],
        help=f"train these presets, out of: {', '.join(PRESETS)} (default: as train_dqn.py)",
    )
    seeds, count = typed(whole(0)), typed(whole(1, 10**7))
    add("--seeds", nargs="+", metavar="N", type=seeds, default=[0, 1, 2], help="default: 0 1 2")
    add("--steps", metavar="N", type=typed(whole(1)), help="train every model for N moves")
    add(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        type=typed(parse_values),
        metavar="FIELD=V1,V2",
        help="try these values of a setting of train_dqn.py, as in lr=1e-3,3e-3, "
        "hidden=64+64,128+128 or walls=none,rocks",
    )
    add("--board", metavar="WxH", type=typed(parse_board), help="evaluate on this board")
    add("--games", metavar="N", type=count, default=100, help="evaluate in N games (default: 100)")
    add("--jobs", metavar="N", type=count, help="do N jobs at once (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask cluster")
    add("--device", choices=DEVICES, default="auto", help="train on this device")
    add_rule_flags(
        parser,
        "Each model is evaluated by the rules that it learned, unless you change them here. "
        "To train by other rules, use --set.",
    )

    add = parser.add_argument_group("the plot").add_argument
    add(
        "--compare",
        nargs="+",
        metavar="RUN",
        help='train nothing, and plot these runs: names, folders, or patterns such as "lstm-*"',
    )
    add(
        "--tags",
        nargs="+",
        metavar="TAG",
        default=[SCORE],
        help=f"plot each of these curves in a panel, which A+B share (default: {SCORE})",
    )
    add("--log", nargs="*", metavar="TAG", help="use a logarithmic scale for these tags, or all")
    add("--name", help="name the result files under runs/ (default: made from the command)")
    args = parser.parse_args()
    for name, value in vars(args).items():
        if args.compare and name not in FOR_COMPARING and value != parser.get_default(name):
            raise InputError(f"--compare trains and evaluates nothing; drop --{name}")
    args.log = args.log or args.log is not None
    return args


def plan(args: argparse.Namespace) -> report.Groups:
    """Every job, checked before the first one starts."""
    steps = [parse_values(f"steps={args.steps}")] if args.steps else []
    plans = combine(args.preset, args.set + steps, "cpu" if args.scheduler else args.device)
    groups, code = {}, fingerprint()
    for label, each in plans.items():
        config = each.config
        rules = Rules(**{name: config.values[name] for name in asdict(PLAIN)} | given_rules(args))
        check_name("rule", rules.rule or "none", [*RULES, "none"])
        board = args.board or rules.board or _common_board(plans.values())
        if rules.board not in (None, board):
            raise InputError(f"the map is not {format_board(board)}; drop --board, or the map")
        if OBSERVATIONS[config.observation].one_size and config.board[0] != board:
            size = format_board(board)
            raise InputError(f"{label} cannot be evaluated on {size}; add --set board={size}")
        about = args.games, each.memory, args.device, rules
        seeds = dict.fromkeys(args.seeds)
        groups[label] = [Job(config.changed(seed=seed), board, *about, code=code) for seed in seeds]
    return groups


def _common_board(plans: Iterable[RunSetup]) -> Size:
    boards = {(plan.config.board or [TUTORIAL_BOARD])[0] for plan in plans}
    if len(boards) > 1:
        raise InputError("these models train on different boards; give one to compare on: --board")
    return boards.pop()


def work(jobs: dict[str, Job], args: argparse.Namespace) -> None:
    """Do the jobs that have no figures yet."""
    missing = [job for job in jobs.values() if not job.figures]
    print(f"{len(jobs)} jobs, of which {len(missing)} are still to do.")
    remote = [job for job in missing if args.scheduler and not job.trained]
    local = [job for job in missing if job not in remote]

    def done(job: Job) -> None:
        if job.figures or job.files:
            store.keep(job)
        jobs[job.name].figures = job.figures
        said = (
            f": score {job.figures['mean_score']:.1f}" if job.figures else f" failed: {job.error}"
        )
        tqdm.write(job.name + said)
        bar.update()

    with progress_bar(total=len(missing), unit="job") as bar:
        if remote:
            run_on_cluster(remote, args.scheduler, done)
        if local:
            run_locally(local, args.jobs, done)


def sweep(args: argparse.Namespace) -> int:
    groups = plan(args)
    jobs = {job.name: job for group in groups.values() for job in group}
    stem = result_stem(args, "sweep", [(name, jobs[name].test) for name in sorted(jobs)])
    for job in jobs.values():
        store.recall(job)
    work(jobs, args)
    runs = report.finished_runs(groups)
    if not runs:
        raise InputError("every job failed, so there are no results to write")

    rows = report.summarise(groups)
    print(
        f"\nMean +- standard deviation over seeds, of each run's best model in {args.games} games."
    )
    print(report.table(rows) + "\n")
    try:
        curves = compare(runs, args.tags, args.log)
    except InputError as error:  # only now is it known which tags the runs have logged
        print(write_together(stem, {".csv": as_csv(rows)}))
        raise InputError(f"{error}. The runs are kept, so the mended command is quick") from None
    files = {".csv": as_csv(rows), ".png": curves.png(), "-curves.csv": as_csv(curves.table)}
    print(write_together(stem, files))
    print("For HParams: tensorboard --logdir=runs")
    return int(any(row["failed"] for row in rows))


def result_stem(args: argparse.Namespace, kind: str, about: object) -> Path:
    """The result files' path without its ending. Another question gets another name."""
    digest = hashlib.sha256(ascii([about, args.tags, args.log]).encode()).hexdigest()
    stem = RunFolder(args.name or f"{kind}-{digest[:6]}").path
    check_writable(RUNS if RUNS.exists() else Path())
    return stem


def sweep_or_compare() -> int:
    args = parse_arguments()
    if not args.compare:
        return sweep(args)
    stem = result_stem(args, "compare", args.compare)
    comparison = compare(args.compare, args.tags, args.log)
    print(f"{comparison}\n\n{comparison.save(stem)}")
    return 0


def main() -> None:
    run_script(sweep_or_compare)


if __name__ == "__main__":
    main()
