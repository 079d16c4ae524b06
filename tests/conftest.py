import ctypes
import sys

import pytest
import torch

torch.set_num_threads(1)
if sys.platform == "win32":
    # Wine starts its desktop from the first process that needs one. If that were a test's child,
    # the desktop would inherit its pipes and keep them open, and the test would wait for ever.
    ctypes.windll.user32.GetDesktopWindow()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test works in an empty folder, on a machine without a screen."""
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.fixture
def any_run_counts(monkeypatch):
    """Even a tiny run writes dqn_snake.pth."""
    monkeypatch.setattr("dqn_snake.training.folder.RunFolder.has_learned", True)
