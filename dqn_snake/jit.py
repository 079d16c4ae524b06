"""`@kernel` compiles a function with numba, and never runs machine code from before an edit.

numba's own cache misses a change to a constant or a function in another file. So here a kernel's
files are named after a digest of all the code that it uses. That is taken at its first call, which
is when numba reads the constants too.
"""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from dqn_snake import edits

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True}


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, or load what an earlier start compiled."""
    compiled = numba.njit(**OPTIONS)(function)
    compile_or_load, name = compiled.compile, function.__qualname__

    def compile_under_digest(signature: Any) -> Any:
        code = edits.describe(function, OPTIONS, compiling=True)
        in_doubt = edits.UNREADABLE in code.values()
        function.__qualname__ = edits.digest(str(uuid.uuid4() if in_doubt else code))
        with suppress(RuntimeError):  # no folder can be written, or the function has no file
            compiled.enable_caching()  # which names the files after the function
        function.__qualname__ = name
        with suppress(OSError):  # on a full disk it has compiled, and only failed to save
            return compile_or_load(signature)
        return compile_or_load(signature)

    compiled.compile = compile_under_digest
    return cast(Function, compiled)
