"""TensorBoard's writer, without TensorFlow.

Wherever TensorFlow is installed, as on Colab, TensorBoard loads it, which doubles a run's memory.
It does not if it finds a module of the name below. A program that has loaded it already keeps it.
"""

import sys
from types import ModuleType

if "tensorflow" not in sys.modules:
    sys.modules.setdefault("tensorboard.compat.notf", ModuleType("notf"))

from torch.utils.tensorboard import SummaryWriter

__all__ = ["SummaryWriter"]
