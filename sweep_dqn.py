"""Train every combination of presets, seeds and settings, and compare them on the same games.

Run the same command again to do only what is missing. With --compare, or with `compare` from
Python, nothing is trained: the curves of runs that exist already are plotted.
"""

import dqn_snake.startup  # noqa: F401

# isort: split
import argparse
import hashlib
import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dqn_checkpoint import RUNS
from dqn_snake.cli import Parser, run_script, typed
from dqn_snake.inputs import (
    TUTORIAL_BOARD,
    InputError,
    check_name,
    format_board,
    parse_board,
    whole,
)
from dqn_snake.progress import progress_bar
from dqn_snake.settings import OneOf
from dqn_snake.storage.files import check_writable
from dqn_snake.sweep import report, store
from dqn_snake.sweep.comparison import SCORE, compare
from dqn_snake.sweep.job import Job
from dqn_snake.sweep.output import as_csv, write_together
from dqn_snake.sweep.runners import run_locally, run_on_cluster
from dqn_snake.training.config import Config, all_settings, as_typed
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.planning import DEVICES, make_plan
from dqn_snake.training.presets import PRESETS
from snake_observations import OBSERVATIONS
from train_dqn import identify

FOR_COMPARING = ("compare", "tags", "log", "name")  # all other flags are for training


def parse_arguments() -> argparse.Namespace:
    parser = Parser(description=__doc__)
    add = parser.add_argument
    presets = typed(OneOf("preset", PRESETS))
    add("--preset", nargs="+", type=presets, default=["default"], help=", ".join(PRESETS))
    add("--seeds", nargs="+", metavar="N", type=typed(whole(0)), default=[0, 1, 2], help="0 1 2")
    add("--steps", metavar="N", type=typed(whole(1)), help="moves of training for every job")
    add(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        type=typed(parse_values),
        metavar="FIELD=V1,V2",
        help="values of any setting of train_dqn.py, as lr=1e-3,3e-3 or hidden=64+64,128+128",
    )
    add("--board", metavar="WxH", type=typed(parse_board), help="evaluate every model on this")
    add("--games", metavar="N", type=typed(whole(1, 10**7)), default=100, help="per model: 100")
    add("--jobs", metavar="N", type=typed(whole(1)), help="at once (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask cluster")
    add("--device", choices=DEVICES, default="auto", help="for training")

    add = parser.add_argument_group("the plot").add_argument
    add("--compare", nargs="+", metavar="RUN", help='names, folders or patterns, as "lstm-*"')
    add(
        "--tags",
        nargs="+",
        metavar="TAG",
        default=[SCORE],
        help=f"a panel each; A+B share one ({SCORE})",
    )
    add("--log", nargs="*", metavar="TAG", help="a logarithmic scale, for these tags or for all")
    add("--name", help="of the result files under runs/ (default: made from the command)")
    args = parser.parse_args()
    for name, value in vars(args).items():
        if args.compare and name not in FOR_COMPARING and value != parser.get_default(name):
            raise InputError(f"--compare trains and evaluates nothing; drop --{name}")
    args.log = args.log or args.log is not None
    return args


def parse_values(text: str) -> tuple[str, list[Any]]:
    """Read `lr=1e-3,3e-3`. The parts of one list value are joined by plus signs."""
    name, equals, listed = text.partition("=")
    name = check_name("setting", name.strip("- ").replace("-", "_"), all_settings())
    if not equals or name == "seed":
        raise InputError(f"write '{text}' as FIELD=V1,V2, and give seeds with --seeds")
    parse, values = all_settings()[name].parse, re.split("[,，]", listed)  # noqa: RUF001
    if isinstance(all_settings()[name].default, tuple):
        return name, [tuple(map(parse, value.split("+"))) for value in values]
    return name, [parse(value) for value in values]


def combine(args: argparse.Namespace) -> dict[str, Config]:
    """Every combination of the presets and the listed values, by its label."""
    grid: dict[str, list[Any]] = {}
    for name, values in [*args.set, *([("steps", [args.steps])] if args.steps else [])]:
        grid[name] = list(dict.fromkeys(grid.get(name, []) + values))
    configs = {}
    for preset, *values in itertools.product(args.preset, *grid.values()):
        settings = dict(zip(grid, values, strict=True))
        varied = [f"{n}={'+'.join(as_typed(v))}" for n, v in settings.items() if len(grid[n]) > 1]
        configs[" ".join([preset, *varied])] = PRESETS[preset].changed(**settings)
    return configs


def plan(args: argparse.Namespace) -> report.Groups:
    """Every job, checked before the first one starts."""
    configs = combine(args)
    own_boards = {(config.board or [TUTORIAL_BOARD])[0] for config in configs.values()}
    if not args.board and len(own_boards) > 1:
        raise InputError("these models train on different boards; give one to compare on: --board")
    board, groups = args.board or min(own_boards), {}
    for label, config in configs.items():
        try:
            memory = make_plan(config, "cpu" if args.scheduler else args.device).memory
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
        if OBSERVATIONS[config.observation].one_size and config.board[0] != board:
            size = format_board(board)
            raise InputError(f"{label} cannot be evaluated on {size}; add --set board={size}")
        job = Job(config, board, args.games, identify, identify(config), memory, args.device)
        seeds = dict.fromkeys(args.seeds)
        groups[label] = [replace(job, config=config.changed(seed=seed), files={}) for seed in seeds]
    return groups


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
    stem = result_stem(
        args, "sweep", [(name, jobs[name].board, args.games) for name in sorted(jobs)]
    )
    for job in jobs.values():
        store.recall(job)
    work(jobs, args)
    runs = report.finished_runs(groups)
    if not runs:
        raise InputError("every job failed, so there are no results to write")

    rows = report.summarise(groups)
    print(f"\nMean +- standard deviation over seeds; {args.games} games a model.")
    print(report.table(rows) + "\n")
    curves = compare(runs, args.tags, args.log)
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
