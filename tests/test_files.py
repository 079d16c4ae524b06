"""No output costs another file, and a script ends well however it is ended."""

import errno
import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from helpers import DATA, ROOT, call, finish, posix_only, refuse, start, succeed, wait_for

import evaluate_dqn
from dqn_snake.cli import Parser, command
from dqn_snake.inputs import InputError
from dqn_snake.progress import progress_bar
from dqn_snake.storage.files import check_output, check_writable, write_bytes

QUICK = "--agent greedy --board 4 --games 2"
EARLIER = {
    "gif": (ROOT / "docs/images/win.gif").read_bytes()[:600],
    "html": b'<!doctype html>\n<meta name="generator" content="DQN Snake">',
    "record": (DATA / "format-1/games.jsonl").read_bytes(),
}


@pytest.mark.parametrize("kind", EARLIER)
def test_only_an_earlier_file_of_the_same_kind_is_replaced(kind):
    path = Path(f"out.{kind}")
    for content in (EARLIER[kind], b""):
        path.write_bytes(content)
        check_output(path, kind)
    others = [content for other, content in EARLIER.items() if other != kind]
    for content in (*others, b"my notes\n", b"<html>my page</html>", b'{"version": 1}'):
        path.write_bytes(content)
        with pytest.raises(InputError, match="would be lost"):
            check_output(path, kind)


def test_neither_an_input_nor_a_runs_file_is_replaced():
    shutil.copytree(DATA / "format-1", ".", dirs_exist_ok=True)
    shutil.copy("games.jsonl", "run")
    assert "would be lost" in refuse("play", "--replay games.jsonl --gif games.jsonl")
    with pytest.raises(InputError, match="input"):
        check_output(Path("games.jsonl"), "record", [None, Path("run/../games.jsonl")])
    for name in ("config.json", "games.jsonl", "result.json"):
        assert "belongs to a run" in refuse("evaluate_dqn", QUICK, f"--record run/{name}")
    for name in ("games.jsonl", "run/more.jsonl"):
        succeed("evaluate_dqn", QUICK, "--record", name)


@posix_only
def test_links_and_pipes_stay_as_they_are():
    os.mkfifo("pipe")
    Path("link").symlink_to("elsewhere")
    assert "a device or a pipe" in refuse("evaluate_dqn", QUICK, "--record pipe")
    assert "a link to elsewhere" in refuse("evaluate_dqn", QUICK, "--record link")
    assert Path("pipe").is_fifo() and Path("link").is_symlink()


@pytest.mark.parametrize(("refusals", "left"), [(15, b"new"), (100, b"old")])
def test_a_file_that_a_virus_scanner_holds(refusals, left, monkeypatch):
    def replace(*paths, really=os.replace):
        if len(waits) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        really(*paths)

    waits, path = [], Path("file")
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(time, "sleep", waits.append)
    try:
        write_bytes(path, b"new")
    except PermissionError as error:
        assert error.filename == "file" and sum(waits) == pytest.approx(2)
    assert path.read_bytes() == left and os.listdir() == ["file"]


def test_a_folder_that_denies_writing_is_asked_once(monkeypatch):
    def denied(path, *_, **__):
        asked.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    asked = []
    with monkeypatch.context() as patch, pytest.raises(InputError, match="Access is denied"):
        patch.setattr(Path, "open", denied)
        check_writable(Path())
    assert len(asked) == 1


def test_a_full_disk_does_not_cost_the_figures(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    line, output = call("evaluate_dqn", QUICK, "--record games.jsonl")
    assert "games.jsonl: No space" in line and "mean score" in output and not os.listdir()


@pytest.mark.parametrize("allocate", [bytearray, torch.empty])
def test_out_of_memory_is_one_line(allocate, monkeypatch):
    monkeypatch.setattr(evaluate_dqn, "evaluate", lambda: allocate(2**58))
    assert "out of memory" in refuse("evaluate_dqn")


def test_any_other_error_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(evaluate_dqn, "evaluate", lambda: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        call("evaluate_dqn")


@posix_only
@pytest.mark.parametrize(("before", "status"), [(lambda *_: None, 130), (signal.SIG_IGN, 0)])
def test_a_closed_terminal_is_as_ctrl_c_but_not_under_nohup(before, status, monkeypatch):
    monkeypatch.setattr(evaluate_dqn, "evaluate", lambda: signal.raise_signal(signal.SIGHUP))
    handler = signal.signal(signal.SIGHUP, before)
    try:
        assert call("evaluate_dqn")[0] == status
    finally:
        signal.signal(signal.SIGHUP, handler)


def test_a_reader_that_has_gone_ends_it_quietly():
    process = start("evaluate_dqn", QUICK)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's libraries")
@pytest.mark.parametrize("script", ["evaluate_dqn", "train_dqn", "play", "sweep_dqn"])
def test_ctrl_c_during_the_imports(script):
    process = start(script, "--help", preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    wait_for(lambda: any("numpy" in m.path for m in psutil.Process(process.pid).memory_maps()))
    process.send_signal(signal.SIGINT)
    assert finish(process, -signal.SIGINT) == ("", "")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("place", ["terminal", "colab", "notebook", "pipe"])
def test_the_progress_bar(place, monkeypatch):
    size = os.terminal_size((60, 20) if place == "terminal" else (0, 0))
    monkeypatch.setattr(os, "get_terminal_size", lambda *_: size)
    monkeypatch.delenv("COLUMNS", raising=False)
    if place == "notebook":
        stream = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})
        monkeypatch.setattr(sys, "stderr", stream())
    screen = Terminal() if place in ("terminal", "colab") else io.StringIO()
    with progress_bar(total=4, file=screen):
        drawn = screen.getvalue().strip("\r")
    assert len(drawn) == {"terminal": 59, "pipe": 0}.get(place, 79)


@pytest.mark.parametrize("name", ["-x", "--x", "a b", "a&b", "贪吃蛇"])
def test_a_suggested_command_keeps_a_name_whole(name, monkeypatch):
    parser = Parser()
    parser.add_argument("--resume")
    parser.add_argument("--watch", action="store_true")
    for platform in ("linux", "win32"):
        monkeypatch.setattr(sys, "platform", platform)
        line = command("train", "--resume", name, "--watch")
        shell = shlex.shlex(line, posix=True, punctuation_chars=True)
        shell.whitespace_split = True
        words = list(shell)
        given = parser.parse_args(words[next(i for i, w in enumerate(words) if "--" in w) :])
        assert (given.resume, given.watch) == (name, True)


def test_training_does_not_load_tensorflow_where_that_is_installed():
    Path("tensorflow.py").write_text("raise SystemExit('it was loaded')")
    code = "import sweep_dqn, dqn_snake.storage.writer as w; w.SummaryWriter('x').close()"
    paths = os.pathsep.join([".", str(ROOT)])
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": paths}, check=True)
