"""Keeps worker processes alive from clip to clip, and carries on when one dies."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from vidrpca.workers.orders import Footage, Message, Order, Reply, Send

ATTEMPTS = 2
"""A worker may die through no fault of its clip, so the clip gets another."""


class WorkerPool:
    """As many workers as there are threads in `split` at once."""

    def __init__(self) -> None:
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()

    def split(
        self, order: Order, sequence: Sequence[Footage], send: Send, stopped: Callable[[], bool]
    ) -> None:
        """Tell every clip's reply, some perhaps twice, unless stopped."""
        deaths: list[int] = []
        while sequence and not stopped():
            worker, reached = self._take(), 0
            for message in worker.ask(order, sequence):
                send(message)
                reached += isinstance(message, Reply)
                if reached == len(sequence):
                    self._idle.append(worker)
                    return
                if stopped():
                    break
            cause = self._close(worker)
            deaths.append(reached)
            if deaths.count(reached) == ATTEMPTS and not stopped():
                send(Reply(sequence[reached], error=f"its worker died ({cause})"))
                sequence, deaths = sequence[reached + 1 :], []

    def interrupt(self) -> None:
        """End every worker at once, so that no thread waits for one."""
        with self._lock:
            for worker in self._workers:
                worker.process.kill()

    def close_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            self._close(worker)

    def _take(self) -> _Worker:
        with self._lock:
            worker = self._idle.pop() if self._idle else _Worker()
            self._workers.add(worker)
        return worker

    def _close(self, worker: _Worker) -> str:
        with self._lock:
            self._workers.discard(worker)
        return worker.end()


class _Worker:
    """A plain subprocess, which ends with its parent.

    Pools built on `multiprocessing`, such as loky's and Pebble's, cannot start in a Dask worker,
    which is a daemon, and their workers go on writing after their parent is killed.
    """

    def __init__(self) -> None:
        self.process = launch(f"{__package__}.worker")
        assert self.process.stdin and self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout

    def ask(self, order: Order, sequence: Sequence[Footage]) -> Iterator[Message]:
        """The worker's messages, which end only if it dies."""
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((order, sequence), self._requests)
            self._requests.flush()
            while True:
                yield pickle.load(self._replies)

    def end(self) -> str:
        """End the process if it still lives, and say how it ended."""
        with suppress(OSError):
            self._requests.close()
        self._replies.close()
        status = self.process.wait()
        if status >= 0:
            return f"exit status {status}"
        hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
        return f"{signal.strsignal(-status)}{hint}"


def launch(module: str, *arguments: Path | str) -> subprocess.Popen[bytes]:
    """Run one of our modules in a new process, with pipes to and from it."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment(),
        start_new_session=True,  # Ctrl-C is for the parent to answer
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
    )


def environment() -> dict[str, str]:
    """In which a new process imports what this one does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
