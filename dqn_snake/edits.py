"""The one way to tell that code has changed: by the loaded functions that a job really uses.

From some roots, the walk follows every function, class and constant that they name. It enters this
project, the user's own modules and notebook cells, but no library.
"""

import importlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from dqn_snake.bytecode import Reading, digest, read

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
PROJECT = Path(__file__).parents[1]
# A job uses one entry of each, which is among its roots. The others are none of its business.
TABLES = {"REWARDS", "OBSERVATIONS", "NETWORKS", "LOSSES", "PRESETS"}
CHOICE = "the choice of functions"  # the entry for the roots themselves
PLAIN = (int, float, complex, str, bytes, range, slice, type(None), np.generic, np.dtype)


def describe(*roots: Any, skip: Iterable[str] = (), messages: bool = False) -> dict[str, Any]:
    """JSON data for `changes`. What is named in `skip` is not entered.

    That can be a package, a module, a class or its member, or `module.function.defaults`.
    """
    walk = Walk(tuple(skip), messages)
    chosen = digest(walk.show(roots))
    return {"python": PYTHON, "code": walk.finish() | {CHOICE: chosen}}


def changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """The names of what differs. What only one side uses shows as a change in its caller.

    Another version of Python compiles everything differently, so then nothing can be said.
    """
    if old.get("python") != new.get("python"):
        return []
    return [name for name, code in new["code"].items() if old["code"].get(name, code) != code]


