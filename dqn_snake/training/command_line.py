"""The command line of train_dqn.py: from flags to a new or continued run, and what it reports."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from dqn_checkpoint import LATEST, Model, find_model, load_model
from dqn_snake.cli import Parser, command, typed
from dqn_snake.files import check_writable, read_json
from dqn_snake.inputs import InputError
from dqn_snake.training.config import PRESETS, SETTINGS, Config, as_typed, flag, one_of
from dqn_snake.training.folder import RunFolder, default_name, file_digest
from dqn_snake.training.monitor import describe
from dqn_snake.training.planning import DEVICES, choose_device, plan_network
from dqn_snake.training.run import Run
from q_network import Architecture
from snake_observations import OBSERVATIONS

TOO_FEW_UPDATES = 500


def parse_arguments() -> argparse.Namespace:
    parser = Parser(
        description="Train a DQN to play Snake. The same command continues an unfinished run."
    )
    add = parser.add_argument
    add("--preset", type=typed(one_of("preset", PRESETS)), help=", ".join(PRESETS))
    add("--name", help="the run's folder under runs/ (default: made from the settings)")
    add("--resume", metavar="NAME", help="continue this run, with its own settings")
    add("--init", metavar="FILE", help="start a new run from this model's weights")
    add("--device", choices=DEVICES, default="auto", help="auto takes CUDA where it pays")
    add("--watch", action="store_true", help="show one board in a window while it learns")
    add("--no-copy", action="store_true", help=f"leave {LATEST} as it is")

    group = parser.add_argument_group("settings", "In brackets: the default preset's values.")
    for name, setting in SETTINGS.items():
        default = getattr(Config(), name)
        text = f"{setting['help']} [{' '.join(as_typed(default)) or 'a mix, sides 4 to 31'}]"
        if isinstance(default, bool):
            group.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=text)
        else:
            group.add_argument(
                flag(name),
                type=typed(setting["parse"]),
                nargs="+" if isinstance(default, tuple) else None,
                metavar="WxH" if name == "board" else "NAME" if isinstance(default, str) else "N",
                help=text,
            )
    return parser.parse_args()


def choose_run(args: argparse.Namespace, init: Model | None) -> tuple[Config, RunFolder]:
    given = {name: getattr(args, name) for name in SETTINGS if getattr(args, name) is not None}
    if args.resume is not None:
        others = [*given, *(name for name in ("preset", "name", "init") if getattr(args, name))]
        if others:
            raise InputError(
                f"--resume keeps the run's own settings; drop {flag(others[0])}, "
                "or start a new run from its model with --init"
            )
        folder = RunFolder.existing(args.resume)
        return folder.config(), folder

    config = PRESETS[args.preset or "default"]
    if init and not args.preset:  # go on in the way that the model was made
        kind, hidden = init.architecture.kind, init.architecture.hidden
        config = PRESETS.get(init.preset, config)
        config = replace(config, observation=init.observation, network=kind, hidden=hidden)
    if init and OBSERVATIONS[init.observation].one_size:
        config = replace(config, board=(init.board,))
    config = config.changed(**{n: tuple(v) if isinstance(v, list) else v for n, v in given.items()})
    name = default_name(config, bool(init)) if args.name is None else args.name
    return config, RunFolder(name)


def check_init(init: Model, config: Config, architecture: Architecture) -> None:
    if (init.architecture, init.observation) != (architecture, config.observation):
        own = init.architecture
        raise InputError(
            f"{init.name} does not fit this run: it has --network {own.kind} --hidden "
            f"{' '.join(as_typed(own.hidden))} --observation {init.observation} and states of "
            f"shape {own.state_shape}; use those, or leave out --preset"
        )


def launch(train: Callable[[Run], None]) -> int:
    """Check everything, and only then touch a file. Return the exit status."""
    args = parse_arguments()
    init_file = None if args.init is None else find_model(args.init)
    init = load_model(init_file) if init_file else None
    config, folder = choose_run(args, init)
    architecture = plan_network(config)
    if init:
        check_init(init, config, architecture)
    device, reason = choose_device(args.device, config, architecture)
    if not args.no_copy:
        check_writable(Path())
    if args.watch:
        from dqn_snake.viewer.window import BoardWindow

        window = BoardWindow((640, 640), "train without --watch, and see the model with --gif")

    with folder.locked():
        init_digest = file_digest(init_file)
        name_is_taken = args.resume is None and folder.path.exists()
        if name_is_taken and (obstacle := folder.obstacle(config, init_file)):
            print(f"Starting anew, not going on with '{folder.name}': {obstacle}.")
            print(f"The earlier run is kept as {folder.set_aside()}.")
        if folder.finished:
            folder.drop_checkpoint()  # if it was killed in the act of finishing
            print(f"The run '{folder.name}' is done already.")
        else:
            run = Run(config, architecture, device, folder)
            if folder.path.exists():
                run.load()
                print(f"Continuing '{folder.name}' from {run.clock.moves:,} moves.")
            else:
                folder.create(config, init_digest)
                print(f"Starting '{folder.name}'. Ctrl-C saves and stops.")
                if init:
                    run.start_from(init)
                elif LATEST.exists() and not args.no_copy:
                    print(f"It starts from scratch. To start from {LATEST}, add --init {LATEST}.")
            print(f"Device: {device} ({reason}).")
            if args.watch:
                run.watch = window.glance
            try:
                with run:
                    train(run)
            except FloatingPointError as error:
                raise FloatingPointError(
                    f"{error} after {run.clock.moves:,} moves; the last good model is "
                    f"{folder.best}; try a lower --lr, or check the reward and the observation"
                ) from None
        if not args.no_copy and (backup := folder.publish()):
            print(f"The earlier {LATEST} had no other copy, so it is kept as {backup}.")

    if not folder.finished:
        print(f"Stopped and saved at {run.clock.moves:,} moves. To go on, repeat the command, or:")
        print("  " + command("train", "--resume", folder.name))
        return 128 + run.stop_signal
    report(config, folder, args.no_copy)
    return 0


def report(config: Config, folder: RunFolder, no_copy: bool) -> None:
    result = read_json(folder.result_file)
    best = [validation for validation in result["validations"] if validation["best"]][-1]
    print(
        "\nTrained for {moves:,} moves, {episodes:,} games and {updates:,} updates "
        "in {seconds:,.0f} s.".format(**result)
    )
    if result["updates"] < TOO_FEW_UPDATES:
        print("That is too short to learn. Raise --steps or --episodes, or lower --warmup.")
    print(f"Best model, from {best['moves']:,} moves: {describe(best)}.")
    print(f"Saved as {folder.best}" + ("." if no_copy else f" and {LATEST}."))

    model = ["--model", folder.path] if no_copy else []
    flags = config.flags() if config.preset in PRESETS else []
    afresh = replace(config, seed=config.seed + 1).flags() if config.preset in PRESETS else []
    further = [*flags, "--init", folder.path, "--name", f"{folder.name}-more"]
    print(f"\nWatch it play:   {command('play', *model)}")
    print(f"Measure it:      {command('evaluate', *model)}")
    print("See the curves:  tensorboard --logdir=runs")
    print(f"Train further:   {command('train', *further)}")
    print(f"Train afresh:    {command('train', *afresh)}")
