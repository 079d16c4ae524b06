"""Ways to run the scripts: as real processes, or in this one, which saves seconds of start-up."""

import contextlib
import ctypes
import importlib
import io
import linecache
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path
from unittest import mock

import pytest
import torch

from dqn_checkpoint import load_model
from dqn_snake.training.run import Run

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
TUTORIAL_MODEL = DATA / "tutorial-model.pth"
# A run of a second or less, to which a test adds its length.
TINY = "--board 6x6 --envs 16 --batch-size 16 --hidden 16 16 16 --warmup 64 --warmup-unit moves "
TINY += "--buffer-size 2000 --evaluations 3 --eval-games 4"
IS_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or limits")


def words(*parts):
    """Strings are split at spaces; paths and lists are kept whole."""
    lists = (p.split() if isinstance(p, str) else p if isinstance(p, list) else [p] for p in parts)
    return [str(word) for part in lists for word in part]


def call(script, *parts):
    """Run a script's main() here. Return its exit status (or error line) and its output."""
    argv, out = [f"{script}.py", *words(*parts)], io.StringIO()
    handler = signal.getsignal(signal.SIGTERM)
    patch, redirect = mock.patch.object(sys, "argv", argv), contextlib.redirect_stdout(out)
    with patch, redirect, pytest.raises(SystemExit) as ended:
        importlib.import_module(script).main()
    signal.signal(signal.SIGTERM, handler)
    return ended.value.code or 0, out.getvalue()


def succeed(script, *parts):
    status, output = call(script, *parts)
    assert status == 0, status
    return output


def train(*parts):
    return succeed("train_dqn", TINY, *parts)


@contextlib.contextmanager
def interrupted_at(moves, stop=signal.SIGINT):
    """Inside, a run gets Ctrl-C at this many moves."""
    count = Run.count

    def count_and_interrupt(run, outcome, updates):
        count(run, outcome, updates)
        if run.clock.moves >= moves:
            signal.raise_signal(stop)

    with mock.patch.object(Run, "count", count_and_interrupt):
        yield


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refuse(script, *parts):
    """The script must end with one line, and leave every file as it was. Return that line."""
    before = files()
    line, _ = call(script, *parts)
    assert isinstance(line, str) and line.startswith("error: ") and "\n" not in line, line
    assert files() == before
    return line


def start(script, *parts, root=ROOT, **options):
    command = [sys.executable, str(root / f"{script}.py"), *words(*parts)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(command, **pipes, **options)


def finish(process, status=0):
    out, err = process.communicate(timeout=240)
    assert process.returncode == status, out + err
    assert "Traceback" not in err, err
    return out, err


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def same_weights(first, second):
    first, second = (load_model(path).network.state_dict() for path in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def copy_project(target):
    """A second checkout, to edit."""
    target.mkdir()
    for path in ROOT.glob("*.py"):
        shutil.copy2(path, target)
    shutil.copytree(ROOT / "dqn_snake", target / "dqn_snake")
    return target


def snippets(page):
    """The Python blocks of a page of the docs."""
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def run_cell(text, names):
    """Run code as a notebook does, which keeps the text of each cell. Return its names."""
    file, names = f"<cell {uuid.uuid4().hex}>", names | {"__name__": "__main__"}
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    exec(compile(text, file, "exec"), names)
    return names
