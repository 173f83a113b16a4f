"""Runs a batch's chains on a Dask cluster whose workers see the same files.

A Dask task only supervises one of our own worker processes. So a clip that crashes takes no Dask
worker with it, and one that is lost costs only the clips in hand, which Dask gives to another.
"""

import logging
import os
import threading
import time
import uuid
from dataclasses import replace
from typing import Any

from vidrpca.errors import VidrpcaError
from vidrpca.jobs.batch.crew import Crew
from vidrpca.jobs.batch.plan import Batch, Chain, News, Outcome, Progress, Remark, Tell
from vidrpca.media.addresses import redact

POLL_SECONDS = 0.05
CONNECT_SECONDS = 10
PROGRESS_SECONDS = 1.0

_crew = Crew()
"""Used on a Dask worker, by all its threads."""


def run_on_cluster(
    batch: Batch, chains: list[Chain], address: str, tell: Tell, stop: threading.Event
) -> None:
    client, topic = _connect(address), f"vidrpca-{uuid.uuid4().hex}"
    from distributed import as_completed

    batch = replace(batch, template=replace(batch.template, threads=batch.template.threads or 1))
    with client:
        if not client.nthreads():
            tell(Remark("the cluster has no workers yet; waiting for one"))
        client.subscribe_topic(topic, lambda event: tell(_progress(*event[1])))
        futures = client.map(_task, chains, batch=batch, topic=topic, pure=False, key=topic)
        waiting = dict(zip(futures, chains, strict=True))
        completed = as_completed(futures, loop=client.loop)
        del futures  # so that a result is forgotten once it is read, and never computed again
        while waiting and not stop.wait(POLL_SECONDS):
            if client.status != "running":
                raise VidrpcaError(f"{redact(address)}: the connection to the scheduler was lost")
            for future in completed.next_batch(block=False):
                for outcome in _outcomes(future, waiting.pop(future)):
                    tell(outcome)
        if not waiting:
            client.run(_dismiss_idle, on_error="ignore")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise VidrpcaError("--scheduler needs Dask: install vidrpca's cluster extra") from error
    for logger in ("distributed", "distributed.client", "tornado.application", "asyncio"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)  # we name each cause in one line
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise VidrpcaError(f"{redact(address)}: no Dask scheduler answers there") from error


def _outcomes(future: Any, chain: Chain) -> list[Outcome]:
    try:
        outcomes: list[Outcome] = future.result()
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return [Outcome(clip, error=f"the cluster could not run it ({cause})") for clip in chain]
    return outcomes


def _task(chain: Chain, batch: Batch, topic: str) -> list[Outcome]:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    outcomes: dict[str, Outcome] = {}
    told = time.monotonic()

    def report(name: str, share: float) -> None:
        worker.log_event(topic, (os.fsencode(name), share))  # Dask takes only valid Unicode as text

    def tell(news: News) -> None:
        nonlocal told
        if isinstance(news, Outcome):
            outcomes[news.clip.name] = news
            report(news.clip.name, 1.0)
        elif isinstance(news, Progress) and time.monotonic() > told + PROGRESS_SECONDS:
            told = time.monotonic()
            report(news.name, news.share)

    # Dask cannot stop a running task; it only marks it as cancelled when its client has gone.
    _crew.split(batch, chain, tell, stopped=lambda: task.state == "cancelled")
    return list(outcomes.values())


def _progress(name: bytes, share: float) -> Progress:
    return Progress(os.fsdecode(name), share)


def _dismiss_idle() -> None:
    _crew.dismiss_idle()
