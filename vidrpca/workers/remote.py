"""What runs on a Dask worker.

A task only supervises one of our own worker processes, so a clip that crashes takes no Dask worker
with it.
"""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vidrpca import __version__
from vidrpca.workers.orders import Footage, Message, Order, Progress, Reply
from vidrpca.workers.pool import WorkerPool, environment

PROGRESS_SECONDS = 1.0

_pool = WorkerPool()
"""Used by all the Dask worker's threads."""
_ended: set[str] = set()


def check_worker(order: Order, clips: list[Path], version: str) -> str | None:
    """Why this worker cannot take part."""
    if version != __version__:
        return f"it has vidrpca {__version__}, not {version}"
    out = order.mark.parent
    if not order.mark.exists():
        return f"it does not see the output folder {out}"
    if not os.access(out, os.W_OK):
        return f"it may not write in {out}"
    if clips and not any(os.access(clip, os.R_OK) for clip in clips):
        return f"it cannot read the clips, such as {str(clips[0])!a}"
    command = [
        sys.executable,
        "-P",
        "-c",
        f"import {order.RUNNER}, vidrpca.stream.separator",
    ]
    trial = subprocess.run(command, env=environment(), capture_output=True, text=True)
    cause = (trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
    return f"its install is broken ({cause})" if trial.returncode else None


def run_sequence(sequence: Sequence[Footage], order: Order, topic: str) -> list[Reply[Any, Any]]:
    from distributed import get_client, get_worker

    worker = get_worker()
    key, replies = worker.get_current_task(), dict[str, Reply[Any, Any]]()
    sent = asked = time.monotonic()
    wanted = True

    def report(name: str, share: float) -> None:
        worker.log_event(topic, (os.fsencode(name), share))  # Dask takes only valid Unicode as text

    def send(message: Message) -> None:
        nonlocal sent
        if isinstance(message, Reply):
            replies[message.clip.name] = message
            report(message.clip.name, 1.0)
        elif isinstance(message, Progress) and time.monotonic() > sent + PROGRESS_SECONDS:
            sent = time.monotonic()
            report(message.name, message.share)

    def stopped() -> bool:
        """Dask cannot stop a running task; its scheduler forgets one whose client was killed."""
        nonlocal asked, wanted
        if wanted and time.monotonic() > asked + PROGRESS_SECONDS:
            asked = time.monotonic()
            wanted = key in get_client().processing([worker.address]).get(worker.address, ())
        return not wanted or topic in _ended

    _pool.split(order, sequence, send, stopped)
    if stopped():
        _pool.close_idle()
    return [replies.get(clip.name, Reply(clip, error="it was cancelled")) for clip in sequence]


def end_order(topic: str) -> None:
    """Stop an order's tasks, and end the worker processes that wait for more."""
    _ended.add(topic)
    _pool.close_idle()
