"""Telling that a model is given a game unlike all that it trained on."""

from dqn_checkpoint import Model
from dqn_snake.cli import command
from dqn_snake.game.rules import Level, Rules
from dqn_snake.inputs import Size, format_board
from dqn_snake.policy import Player
from dqn_snake.training.mixes import MIXES, level_under_rules
from dqn_snake.training.presets import FILLING, PRESETS


def unfamiliar(model: Player, rules: Rules, board: Size, walls_as_typed: str | None) -> str | None:
    """One line, with the command that trains for this game. `model` is under its own rules."""
    if not isinstance(model, Model) or not (levels := _trained_on(model)):
        return None
    met = {trait for level in levels for trait in _traits(level)}
    new = [words for words, _ in _traits(Level(board, rules)) - met]
    if model.rules.cuts_lanes and rules.walls != model.rules.walls:
        new = ["any other walls than those of its map"]
    if not new:
        return None
    words = ["--walls", walls_as_typed or rules.walls] * bool(rules.walls) + ["--wrap"] * rules.wrap
    words += ["--foods", str(rules.foods)] * (rules.foods > 1)
    words += ["--rule", rules.rule] * bool(rules.rule)
    if model.preset in PRESETS and PRESETS[model.preset] not in FILLING:
        words += ["--preset", model.preset] + ["--board", format_board(board)] * (not rules.board)
    elif board[0] * board[1] % 2 and not rules.walls:
        words += ["--preset", "long"]
    return f"This model never met {min(new)}. To train one that has: {command('train', *words)}"


def _trained_on(model: Model) -> list[Level]:
    """Empty if its file does not tell."""
    settings = model.settings
    if not settings and model.preset in PRESETS and model.preset != "tutorial":  # as strangers' are
        settings = PRESETS[model.preset].values
    if boards := settings.get("board"):
        return [Level(size, model.rules) for size in boards]
    levels = MIXES[settings["mix"]].levels(256, 0) if settings.get("mix") in MIXES else []
    return [level_under_rules(model.rules, *level) for level in levels]


def _traits(level: Level) -> set[tuple[str, str]]:
    """What sets a level apart from the plain game: in words, and by what must be the same."""
    (width, height), rules = level
    has_walls = bool(rules.walls.strip("./"))
    traits = {
        ("an odd side", ""): width % 2 or height % 2,
        ("two odd sides", ""): width % 2 and height % 2,
        ("walls", ""): has_walls,
        ("long walls", ""): has_walls and rules.walls not in ("rocks", "pillars"),
        ("a map with these thin walls", rules.walls): rules.cuts_lanes,
        ("wrapping edges", ""): rules.wrap,
        ("several foods", ""): rules.foods > 1,
        (f"the rule '{rules.rule}'", ""): rules.rule,
    }
    return {trait for trait, holds in traits.items() if holds}
