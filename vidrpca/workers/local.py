"""Runs an order's clips on this machine."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from vidrpca.core.machine import available_memory
from vidrpca.core.settings import Settings
from vidrpca.stream.footprint import exact_footprint
from vidrpca.workers.orders import Footage, Order, Send
from vidrpca.workers.pool import WorkerPool

POLL_SECONDS = 0.1
PROCESS_BYTES = 400e6
BYTES_A_PIXEL = 500
"""A job's peak memory is about `PROCESS_BYTES` and this much for each pixel of a frame."""
SAMPLES_A_PIXEL = 3


def run_locally(
    order: Order, sequences: Sequence[Sequence[Footage]], jobs: int, send: Send,
    stop: threading.Event,
) -> None:  # fmt: skip
    workers = WorkerPool()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for task in [
                pool.submit(workers.split, order, c, send, stop.is_set) for c in sequences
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


def jobs_in_memory(settings: Settings, pixels: float) -> int:
    """How many jobs on frames of so many pixels fit; at least one."""
    samples = settings.exact * settings.window * SAMPLES_A_PIXEL
    cost = exact_footprint(settings)
    per_pixel = BYTES_A_PIXEL + samples * (cost.frames + cost.solver * (settings.device == "cpu"))
    return int(max(1, available_memory() / (PROCESS_BYTES + per_pixel * pixels)))
