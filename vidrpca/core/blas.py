"""Limits the threads of NumPy's BLAS, where that can disturb nobody.

The limit is the whole process's. Our own programs may set it; in anyone else's it is set only for
the length of a call, and only while the caller's thread is the only one.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

THREAD_PREFIX = "vidrpca-"
"""Starts the names of our own threads."""

_owned = threading.Event()


@contextmanager
def owning_process() -> Iterator[None]:
    """For the command line and the batch's workers."""
    _owned.set()
    try:
        yield
    finally:
        _owned.clear()


def owns_process() -> bool:
    return _owned.is_set()


def may_limit() -> bool:
    others = (
        thread for thread in threading.enumerate() if thread is not threading.current_thread()
    )
    return owns_process() or all(thread.name.startswith(THREAD_PREFIX) for thread in others)


def blas_threads() -> int:
    return max((library["num_threads"] for library in _controller().info()), default=1)


def limited_blas(threads: int, *, rescan: bool = False) -> AbstractContextManager[Any]:
    """`rescan` also finds a BLAS that was loaded lately, such as SciPy's."""
    if not may_limit():
        return nullcontext()
    controller = _find() if rescan else _controller()
    limit: AbstractContextManager[Any] = controller.limit(limits=threads)
    return limit


def _find() -> ThreadpoolController:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_controller = cache(_find)  # finding the BLAS takes milliseconds
