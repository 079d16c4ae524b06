"""What the four scripts share: flags, one-line errors, and the commands that they suggest."""

import argparse
import io
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from dqn_checkpoint import DEFAULT, LATEST, Model, load_model
from dqn_snake.baselines import AGENTS, Script
from dqn_snake.inputs import InputError, Size, check_name, parse_board, whole

SCRIPTS = {
    "train": "train_dqn.py",
    "play": "play.py",
    "evaluate": "evaluate_dqn.py",
    "sweep": "sweep_dqn.py",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")


def typed(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """Make a reader into an argparse type, which otherwise would drop its message."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def run_script(script: Callable[[], int | None]) -> NoReturn:
    """Run a script's body. Whatever the user can mend ends it with one line and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C
    try:
        sys.exit(script())
    except (InputError, FloatingPointError) as error:
        sys.exit("error: " + " ".join(str(error).splitlines()))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}; check the path, access and free space")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def command(script: str, *words: object) -> str:
    """A command to type next, in the way that the user started this one."""
    started = Path(sys.argv[0])
    program = [f"snake-{script}"]
    if started.suffix == ".py":
        program = ["python", str(started.with_name(SCRIPTS[script]))]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([*program, *map(str, words)])


def add_player_flags(parser: Parser) -> None:
    who = parser.add_mutually_exclusive_group()
    who.add_argument(
        "--model",
        metavar="FILE",
        help="a model file, a run's folder or a bundled model's name "
        f"(default: {LATEST} if it is there, else the bundled 'default')",
    )
    who.add_argument("--agent", metavar="NAME", help=f"a scripted player: {', '.join(AGENTS)}")
    parser.add_argument(
        "--board", metavar="WxH", type=typed(parse_board), help="default: the model's own, or 40x30"
    )
    parser.add_argument("--seed", metavar="N", type=typed(whole(0)), help="fixes the games")


def chosen_player(args: argparse.Namespace) -> tuple[Model | Script, Size]:
    """The player and the board that the flags of `add_player_flags` ask for."""
    player: Model | Script
    if args.agent is not None:
        player = AGENTS[check_name("agent", args.agent, AGENTS)]
    elif args.model is not None:
        player = load_model(args.model)
    else:
        player = load_model(LATEST if LATEST.exists() else DEFAULT)
    board = args.board or player.board
    player.check_board(board)
    return player, board
