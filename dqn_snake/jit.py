"""`@kernel` compiles a function with numba, and never runs machine code from before an edit.

numba's own cache misses a change to a constant or a function in another file, and its paths are
too long for Windows. So here a kernel's file is named after a digest of all the code that it uses.
That is taken at its first call, which is when numba reads the constants too.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache

from dqn_snake import edits
from dqn_snake.bytecode import digest
from dqn_snake.inputs import InputError
from dqn_snake.storage.files import check_writable

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True}
FIRST_SEEN: dict[str, str] = {}  # the digest of each name when this process first compiled with it


def kernel(function: Function) -> Function:
    """Compile `function` at its first call. A read-only install compiles at every start."""
    compiled = numba.njit(**OPTIONS)(function)
    compiled._cache = _LateCache(function)
    return cast(Function, compiled)


class _Place:
    """Where numba keeps one kernel. The methods are those of its own cache locators."""

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        self._py_file, self.folder = source, Path(source).parent / "__pycache__"
        self.description = edits.describe(function, OPTIONS, messages=True)

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "_Place":
        return cls(function, source)

    def get_cache_path(self) -> str:
        return str(self.folder)

    def get_source_stamp(self) -> str:
        return digest(json.dumps(self.description))

    def ensure_cache_path(self) -> None:
        self.folder.mkdir(exist_ok=True)
        check_writable(self.folder)


class _Files(CompileResultCacheImpl):
    _locator_classes: Any = (_Place,)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return self.locator.get_source_stamp()


class _Cache(FunctionCache):
    _impl_class = _Files


class _LateCache(NullCache):
    """Opens the real cache at the first call, when all that the kernel names has been defined."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            if self._is_sound():
                return self.cache.load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, InputError):  # a read-only folder, or a full disk
            if self._is_sound():
                self.cache.save_overload(signature, compiled)

    @cached_property
    def cache(self) -> _Cache:
        return _Cache(self.function)

    def _is_sound(self) -> bool:
        """Not for a notebook's cell, nor after a change to what compiled kernels have built in."""
        code = edits.describe(self.function, messages=True)["code"]
        del code[edits.CHOICE]
        same = [FIRST_SEEN.setdefault(name, now) == now for name, now in code.items()]
        return bool(same) and all(same) and Path(self.function.__code__.co_filename).is_file()
