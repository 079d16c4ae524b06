"""`@kernel` compiles a function with numba, and never runs machine code from before an edit.

numba's own cache misses a change to a constant or a function in another file. So our cache
folder is named after the contents of all the game's files: any edit leads to an empty one.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

HERE = Path(__file__).parent
SOURCES = b"".join(path.read_bytes() for path in sorted(HERE.glob("snake_*.py")))
CACHE = HERE / "__pycache__" / f"kernels-{hashlib.sha256(SOURCES).hexdigest()[:16]}"


def kernel(function: Function) -> Function:
    """Compile `function` at its first call. A read-only install compiles at every start."""
    try:
        CACHE.mkdir(parents=True, exist_ok=True)
        writable = os.access(CACHE, os.W_OK)
    except OSError:
        writable = False
    config: Any = numba.config
    users_cache, config.CACHE_DIR = config.CACHE_DIR, str(CACHE)
    try:
        return cast(Function, numba.njit(cache=writable, error_model="numpy", forceinline=True)(function))
    finally:
        config.CACHE_DIR = users_cache
