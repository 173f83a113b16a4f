"""How much memory this process may still take."""

import math
import re
from pathlib import Path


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
