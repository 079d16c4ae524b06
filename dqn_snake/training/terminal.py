"""train_dqn.py in the terminal: its flags, and what a run says, in lines that fit 80 columns."""

import argparse
import inspect
import textwrap
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dqn_agent import DQNAgent
from dqn_checkpoint import LATEST
from dqn_snake.cli import Parser, command, describe_game, typed
from dqn_snake.inputs import format_board, percent
from dqn_snake.settings import OneOf, Setting, flag
from dqn_snake.startup import PROJECT
from dqn_snake.training import presets
from dqn_snake.training.config import RESERVED, all_settings, as_typed
from dqn_snake.training.folder import Result, RunFolder
from dqn_snake.training.planning import DEVICES, RunSetup
from dqn_snake.training.presets import DEFAULT, PRESETS
from dqn_snake.training.validation import MIN_UPDATES, studied_board, trials
from q_network import QNetwork
from replay_buffer import ReplayBuffer
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

WIDTH = 79
LOSSES = {"wall": "hit a wall", "body": "hit the body", "stall": "stalled", "rule": "met a rule"}


def parse_arguments() -> dict[str, Any]:
    parser = Parser(
        description="Train a DQN to play Snake. The same command continues an unfinished run.",
        usage="%(prog)s [--preset NAME] [flags and settings]",
        argument_default=argparse.SUPPRESS,
    )
    add = parser.add_argument
    add("--preset", metavar="NAME", type=typed(OneOf("preset", PRESETS)), help=", ".join(PRESETS))
    add("--name", help="The run's folder under runs/. By default it is made from the settings.")
    add("--resume", metavar="NAME", help="Continue this run, with its own settings.")
    add("--init", metavar="FILE", help="Start a new run from this model, with its settings.")
    add("--device", choices=DEVICES, help="With auto, a GPU is used if it would be quicker.")
    add("--watch", action="store_true", help="Show one board in a window while it learns.")
    add("--no-copy", action="store_false", dest="copy", help=f"Leave {LATEST} as it is.")

    group = parser.add_argument_group("settings", "The default preset's values stand in brackets.")
    for name, setting in all_settings().items():
        if name in RESERVED:  # a run that chooses its part is refused
            continue
        usual = DEFAULT.given.get(name, setting.default)
        text = f"{describe(setting)} [{' '.join(as_typed(usual)) or 'none'}]".replace("%", "%%")
        if isinstance(usual, bool):
            group.add_argument(flag(name), action=argparse.BooleanOptionalAction, help=text)
        else:
            metavar = "WxH" if name == "board" else "NAME" if isinstance(usual, str) else "N"
            nargs = "+" if isinstance(usual, tuple) else None
            group.add_argument(flag(name), nargs=nargs, metavar=metavar, help=text)
    return vars(parser.parse_args())


def describe(setting: Setting) -> str:
    """For --help, and for the table in docs/training.md."""
    names = setting.parse.names if isinstance(setting.parse, OneOf) else ()
    choices = f" One of: {', '.join(names)}." * bool(names)
    return setting.help + choices + "".join(f" It needs {each.what}." for each in setting.needs)


