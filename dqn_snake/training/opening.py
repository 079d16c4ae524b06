"""The beginning and the end of a run: its lock, what was there before, and what it leaves."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from dqn_checkpoint import LATEST, load_model
from dqn_snake.storage.files import check_writable
from dqn_snake.training.isolation import Stopped, catching_stops
from dqn_snake.training.planning import Plan
from dqn_snake.training.report import has_learned
from dqn_snake.training.request import Request
from dqn_snake.training.run import Parts, Run


@contextmanager
def open_run(request: Request, plan: Plan, parts: Parts, identity: dict[str, Any]) -> Iterator[Run]:
    """Begin or continue a run. Inside, Ctrl-C only asks the loop to stop; then the run is saved."""
    run, folder = Run(request, plan, parts), request.folder
    request.check_init(plan.architecture)
    if request.copy:
        check_writable(Path())
    with ExitStack() as stack:
        if request.watch:
            from dqn_snake.viewer.watch import TrainingWindow  # only now is pygame needed

            run.window = stack.enter_context(closing(TrainingWindow()))
        stack.enter_context(folder.locked())
        _make_way(run, request, identity)
        if folder.finished:
            load_model(folder.best)  # a damaged one must not be handed out
            folder.drop_checkpoint()  # if it was killed in the act of finishing
            run.report.say(f"The run '{folder.name}' is done already.")
            run.next_validation = run.config.evaluations + 1
            yield run
        else:
            with catching_stops(run.ask_to_stop):
                _begin(run, request, identity)
                with _training(run):
                    yield run
        result = folder.result()
        copy = request.copy and has_learned(result)
        run.report.finished(folder, result, copy, folder.publish() if copy else None)


def _make_way(run: Run, request: Request, identity: dict[str, Any]) -> None:
    """Move aside whatever else has this run's name."""
    folder = run.folder
    if request.resume or not folder.path.exists():
        return
    if obstacle := folder.obstacle(run.config, identity, request.init_digest):
        run.report.say(f"Starting anew, not going on with '{folder.name}': {obstacle}.")
        run.report.say(f"The earlier run is kept as {folder.set_aside()}.")


def _begin(run: Run, request: Request, identity: dict[str, Any]) -> None:
    folder, say = run.folder, run.report.say
    if folder.path.exists():
        run.load()
        say(f"Continuing '{folder.name}' from {run.clock.moves:,} moves.")
    else:
        folder.create(run.config, request.init_digest, identity)
        say(f"Starting '{folder.name}'. Ctrl-C saves and stops.")
        if request.init:
            run.start_from(request.init)
        elif LATEST.exists() and request.copy:
            say(f"It starts from scratch. To start from {LATEST}, add --init {LATEST}.")
    run.report.beginning(run.plan, run.parts.agent)


@contextmanager
def _training(run: Run) -> Iterator[None]:
    folder = run.folder
    with run.monitor.opened(folder.path):
        try:
            if not folder.checkpoint.exists():
                run.save()
            run.evaluate_if_due()
            yield
            if not run.complete:
                run.save()
        except FloatingPointError as error:
            raise FloatingPointError(
                f"{error} after {run.clock.moves:,} moves; the last good model is "
                f"{folder.best}; try a lower --lr, or check the reward and the observation"
            ) from None
    if not run.complete:
        run.report.say(f"Stopped and saved at {run.clock.moves:,} moves.")
        raise Stopped(folder.path, run.stop_signal)
    result = {"validations": run.validations, "seconds": run.count_seconds()}
    folder.finish(run.clock.counts | result)
