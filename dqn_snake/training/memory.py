"""How much more memory this process may take."""

import sys
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
CONTAINER_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")  # cgroups 2 and 1


def free_memory() -> float:
    """In bytes: the least that the machine, a container and `ulimit -v` leave."""
    process, free = psutil.Process(), [psutil.virtual_memory().available]
    for path in (CGROUP / name for name in CONTAINER_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            free.append(int(limit) - process.memory_info().rss)
    if sys.platform == "linux" and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(address_space - process.memory_info().vms)
    return max(0, min(free))
