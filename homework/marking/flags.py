"""The flags that check.py and teach.py share."""

from argparse import ArgumentParser

from dqn_snake.cli import typed
from dqn_snake.inputs import number
from marking.verdict import LANGUAGES


def add_marking_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--language", choices=LANGUAGES, default="en", help="of the hints; zh is Chinese"
    )
    parser.add_argument(
        "--time-factor",
        metavar="X",
        type=typed(number(0.1, 1000)),
        default=1,
        help="multiply each task's time limit by X, for a slow computer or a debugger",
    )
