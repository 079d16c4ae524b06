"""A function's compiled code, less all that cannot change a result, and the names that it uses."""

import dis
import hashlib
from bisect import bisect_left
from functools import cache
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple

# What Python puts in or leaves out by layout, and by how the names around the code were bound.
PADDING = {"NOP", "EXTENDED_ARG", "PUSH_NULL", "MAKE_CELL", "COPY_FREE_VARS"}
ALIASES = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_DEREF": "LOAD_FAST", "STORE_DEREF": "STORE_FAST"}
MUTATORS = {"append", "add", "extend", "update", "setdefault", "pop", "clear"}


class Reading(NamedTuple):
    digest: str
    reads: frozenset[str]  # global names
    writes: frozenset[str]  # global or enclosed names that it rebinds or fills: state, not code
    words: frozenset[str]  # attribute names and strings
    imports: frozenset[tuple[str, tuple[str, ...]]]  # ".module" and the names taken from it


@cache
def read(code: CodeType, messages: bool = False) -> Reading:
    """Docstrings and lines never count. The insides of raise and print do with `messages`."""
    everything = list(dis.get_instructions(code))
    steps = [step for step in everything if step.opname not in PADDING]
    steps = steps if messages else _without_messages(steps)
    values = [code.co_consts[s.arg or 0] if s.opcode in dis.hasconst else s.argval for s in steps]
    inner = [read(value, messages) for value in values if isinstance(value, CodeType)]

    offsets = [step.offset for step in steps]
    lines = [str(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])]
    for step, value in zip(steps, values, strict=True):
        shown = bisect_left(offsets, value) if step.opcode in dis.hasjrel else value
        lines.append(f"{ALIASES.get(step.opname, step.opname)} {_constant(shown, messages)}")

    reads = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    words = {value for value in values if isinstance(value, str)}
    imports = {
        ("." * values[i - 2] + values[i], values[i - 1] or ())
        for i, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    }
    return Reading(
        digest("\n".join(lines)),
        frozenset(reads).union(*(part.reads for part in inner)),
        frozenset(_written(code, steps)).union(*(part.writes for part in inner)),
        frozenset(words).union(*(part.words for part in inner)),
        frozenset(imports).union(*(part.imports for part in inner)),
    )


def digest(text: str | bytes) -> str:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return hashlib.sha256(data).hexdigest()[:12]


def _constant(value: Any, messages: bool) -> str:
    if isinstance(value, CodeType):
        return read(value, messages).digest
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


def _without_messages(steps: list[dis.Instruction]) -> list[dis.Instruction]:
    """Each instruction knows the stretch of the source that it came from."""
    prints = {_span(s)[0] for s in steps if (s.opname, s.argval) == ("LOAD_GLOBAL", "print")}
    calls = [s for s in steps if s.opname.startswith("CALL") and _span(s)[0] in prints]
    spans = [_span(step) for step in calls + [s for s in steps if s.opname == "RAISE_VARARGS"]]

    def is_message(step: dis.Instruction) -> bool:
        start, end = _span(step)
        # A raise stays, and so does a jump or a return that has only borrowed a print's place.
        steers = step.opname.startswith(("RAISE", "RETURN", "JUMP_BACKWARD"))
        return not steers and any(first <= start < end <= last for first, last in spans)

    return [step for step in steps if not is_message(step)]


def _written(code: CodeType, steps: list[dis.Instruction]) -> set[str]:
    stores = {_span(step)[0] for step in steps if step.opname == "STORE_SUBSCR"}
    names = set()
    for step, after in pairwise(steps):
        is_outer = step.opname.endswith("_GLOBAL") or step.argval in code.co_freevars
        filled = _span(step)[0] in stores or (
            after.opcode in dis.hasname and after.argval in MUTATORS
        )
        if is_outer and (filled or step.opname.startswith("STORE")):
            names.add(step.argval)
    return names


def _span(step: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
    line, end_line, column, end_column = (part or 0 for part in step.positions or (0,) * 4)
    return (line, column), (end_line, end_column)
