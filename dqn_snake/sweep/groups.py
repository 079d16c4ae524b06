"""From what a user calls some runs to labelled groups of runs that differ only in their seed."""

import glob
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dqn_checkpoint import RUNS
from dqn_snake.game.rules import PLAIN, Rules
from dqn_snake.inputs import InputError, format_board
from dqn_snake.storage.curves import find_run, is_run
from dqn_snake.storage.files import CONFIG, EVALUATIONS, RESULT
from dqn_snake.training.config import Config, as_named
from dqn_snake.training.folder import RunFolder
from dqn_snake.training.mixes import MIXES
from dqn_snake.training.presets import own_parts

UNKNOWN = "?"


@dataclass
class Recipe:
    """All that a run's folder says of how it was made, but for the seed."""

    settings: dict[str, Any]
    about: dict[str, Any]  # the format's version, the code and the first weights

    def matches(self, other: "Recipe") -> bool:
        if not self.settings or self.settings != other.settings or not self.about["code"]:
            return False
        return all(self.about[key] == other.about[key] for key in ("init", "code"))


class Group(NamedTuple):
    """Runs whose curves may be averaged."""

    folders: list[Path]
    board: str  # on which the greedy games were played, with any rules


def group_runs(runs: Any) -> dict[str, Group]:
    if isinstance(runs, Mapping):
        groups = {str(label): find_runs(some) for label, some in runs.items()}
    else:
        groups = _by_recipe(find_runs(runs))
    if not groups or not all(groups.values()):
        raise InputError("there are no runs to compare; give at least one for each label")
    by_board: dict[tuple[str, str], list[Path]] = {}
    for label, folders in groups.items():
        for folder in folders:
            by_board.setdefault((label, _board_of(folder)), []).append(folder)
    mixed = len({board for _, board in by_board} - {UNKNOWN}) > 1 or len(by_board) > len(groups)
    return {
        label + f" (on {board})" * mixed: Group(folders, board)
        for (label, board), folders in by_board.items()
    }


def find_runs(runs: Any) -> list[Path]:
    """The folders that a name, a path, a pattern, a result of `train`, or a list of them means."""
    runs = getattr(runs, "folder", runs)
    if isinstance(runs, str | os.PathLike):
        return _matching(os.fspath(runs))
    if not isinstance(runs, Iterable):
        raise InputError(f"{runs!r} is not a run; give its name, its folder or what train returned")
    return list({folder.resolve(): folder for run in runs for folder in find_runs(run)}.values())


def _matching(pattern: str) -> list[Path]:
    """Wildcards are expanded here, since Windows' shells and Python leave them as they are."""
    for root in (Path(), RUNS):
        if is_run(root / pattern):
            return [root / pattern]
        paths = [root / name for name in sorted(glob.glob(pattern, root_dir=root))]
        if folders := [path for path in paths if is_run(path)]:
            return folders
    return [find_run(pattern)]


def _by_recipe(folders: list[Path]) -> dict[str, list[Path]]:
    groups: list[tuple[Recipe, dict[Any, Path]]] = []
    for folder in folders:
        recipe, seed = _read_recipe(folder)
        # The same seed twice is no second sample, so it begins another group.
        seeds = next((s for other, s in groups if other.matches(recipe) and seed not in s), None)
        if seeds is None:
            groups.append((recipe, seeds := {}))
        seeds[seed] = folder

    recipes = [recipe for recipe, _ in groups]
    members = [list(seeds.values()) for _, seeds in groups]
    labels = [_label(recipe, recipes) for recipe in recipes]
    names = [runs[0].resolve().name for runs in members]
    labelled = {}
    for label, name, runs in zip(labels, names, members, strict=True):
        if not label or labels.count(label) > 1:
            label = name if names.count(name) == 1 else str(runs[0])
        labelled[label] = runs
    return labelled


def _run(folder: Path) -> RunFolder:
    return RunFolder(folder.resolve().name, folder.resolve().parent)


def _read_recipe(folder: Path) -> tuple[Recipe, Any]:
    path = folder / CONFIG
    if not path.exists():  # the curves of a loop of the user's own
        return Recipe({}, {}), None
    about = _run(folder).about()
    # Not a Config, which would refuse a reward that only a notebook knows.
    settings = Config().as_dict() | about["settings"]
    return Recipe(settings, about), settings.pop("seed")


def _label(recipe: Recipe, recipes: list[Recipe]) -> str:
    """The settings that tell this apart from others of its preset, and the preset if need be."""
    preset = recipe.settings.get("preset", "")
    kin = [other.settings for other in recipes if other.settings.get("preset") == preset]
    settings = recipe.settings
    names = [n for n, value in settings.items() if any(k.get(n, value) != value for k in kin)]
    with_preset = not names or len(kin) < len(recipes)
    names += [name for name in own_parts(preset, settings) if with_preset and name not in names]
    return " ".join([preset] * with_preset + [f"{n}={_short(n, settings[n])}" for n in names])


def _short(name: str, value: Any) -> str:
    return "+".join(as_named(name, value)) or "none"


def _board_of(folder: Path) -> str:
    settings, board = _read_recipe(folder)[0].settings, UNKNOWN
    if (folder / RESULT).exists():
        board = _run(folder).result()["validations"][0]["board"]
    elif (folder / EVALUATIONS).exists():
        board = json.loads((folder / EVALUATIONS).read_bytes().splitlines()[0])["board"]
    elif settings.get("board"):
        board = format_board(settings["board"][0])
    if not settings:
        return board
    walls, others = (
        settings["walls"],
        Rules("", settings["wrap"], settings["foods"], settings["rule"]),
    )
    if not settings["board"] and settings["mix"] in MIXES:  # its first trial may have walls too
        walls = walls or MIXES[settings["mix"]].trials[0].rules.walls
    walls = _short("walls", walls) * bool(walls)
    return ", ".join(filter(None, [board, walls, str(others) * (others != PLAIN)]))
