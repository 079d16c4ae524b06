"""From `--set lr=1e-3,3e-3` and the like to the runs of a sweep, each with its label."""

import itertools
import re
from typing import Any

from dqn_snake.inputs import InputError, check_name
from dqn_snake.settings import flag
from dqn_snake.training.config import all_settings, as_typed
from dqn_snake.training.planning import RunSetup, make_setup
from dqn_snake.training.presets import PRESETS, choose, own_parts

Values = dict[Any, str]  # those of one setting, each with its name in a label


def parse_values(text: str) -> tuple[str, Values]:
    """Read `lr=1e-3,3e-3`. The parts of one list value are joined by plus signs."""
    name, equals, listed = text.partition("=")
    settings = all_settings()
    name = check_name("setting", name.strip("- ").replace("-", "_"), settings)
    if not equals or name == "seed":
        raise InputError(f"write '{text}' as FIELD=V1,V2, and give seeds with --seeds")
    setting, values = settings[name], {}
    for word in re.split("[,，]", listed):  # noqa: RUF001
        value = setting.read(name, word.split("+") if isinstance(setting.default, tuple) else word)
        values[value] = word if name in ("walls", "rule") else "+".join(as_typed(value))
    return name, values


def combine(
    presets: list[str | None], listed: list[tuple[str, Values]], device: str
) -> dict[str, RunSetup]:
    """Every combination, by its label. Those that differ only in an unused setting are one."""
    grid: dict[str, Values] = {}
    for name, values in listed:
        grid[name] = grid.get(name, {}) | values

    def label(preset: str, settings: dict[str, Any]) -> str:
        own = own_parts(preset, PRESETS[preset].values | settings)
        varied = [f"{n}={grid[n][v]}" for n, v in settings.items() if len(grid[n]) > 1 or n in own]
        return " ".join([preset, *varied])

    setups: dict[str, RunSetup] = {}
    used: set[str] = set()
    needs: dict[str, str] = {}
    for preset, *chosen in itertools.product(presets, *grid.values()):
        settings, base = dict(zip(grid, chosen, strict=True)), preset or "default"
        try:
            base = choose(preset, settings).preset
            setup = make_setup(choose(preset, settings), device)
            while unused := {name: setup.unused[name] for name in settings if name in setup.unused}:
                needs |= unused
                settings = {name: value for name, value in settings.items() if name not in unused}
                setup = make_setup(choose(preset, settings), device)
            setup.check_given(settings)
        except InputError as error:
            raise InputError(f"{label(base, settings)}: {error}") from None
        used |= settings.keys()
        setups[label(base, settings)] = setup
    for name in (name for name in grid if name not in used):
        raise InputError(f"{flag(name)} would do nothing in any run; it needs {needs[name]}")
    return setups
