"""What runs on a Dask worker.

A task only supervises one of our own worker processes, so a clip that crashes takes no Dask worker
with it.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from vidrpca import __version__
from vidrpca.batch.plan import Batch, ClipSequence, Message, Outcome, Progress
from vidrpca.batch.records import MARK
from vidrpca.batch.workers.pool import WorkerPool, environment

PROGRESS_SECONDS = 1.0

_pool = WorkerPool()
"""Used by all the Dask worker's threads."""
_ended: set[str] = set()


def check_worker(out: Path, clips: list[Path], version: str) -> str | None:
    """Why this worker cannot take part."""
    if version != __version__:
        return f"it has vidrpca {__version__}, not {version}"
    if not (out / MARK).exists():
        return f"it does not see the output folder {out}"
    if not os.access(out, os.W_OK):
        return f"it may not write in {out}"
    if clips and not any(os.access(clip, os.R_OK) for clip in clips):
        return f"it cannot read the clips, such as {str(clips[0])!a}"
    command = [
        sys.executable,
        "-P",
        "-c",
        f"import {__package__}.sequence, vidrpca.stream.separator",
    ]
    trial = subprocess.run(command, env=environment(), capture_output=True, text=True)
    cause = (trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"])[-1]
    return f"its install is broken ({cause})" if trial.returncode else None


def run_sequence(sequence: ClipSequence, batch: Batch, topic: str) -> list[Outcome]:
    from distributed import get_client, get_worker

    worker = get_worker()
    key, outcomes = worker.get_current_task(), dict[str, Outcome]()
    sent = asked = time.monotonic()
    wanted = True

    def report(name: str, share: float) -> None:
        worker.log_event(topic, (os.fsencode(name), share))  # Dask takes only valid Unicode as text

    def send(message: Message) -> None:
        nonlocal sent
        if isinstance(message, Outcome):
            outcomes[message.clip.name] = message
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

    _pool.split(batch, sequence, send, stopped)
    if stopped():
        _pool.close_idle()
    return [outcomes.get(clip.name, Outcome(clip, error="it was cancelled")) for clip in sequence]


def end_batch(topic: str) -> None:
    """Stop a batch's tasks, and end the worker processes that wait for more."""
    _ended.add(topic)
    _pool.close_idle()
