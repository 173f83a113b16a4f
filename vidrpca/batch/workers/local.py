"""Runs a batch's chains on this machine."""

import heapq
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

from vidrpca.batch.plan import Batch, Chain, Tell
from vidrpca.batch.workers.pool import Crew, launch
from vidrpca.core.machine import available_cores, available_memory

POLL_SECONDS = 0.1
PROBED = 8
PROCESS_BYTES = 400e6
BYTES_A_PIXEL = 450
"""A job's peak memory is about `PROCESS_BYTES` and this much for each pixel of a frame."""
EXACT_BYTES_AN_ENTRY = 64
"""What an exact solve adds for each pixel of each frame in its window."""


def run_locally(
    batch: Batch, chains: list[Chain], jobs: int | None, tell: Tell, stop: threading.Event
) -> None:
    jobs = min(jobs or default_jobs(batch, chains), len(chains))
    threads = batch.template.threads or max(1, available_cores() // jobs)
    batch = replace(batch, template=replace(batch.template, threads=threads))
    crew = Crew()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for task in [pool.submit(crew.split, batch, c, tell, stop.is_set) for c in chains]:
                while not (task.done() or stop.is_set()):
                    wait([task], POLL_SECONDS)
                if stop.is_set():
                    break
                task.result()
        except BaseException:
            stop.set()
            raise
        finally:
            crew.interrupt()
    crew.dismiss_idle()


def default_jobs(batch: Batch, chains: list[Chain]) -> int:
    """As many as there are cores for, and memory for the largest picture."""
    job = batch.template
    by_cores = min(available_cores() // (job.threads or 1), len(chains))
    if by_cores <= 1:
        return 1
    per_pixel = BYTES_A_PIXEL + job.settings.exact * job.settings.window * EXACT_BYTES_AN_ENTRY
    need = PROCESS_BYTES + per_pixel * _most_pixels(chains) * job.reading.scale**2
    return int(max(1, min(by_cores, available_memory() / need)))


def _most_pixels(chains: list[Chain]) -> int:
    """Judged by the headers of the largest files."""
    clips = [clip for chain in chains for clip in chain if clip.size]
    largest = heapq.nlargest(PROBED, clips, key=lambda clip: clip.size)
    with launch("probe", *(clip.path for clip in largest)) as probe:
        return max(map(int, probe.communicate()[0].split()), default=0)
