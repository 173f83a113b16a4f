"""Messages and signals."""

import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

COMPILING = "compiling the kernels; this takes some seconds, on the first run only"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def say(message: str) -> None:
    """One line on standard error, whatever characters a file's name holds."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
    with suppress(OSError):  # a closed standard error must not cost the outputs
        print(f"vidrpca: {line}", file=sys.stderr, flush=True)


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Python's warnings without their source lines. Pillow's are about damage that we report."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        yield


class Stop(threading.Event):
    """Set by Ctrl-C or SIGTERM."""

    status = 0
    """The exit status that says which it was."""

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        before = [signal.signal(number, self._handle) for number in STOP_SIGNALS]
        try:
            yield
        finally:
            for number, handler in zip(STOP_SIGNALS, before, strict=True):
                signal.signal(number, handler)

    def _handle(self, number: int, _: FrameType | None) -> None:
        # A repeat is ignored: wrappers such as `timeout` pass on a signal that the group got too.
        if not self.status:
            self.status = 128 + number
            self.set()
