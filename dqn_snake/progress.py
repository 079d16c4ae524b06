"""The progress bar of all scripts."""

import shutil
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(iterable: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A text bar in a terminal or a notebook, and nothing in a pipe. The options are tqdm's."""
    # A notebook's output is no terminal, yet obeys "\r".
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    columns, rows = shutil.get_terminal_size()  # 80 x 24 where it is 0 x 0, as under Colab's `!`
    look = {"leave": False, "ncols": columns - 1, "nrows": rows}
    return tqdm(iterable, **look | {"disable": False if in_notebook else None} | options)
