"""Which run is meant, and whether it starts, continues or is set aside."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dqn_checkpoint import LATEST, Model, find_model, load_model
from dqn_snake import edits
from dqn_snake.game.walls import WALLS
from dqn_snake.inputs import TUTORIAL_BOARD, InputError, check_name
from dqn_snake.isolation import Stopped, catching_stops
from dqn_snake.settings import flag
from dqn_snake.storage.files import check_writable
from dqn_snake.training.config import TABLES, Config, all_settings, as_typed
from dqn_snake.training.folder import RunFolder, default_name, file_digest
from dqn_snake.training.monitor import Clock
from dqn_snake.training.planning import Plan, choose_levels
from dqn_snake.training.presets import PRESETS
from dqn_snake.training.run import Parts, Run
from dqn_snake.training.terminal import has_learned
from dqn_snake.training.validation import merit, trials
from q_network import NETWORKS, Architecture, QNetwork
from snake_observations import OBSERVATIONS

NOT_LEARNING = ("dqn_snake.inputs", "dqn_snake.game.checks", "dqn_snake.storage", "Run")


@dataclass(frozen=True)
class Request:
    config: Config
    folder: RunFolder
    resume: bool  # go on with what is in the folder, whatever has changed
    init: Model | None
    init_digest: str | None
    copy: bool  # to dqn_snake.pth
    watch: bool
    quiet: bool

    def check_init(self, architecture: Architecture) -> None:
        if not self.init:
            return
        own, observation = self.init.architecture, self.init.observation
        if (own, observation) != (architecture, self.config.observation):
            raise InputError(
                f"{self.init.name} does not fit this run: it has --network {own.kind} --hidden "
                f"{' '.join(as_typed(own.hidden))} --observation {observation} and states of "
                f"shape {own.state_shape}; use those, or leave out --preset"
            )


def make_request(
    preset: str | None,
    settings: dict[str, Any],
    name: str | None,
    resume: str | None,
    init: str | Path | None,
    *switches: bool,  # copy, watch and quiet
) -> Request:
    if resume is not None:
        others = {"preset": preset, "name": name, "init": init} | settings
        if given := [other for other, value in others.items() if value is not None]:
            raise InputError(
                f"--resume keeps the run's own settings; drop {flag(given[0])}, "
                "or start a new run from its model with --init"
            )
        folder = RunFolder.existing(resume)
        return Request(folder.config(), folder, True, None, None, *switches)

    config = PRESETS[check_name("preset", preset or "default", PRESETS)]
    model, digest = None, None
    if init is not None:
        model, digest = load_model(init), file_digest(find_model(init))
        config = config if preset else _as_made(model)
        if OBSERVATIONS[model.observation].one_size:
            config = config.changed(board=model.board)
    config = config.changed(**settings)
    folder = RunFolder(default_name(config, bool(model)) if name is None else str(name))
    if model and init:
        config = config.changed(**_going_on(model, config) | settings)
        if _has_begun_from_itself(folder, find_model(init), config):
            config, digest = folder.config(), folder.about()["init"]
    return Request(config, folder, False, model, digest, *switches)


def _has_begun_from_itself(folder: RunFolder, init: Path, config: Config) -> bool:
    """After `--init mine --name mine` is stopped, `mine` is the new run, and is to go on."""
    if init.resolve() != folder.best.resolve() or not folder.checkpoint.exists():
        return False
    stored = folder.config()
    return folder.about()["init"] and stored == config.changed(epsilon_start=stored.epsilon_start)


def _as_made(model: Model) -> Config:
    """The settings of the run that made a model, as far as it tells them."""
    config = PRESETS.get(model.preset, PRESETS["default"])
    if model.settings:
        kept = all_settings().keys() - {"eval_moves"}  # a limit that may not suit another board
        return Config(config.preset, **{n: v for n, v in model.settings.items() if n in kept})
    if config.board or model.board != TUTORIAL_BOARD:  # which is what a model of a mix says
        config = config.changed(board=model.board)
    return config.changed(
        observation=model.observation,
        reward=model.reward,
        network=model.architecture.kind,
        hidden=model.architecture.hidden,
        snake_env=model.snake_env,
    )


def _going_on(model: Model, config: Config) -> dict[str, Any]:
    """A trained model neither warms up at random nor explores as a beginner does."""
    epsilon = min(model.settings.get("epsilon", 0.0), config.epsilon_start)
    return {"warmup": 0, "epsilon_start": max(epsilon, config.epsilon_end)}


def describe_code(plan: Plan, parts: Parts, build: Any, learn: Any) -> dict[str, str]:
    """Digests of all the code that the run learns from, or chooses its best model by."""
    config, (envs, agent, buffer, returns) = plan.config, parts
    layers = list(dict.fromkeys(type(layer) for layer in agent.q_net.modules()))
    chosen = [table[config.values[kind]] for kind, table in TABLES.items()]
    chosen += [envs.observation, envs.reward, NETWORKS[config.network], agent.loss]
    kinds = type(envs), type(buffer), type(returns), layers
    first, later = choose_levels(config.changed(seed=0))  # so that all seeds have the same code
    levels = [*first, *(later or ())]
    boards = [size for size, _ in levels], list(dict.fromkeys(rules for _, rules in levels))
    chosen += [WALLS.get(rules.walls) for rules in boards[1]]
    roots = learn, chosen, kinds, boards, trials(config), merit, Clock
    unused = [] if QNetwork in layers else ["QNetwork"]  # though the agent names it
    built = edits.describe(build, skip=["dqn_snake", "dqn_agent", "env_snake", "replay_buffer"])
    return built | edits.describe(*roots, skip=[*NOT_LEARNING, *unused])


@contextmanager
def open_run(request: Request, plan: Plan, parts: Parts, code: dict[str, str]) -> Iterator[Run]:
    """Begin or continue a run. Inside, Ctrl-C only asks the loop to stop; then the run is saved."""
    run, folder = Run(request.folder, plan, parts, request.quiet), request.folder
    say = run.report.say
    request.check_init(plan.architecture)
    if request.copy:
        check_writable(Path())
    with ExitStack() as stack:
        if request.watch:
            from dqn_snake.viewer.watch import TrainingWindow  # only now is pygame needed

            run.window = stack.enter_context(closing(TrainingWindow()))
        stack.enter_context(folder.locked())
        stack.enter_context(catching_stops(run.ask_to_stop))

        is_in_the_way = folder.path.exists() and not request.resume
        if is_in_the_way and (obstacle := folder.obstacle(run.config, code, request.init_digest)):
            say(f"Starting anew, not going on with '{folder.name}': {obstacle}.")
            say(f"The earlier run is kept as {folder.set_aside()}.")

        if not folder.path.exists():
            folder.create(run.config, request.init_digest, code)
            say(f"Starting '{folder.name}'. Ctrl-C saves and stops.")
            if request.init:
                run.start_from(request.init)
            elif LATEST.exists() and request.copy:
                say(f"It starts from scratch. To start from {LATEST}, add --init {LATEST}.")
        elif not folder.finished:
            run.load()
            load_model(folder.best)  # refused if its state or its network has been edited since
            folder.note_code(code)
            say(f"Continuing '{folder.name}' from {run.clock.moves:,} moves.")
        else:
            load_model(folder.best)  # a damaged one must not be handed out
            folder.drop_checkpoint()  # if it was killed in the act of finishing
            say(f"The run '{folder.name}' is done already.")
            run.next_validation = run.config.evaluations + 1

        with nullcontext() if folder.finished else _training(run):
            yield run
        result = folder.result()
        copy = request.copy and has_learned(result)
        run.report.finished(folder, result, copy, folder.publish() if copy else None)


@contextmanager
def _training(run: Run) -> Iterator[None]:
    folder = run.folder
    run.report.beginning(run.plan, run.parts.agent)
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
