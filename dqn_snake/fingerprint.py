"""A run's fingerprint: one digest for each file of code that it may have learned from.

No name is followed and no object is looked into. So any edit to such a file counts, even one that
the run would never have met.
"""

import ast
import hashlib
import os
import sys
import sysconfig
from functools import cache
from pathlib import Path

from dqn_snake.startup import PROJECT

TRAINING = ["train_dqn", "env_snake", "dqn_agent", "q_network", "replay_buffer"]
TRAINING += ["snake_observations", "snake_rewards", "dqn_checkpoint", "dqn_evaluation"]
OTHER_SCRIPTS = ("play.py", "evaluate_dqn.py", "sweep_dqn.py", "snake_gymnasium.py")
NOT_TRAINING = (*OTHER_SCRIPTS, "dqn_snake/viewer/", "dqn_snake/sweep/")


def fingerprint() -> dict[str, str]:
    """Of the project's files that training uses, and the user's modules that are imported."""
    own = [*(PROJECT / f"{name}.py" for name in TRAINING), *PROJECT.glob("dqn_snake/**/*.py")]
    folders = _folders()
    files = {name: path for path in [*own, *_modules_in(folders)] if (name := _name(path, folders))}
    return {name: _digest_of(files[name]) for name in sorted(files)}


def changed_files(earlier: dict[str, str]) -> list[str]:
    """The files that differ from an earlier fingerprint. It may name some not yet imported."""
    now = fingerprint()
    for name in earlier.keys() - now.keys():
        found = [folder / name for folder in _folders() if (folder / name).is_file()]
        now[name] = _digest_of(found[0]) if found else "gone"
    return [name for name in sorted(now) if now[name] != earlier.get(name)]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _folders() -> list[Path]:
    """Where a user's modules are looked for: beside the program, and in the working folder."""
    program = Path(getattr(sys.modules["__main__"], "__file__", None) or "notebook")
    return [program.resolve().parent, Path.cwd().resolve()]


def _modules_in(folders: list[Path]) -> list[Path]:
    """A virtual environment may lie in the working folder, and its libraries do not count."""
    installed = [Path(folder) for folder in sys.path if any(Path(folder).glob("*.dist-info"))]
    libraries = {folder.absolute() for folder in [*installed, Path(sysconfig.get_path("stdlib"))]}
    not_ours = tuple(os.path.join(folder, "") for folder in libraries - {Path.cwd()})
    files = {getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()]}
    sources = [file for file in map(str, files) if file.endswith(".py")]
    paths = [Path(file).resolve() for file in sources if not file.startswith(not_ours)]
    return [path for path in paths if path.is_file() and set(folders) & set(path.parents)]


def _name(path: Path, folders: list[Path]) -> str | None:
    """The same on any machine. None for the project's files that only show or compare runs."""
    folder = next(folder for folder in [PROJECT, *folders] if folder in path.parents)
    name = path.relative_to(folder).as_posix()
    return None if folder == PROJECT and name.startswith(NOT_TRAINING) else name


def _digest_of(path: Path) -> str:
    return _digest_of_source(path.read_bytes())


@cache
def _digest_of_source(source: bytes) -> str:
    """Of its syntax tree without docstrings, so that comments and layout do not count."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # it is being edited
        return digest(repr(source))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return digest(ast.dump(tree))
