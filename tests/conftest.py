import ctypes

import pytest
import torch
from helpers import IS_WINE

torch.set_num_threads(1)
if IS_WINE:
    # Wine starts its desktop from the first process that needs one. If that were a test's child,
    # the desktop would inherit its pipes and keep them open, and the test would wait for ever.
    ctypes.windll.user32.GetDesktopWindow()
    collect_ignore = ["test_course.py"]  # Jupyter's `rpds` needs a DLL that Wine 8 lacks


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
