"""What this process may use of the machine, within a container's or a job's limits."""

import math
import os

import proclimits
import psutil

FULL = 0.9
"""The share of a memory limit at which a run gives up. At all of it, it would be killed."""


def available_cores() -> int:
    cores = os.process_cpu_count() or 1
    return max(min(cores, math.ceil(proclimits.get_cpu_limit() or cores)), 1)


def available_memory() -> float:
    """In bytes."""
    budget = proclimits.get_memory_budget()
    room = [psutil.virtual_memory().available, budget.available if budget else math.inf]
    if hasattr(psutil, "RLIMIT_DATA"):
        process = psutil.Process()
        usage = process.memory_info()
        for kind, used in (psutil.RLIMIT_DATA, usage.data), (psutil.RLIMIT_AS, usage.vms):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - used)
    return float(min(room))


class MemoryGuard:
    """A process that outgrows a container's limit is killed without a word, so stop short of it."""

    def __init__(self) -> None:
        budget = proclimits.get_memory_budget()
        self._limit = budget.limit if budget and not psutil.swap_memory().total else None

    def check(self) -> None:
        if self._limit is not None:
            usage = psutil.Process().memory_info()
            if usage.rss - getattr(usage, "shared", 0) > FULL * self._limit:
                raise MemoryError
