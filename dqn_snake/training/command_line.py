"""The flags of train_dqn.py, as arguments of `train`."""

import argparse
from typing import Any

from dqn_checkpoint import LATEST
from dqn_snake.cli import Parser, typed
from dqn_snake.training.config import SETTINGS, as_typed, flag, one_of
from dqn_snake.training.planning import DEVICES
from dqn_snake.training.presets import DEFAULT, PRESETS


def parse_arguments() -> dict[str, Any]:
    parser = Parser(
        description="Train a DQN to play Snake. The same command continues an unfinished run.",
        usage="%(prog)s [--preset NAME] [flags and settings]",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("--preset", metavar="NAME", type=typed(one_of("preset", PRESETS)), help=", ".join(PRESETS))
    add("--name", help="the run's folder under runs/ (default: made from the settings)")
    add("--resume", metavar="NAME", help="continue this run, with its own settings")
    add("--init", metavar="FILE", help="start a new run from this model, with its settings")
    add("--device", choices=DEVICES, help="auto takes CUDA where it pays")
    add("--watch", action="store_true", help="show one board in a window while it learns")
    add("--no-copy", action="store_false", dest="copy", help=f"leave {LATEST} as it is")

    group = parser.add_argument_group("settings", "In brackets: the default preset's values.")
    for name, setting in SETTINGS.items():
        default, names = getattr(DEFAULT, name), ", ".join(setting.get("names", ()))
        text = f"{setting['help']}{': ' * bool(names)}{names}"
        text += f" [{' '.join(as_typed(default)) or 'none'}]"
        if isinstance(default, bool):
            group.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=text)
        else:
            group.add_argument(
                flag(name),
                type=typed(setting["parse"]),
                nargs="+" if isinstance(default, tuple) else None,
                metavar="WxH" if name == "board" else "NAME" if names else "N",
                help=text,
            )
    return vars(parser.parse_args())
