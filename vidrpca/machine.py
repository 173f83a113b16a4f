"""What this process may use of the machine."""

import math
import os
import re
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController


def available_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def blas() -> ThreadpoolController:
    """Tells and limits the threads of NumPy's BLAS. Finding it takes milliseconds."""
    return ThreadpoolController().select(user_api="blas")


def available_memory() -> float:
    """Bytes, within a container's limit. Infinite where the system does not say: off Linux."""
    free = _number("/proc/meminfo", r"MemAvailable:\s*(\d+) kB") * 1024
    limits = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
    return min(free, *(_number(path, r"(\d+)") for path in limits))


def _number(path: str, pattern: str) -> float:
    try:
        match = re.search(pattern, Path(path).read_text())
    except OSError:
        return math.inf
    return int(match[1]) if match else math.inf
