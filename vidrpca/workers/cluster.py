"""Runs an order's clips on a Dask cluster whose workers see the same files."""

import logging
import os
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from typing import Any

from vidrpca import __version__
from vidrpca.core.errors import VidrpcaError
from vidrpca.media.addresses import redact
from vidrpca.workers.orders import Footage, Notice, Order, Progress, Reply, Send
from vidrpca.workers.remote import check_worker, end_order, run_sequence

POLL_SECONDS = 0.05
CONNECT_SECONDS = 10
CHECKED_CLIPS = 8
TRIES = 3
"""The workers that a failing clip is tried on, and the clips that a worker may be blamed for."""


def run_on_cluster(
    order: Order,
    sequences: Sequence[Sequence[Footage]],
    address: str,
    send: Send,
    stop: threading.Event,
) -> None:
    with _connect(address) as client:
        if not client.nthreads():
            send(Notice("the cluster has no workers yet; waiting for one"))
        dispatcher = _Dispatcher(client, order, sequences, send)
        while dispatcher.is_busy and not stop.wait(POLL_SECONDS):
            try:
                if client.status == "running":
                    dispatcher.step()
                    continue
            except OSError, CancelledError:
                pass
            raise VidrpcaError(f"{redact(address)}: the connection to the scheduler was lost")
        if fit := dispatcher.fit_workers:
            client.run(end_order, dispatcher.topic, workers=fit, on_error="ignore")


@dataclass
class _Assignment:
    sequence: Sequence[Footage]
    failures: dict[str, list[Reply[Any, Any]]] = field(default_factory=dict)
    """The clips that failed on each worker that has tried it."""


class _Dispatcher:
    """Gives clips only to workers that have passed a check, and a failed one to another."""

    def __init__(
        self, client: Any, order: Order, sequences: Sequence[Sequence[Footage]], send: Send
    ) -> None:
        self._client, self._order, self._send = client, order, send
        self.topic = f"vidrpca-{uuid.uuid4().hex}"
        client.subscribe_topic(self.topic, lambda event: send(_progress(*event[1])))
        self._waiting = deque(map(_Assignment, sequences))
        self._sample = [sequence[0].path for sequence in sequences if sequence[0].size][
            :CHECKED_CLIPS
        ]
        self._running: dict[Any, tuple[str, _Assignment | None]] = {}
        """Each future's worker and assignment; a check has none."""
        self._threads: dict[str, int] = {}
        self._faults: dict[str, str | None] = {}
        """Why each checked worker is unfit; None if it is fit."""
        self._strikes = Counter[str]()
        self._all_unfit_since: float | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting) or any(work for _, work in self._running.values())

    @property
    def fit_workers(self) -> list[str]:
        return [name for name in self._threads if self._faults.get(name, "unchecked") is None]

    def step(self) -> None:
        self._threads = self._client.nthreads()
        for future, (worker, work) in list(self._running.items()):
            if future.done() or worker not in self._threads:
                del self._running[future]
                self._collect(future, worker, work)
        busy = Counter(worker for worker, _ in self._running.values())
        for worker in self._threads.keys() - self._faults.keys() - busy.keys():
            self._submit(worker, None, check_worker, self._order, self._sample, __version__)
        self._assign(busy)
        self._give_up_if_none_is_fit()

    def _assign(self, busy: Counter[str]) -> None:
        fit = self.fit_workers
        hopeful = {worker for worker in self._threads if not self._faults.get(worker)}
        free = Counter({worker: self._threads[worker] - busy[worker] for worker in fit})
        for work in list(self._waiting):
            if len(work.failures) == TRIES or (hopeful and hopeful <= work.failures.keys()):
                self._waiting.remove(work)
                self._fail(work)
            elif untried := [
                w for w, room in free.most_common() if room > 0 and w not in work.failures
            ]:
                self._waiting.remove(work)
                free[untried[0]] -= 1
                self._submit(untried[0], work, run_sequence, work.sequence, self._order, self.topic)
            elif not work.failures:
                return  # those that failed come first, so no thread is free

    def _submit(self, worker: str, work: _Assignment | None, *call: Any) -> None:
        key = f"{self.topic}-{uuid.uuid4().hex}"
        self._running[self._client.submit(*call, workers=[worker], key=key)] = worker, work

    def _collect(self, future: Any, worker: str, work: _Assignment | None) -> None:
        if worker not in self._threads:  # lost; what it has finished is on the disk
            future.cancel()
            result = None
        else:
            try:
                result = future.result(timeout=CONNECT_SECONDS)
            except Exception as error:
                cause = " ".join(f"{type(error).__name__}: {error}".split())
                result = f"it cannot run vidrpca ({cause})"
        if work is None:
            if worker in self._threads:
                self._judge(worker, result)
            return
        if not isinstance(result, list):
            result = [Reply(clip, error=result or "it was lost") for clip in work.sequence]
        self._settle(work, worker, result)

    def _settle(self, work: _Assignment, worker: str, replies: list[Reply[Any, Any]]) -> None:
        done = {reply.clip.name for reply in replies if reply.result}
        for reply in replies:
            if reply.result:
                self._send(reply)
        for other, failures in work.failures.items():
            if blamed := [failure for failure in failures if failure.clip.name in done]:
                self._blame(other, blamed[0])
        if failures := [reply for reply in replies if not reply.result]:
            work.failures[worker] = failures
            self._waiting.appendleft(work)

    def _blame(self, worker: str, failure: Reply[Any, Any]) -> None:
        """Another worker has split a clip that this one could not."""
        self._strikes[worker] += 1
        if self._strikes[worker] == 1:
            text = f"{failure.clip.name} failed on the worker {worker} ({failure.error})"
            self._send(Notice(f"{text}, and was split on another", is_warning=True))
        elif self._strikes[worker] == TRIES:
            self._judge(worker, f"it failed {TRIES} clips that others could split")

    def _judge(self, worker: str, fault: str | None) -> None:
        self._faults[worker] = fault
        if fault:
            self._send(Notice(f"the worker {worker} is left out: {fault}", is_warning=True))

    def _fail(self, work: _Assignment) -> None:
        *_, failures = work.failures.values()
        for failure in failures:
            self._send(replace(failure, workers=tuple(work.failures)))

    def _give_up_if_none_is_fit(self) -> None:
        """Not at once: the others may still be starting."""
        if not self._threads or not all(self._faults.get(worker) for worker in self._threads):
            self._all_unfit_since = None
        elif self._all_unfit_since is None:
            self._all_unfit_since = time.monotonic()
        elif time.monotonic() > self._all_unfit_since + CONNECT_SECONDS:
            raise VidrpcaError("none of the cluster's workers can do the work")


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


def _progress(name: bytes, share: float) -> Progress:
    return Progress(os.fsdecode(name), share)
