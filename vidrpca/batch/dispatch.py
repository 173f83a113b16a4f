"""Shares a batch's clips and the cores among workers, here or on a cluster."""

import heapq
import threading
from dataclasses import replace

from vidrpca.batch.plan import Batch, ClipSequence
from vidrpca.core.machine import available_cores
from vidrpca.workers.cluster import run_on_cluster
from vidrpca.workers.local import jobs_in_memory, run_locally
from vidrpca.workers.orders import Send
from vidrpca.workers.pool import launch

PROBED = 8


def dispatch(
    batch: Batch, sequences: list[ClipSequence], jobs: int | None, scheduler: str | None,
    send: Send, stop: threading.Event,
) -> None:  # fmt: skip
    if scheduler:
        run_on_cluster(_with_threads(batch, 1), sequences, scheduler, send, stop)
    else:
        jobs = min(jobs or default_jobs(batch, sequences), len(sequences))
        run_locally(_with_threads(batch, available_cores() // jobs), sequences, jobs, send, stop)


def default_jobs(batch: Batch, sequences: list[ClipSequence]) -> int:
    """As many as there are cores for, and memory for the largest picture."""
    job = batch.template
    by_cores = min(available_cores() // (job.threads or 1), len(sequences))
    if by_cores <= 1:
        return 1
    pixels = _most_pixels(sequences) * job.reading.scale**2
    return min(by_cores, jobs_in_memory(job.settings, pixels))


def _with_threads(batch: Batch, default: int) -> Batch:
    threads = batch.template.threads or max(default, 1)
    return replace(batch, template=replace(batch.template, threads=threads))


def _most_pixels(sequences: list[ClipSequence]) -> int:
    """Judged by the headers of the largest files."""
    clips = [clip for sequence in sequences for clip in sequence if clip.size]
    largest = heapq.nlargest(PROBED, clips, key=lambda clip: clip.size)
    with launch(f"{__package__}.splitting.probe", *(clip.path for clip in largest)) as probe:
        return max(map(int, probe.communicate()[0].split()), default=0)
