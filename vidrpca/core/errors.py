"""The error that users can act on, and every other error's cause in one line."""

import errno
import mmap
import os
import re
from contextlib import suppress
from pathlib import Path

OUT_OF_MEMORY = "out of memory; allow it more, or try a smaller --scale"
RESERVE = 192 << 20
"""Bytes. With less address space left, a frame, a library or a thread may not have fitted."""


class VidrpcaError(Exception):
    """Bad input, a bad setting or a failed write. The message is one line that names the cause."""


def explain(error: BaseException) -> str:
    """Any error's cause, in one line."""
    # Libraries report a failed allocation as anything: a bad import, a codec's or a system error.
    is_ours = isinstance(error, VidrpcaError)
    origin = error.__cause__ if is_ours else error
    if origin is not None and not _is_plain_io(origin) and _memory_ran_short():
        return OUT_OF_MEMORY
    if is_ours:
        return str(error)
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return f"unexpected {type(error).__name__}: {error} (VIDRPCA_DEBUG=1 shows where)"


def explain_failure(error: Exception) -> str:
    """The same for a worker, which carries on, unless a traceback is wanted."""
    if os.environ.get("VIDRPCA_DEBUG") and not isinstance(error, VidrpcaError):
        raise error
    return explain(error)


def check_memory(needed: int = RESERVE) -> None:
    """Call it before a failure is put down to damage, and before a step that would abort."""
    try:
        mmap.mmap(-1, needed).close()
    except OSError as error:
        raise MemoryError from error


def _is_plain_io(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno not in (None, errno.ENOMEM, errno.EAGAIN)


def _memory_ran_short() -> bool:
    """Now, or at its peak: much is freed on an error's way up."""
    try:
        check_memory()
        with suppress(OSError):  # only Linux says
            peak = re.search(r"VmPeak:\s*(\d+) kB", Path("/proc/self/status").read_text())
            limit = re.search(r"address space\s+(\d+)", Path("/proc/self/limits").read_text())
            return bool(peak and limit and 1024 * int(peak[1]) + RESERVE > int(limit[1]))
    except MemoryError:
        return True
    return False
