"""Messages and signals."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

COMPILING = "compiling the kernels; this takes some seconds, on the first run only"


def say(message: str) -> None:
    """One line on standard error, whatever characters a file's name holds."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    with suppress(OSError):  # a closed standard error must not cost the outputs
        print(f"vidrpca: {line}", file=sys.stderr, flush=True)


class Stop(threading.Event):
    """Set by Ctrl-C, SIGTERM or the SIGHUP of a terminal that closes."""

    status = 0
    """The exit status that says which it was."""

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        # Under nohup it is ignored, and stays so.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        before = [signal.signal(number, self._handle) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)

    def _handle(self, number: int, _: FrameType | None) -> None:
        # A repeat is ignored: wrappers such as `timeout` pass on a signal that the group got too.
        if not self.status:
            self.status = 128 + number
            self.set()
