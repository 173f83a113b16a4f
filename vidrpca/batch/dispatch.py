"""Shares a batch's clips and the cores among workers, here or on a cluster."""

import heapq
import threading
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from vidrpca.batch import records
from vidrpca.batch.plan import Batch, Clip, ClipSequence
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.machine import available_cores
from vidrpca.jobs.parts.cuts import cut_into_parts
from vidrpca.jobs.parts.store import PartsOrder, PieceStore
from vidrpca.jobs.pipeline import settings_for
from vidrpca.jobs.roi import parse_regions
from vidrpca.media.read.opening import open_source
from vidrpca.workers.cluster import run_on_cluster
from vidrpca.workers.local import jobs_in_memory, run_locally
from vidrpca.workers.orders import Message, Notice, Send
from vidrpca.workers.pool import launch

PROBED = 8
FEW = 100
"""So many clips may leave a cluster's workers idle."""


def dispatch(
    batch: Batch, sequences: list[ClipSequence], jobs: int | None, scheduler: str | None,
    send: Send, stop: threading.Event,
) -> None:  # fmt: skip
    if scheduler:
        batch = _with_threads(batch, 1)
        if not batch.continuous and len(sequences) <= FEW:
            _split_parts_ahead(batch, [clip for clip, *_ in sequences], scheduler, send, stop)
        if not stop.is_set():
            run_on_cluster(batch, sequences, scheduler, send, stop)
    else:
        jobs = min(jobs or default_jobs(batch, sequences), len(sequences))
        batch = replace(batch, template=replace(batch.template, memory_share=1 / jobs))
        run_locally(_with_threads(batch, available_cores() // jobs), sequences, jobs, send, stop)


def default_jobs(batch: Batch, sequences: list[ClipSequence]) -> int:
    """As many as there are cores for, and memory for the largest picture."""
    job = batch.template
    by_cores = min(available_cores() // (job.threads or 1), len(sequences))
    if by_cores <= 1:
        return 1
    pixels = _most_pixels(sequences) * job.reading.scale**2
    return min(by_cores, jobs_in_memory(job.settings, pixels))


def _split_parts_ahead(
    batch: Batch, clips: list[Clip], scheduler: str, send: Send, stop: threading.Event
) -> None:
    """The whole cluster shares the long clips' parts, and each clip's own job only joins them.

    Whatever fails here fails again in that job, which says why.
    """
    stores, parts = {}, []
    for clip in takewhile(lambda _: not stop.is_set(), clips):
        job = batch.job(clip)
        with suppress(VidrpcaError, OSError):
            if not clip.path.is_file():
                continue
            with open_source(clip.path, threads=1, **vars(job.reading)) as source:
                if cut := cut_into_parts(job, source):
                    records.begin(batch, clip)
                    settings = settings_for(
                        source, job.settings, parse_regions(job.roi, job.ignore)
                    )
                    stores[clip.path] = PieceStore.claim(job, settings, cut)
                    parts += cut

    def pass_notices(message: Message) -> None:
        if isinstance(message, Notice):
            send(message)

    if parts:
        send(Notice(f"splitting {len(stores)} long clip(s) in {len(parts)} parts"))
        order = PartsOrder(stores, batch.template.threads or 1)
        run_on_cluster(order, parts, scheduler, pass_notices, stop)


def _with_threads(batch: Batch, default: int) -> Batch:
    threads = batch.template.threads or max(default, 1)
    return replace(batch, template=replace(batch.template, threads=threads))


def _most_pixels(sequences: list[ClipSequence]) -> int:
    """Judged by the headers of the largest files."""
    clips = [clip for sequence in sequences for clip in sequence if clip.size]
    largest = heapq.nlargest(PROBED, clips, key=lambda clip: clip.size)
    with launch(f"{__package__}.splitting.probe", *(clip.path for clip in largest)) as probe:
        return max(map(int, probe.communicate()[0].split()), default=0)
