"""The first import of each script. It hastens the imports after it, and lets Ctrl-C end them.

Python's own answer is a traceback, or inside a library's C code a crash. `cli.run_script` takes
over once they are done. A program that only imports one of the scripts is left alone.
"""

import gc
import signal
import sys
from pathlib import Path

SCRIPTS = {
    "train": "train_dqn.py",
    "play": "play.py",
    "evaluate": "evaluate_dqn.py",
    "sweep": "sweep_dqn.py",
}
PROJECT = Path(__file__).resolve().parents[1]
PROGRAM = Path(sys.argv[0]).resolve()
IS_SCRIPT = "IPython" not in sys.modules and (  # IPython's %run shares the notebook's process
    PROGRAM in (PROJECT / file for file in SCRIPTS.values())
    or PROGRAM.stem in (f"snake-{name}" for name in SCRIPTS)
)


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, `kill` and a closed terminal, less any that is to be ignored, as under nohup."""
    stops = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    return [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]


def imports_are_done() -> None:
    if IS_SCRIPT:
        gc.freeze()  # all that is there now stays for good, and need never be searched
        gc.enable()


if IS_SCRIPT:
    gc.disable()  # the libraries make many objects, and next to no garbage
    if signal.SIGINT in stop_signals():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
