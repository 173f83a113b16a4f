"""Starts and kills batches and Dask clusters, for the benchmark and the tests alike."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from vidrpca.batch.records import RECORD

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Cluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen[bytes]
    workers: list[subprocess.Popen[bytes]]


@contextmanager
def dask_cluster(folder: Path, first_worker: dict[str, str] | None = None) -> Iterator[Cluster]:
    """A real scheduler and two workers of one thread, on loopback. A killed one stays dead.

    `first_worker` is added to that one's environment.
    """
    from distributed import Client

    contact = folder / "scheduler.json"
    options = [*LOOPBACK, "--scheduler-file", str(contact)]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
    processes = [
        subprocess.Popen(
            [*DASK, *command, *options], cwd=folder, env=os.environ | (env or {}), **QUIET
        )
        for command, env in (
            (["scheduler", "--port", "0"], None),
            (worker, first_worker),
            (worker, None),
        )
    ]
    try:
        wait_for(contact.exists)
        with Client(scheduler_file=str(contact), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield Cluster(json.loads(contact.read_text())["address"], processes[0], processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()


def wait_for(condition: Callable[[], object], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"not true after {seconds:g} s: {condition}")
        time.sleep(0.005)


def finished_clips(out: Path) -> dict[str, tuple[int, int]]:
    """When and as which file each finished clip's record was written."""
    records = {str(path.parent.relative_to(out)): path.stat() for path in out.rglob(RECORD)}
    return {name: (status.st_mtime_ns, status.st_ino) for name, status in records.items()}


def contents(out: Path) -> dict[str, str]:
    """A digest of every file, the hidden ones too."""
    paths = (Path(folder, name) for folder, _, names in os.walk(out) for name in names)
    return {str(p.relative_to(out)): hashlib.sha256(p.read_bytes()).hexdigest() for p in paths}
