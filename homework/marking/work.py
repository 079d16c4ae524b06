"""Running a student's file, and telling where an error came from."""

import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from marking.verdict import Mistake, Words

LONGEST_ERROR = 300  # characters


def missing(file: str) -> Words:
    return Words(f"{file} is missing.", f"缺少 {file}。")


class Work:
    """Has an attribute for each name in a student's file, or among a notebook's `answers`."""

    def __init__(self, file: Path, answers: Mapping[str, Any] | None = None) -> None:
        self._file, self._answers = file, answers or {}
        self._names: dict[str, Any] | None = None
        self._early_end = Words()

    def load(self) -> dict[str, Any]:
        """Run the file, once. If it calls `exit()`, what it has defined until then counts."""
        if self._names is not None:
            return self._names
        name = self._file.name
        if not self._file.is_file():
            raise Mistake(missing(name))
        module = sys.modules[self._file.stem] = ModuleType(self._file.stem)
        module.__file__ = str(self._file)
        try:
            exec(compile(self._file.read_bytes(), self._file, "exec"), vars(module))
        except SystemExit as error:
            self._early_end = self.explain(error)
        except Exception as error:
            cannot_run = Words(f"{name} cannot be run.", f"{name} 无法运行。")
            raise Mistake(cannot_run + self.explain(error)) from None
        self._names = vars(module)
        return self._names

    def __getattr__(self, name: str) -> Any:
        names = self._answers if name in self._answers else self.load()
        if name not in names:
            file = self._file.name
            undefined = Words(f"{file} does not define `{name}`.", f"{file} 没有定义 `{name}`。")
            raise Mistake(undefined + self._early_end)
        return names[name]

    def explain(self, error: BaseException) -> Words:
        """An error in one line, with the last place in the student's own code that it passed."""
        place = Words()
        for frame, line in traceback.walk_tb(error.__traceback__):
            names, function = frame.f_globals, frame.f_code.co_name
            if names is self._answers or names.get("__file__") == str(self._file):
                place = Words(f" in {function}, line {line}", f"（{function}，第 {line} 行）")
        if isinstance(error, SystemExit):
            return Words(f"It calls exit(){place.en}.", f"它调用了 exit(){place.zh}。")
        kind, text = type(error).__name__, " ".join(str(error).split())[:LONGEST_ERROR]
        return Words(f"{kind}{place.en}: {text}", f"出现错误 {kind}{place.zh}：{text}")
