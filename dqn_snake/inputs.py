"""Values as people type them, and the error for a value that cannot be used."""

import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal, InvalidOperation
from typing import Any

Size = tuple[int, int]  # a board's width and height, in cells
MIN_SIDE, MAX_SIDE = 4, 256
TUTORIAL_BOARD = (40, 30)
SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9}


class InputError(ValueError):
    """A problem that the user can mend. The scripts print its message as one line."""


class Table(dict[str, Any]):
    """A table of parts. Its `retired` entries work by name, but are not listed."""

    retired: dict[str, Any]

    def __missing__(self, name: str) -> Any:
        return self.retired[name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self.retired


def check_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Return `name` if it is one of the `known` ones."""
    if name not in known:
        raise InputError(f"unknown {kind} '{name}'; choose from: {', '.join(known)}")
    return name


def check_board(size: Any) -> Size:
    """Return a (width, height) pair as plain ints, if the game can be played on it."""
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        raise InputError(f"a board is two whole numbers, such as (20, 20), not {size!r}") from None
    if not (MIN_SIDE <= width <= MAX_SIDE and MIN_SIDE <= height <= MAX_SIDE):
        raise InputError(
            f"a {width}x{height} board is out of range; use sides from {MIN_SIDE} to {MAX_SIDE}"
        )
    return width, height


def parse_board(text: str) -> Size:
    """Read 40x30, 40X30, 40×30, 40*30, or 20 for a square."""
    match = re.fullmatch(r"\s*(\d+)\s*(?:[x×*]\s*(\d+)\s*)?", _plain(text))
    if not match:
        raise InputError(f"'{text}' is not a board; write it as 40x30, or 20 for a square")
    return check_board((int(match[1]), int(match[2] or match[1])))


def parse_count(text: str) -> int:
    """Read 10000000, 10M, 500k, 1.5M, 1e7, 10_000_000 or 10,000,000."""
    digits = _plain(text)
    if re.fullmatch(r"\d{1,3}(,\d{3})+", digits):
        digits = digits.replace(",", "")
    factor = SUFFIXES.get(digits[-1:], 1)
    try:
        value = Decimal(digits if factor == 1 else digits[:-1]) * factor
        if abs(value) < 2**63 and value == int(value):
            return int(value)
    except (InvalidOperation, ArithmeticError):
        pass
    raise InputError(f"'{text}' is not a usable whole number; write it as 5000, 500k, 10M or 1e7")


def whole(low: int, high: float = math.inf) -> Callable[[str], int]:
    """A reader of counts from `low` to `high`."""
    return lambda text: _within(parse_count(text), low, high)


def number(low: float, high: float, finite: bool = True) -> Callable[[str], float]:
    """A reader of numbers from `low` to `high`."""

    def parse(text: str) -> float:
        try:
            value = float(_plain(text))
        except ValueError:
            raise InputError(f"'{text}' is not a number; write it as 0.001 or 1e-3") from None
        return value if math.isinf(value) and not finite else _within(value, low, high)

    return parse


def parse_switch(text: str) -> bool:
    yes, no = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
    return check_name("switch", _plain(text), yes + no) in yes


def format_board(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


def format_count(count: int) -> str:
    """The short form that `parse_count` reads back exactly."""
    for suffix, factor in (("M", 10**6), ("k", 10**3)):
        if count and count % factor == 0:
            return f"{count // factor}{suffix}"
    return str(count)


def percent(share: float, decimals: int = 1) -> str:
    """Only all is 100%, and only nothing is 0%."""
    least = 0.01 / 10**decimals
    shown = min(max(share, least), 1 - least) if 0 < share < 1 else share
    return f"{shown:.{decimals}%}"


def _within(value: Any, low: float, high: float) -> Any:
    if not (math.isfinite(value) and low <= value <= high):
        allowed = f"{low} or more" if high == math.inf else f"{low} to {high}"
        raise InputError(f"{value} is out of range; use {allowed}")
    return value


def _plain(text: str) -> str:
    """Lower case, with the full-width characters of Chinese keyboards made ordinary."""
    return unicodedata.normalize("NFKC", text).strip().lower()
