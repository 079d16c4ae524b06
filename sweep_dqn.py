"""Train every combination of presets, seeds and settings, and compare them on the same games.

Run the same command again to do only what is missing.
"""

import argparse
import contextlib
import hashlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from dqn_checkpoint import RUNS
from dqn_snake.cli import Parser, run_script, typed
from dqn_snake.files import check_writable, read_json, write_bytes, write_json
from dqn_snake.inputs import (
    TUTORIAL_BOARD,
    InputError,
    check_name,
    format_board,
    parse_board,
    whole,
)
from dqn_snake.sweep import report
from dqn_snake.sweep.job import Job, run_here, run_on_worker
from dqn_snake.training.config import PRESETS, SETTINGS, Config, as_typed, one_of
from dqn_snake.training.folder import RunFolder, code_digests
from dqn_snake.training.planning import DEVICES, choose_device, plan_network
from snake_observations import OBSERVATIONS

EVALUATIONS = "evaluations.json"  # in a run's folder


def parse_arguments() -> argparse.Namespace:
    parser = Parser(description=__doc__)
    add = parser.add_argument
    presets = typed(one_of("preset", PRESETS))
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
    add("--jobs", metavar="N", type=typed(whole(1)), help="jobs at once (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask cluster")
    add("--device", choices=DEVICES, default="auto", help="for training")
    add("--name", help="of the result files under runs/ (default: made from the jobs)")
    return parser.parse_args()


def parse_values(text: str) -> tuple[str, list[Any]]:
    """Read `lr=1e-3,3e-3`. The parts of one list value are joined by plus signs."""
    name, equals, listed = text.partition("=")
    name = check_name("setting", name.strip("- ").replace("-", "_"), SETTINGS)
    if not equals or name == "seed":
        raise InputError(f"write '{text}' as FIELD=V1,V2, and give seeds with --seeds")
    parse, values = SETTINGS[name]["parse"], re.split("[,，]", listed)  # noqa: RUF001
    if isinstance(getattr(Config(), name), tuple):
        return name, [tuple(map(parse, value.split("+"))) for value in values]
    return name, [parse(value) for value in values]


def plan(args: argparse.Namespace) -> report.Groups:
    """Every job, checked before the first one starts."""
    grid: dict[str, list[Any]] = {}
    for name, values in [*args.set, *([("steps", [args.steps])] if args.steps else [])]:
        grid[name] = list(dict.fromkeys(grid.get(name, []) + values))
    groups = {}
    for preset, *values in itertools.product(args.preset, *grid.values()):
        settings = dict(zip(grid, values, strict=True))
        varied = [f"{n}={'+'.join(as_typed(v))}" for n, v in settings.items() if len(grid[n]) > 1]
        label, config = " ".join([preset, *varied]), PRESETS[preset].changed(**settings)
        try:
            architecture = plan_network(config)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
        if not args.scheduler:
            choose_device(args.device, config, architecture)
        seeds = dict.fromkeys(args.seeds)
        groups[label] = [config.changed(seed=seed) for seed in seeds]

    own_boards = {(configs[0].board or [TUTORIAL_BOARD])[0] for configs in groups.values()}
    board = args.board or min(own_boards)
    if not args.board and len(own_boards) > 1:
        raise InputError("these models train on different boards; give one to compare on: --board")
    for label, (config, *_) in groups.items():
        if OBSERVATIONS[config.observation].one_size and config.board[0] != board:
            size = format_board(board)
            raise InputError(f"{label} cannot be evaluated on {size}; add --set board={size}")
    return {
        label: [Job(config, board, args.games, args.device) for config in configs]
        for label, configs in groups.items()
    }


def recall(job: Job) -> None:
    """Note what of this job has been done before."""
    folder = RunFolder(job.name)
    job.trained = folder.finished and not folder.obstacle(job.config)
    if job.trained:
        job.figures = _evaluations(folder).get(_key(job))


def keep(job: Job) -> None:
    """Store a finished job's figures, and its run if that was made on a worker."""
    folder = RunFolder(job.name)
    with folder.locked():
        if job.files:
            if folder.path.exists():
                folder.set_aside()
            folder.path.mkdir()
            # The result marks a run as finished, so it goes last.
            for name in sorted(job.files, key=lambda name: name == folder.result_file.name):
                write_bytes(folder.path / Path(name).name, job.files[name])
        report.log_hparams(job)
        write_json(folder.path / EVALUATIONS, _evaluations(folder) | {_key(job): job.figures})


def run_locally(jobs: list[Job], at_once: int) -> Iterator[Job]:
    parallel = Parallel(at_once, backend="threading", batch_size=1, return_as="generator_unordered")
    try:
        yield from parallel(delayed(run_here)(job) for job in jobs)
    except KeyboardInterrupt:
        children = psutil.Process().children()
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.terminate()  # each one saves its run
        psutil.wait_procs(children, timeout=30)
        raise


def run_on_cluster(jobs: list[Job], address: str) -> Iterator[Job]:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask; pip install 'dask[distributed]'") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}; check the address") from None
    with client:
        if not client.nthreads():
            raise InputError(f"the scheduler at {address} has no workers; start `dask worker`")
        code = code_digests()
        futures = {client.submit(run_on_worker, job, code, pure=False): job for job in jobs}
        for future in as_completed(futures):
            job = futures.pop(future)
            try:
                yield future.result()
            except Exception as error:  # a worker that died, or one without this project
                job.error = f"{type(error).__name__} on the cluster: {error}".splitlines()[0]
                yield job


def sweep() -> int:
    args = parse_arguments()
    groups = plan(args)
    jobs = {job.name: job for group in groups.values() for job in group}
    name = args.name or "sweep-" + hashlib.sha256(str(sorted(jobs)).encode()).hexdigest()[:6]
    stem = RunFolder(name).path
    check_writable(RUNS if RUNS.exists() else Path())
    for job in jobs.values():
        recall(job)
    missing = [job for job in jobs.values() if not job.figures]
    print(f"{len(jobs)} jobs, of which {len(missing)} are still to do.")

    remote = [job for job in missing if args.scheduler and not job.trained]
    local = [job for job in missing if job not in remote]
    finishing = itertools.chain(
        run_on_cluster(remote, args.scheduler) if remote else [],
        run_locally(local, args.jobs or cpu_count()),
    )
    for done in tqdm(finishing, total=len(missing), unit="job", leave=False, disable=None):
        jobs[done.name].figures = done.figures
        if done.figures:
            keep(done)
            tqdm.write(f"{done.name}: score {done.figures['mean_score']:.1f}")
        else:
            tqdm.write(f"{done.name} failed: {done.error}")

    rows = report.summarise(groups)
    print(f"\nMean +- standard deviation over seeds; {args.games} games a model.")
    print(report.table(rows))
    RUNS.mkdir(exist_ok=True)
    report.write_csv(rows, Path(f"{stem}.csv"))
    report.plot_curves(groups, Path(f"{stem}.png"))
    print(f"\nWrote {stem}.csv and {stem}.png. For HParams: tensorboard --logdir=runs")
    return int(any(row["failed"] for row in rows))


def _key(job: Job) -> str:
    return f"{job.games} games on {format_board(job.board)}"


def _evaluations(folder: RunFolder) -> dict[str, Any]:
    path = folder.path / EVALUATIONS
    return read_json(path) if path.exists() else {}


def main() -> None:
    run_script(sweep)


if __name__ == "__main__":
    main()
