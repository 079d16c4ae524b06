"""What a check can say. Every sentence is written in English and in Chinese, side by side."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from dqn_checkpoint import Model

RIGHT, WRONG, TO_DO = "right", "wrong", "to do"
LANGUAGES = ("en", "zh")


@dataclass(frozen=True)
class Words:
    en: str = ""
    zh: str = ""

    def __add__(self, other: "Words") -> "Words":
        return Words(f"{self.en} {other.en}".strip(), self.zh + other.zh)

    def in_language(self, language: str) -> str:
        return self.zh if language == "zh" else self.en


class Verdict(NamedTuple):
    status: str  # RIGHT, WRONG or TO_DO
    words: Words = Words()
    score: float | None = None  # foods a game, for the ranking of the class
    model: Model | None = None  # a snake to watch


class Mistake(Exception):
    """Ends a check. It says what is wrong, and not how to mend it."""

    def __init__(self, words: Words) -> None:
        super().__init__(words.en)
        self.words = words


def require(holds: Any, english: str, chinese: str) -> None:
    if not holds:
        raise Mistake(Words(english, chinese))
