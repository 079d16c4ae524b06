"""Reading a student's work, and telling how each task went."""

import runpy
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from dqn_snake.training.isolation import own_torch

from dqn_checkpoint import RUNS
from dqn_snake.inputs import InputError
from dqn_snake.viewer.page import Page

OUTPUT = RUNS / "homework"


class Mistake(Exception):
    """Says what is wrong, and not how to mend it."""


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise Mistake(otherwise)


class Passed(NamedTuple):
    """What a check may add to "right"."""

    words: str = ""
    page: Page | None = None


class Work:
    """Has an attribute for each name in a student's file, or among a notebook's `answers`."""

    def __init__(self, file: Path, answers: Mapping[str, Any] | None = None) -> None:
        self.file, self.answers = file, answers or {}

    @cached_property
    def _in_file(self) -> dict[str, Any]:
        try:
            return runpy.run_path(str(self.file), run_name=self.file.stem)
        except Exception as error:
            raise InputError(self.explain(error)) from None

    def __getattr__(self, name: str) -> Any:
        names = self.answers if name in self.answers else self._in_file
        if name not in names:
            raise InputError(f"{self.file.name} has no '{name}'; keep the names that it came with")
        return names[name]

    def explain(self, error: Exception) -> str:
        """An error in one line, with the last place in the student's own code that it passed."""
        frames = list(traceback.walk_tb(error.__traceback__))
        own = [(f.f_code, line) for f, line in frames if self._is_own(f.f_globals)]
        place = f" in {own[-1][0].co_name}, line {own[-1][1]}" if own else ""
        return f"{type(error).__name__}{place}: {' '.join(str(error).split())}"

    def _is_own(self, names: dict[str, Any]) -> bool:
        return names is self.answers or names.get("__file__") == str(self.file)


@dataclass(repr=False)
class Report:
    """As the last line of a notebook's cell, it shows the snakes that were trained."""

    verdicts: dict[str, str] = field(default_factory=dict)  # "right", "wrong" or "to do"
    pages: list[Page] = field(default_factory=list)

    def mark(self, task: str, check: Callable[[Any], Passed | None], work: Work) -> None:
        try:
            with own_torch(seed=0):
                verdict, (words, page) = "right", check(work) or Passed()
            self.pages += [page] if page else []
        except NotImplementedError as blank:
            verdict, words = "to do", str(blank)
        except (Mistake, InputError) as mistake:
            verdict, words = "wrong", str(mistake)
        except Exception as error:
            verdict, words = "wrong", work.explain(error)
        self.verdicts[task] = verdict
        print(f"{task:9} {verdict:6} {words}".rstrip(), flush=True)

    @property
    def all_right(self) -> bool:
        return set(self.verdicts.values()) == {"right"}

    def __repr__(self) -> str:
        return f"Right: {list(self.verdicts.values()).count('right')} of {len(self.verdicts)}."

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>" + "".join(page._repr_html_() for page in self.pages)


def keep(page: Page, name: str) -> Path:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    page.save(OUTPUT / name)
    return OUTPUT / name
