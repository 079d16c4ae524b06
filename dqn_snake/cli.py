"""What the four scripts share: flags, one-line errors, and the commands that they suggest."""

import argparse
import errno
import io
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from dqn_checkpoint import DEFAULT, LATEST, Model, load_model
from dqn_snake.baselines import AGENTS, Script
from dqn_snake.inputs import InputError, Size, check_name, parse_board, whole
from dqn_snake.startup import SCRIPTS, stop_signals
from dqn_snake.storage.formats import is_out_of_memory

BROKEN_PIPE = 141  # the status that a shell shows when the reader of the output has gone


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)  # or --env would be read as --envs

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
    handlers = {stop: signal.signal(stop, signal.default_int_handler) for stop in stop_signals()}
    try:
        sys.exit(script())
    except (InputError, FloatingPointError) as error:
        sys.exit("error: " + " ".join(str(error).splitlines()))
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        sys.exit("error: out of memory; use a smaller network, buffer or board, or fewer --jobs")
    except OSError as error:
        if _is_broken_pipe(error):
            with suppress(OSError):
                sys.stdout.close()  # or Python would try once more, and complain
            sys.exit(BROKEN_PIPE)
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}; check the path, access and free space")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


def _is_broken_pipe(error: OSError) -> bool:
    codes = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)
    return error.errno in codes and not error.filename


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
        help="a model file, a run's folder or name, or a bundled model's name "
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
