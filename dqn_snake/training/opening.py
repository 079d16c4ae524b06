"""Whether a run starts, continues or is set aside, and how it ends."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

from dqn_checkpoint import LATEST, load_model
from dqn_snake.storage.files import check_writable
from dqn_snake.training.arguments import TrainArguments
from dqn_snake.training.isolation import Stopped, catching_stops
from dqn_snake.training.planning import RunSetup
from dqn_snake.training.run import GameAndLearner, Run


@contextmanager
def open_run(arguments: TrainArguments, setup: RunSetup, parts: GameAndLearner) -> Iterator[Run]:
    """Begin or continue a run. Inside, Ctrl-C only asks the loop to stop; then the run is saved."""
    run, folder = Run(arguments.folder, setup, parts, arguments.quiet), arguments.folder
    say = run.report.say
    arguments.check_init(setup.architecture)
    if arguments.copy:
        check_writable(Path())
    with ExitStack() as stack:
        if arguments.watch:
            from dqn_snake.viewer.watch import TrainingWindow  # only now is pygame needed

            run.window = stack.enter_context(closing(TrainingWindow()))
        stack.enter_context(folder.locked())
        stack.enter_context(catching_stops(run.ask_to_stop))

        if folder.path.exists() and not arguments.resume:
            obstacle = "from Python, only resume= continues a run"
            if arguments.is_command:
                obstacle = folder.obstacle(run.config, arguments.init_digest) or ""
            if obstacle:
                say(f"Starting anew, not going on with '{folder.name}': {obstacle}.")
                say(f"The earlier run is kept as {folder.set_aside()}.")

        if not folder.path.exists():
            folder.create(run.config, arguments.init_digest, arguments.is_command)
            say(f"Starting '{folder.name}'. Ctrl-C saves and stops.")
            if arguments.init:
                run.start_from(arguments.init)
            elif LATEST.exists() and arguments.copy:
                say(f"It starts from scratch. To start from {LATEST}, add --init {LATEST}.")
        elif not folder.finished:
            run.load()
            load_model(folder.best)  # refused if its state or its network has been edited since
            folder.note_going_on(arguments.is_command)
            say(f"Continuing '{folder.name}' from {run.clock.moves:,} moves.")
        else:
            load_model(folder.best)  # a damaged one must not be handed out
            folder.drop_checkpoint()  # if it was killed in the act of finishing
            say(f"The run '{folder.name}' is done already.")
            run.next_validation = run.config.evaluations + 1

        with nullcontext() if folder.finished else _training(run):
            yield run
        copy = folder.has_learned and arguments.copy
        run.report.finished(folder, copy, folder.publish() if copy else None)


@contextmanager
def _training(run: Run) -> Iterator[None]:
    folder = run.folder
    run.report.beginning(run.setup, run.parts.agent, run.parts.buffer)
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
