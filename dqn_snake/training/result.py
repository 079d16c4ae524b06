"""A run as Python code meets it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dqn_checkpoint import Model, load_model
from dqn_snake.storage.curves import find_run, read_curves
from dqn_snake.training.config import Config
from dqn_snake.training.folder import RunFolder


@dataclass(frozen=True)
class Result:
    folder: Path

    @cached_property
    def model(self) -> Model:
        """The best model."""
        return load_model(self.folder)

    @cached_property
    def curves(self) -> Any:
        """By TensorBoard tag: the moves and the values, as two arrays."""
        return read_curves(self.folder)

    @cached_property
    def config(self) -> Config:
        return RunFolder(self.folder.name, self.folder.parent).config()


def load_run(name: str | Path) -> Result:
    """An earlier run, finished or not, by its name or its folder."""
    return Result(find_run(name))
