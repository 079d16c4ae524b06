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


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, `kill` and a closed terminal, less any that is to be ignored, as under nohup."""
    stops = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    return [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]


def _is_a_script() -> bool:
    program = Path(sys.argv[0]).resolve()
    in_project = program.parent == Path(__file__).resolve().parents[1]
    installed = program.stem in (f"snake-{name}" for name in SCRIPTS)
    return (installed or (in_project and program.name in SCRIPTS.values())) and (
        "IPython" not in sys.modules  # whose %run shares the notebook's process
    )


def imports_are_done() -> None:
    if not gc.isenabled() and _is_a_script():
        gc.freeze()  # all that is there now stays for good, and need never be searched
        gc.enable()


if _is_a_script():
    gc.disable()  # the libraries make many objects, and next to no garbage
    if signal.SIGINT in stop_signals():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
