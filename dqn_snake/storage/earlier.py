"""What only the files of earlier releases need: retired entries of the tables, and migrations."""

from typing import Any

import numpy as np

from dqn_snake.game.food import FOOD
from dqn_snake.game.moves import GAME, MARK, WIN
from dqn_snake.game.rules import PLAIN, Level, Rules
from dqn_snake.inputs import Size, parse_board

# These bundled models, states and mixes still work by name, but no list shows them.
MODELS = {"levels": "default"}
AROUND, FAR = "blocked stays food", "far_food far_tail far_walls board"
STATES = {
    "close-no-parity": f"{AROUND} lap_hunger odd_walls {FAR}",
    "far-sight": f"{AROUND} lap_hunger parity odd_walls distances lines food_sides age {FAR} "
    "food_rays",
    "glance": f"blocked food hunger parity {FAR}",
    "nearby": f"{AROUND} tail hunger wall_parity {FAR}",
    "no-parity": f"{AROUND} tail hunger blank_parity {FAR}",
    "sight": f"{AROUND} tail hunger parity odd_walls lines {FAR} food_rays",
}


def _levels(sizes: str, rules: Rules = PLAIN) -> list[Level]:
    return [Level(parse_board(size), rules) for size in sizes.split()]


SMALL, ODD = _levels("4 6 8 10 12 14 16 18 20"), _levels("7x8 12x15 17x16 20x21 23x22")
ROCKS, WRAP, FOODS = Rules("rocks"), Rules(wrap=True), Rules(foods=3)
ANY_SIDES = ((16, 16),), ((15, 16),), ((15, 15), 220)
MIXES: dict[str, tuple[list[Level], list[Any]]] = {  # the boards, and the arguments of each Trial
    "small": (SMALL, [((16, 16),), ((40, 30), 40, 2500)]),
    "varied": (
        _levels("6 8 10 12 14 16 18 20 20 22 22 24 24") + ODD + _levels("9 15"),
        [*ANY_SIDES, ((20, 20), None, 12_000)],
    ),
    "large": (
        _levels("6 8 10 14 16 18 20 22 24 26 28 32 5 9 15 21") + ODD,
        [*ANY_SIDES, ((30, 30),)],
    ),
    "levels": (
        _levels("6 12 18")
        + _levels("8 10 12 14 16 18 20 24", ROCKS)
        + _levels("8 12 16 20", WRAP)
        + _levels("10 16", FOODS)
        + _levels("10 14 18", Rules("rocks", True, 3)),
        [((16, 16), None, None, rules) for rules in (ROCKS, WRAP, FOODS)],
    ),
}


def upgrade_model(data: dict[str, Any]) -> dict[str, Any]:
    if data["version"] > 1:
        return data
    lacking = {"snake_env": False, "settings": {}, "probe": None}
    return lacking | data | {"preset": _preset_of_format_1(data.get("preset"))}


def upgrade_run(about: dict[str, Any], file_digest: str | None) -> dict[str, Any]:
    """Before format 4, `code` was no list of files. It can only be compared with its own kind."""
    if about["version"] == 1:
        preset = _preset_of_format_1(about["settings"]["preset"])
        about["settings"] |= {"preset": preset, "snake_env": preset == "tutorial"}
    return {"id": file_digest, "init": None, "code": None, "reusable": False} | about


def upgrade_checkpoint(state: dict[str, Any], version: int, config: Any, envs: Any) -> None:
    """Change a checkpoint's state in place. `envs` are the new games that it is meant for."""
    if version < 2:
        _from_format_1(state, config, len(envs))
    if version < 3:
        _from_format_2(state, config, envs, shared_pool=version < 2)
    if version < 4:
        boards = state["envs"]["boards"]
        boards["marks"] = np.zeros(boards["expiry"].shape, MARK)
        for part in filter(None, (boards, state["envs"]["late_starts"])):
            part["games"] = _with_todays_fields(part["games"])


def _preset_of_format_1(name: Any) -> Any:
    return "lanes" if name == "default" else name


def _from_format_1(state: dict[str, Any], config: Any, boards: int) -> None:
    state["games"], state["buffer"]["added"] = [], state["buffer"]["end"]
    state["envs"] |= {"attributes": [{}] * boards, "shown": state["envs"]["states"]}
    if (steps := state["accumulator"].get("window")) is not None:  # a list, where now is a ring
        padded = (steps * config.n_steps)[: config.n_steps]
        window = {name: np.array([step[name] for step in padded]) for name in next(iter(steps), ())}
        state["accumulator"] = {"window": window, "time": len(steps)}


def _from_format_2(state: dict[str, Any], config: Any, envs: Any, shared_pool: bool) -> None:
    """All boards were plain, the buffer kept what is not read, and few agents had an average."""
    agent, buffer, sizes = state["agent"], state["buffer"], [s for s, _ in envs.boards.levels]
    lacking = {"average_net": agent["q_net"], "averaged": 0}
    state["agent"] = lacking | agent | {"epsilons": (config.epsilon_start, config.epsilon_end)}
    one_step = config.n_steps == 1 and "window" in state["accumulator"]
    dropped = ("greedy", "steps") if one_step else ("greedy",)
    buffer["blocks"] = [
        {name: block[name] for name in block.dtype.names if name not in dropped}
        for block in buffer["blocks"]
    ]
    state["envs"] |= {"boards": _with_rules(state["envs"]["boards"], sizes), "moved_on": False}
    if envs.late_starts:  # each slot of the pool held a whole board
        pool, slots = state["envs"]["late_starts"], envs.late_starts
        saved = envs.boards.take(np.zeros(len(pool["used"]), np.int64))
        vars(saved).update(_with_rules(pool["saved"], sizes))
        used = np.flatnonzero(pool["used"])
        if shared_pool and len(sizes) > 1:
            slots.remember(saved, used)
        else:
            slots.save(saved, used, used)
            slots.rng.bit_generator.state = pool["rng"]
        state["envs"]["late_starts"] = slots.state_dict()


def _with_rules(boards: dict[str, Any], sizes: list[Size]) -> dict[str, Any]:
    games, expiry = _with_todays_fields(boards["games"]), boards["expiry"].copy()
    games["level"] = games["later"] = list(map(sizes.index, games[["width", "height"]].tolist()))
    games["open_cells"] = games["width"] * games["height"]
    games["at_once"], games["lying"] = 1, games["ending"] != WIN
    fed = np.flatnonzero(games["lying"])
    expiry[fed, games["food"][fed]] = FOOD
    return boards | {"games": games, "expiry": expiry, "food_cells": games["food"][:, None]}


def _with_todays_fields(old: np.ndarray) -> np.ndarray:
    games = np.zeros(len(old), GAME)
    for name in old.dtype.names or ():
        games[name] = old[name]
    return games
