"""`@kernel` compiles a function with numba, and never runs machine code from before an edit.

numba's own cache misses a change to a constant or a function in another file. So a kernel's cache
folder is named after the contents of its file and of all our files that it imports.
"""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` at its first call. A read-only install compiles at every start."""
    source = Path(function.__code__.co_filename)
    folder = source.parent / "__pycache__" / f"{source.stem}-{_digest(source)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        writable = os.access(folder, os.W_OK)
    except OSError:
        writable = False
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        compile_lazily = numba.njit(cache=writable, error_model="numpy", forceinline=True)
        return cast(Function, compile_lazily(function))
    finally:
        config.CACHE_DIR = users_folder


@cache
def _digest(source: Path) -> str:
    text = source.read_bytes()
    for module in re.findall(rb"^(?:from|import) ([\w.]+)", text, re.MULTILINE):
        for root in (source.parent, Path(__file__).parents[1]):
            if (imported := root / f"{module.decode().replace('.', '/')}.py").exists():
                text += _digest(imported).encode()
    return hashlib.sha256(text).hexdigest()[:16]
