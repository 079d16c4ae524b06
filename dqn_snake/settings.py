"""How a part declares its settings: as arguments of its `__init__`, or of its function.

    def __init__(self, *, share: Annotated[Share, "What it means."] = 0.5): ...

That one declaration gives the flag `--share`, its check, its help and the value that a run stores.
Every keyword-only argument is a setting, and so is any other that has a help text.
"""

import inspect
import math
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import numpy as np

from dqn_snake.inputs import InputError, check_name, number, parse_switch, whole

# A run hands these to any part that asks for them, so they are no settings.
SUPPLIED = ("network", "envs", "seed")
AS_TEXT: dict[str, Any] = {}
if sys.version_info >= (3, 14):  # from then on, a signature would evaluate every annotation
    from annotationlib import Format

    AS_TEXT = {"annotation_format": Format.FORWARDREF}

Share = Annotated[float, number(0, 1)]
ZeroOrMore = Annotated[float, number(0, math.inf)]
Spread = Annotated[float, number(1, 10**9)]
Count = Annotated[int, whole(1)]
CountOrOff = Annotated[int, whole(0)]


@dataclass(frozen=True)
class OneOf:
    """Reads the name of an entry of a table, which may still grow."""

    kind: str
    names: Iterable[str]

    def __call__(self, text: str) -> str:
        return check_name(self.kind, text.strip(), self.names)


class Needs(NamedTuple):
    """Without this, a setting would do nothing. `is_met` gets all settings, and `q_net`."""

    what: str
    is_met: Callable[[Any], Any]


class Setting(NamedTuple):
    default: Any
    parse: Callable[[str], Any]  # reads and checks one typed value
    help: str = ""
    needs: tuple[Needs, ...] = ()

    def read(self, name: str, value: Any, source: str = "") -> Any:
        """A value from Python or from a file passes the same check as a typed one."""
        try:
            if not isinstance(self.default, tuple):
                return None if value is None is self.default else self.parse(str(value))
            parts = list(value) if isinstance(value, tuple | list | np.ndarray) else [value]
            if self.default and not parts:
                raise InputError("give at least one value")
            words = ("x".join(map(str, part)) if np.ndim(part) else str(part) for part in parts)
            return tuple(map(self.parse, words))
        except InputError as error:
            raise InputError(f"{source or flag(name)}: {error}") from None


def settings_of(part: Callable[..., Any]) -> dict[str, Setting]:
    """A class also has the settings of its parents, for as far as it hands on `**options`."""
    settings: dict[str, Setting] = {}
    makers: list[Any] = (
        [vars(kind).get("__init__") for kind in part.__mro__] if isinstance(part, type) else [part]
    )
    for maker in filter(inspect.isfunction, makers):
        signature = inspect.signature(maker, **AS_TEXT)
        arguments = [_evaluated(each, maker) for each in signature.parameters.values()]
        own = {each.name: _setting(each, part) for each in arguments if _is_setting(each)}
        settings = own | settings
        if not any(each.kind == each.VAR_KEYWORD for each in arguments):
            break
    return settings


def share_of(part: Callable[..., Any], values: dict[str, Any]) -> dict[str, Any]:
    """Those of these values that are settings of this part."""
    return {name: values[name] for name in settings_of(part) if name in values}


def unmet(setting: Setting, facts: Any) -> str | None:
    """What the setting needs and does not have."""
    return next((needs.what for needs in setting.needs if not needs.is_met(facts)), None)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _evaluated(argument: inspect.Parameter, maker: Any) -> inspect.Parameter:
    """Only an argument with a default can be a setting. Other annotations are left as text."""
    if isinstance(argument.annotation, str) and argument.default is not argument.empty:
        with suppress(NameError):  # the name was imported for the type checker alone
            return argument.replace(annotation=eval(argument.annotation, maker.__globals__))
    return argument


def _notes(argument: inspect.Parameter) -> tuple[Any, ...]:
    """Its type, and then whatever `Annotated` adds."""
    hint = argument.annotation
    return get_args(hint) if get_origin(hint) is Annotated else (hint,)


def _is_setting(argument: inspect.Parameter) -> bool:
    has_help = any(isinstance(note, str) for note in _notes(argument)[1:])
    return has_help or (argument.kind == argument.KEYWORD_ONLY and argument.name not in SUPPLIED)


def _setting(argument: inspect.Parameter, part: Callable[..., Any]) -> Setting:
    (kind, *notes), default = _notes(argument), argument.default
    if default is argument.empty:
        raise InputError(f"the setting '{argument.name}' of {part.__name__} needs a default value")
    default = tuple(default) if isinstance(default, list) else default
    reader = next(filter(callable, notes), None) or _reader(kind, default)
    text = next((note for note in notes if isinstance(note, str)), "")
    return Setting(default, reader, text, tuple(n for n in notes if isinstance(n, Needs)))


def _reader(kind: Any, default: Any) -> Callable[[str], Any]:
    """For a setting that names no reader: by its type, or else by its default."""
    example = default[0] if isinstance(default, tuple) and default else default
    kinds = (kind, *get_args(kind), type(example))
    readers: dict[Any, Callable[[str], Any]] = {bool: parse_switch, int: whole(-(2**63)), str: str}
    known = next((each for each in kinds if each in (float, *readers)), float)
    return readers.get(known, number(-math.inf, math.inf, finite=False))
