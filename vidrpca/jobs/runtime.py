"""How the numerical libraries are set up for a run."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import cv2
from threadpoolctl import ThreadpoolController

from vidrpca.settings import Settings


def available_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def library_threads(settings: Settings, threads: int) -> Iterator[None]:
    """Hold BLAS and OpenCV to one thread, as the codecs use the other cores better.

    An exact solve is nearly all the work, so it gets all the threads.
    """
    limit, before = threads if settings.exact else 1, cv2.getNumThreads()
    cv2.setNumThreads(limit)
    try:
        with _blas().limit(limits=limit):
            yield
    finally:
        cv2.setNumThreads(before)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def on_first_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call back once if Numba has to compile a kernel, which it does not when they are cached."""
    from numba.core import event

    once = cache(callback)

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            once()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
