"""Telling that code has changed. When in doubt, it has.

From some roots, the walk follows every function, class and value that their source names. It
enters this project, the user's own modules and a notebook's cells, but no library.
"""

import ast
import copyreg
import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property
from pathlib import Path, PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from dqn_snake import source
from dqn_snake.source import UNREADABLE

PROJECT = Path(__file__).parents[1]
# A run uses one entry of each, which is among its roots. The others are none of its business.
TABLES = {"REWARDS", "OBSERVATIONS", "NETWORKS", "LOSSES", "ALGORITHMS", "RETURNS", "REPLAYS"}
TABLES |= {"OPTIMISERS", "WALLS", "MIXES", "PRESETS"}
SKIPPED = ("dqn_snake.viewer", "dqn_snake.jit", "dqn_snake.edits")  # they change no result
PLAIN = (int, float, str, bytes, type(None), PurePath, np.generic, np.dtype)
CHOICE = "the choice of functions"  # the entry for the roots themselves
BUILT_IN: dict[tuple[FunctionType, str], str] = {}  # the constants that numba has compiled in


def describe(*roots: Any, skip: Iterable[str] = (), compiling: bool = False) -> dict[str, str]:
    """A digest for each name that the roots use. Give an object's class unless its state counts.

    `skip` names packages, modules, classes or functions that are not to be entered.
    """
    walk = Walk((*SKIPPED, *skip), compiling)
    walk.note(CHOICE, walk.show(roots))
    texts = {name: "\n".join(lines) for name, lines in walk.texts.items()}
    return {name: UNREADABLE if UNREADABLE in t else digest(t) for name, t in texts.items()}


def changes(old: dict[str, str], new: dict[str, str]) -> list[str]:
    """The names of what differs. What only one side uses is named if nothing else is."""
    both = [name for name in new if name in old]
    edited = [name for name in both if new[name] != old[name] or new[name] == UNREADABLE]
    return edited or sorted(old.keys() ^ new.keys())


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


