"""Runs a batch's clips on this machine."""

import heapq
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

from vidrpca.batch.plan import Batch, ClipSequence, Send
from vidrpca.batch.workers.pool import WorkerPool, launch
from vidrpca.core.machine import available_cores, available_memory
from vidrpca.stream.footprint import exact_footprint

POLL_SECONDS = 0.1
PROBED = 8
PROCESS_BYTES = 400e6
BYTES_A_PIXEL = 500
"""A job's peak memory is about `PROCESS_BYTES` and this much for each pixel of a frame."""
SAMPLES_A_PIXEL = 3


def run_locally(
    batch: Batch, sequences: list[ClipSequence], jobs: int | None, send: Send, stop: threading.Event
) -> None:
    jobs = min(jobs or default_jobs(batch, sequences), len(sequences))
    threads = batch.template.threads or max(1, available_cores() // jobs)
    batch = replace(batch, template=replace(batch.template, threads=threads))
    workers = WorkerPool()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for task in [
                pool.submit(workers.split, batch, c, send, stop.is_set) for c in sequences
            ]:
                while not (task.done() or stop.is_set()):
                    wait([task], POLL_SECONDS)
                if stop.is_set():
                    break
                task.result()
        except BaseException:
            stop.set()
            raise
        finally:
            workers.interrupt()
    workers.close_idle()


def default_jobs(batch: Batch, sequences: list[ClipSequence]) -> int:
    """As many as there are cores for, and memory for the largest picture."""
    job = batch.template
    by_cores = min(available_cores() // (job.threads or 1), len(sequences))
    if by_cores <= 1:
        return 1
    samples = job.settings.exact * job.settings.window * SAMPLES_A_PIXEL
    cost = exact_footprint(job.settings)
    per_pixel = BYTES_A_PIXEL + samples * (
        cost.frames + cost.solver * (job.settings.device == "cpu")
    )
    need = PROCESS_BYTES + per_pixel * _most_pixels(sequences) * job.reading.scale**2
    return int(max(1, min(by_cores, available_memory() / need)))


def _most_pixels(sequences: list[ClipSequence]) -> int:
    """Judged by the headers of the largest files."""
    clips = [clip for sequence in sequences for clip in sequence if clip.size]
    largest = heapq.nlargest(PROBED, clips, key=lambda clip: clip.size)
    with launch("probe", *(clip.path for clip in largest)) as probe:
        return max(map(int, probe.communicate()[0].split()), default=0)
