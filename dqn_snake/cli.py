"""What the four scripts share: flags, one-line errors, and the commands that they suggest."""

import argparse
import errno
import io
import re
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from dqn_checkpoint import DEFAULT, LATEST, Model, load_model
from dqn_snake.baselines import AGENTS
from dqn_snake.game.own_rules import RULES
from dqn_snake.game.rules import PLAIN, Rules
from dqn_snake.game.walls import WALLS
from dqn_snake.inputs import InputError, Size, check_name, format_board, parse_board, whole
from dqn_snake.policy import Player, checked_board, under_rules
from dqn_snake.startup import SCRIPTS, imports_are_done, stop_signals
from dqn_snake.storage.formats import is_out_of_memory

BROKEN_PIPE = 141  # the status that a shell shows when the reader of the output has gone
TAKE_A_NAME = ("--name", "--resume", "--init", "--model", "--replay", "--walls", "--rule")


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
    imports_are_done()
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
    for word in map(str, words):
        if word.startswith("-") and program[-1] in TAKE_A_NAME:  # or it would be read as a flag
            word = f"{program.pop()}={word}"
        program.append(word)
    return " ".join(map(_quoted, program))


def _quoted(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w.:/\\=+-]+", word) else f'"{word}"'  # no name holds a quote


def add_player_flags(parser: Parser) -> None:
    who = parser.add_mutually_exclusive_group()
    who.add_argument(
        "--model",
        metavar="FILE",
        help="play this model: a file, a run's folder or name, or a bundled model's name "
        f"(default: {LATEST} if it is there, else the bundled 'default')",
    )
    who.add_argument(
        "--agent", metavar="NAME", help=f"play a script in place of a model: {', '.join(AGENTS)}"
    )
    add = parser.add_argument
    add(
        "--board",
        metavar="WxH",
        type=typed(parse_board),
        help="the size of the board, such as 20x20 (default: the model's own, or 40x30)",
    )
    add("--seed", metavar="N", type=typed(whole(0)), help="the same seed gives the same games")
    add_rule_flags(parser, "A model plays by its own rules, unless you change them here.")


def add_rule_flags(parser: Parser, about: str) -> None:
    """A rule that is not given is None."""
    rules = parser.add_argument_group("rules", about)
    rules.add_argument(
        "--walls",
        metavar="X",
        help=f"a map's file, in which # is a wall, or one of: {', '.join(WALLS)}, none",
    )
    rules.add_argument(
        "--wrap",
        action=argparse.BooleanOptionalAction,
        help="let the snake leave by one edge and enter by the opposite one",
    )
    rules.add_argument("--foods", metavar="N", type=typed(whole(1)), help="lay N foods at once")
    rules.add_argument("--rule", metavar="NAME", help=f"add one of: {', '.join(RULES)}, none")


def given_rules(args: argparse.Namespace) -> dict[str, Any]:
    return {name: rule for name in asdict(PLAIN) if (rule := getattr(args, name)) is not None}


def chosen_player(args: argparse.Namespace, model: Model | None = None) -> Player:
    """The player that the flags of `add_player_flags` ask for, still under its own rules."""
    if args.agent is not None:
        return AGENTS[check_name("agent", args.agent, AGENTS)]
    latest = LATEST if LATEST.exists() else DEFAULT
    return model or load_model(latest if args.model is None else args.model)


def chosen_game(args: argparse.Namespace, player: Player) -> tuple[Player, Size]:
    player = under_rules(player, **given_rules(args))
    return player, checked_board(player, args.board)


def describe_game(rules: Rules, board: Size) -> str:
    """A few words for a heading, such as "20x20 (rocks, wrapping edges)"."""
    return format_board(board) + f" ({rules})" * (rules != PLAIN)
