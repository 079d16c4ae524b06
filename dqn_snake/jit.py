"""`@kernel` compiles a function with numba, and never loads machine code from before an edit.

numba's own cache misses a change to a constant or a function in another file. So here the cached
files are named after a digest of all the files that kernels come from. A constant that a kernel
reads must stand in one of those. It is compiled in, so assigning to it later changes nothing.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}
PACKAGE = Path(__file__).parent
_game = (path.read_bytes() for path in PACKAGE.glob("game/**/*.py"))
_sources = {Path(__file__).read_bytes(), *(text for text in _game if b"dqn_snake.jit" in text)}


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, or load what an earlier start compiled."""
    compiled = numba.njit(**OPTIONS)(function)
    file, name = Path(inspect.getfile(function)), function.__qualname__
    if file.is_file():  # a notebook's cell has none, and is not cached
        function.__qualname__ = f"{name}-{_digest(file)}"
        with suppress(RuntimeError):  # no folder can be written
            compiled.enable_caching()  # which names the files after the function
        function.__qualname__ = name
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A function that kernels call. It compiles sooner, since for Python it stays as it is."""
    return cast(Function, register_jitable(**OPTIONS)(function))


@cache
def _digest(file: Path) -> str:
    """A file outside the package stays among the sources, for the game may call its kernels."""
    if PACKAGE not in file.parents and file.name != "snake_observations.py":
        _sources.add(file.read_bytes())
    return hashlib.sha256(b"".join(sorted({*_sources, file.read_bytes()}))).hexdigest()[:8]