class Report:
    def __init__(self, quiet: bool) -> None:
        self.quiet, self.shows_lanes = quiet, False

    def say(self, text: str, indent: int = 0) -> None:
        """Names and paths stay whole, so that they can be copied."""
        if not self.quiet:
            whole: Any = {"break_long_words": False, "break_on_hyphens": False}
            tqdm.write(textwrap.fill(text, WIDTH, subsequent_indent=" " * indent, **whole))

    def beginning(self, setup: RunSetup, agent: DQNAgent, buffer: ReplayBuffer) -> None:
        """Which code this run uses, so that a reader can tell whether an edit counts."""
        config, network = setup.config, type(agent.q_net)
        observation, reward = OBSERVATIONS[config.observation].function, REWARDS[config.reward]
        state, step = (
            ", via SnakeEnv." + m if config.snake_env else "" for m in ("_get_state", "step")
        )
        rows = {
            "observation": f"{config.observation} ({_file(observation)}){state}",
            "reward": f"{config.reward} ({_file(reward)}){step}",
            "network": f"{config.network}: {network.__name__} ({_file(network)})",
            "algorithm": f"{config.algorithm}: {type(agent).__name__} ({_file(type(agent))})",
            "settings": f"preset {config.preset} ({_file(presets)})",
            "device": f"{setup.device} ({setup.why_device})",
        }
        if unused := _unused_methods(setup, agent, buffer):
            rows["not used"] = ", ".join(unused)
        for name, text in rows.items():
            self.say(f"  {name:<13}{text}", indent=15)

        first, *others = trials(config)
        sees = [inputs.name for inputs in OBSERVATIONS[config.observation].inputs]
        self.shows_lanes = "wall parity" in sees and not config.rules.cuts_lanes
        lanes = (
            f", but the share on lanes is from a few games on {format_board(studied_board(config))}"
        )
        self.say("")
        self.say(
            f"Each line is {config.eval_games} greedy games, without exploration, on "
            f"{describe_game(first.rules, first.board)}{lanes * self.shows_lanes}. The best "
            "model has the highest merit: the share of the goal that it reaches, plus 1 for a "
            f"win{', on this and other boards' * bool(others)}."
        )
        self._row("trained", "score", "wins", "moves a win", "on lanes", "merit", "")

    def evaluation(self, figures: dict[str, Any]) -> None:
        moves, on_lanes = figures["mean_steps_to_win"], figures["lane_share"] or 0
        notes = ["best"] * figures["best"] + [f"{figures['cut']} cut off"] * bool(figures["cut"])
        cells = f"{figures['moves']:,} {figures['mean_score']:.1f} {figures['wins']}".split()
        cells += [f"{moves:,.0f}" if moves else "-", percent(on_lanes)]
        self._row(*cells, f"{figures['merit']:.3f}", ", ".join(notes))

    def _row(self, *cells: str) -> None:
        columns = "{0:>12} {1:>8} {2:>8} {3:>12}" + " {4:>9}" * self.shows_lanes + " {5:>7}  {6}"
        self.say(columns.format(*cells))

    def endings(self, figures: dict[str, Any]) -> None:
        lost = [f"{n} {LOSSES[end]}" for end, n in figures["endings"].items() if n and end != "win"]
        if lost:
            self.say(f"Of the lost games, {', '.join(lost)}.")

    def findings(self, found: dict[str, str]) -> None:
        for finding in found.values():
            self.say(f"- {finding}", indent=2)

    def finished(self, folder: RunFolder, copied: bool, backup: Path | None) -> None:
        result, best = folder.result(), folder.best_evaluation()
        rules = best.get("rules")
        self.say("")
        self.say(
            "Trained for {moves:,} moves, {episodes:,} games and {updates:,} updates "
            "in {seconds:,.0f} s.".format(**result)
        )
        if (played := len(result["validations"])) < (asked := folder.config().evaluations):
            self.say(
                f"It made {played} evaluations, not {asked}, since at least {MIN_UPDATES} updates "
                "must lie between two."
            )
        self.say(
            "Best model, from {moves:,} moves: greedy score {mean_score:.1f} on {where}, "
            "{wins} of {games} won".format(
                **best, where=best["board"] + f" ({rules})" * bool(rules)
            )
            + (f", {best['cut']} cut off." if best.get("cut") else ".")
        )
        self.endings(best)
        if not self.quiet:
            self.findings(Result(folder.path).why)
        self.say(f"Saved as {folder.best}{f' and {LATEST}' * copied}.")
        if backup:
            self.say(f"The earlier {LATEST} had no other copy, so it is kept as {backup}.")


def _unused_methods(setup: RunSetup, agent: DQNAgent, buffer: ReplayBuffer) -> list[str]:
    """Those of the tutorial's, to which an edit would change nothing in this run."""
    notes = agent.margin or agent.stored_gap or agent.keep_values or agent.actor.recurrent
    is_used = {
        "QNetwork": any(isinstance(layer, QNetwork) for layer in agent.q_net.modules()),
        "SnakeEnv": setup.config.snake_env,
        "DQNAgent.select_action": setup.is_tutorial,
        "ReplayBuffer.push": setup.is_tutorial,
        "ReplayBuffer.sample": not (notes or setup.config.n_steps > 1 or buffer.has_extra_fields),
    }
    return [name for name, used in is_used.items() if not used]


def suggest_next(result: Result, walls_as_typed: str | None) -> None:
    folder, config = RunFolder(result.folder.name), result.config
    model = [] if folder.is_published else ["--model", folder.path]
    further = "--init", folder.path, "--name", f"{folder.name}-more"
    print()
    _suggest("Watch it play", command("play", *model))
    _suggest("Measure it", command("evaluate", *model))
    _suggest("See the curves", "tensorboard --logdir=runs")
    _suggest("Train further", command("train", *further))
    if not folder.about()["init"] and (walls_as_typed or not config.rules.board):
        afresh = presets.flags(config.changed(seed=config.seed + 1))
        afresh = [walls_as_typed or word if word == config.walls else word for word in afresh]
        _suggest("Train afresh", command("train", *afresh))


def suggest_going_on(folder: Path) -> None:
    _suggest("To go on, repeat the command, or", command("train", "--resume", folder.name))
    _suggest("Watch its model", command("play", "--model", folder))


def _suggest(what: str, how: str) -> None:
    line = f"{what + ':':<16} {how}"
    print(line if len(line) <= WIDTH else f"{what}:\n  {how}")


def _file(code: Any) -> str:
    """The file that a function, class or module is in, from the project's folder if it is there."""
    file = getattr(inspect.getmodule(code), "__file__", None)
    if file is None:
        return "defined in this program"
    path = Path(file).resolve()
    return str(path.relative_to(PROJECT)) if path.is_relative_to(PROJECT) else path.name