class Walk:
    def __init__(self, skip: tuple[str, ...], messages: bool) -> None:
        self.skip, self.messages = skip, messages
        self.seen: dict[int, Any] = {}  # by id. Holding each keeps its id from being used again.
        self.inside: list[int] = []  # the containers now being shown, which may hold themselves
        self.texts: dict[str, set[str]] = {}  # several lambdas or closures can share a name
        self.state: set[str] = set()  # counters and caches: their values are no part of the code

    def finish(self) -> dict[str, str]:
        names = sorted(self.texts.keys() - self.state)
        return {name: digest("\n".join(sorted(self.texts[name]))) for name in names}

    def show(self, value: Any) -> str:
        """A text that is the same in every process. Code gets an entry, and shows as its name."""
        if isinstance(value, PLAIN):
            return repr(value)
        if id(value) in self.inside:
            return "..."
        if isinstance(value, FunctionType | type):
            return self._enter(value)
        if hasattr(value, "__wrapped__") and not self._enters(type(value).__module__):
            return self.show(value.__wrapped__)  # a kernel, a cached function, a static method
        self.inside.append(id(value))
        text = ", ".join(self._parts(value))
        self.inside.pop()
        return f"{type(value).__name__}({text})"

    def _parts(self, value: Any) -> list[str]:
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [str(value.dtype), str(value.shape), digest(value.tobytes())]
        if isinstance(value, set | frozenset):
            return sorted(map(self.show, value))
        own = [type(value)] if self._enters(type(value).__module__) else []
        return [self.show(part) for part in (*own, *_contents(value, bool(own)))]

    def _enter(self, code: FunctionType | type) -> str:
        # A decorator's wrapper takes on the name of the function inside, but not its globals.
        module = code.__module__ if isinstance(code, type) else code.__globals__.get("__name__", "")
        if not self._enters(module):
            inner = vars(code).get("__wrapped__") if isinstance(code, FunctionType) else None
            return self.show(inner) if inner else code.__name__
        own_name = code.__qualname__ if isinstance(code, type) else code.__code__.co_qualname
        name = f"{_name(module)}.{own_name}"
        if id(code) not in self.seen and name not in self.skip:
            self.seen[id(code)] = code
            outer, self.inside = self.inside, []
            parts = self._class(code) if isinstance(code, type) else self._function(code, module)
            self._note(name, "\n".join(parts))
            self.inside = outer
        return name

    def _class(self, kind: type) -> Iterator[str]:
        yield from map(self.show, kind.__bases__)
        for name, member in sorted(vars(kind).items()):
            if f"{kind.__module__}.{kind.__qualname__}.{name}" in self.skip:
                continue
            if isinstance(member, FunctionType) and member.__code__.co_filename == "<string>":
                yield self.show((name, member.__defaults__))  # written by dataclass
            elif isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")):
                yield f"{name} = {self.show(member)}"

    def _function(self, function: FunctionType, module: str) -> Iterator[str]:
        reading = read(function.__code__, self.messages)
        self.state |= {f"{_name(module)}.{name}" for name in reading.writes}
        yield reading.digest
        if f"{module}.{function.__qualname__}.defaults" not in self.skip:
            yield self.show((function.__defaults__, function.__kwdefaults__))
        for name, value in _enclosed(function.__code__, function.__closure__ or ()):
            yield name if name in reading.writes else self.show(value)
        for name in sorted(reading.reads & function.__globals__.keys()):
            self._follow(module, name, function.__globals__[name], reading)
        for imported in self._imported(reading, function.__globals__.get("__package__")):
            self._follow_module(imported, reading)

    def _follow(self, module: str, name: str, value: Any, reading: Reading) -> None:
        """Note what a module's name stands for."""
        if isinstance(value, ModuleType):
            self._follow_module(value, reading)
        if name in TABLES and isinstance(value, dict):  # but REWARDS["plain"] counts
            for key in sorted(reading.words & value.keys()):
                self._note(f"{_name(module)}.{name}[{key}]", self.show(value[key]))
        elif not name.startswith("__"):
            self._note(f"{_name(module)}.{name}", self.show(value))

    def _follow_module(self, module: ModuleType, reading: Reading) -> None:
        if self._enters(module.__name__) and id(module) not in self.inside:
            self.inside.append(id(module))
            for name in sorted(reading.words & vars(module).keys()):
                self._follow(module.__name__, name, vars(module)[name], reading)
            self.inside.pop()

    def _imported(self, reading: Reading, package: str | None) -> Iterator[ModuleType]:
        """The modules behind the imports inside a function, though that line may not have run."""
        for relative, taken in sorted(reading.imports):
            with suppress(ImportError):
                name = importlib.util.resolve_name(relative, package)
                if self._enters(name):
                    module = importlib.import_module(name)
                    for part in (part for part in taken if not hasattr(module, part)):
                        if self._enters(f"{name}.{part}"):
                            importlib.import_module(f"{name}.{part}")
                    yield module if taken else sys.modules[name.partition(".")[0]]

    def _enters(self, module: str | None) -> bool:
        name = _name(module or "builtins")
        skipped = any(f"{name}.".startswith(f"{other}.") for other in self.skip)
        return not skipped and _is_own((module or "builtins").partition(".")[0])

    def _note(self, name: str, text: str) -> None:
        if text != name:  # a function under its own name has its entry already
            self.texts.setdefault(name, set()).add(text)


def _contents(value: Any, is_own: bool) -> Iterable[Any]:
    """What a container or a wrapper holds. Of a library's other objects, only the name counts."""
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | tuple):
        return value
    if hasattr(type(value), "tolist"):  # a tensor
        return [value.tolist()]
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return [value.func]
    if is_own or isinstance(value, SimpleNamespace):
        return list(getattr(value, "__dict__", {}).items())
    for inner in ("pyfunc", "__name__"):  # as of np.vectorize(mine) and np.tanh
        if hasattr(value, inner):
            return [getattr(value, inner)]
    return []


def _enclosed(code: CodeType, cells: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(code.co_freevars, cells, strict=True):
        with suppress(ValueError):  # not bound yet
            yield name, cell.cell_contents


def _name(module: str) -> str:
    """A script has the same name whether it is run or imported."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).stem if module == "__main__" and file else module


def _is_own(package: str) -> bool:
    """Is it this project, wherever that is installed, or anything else but an installed library?"""
    if package in ("__main__", "dqn_snake"):
        return True
    if package in sys.stdlib_module_names or not package.isidentifier():
        return False
    loaded = getattr(sys.modules.get(package), "__spec__", None)
    spec = loaded if package in sys.modules else importlib.util.find_spec(package)
    if spec is None:
        return package in sys.modules
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    return place.parent == PROJECT or not {"site-packages", "dist-packages"} & set(place.parts)
