"""How the numerical libraries are set up for a run."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import cv2

from vidrpca.core.blas import limited_blas, owns_process
from vidrpca.core.errors import check_memory
from vidrpca.core.settings import Settings
from vidrpca.workers.compiler import compilers


@contextmanager
def library_threads(settings: Settings, threads: int) -> Iterator[None]:
    """Hold the BLAS to one thread, as the codecs use the other cores better.

    An exact solve is nearly all the work, so it gets all the threads. OpenCV's are limited likewise
    in our own programs, and left alone in anyone else's.
    """
    limit = threads if settings.exact else 1
    with ExitStack() as limits:
        if owns_process():
            limits.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(limit)
        limits.enter_context(limited_blas(limit))
        yield


@contextmanager
def watching_kernels(on_compile: Callable[[], None], threads: int = 1) -> Iterator[None]:
    """Call back once if Numba has to compile a kernel, which it does not when they are cached.

    In our own programs, the other `threads` then help to compile.
    LLVM aborts the process if it runs out of memory, so that is checked before each kernel loads.
    """
    from numba.core import event

    class Listener(event.Listener):
        def __init__(self, action: Callable[[], None]) -> None:
            self._action = action

        def on_start(self, _: Any) -> None:
            self._action()

        def on_end(self, _: Any) -> None:
            pass

    @cache
    def begin() -> None:
        on_compile()
        start_compilers()

    with (
        compilers((threads - 1) * owns_process()) as start_compilers,
        event.install_listener("numba:compile", Listener(begin)),
        event.install_listener("numba:compiler_lock", Listener(check_memory)),
    ):
        yield
