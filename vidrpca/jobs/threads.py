"""Bounded hand-overs between the threads that decode, compute and encode."""

import threading
from collections.abc import Callable, Iterable, Iterator

from vidrpca.core.blas import THREAD_PREFIX
from vidrpca.core.errors import check_memory


class Channel[Item]:
    """A queue from one thread to another, which either may close.

    The reader is woken once for `batch` items: a switch of threads costs more than a small frame.
    """

    def __init__(self, capacity: int, batch: int) -> None:
        self._capacity, self._batch = capacity, min(batch, capacity)
        self._items: list[Item] = []
        self._closed = False
        self._changed = threading.Condition()

    def put(self, item: Item) -> bool:
        """Waits for room. False if the channel is closed."""
        with self._changed:
            while len(self._items) >= self._capacity and not self._closed:
                self._changed.wait()
            if self._closed:
                return False
            self._items.append(item)
            if len(self._items) >= self._batch:
                self._changed.notify_all()
            return True

    def close(self) -> None:
        """What is in the channel can still be read."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Item]:
        while taken := self._take():
            while taken:
                yield taken.pop(0)

    def _take(self) -> list[Item]:
        with self._changed:
            while len(self._items) < self._batch and not self._closed:
                self._changed.wait()
            taken, self._items = self._items[: self._batch], self._items[self._batch :]
            self._changed.notify_all()
            return taken


class Task[Item](threading.Thread):
    """A started thread that keeps its error for the one that waits for it.

    It is a daemon, so that a signal can end the program during a long solve.
    """

    def __init__(self, name: str, work: Callable[[], Item]) -> None:
        super().__init__(name=THREAD_PREFIX + name, daemon=True)
        self._work = work
        self.error: BaseException | None = None
        check_memory()  # a thread that gets none for its own data aborts the process
        self.start()

    def run(self) -> None:
        try:
            self._result = self._work()
        except BaseException as error:
            self.error = error

    def check(self) -> None:
        if self.error:
            raise self.error

    def result(self) -> Item:
        self.join()
        self.check()
        return self._result


class Producer[Item]:
    """Runs an iteration ahead on a thread. Its error is raised after the items before it."""

    def __init__(self, name: str, items: Iterable[Item], channel: Channel[Item]) -> None:
        self._channel = channel
        self._task = Task(name, lambda: self._produce(items))

    def __iter__(self) -> Iterator[Item]:
        yield from self._channel
        self._task.result()

    def close(self) -> None:
        self._channel.close()
        self._task.join()

    def _produce(self, items: Iterable[Item]) -> None:
        try:
            for item in items:
                if not self._channel.put(item):
                    return
        finally:
            self._channel.close()


class Consumer[Item]:
    """Handles items in order: on a thread of its own, or at once if there is no channel."""

    def __init__(
        self, name: str, handle: Callable[[Item], None], channel: Channel[Item] | None
    ) -> None:
        self._handle, self._channel = handle, channel
        self._task = Task(name, self._consume) if channel else None

    def put(self, item: Item) -> None:
        if self._channel is None:
            self._handle(item)
        else:
            self._channel.put(item)

    def check(self) -> None:
        """Raise the thread's error. After one, items are no longer taken."""
        if self._task:
            self._task.check()

    def finish(self, timeout: float | None = None) -> bool:
        """Handle what is queued. False if the time ran out first."""
        if not (self._channel and self._task):
            return True
        self._channel.close()
        self._task.join(timeout)
        return not self._task.is_alive()

    def _consume(self) -> None:
        assert self._channel
        try:
            for item in self._channel:
                self._handle(item)
        finally:
            self._channel.close()
