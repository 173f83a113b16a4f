"""The process-wide set-up of our own programs. The library never calls it."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vidrpca.core.blas import owning_process


@contextmanager
def as_program(say: Callable[[str], None]) -> Iterator[None]:
    """Python's warnings go to `say` without their source lines, but for those of no use."""
    logging.getLogger("tifffile").addHandler(logging.NullHandler())  # we report damage ourselves
    with owning_process(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # likewise
        warnings.filterwarnings("ignore", module="psutil")  # counters that a sandbox hides
        warnings.filterwarnings("ignore", "Unverified HTTPS request")  # the user asked for it
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        yield