class Walk:
    """Makes texts that are the same in every process."""

    def __init__(self, skip: tuple[str, ...], compiling: bool) -> None:
        self.skip, self.compiling = skip, compiling
        self.numbers: dict[Any, int] = {}  # of each function and class, for names can repeat
        self.inside: list[int] = []  # the containers now being shown, which may hold themselves
        self.texts: dict[str, list[str]] = {}

    def note(self, name: str, text: str) -> str:
        if text not in (texts := self.texts.setdefault(name, [])):
            texts.append(text)
        return f"{name} {texts.index(text)}"

    def show(self, value: Any, tallies: Set[str] = frozenset()) -> str:
        """Code gets an entry of its own, and shows as its name. `tallies` are keys to leave out."""
        if isinstance(value, PLAIN):
            return repr(value)
        if isinstance(value, FunctionType | type):
            return self._enter(value)
        if id(value) in self.inside:
            return "..."
        self.inside.append(id(value))
        if self._enters(type(value).__module__):
            tallies = self._tallies(type(value))
        parts = [self.show(part, tallies) for part in self._contents(value, tallies)]
        self.inside.pop()
        return f"{self.show(type(value))}({sorted(parts) if isinstance(value, Set) else parts})"

    def _contents(self, value: Any, tallies: Set[str]) -> Iterable[Any]:
        if type(value) is dict:
            return [item for item in value.items() if item[0] not in tallies]
        if type(value).__name__ == "OneOf":  # it holds a whole table, only to check a name
            return []
        if isinstance(value, list | tuple | Set):
            return value
        if isinstance(value, ModuleType):
            public = {name: part for name, part in vars(value).items() if name[0] != "_"}
            return [value.__name__, public if self._enters(value.__name__) else None]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property | cached_property):
            return [getattr(value, name, None) for name in ("fget", "fset", "func")]
        if isinstance(value, Enum):
            return [value.value]
        if hasattr(value, "tolist"):  # a tensor
            return [value.tolist()]
        if hasattr(value, "__wrapped__") and not self._enters(type(value).__module__):
            return [value.__wrapped__]  # a kernel, a cached function, a static method
        try:  # what pickle would keep of it
            kept = copyreg.dispatch_table.get(type(value), lambda v: v.__reduce_ex__(4))(value)
        except Exception:
            return [UNREADABLE]
        return [list(part) if isinstance(part, Iterator) else part for part in kept]

    def _enter(self, code: FunctionType | type) -> str:
        # A decorator's wrapper takes on the name of the function inside, but not its globals.
        if isinstance(code, type):
            module, name = code.__module__, code.__qualname__
        else:
            module, name = code.__globals__.get("__name__", "__main__"), code.__code__.co_qualname
        if not self._enters(module) or name in self.skip:
            inner = vars(code).get("__wrapped__") if isinstance(code, FunctionType) else None
            return self.show(inner) if inner else code.__name__
        if code not in self.numbers:
            self.numbers[code] = len(self.texts.setdefault(name, []))
            self.texts[name].append("")
            outer, self.inside = self.inside, []
            parts = self._class(code) if isinstance(code, type) else self._function(code, module)
            self.texts[name][self.numbers[code]] = "\n".join(parts)
            self.inside = outer
        return f"{name} {self.numbers[code]}"

    def _class(self, kind: type) -> Iterator[str]:
        yield self.show(kind.__bases__)
        for field in getattr(kind, "__dataclass_fields__", {}).values():
            yield self.show((field.name, field.default, field.default_factory))
        tallies = self._tallies(kind)
        yield from (f"{name} = {self.show(m, tallies)}" for name, m in _written(kind).items())

    def _function(self, function: FunctionType, module: str) -> Iterator[str]:
        read = source.read(function.__code__)
        own = {name: value for name, value in vars(function).items() if name[0] != "_"}
        yield read.text + self.show((function.__defaults__, function.__kwdefaults__))
        yield self.show(own, read.tallies)
        names = self._names(function, read)
        # The project's own code looks up the chosen entries. Anyone else's may look up any.
        file = Path(function.__code__.co_filename)
        chooses = module.startswith("dqn_snake.") or (PROJECT / file.name).is_file()
        for name, *words in (chain for chain in read.reads if chain[0] in names):
            value = names[name]
            while words and words[0] in (members := self._members(name, value)):
                name, value = words[0], members[words.pop(0)]
            entries = value.values() if name in TABLES and isinstance(value, dict) else ()
            if entries and chooses and not any(entry is function for entry in entries):
                continue
            text = self.show(value, read.tallies)
            first = BUILT_IN.setdefault if self.compiling else BUILT_IN.get
            if not callable(value):
                is_current = first((function, name), text) == text
                text = self.note(name, text if is_current else UNREADABLE)
            yield text

    def _names(self, function: FunctionType, read: source.Source) -> dict[str, Any]:
        """What its global, enclosed and imported names stand for."""
        code, scope = function.__code__, function.__globals__
        used = {name for part in source.nested(code) for name in part.co_names if name[:2] != "__"}
        names = {name: scope[name] for name in scope.keys() & used - {*code.co_varnames}}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is not bound yet
                names[name] = cell.cell_contents
        for line in read.imports:  # which may not have run yet
            package = getattr(line, "module", None) or line.names[0].name
            if getattr(line, "level", 0) or self._enters(package):
                with suppress(ImportError):
                    exec(compile(ast.Module([line], []), "", "exec"), scope, names)
        return names

    def _members(self, name: str, value: Any) -> dict[str, Any]:
        if isinstance(value, ModuleType) and self._enters(value.__name__):
            return vars(value)
        return value if name in TABLES and isinstance(value, dict) else {}

    def _tallies(self, kind: type) -> set[str]:
        """The attributes that a class's methods add to, and that none of them reads."""
        owners = [owner for owner in kind.__mro__ if self._enters(owner.__module__)]
        methods = [getattr(m, "fget", m) for owner in owners for m in _written(owner).values()]
        reads = [source.read(m.__code__) for m in methods if isinstance(m, FunctionType)]
        tallies = {word for read in reads for word in read.tallies}
        return tallies.difference(*(chain for read in reads for chain in read.reads))

    def _enters(self, module: str) -> bool:
        skipped = f"{module}.".startswith(tuple(f"{name}." for name in self.skip))
        return not skipped and _is_own(module.partition(".")[0])


def _written(kind: type) -> dict[str, Any]:
    return {n: m for n, m in sorted(vars(kind).items()) if not _is_made_by_python(kind, n, m)}


def _is_made_by_python(kind: type, name: str, member: Any) -> bool:
    """What Python adds to a class differs from one version to the next."""
    if not (name.startswith(("__", "_abc_", "_is_protocol")) or name[0] == name[-1] == "_"):
        return False
    if not isinstance(member := inspect.unwrap(member), FunctionType) or "annotate" in name:
        return True
    has_fields = hasattr(kind, "__dataclass_fields__") or hasattr(kind, "_fields")
    generated = has_fields and member.__code__.co_filename == "<string>"
    return generated or not _is_own(member.__globals__.get("__name__", "__main__").split(".")[0])


@cache
def _is_own(package: str) -> bool:
    """Is it this project, wherever that is installed, or anything else but an installed library?"""
    if package in ("__main__", "dqn_snake") or (PROJECT / f"{package}.py").is_file():
        return True
    if package in sys.stdlib_module_names or not package.isidentifier():
        return False
    spec = None if package in sys.modules else importlib.util.find_spec(package)
    file = spec.origin if spec else getattr(sys.modules.get(package), "__file__", None)
    return not {"site-packages", "dist-packages"} & set(Path(file or "").parts)
