"""How kernels are compiled by Numba, and kept for the next run."""

import zlib
from collections.abc import Callable
from functools import partial
from inspect import isfunction, ismodule
from typing import Any

import numba
import numpy as np

Function = Callable[..., Any]
Scalar = Any
"""A NumPy scalar. Kernels name their number types, since Python's own would widen to 64 bits."""

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}


def float32s(*values: Scalar) -> tuple[Scalar, ...]:
    return tuple(np.float32(value) for value in values)


ZERO, ONE = float32s(0, 1)
NEXT: Scalar = np.uint64(1)
"""A step that keeps an index unsigned. A test for a negative one stops a loop being vectorised."""


def kernel(function: Function | None = None, **changes: Any) -> Function:
    """A compiled, cached loop. `changes` are options of `numba.njit`.

    It releases the GIL. `nogil=False` suits one that ends before another thread could wake.
    """
    if function is None:
        return partial(kernel, **changes)
    options: dict[str, Any] = _OPTIONS | {"nogil": True} | changes
    # Numba renews a kernel only when its own file changes, and not for a constant or an inlined
    # function from another. It files kernels by name, so the name carries a digest of those.
    function.__qualname__ += f"_{zlib.crc32(repr((options, _dependencies(function))).encode()):08x}"
    compiled: Function = numba.njit(cache=True, **options)(function)
    return compiled


def inlined(function: Function) -> Function:
    """A part of a kernel."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def _dependencies(value: Any) -> Any:
    """What compiling would fix of a value: a constant, or a function's code and its constants."""
    value = getattr(value, "py_func", value)
    if not isfunction(value):
        return None if ismodule(value) else value
    code = value.__code__
    used = [_dependencies(value.__globals__.get(name)) for name in code.co_names]
    return code.co_code, code.co_consts, code.co_names, used
