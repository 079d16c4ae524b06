"""What a function's source says: its syntax tree, less all that cannot change a result."""

import ast
import inspect
import linecache
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

IGNORED_FIELDS = {"annotation", "returns", "kind"}
UNREADABLE = "<cannot be read>"  # in place of a text or a digest. It differs even from itself.
Chain = tuple[str, ...]  # `a.b["c"]` is ("a", "b", "c")


class Source(NamedTuple):
    text: str  # the same for any comments, docstrings, layout and version of Python
    reads: list[Chain]
    tallies: set[str]  # the names that it only adds to, as in `self.calls += 1`
    imports: list[ast.Import | ast.ImportFrom]


@cache
def read(code: CodeType) -> Source:
    """Its text is UNREADABLE if there is none, or if the file was edited after it was loaded."""
    code = code.replace(co_flags=code.co_flags | inspect.CO_OPTIMIZED)  # numba may clear that
    file = code.co_filename
    linecache.checkcache(file)
    try:  # a notebook leaves its cells in linecache, and exec leaves nothing
        nodes, compiled = _parse("" if file == "<string>" else "".join(linecache.getlines(file)))
    except SyntaxError:
        nodes, compiled = {}, set()
    found = [node for node in nodes.get(code.co_firstlineno, []) if _is_source_of(node, code)]
    if not found or (Path(file).is_file() and code not in compiled):
        return Source(UNREADABLE, [(name,) for name in code.co_names], set(), [])
    inside = [part for node in found for part in ast.walk(node)]
    added_to = dict(filter(None, map(_added_to, inside)))
    reads = sorted(set(_reads(found, added_to)))
    tallies = {word for chain in added_to.values() for word in chain[-1:]}
    imports = [node for node in inside if isinstance(node, ast.Import | ast.ImportFrom)]
    return Source(_text(found), reads, tallies.difference(*reads), imports)


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@cache
def _parse(text: str) -> tuple[dict[int, list[Any]], set[CodeType]]:
    """A file's functions by their first lines, and what Python makes of them today."""
    tree, nodes = ast.parse(text), dict[int, list[Any]]()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = [*getattr(node, "decorator_list", []), node][0]
            nodes.setdefault(first.lineno, []).append(node)
    options: Any = {"flags": ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, "dont_inherit": True}
    return nodes, set(nested(compile(text, "", "exec", **options)))


def _is_source_of(node: Any, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name
    last = max((line or 0, column or 0) for line, _, column, _ in code.co_positions())
    return (node.lineno, node.col_offset) <= last <= (node.end_lineno, node.end_col_offset)


def _fields(node: ast.AST) -> list[tuple[str, Any]]:
    return [(n, v) for n, v in ast.iter_fields(node) if n not in IGNORED_FIELDS and v != []]


def _text(node: Any) -> str:
    if isinstance(node, list):
        texts = (_text(part) for part in node)  # a string by itself is a docstring
        return ",".join(text for text in texts if not text.startswith("Expr(value=Constant("))
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = " ".join(f"{name}={_text(value)}" for name, value in _fields(node))
    return f"{type(node).__name__}({fields})"


def _chain(node: Any) -> Chain:
    match node:
        case ast.Name(name):
            return (name,)
        case ast.Attribute(owner, word) | ast.Subscript(owner, ast.Constant(str(word))):
            return (*start, word) if (start := _chain(owner)) else ()
    return ()


def _added_to(node: ast.AST) -> tuple[ast.AST, Chain] | None:
    match node:
        case ast.AugAssign(target):
            return target, _chain(target)
        case ast.Expr(ast.Call(ast.Attribute(target, "append") as method)):
            return method, _chain(target)
    return None


def _reads(node: Any, added_to: dict[ast.AST, Chain]) -> Iterator[Chain]:
    if isinstance(node, list):
        for part in node:
            yield from _reads(part, added_to)
    elif chain := _chain(node):
        if node not in added_to and isinstance(node.ctx, ast.Load):
            yield chain
    elif isinstance(node, ast.AST):
        yield from _reads([value for _, value in _fields(node)], added_to)
