"""Telling one student how the tasks went: in lines, in a notebook, or as Gradescope reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dqn_checkpoint import RUNS
from dqn_snake.viewer.page import Page
from marking.verdict import RIGHT, Verdict, Words
from play import show

OUTPUT = RUNS / "homework"


@dataclass(repr=False)
class Report:
    """As the last line of a notebook's cell, it shows the snakes that were trained."""

    language: str = "en"
    verdicts: dict[str, str] = field(default_factory=dict)  # "right", "wrong" or "to do"
    pages: list[Page] = field(default_factory=list)

    def tell(self, task: str, verdict: Verdict, page: Page | None = None) -> None:
        self.verdicts[task] = verdict.status
        self.pages += [page] if page else []
        words = verdict.words.in_language(self.language)
        print(f"{task:9} {verdict.status:6} {words}".rstrip(), flush=True)

    @property
    def all_right(self) -> bool:
        return set(self.verdicts.values()) == {RIGHT}

    def __repr__(self) -> str:
        right, count = list(self.verdicts.values()).count(RIGHT), len(self.verdicts)
        words = Words(f"Right: {right} of {count}.", f"共 {count} 题，做对 {right} 题。")
        return words.in_language(self.language)

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>" + "".join(page._repr_html_() for page in self.pages)


def with_page(task: str, verdict: Verdict) -> tuple[Verdict, Page | None]:
    """If the task has trained a snake, save a page of its games, and say where."""
    if verdict.model is None:
        return verdict, None
    page, file = show(verdict.model, games=3, seed=0), OUTPUT / f"{task}.html"
    OUTPUT.mkdir(parents=True, exist_ok=True)
    page.save(file)
    where = Words(f"Watch it in {file}.", f"打开 {file} 就能看到它。")
    return verdict._replace(words=verdict.words + where), page


def for_gradescope(verdicts: Mapping[str, Verdict], language: str) -> dict[str, Any]:
    """See https://gradescope-autograders.readthedocs.io/en/latest/specs/ for the format."""
    tests = [
        {
            "name": task,
            "score": int(verdict.status == RIGHT),
            "max_score": 1,
            "output": f"{verdict.status}. {verdict.words.in_language(language)}".strip(),
        }
        for task, verdict in verdicts.items()
    ]
    results: dict[str, Any] = {"tests": tests}
    if "baseline" in verdicts:
        results["leaderboard"] = [{"name": "foods", "value": verdicts["baseline"].score or 0}]
    return results
