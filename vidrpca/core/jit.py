"""How kernels are compiled by Numba, and kept for the next run."""

import zlib
from collections.abc import Callable
from inspect import isfunction, ismodule
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = Callable[..., Any]
Scalar = Any
"""A NumPy scalar. Kernels name their number types, since Python's own would widen to 64 bits."""

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PART: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}


def singles(*values: Scalar) -> tuple[Scalar, ...]:
    return tuple(np.float32(value) for value in values)


ZERO, ONE = singles(0, 1)
NEXT: Scalar = np.uint64(1)
"""A step that keeps an index unsigned. A test for a negative one stops a loop being vectorised."""


def kernel(function: Function, **changes: Any) -> Function:
    """A cached loop that lets other threads run. `changes` are options of `numba.njit`."""
    options: dict[str, Any] = _OPTIONS | {"nogil": True} | changes
    # Numba renews a kernel only when its own file changes, but files it under its name.
    function.__qualname__ += f"_{zlib.crc32(repr((options, _essence(function))).encode()):08x}"
    compiled: Any = numba.njit(**options)(function)
    compiled._cache = _QuickCache(function)
    return compiled


def brief(function: Function) -> Function:
    """A kernel that keeps the interpreter, as it is over before another thread could wake."""
    return kernel(function, nogil=False)


def inlined(function: Function) -> Function:
    """A part of a kernel."""
    return numba.njit(**_PART, **_OPTIONS)(function)


def _essence(value: Any) -> Any:
    """What compiling would fix of a value: a constant, or a function's code and its constants."""
    value = getattr(value, "py_func", value)
    if not isfunction(value):
        return None if ismodule(value) else value
    code = value.__code__
    used = [_essence(value.__globals__.get(name)) for name in code.co_names]
    return code.co_code, code.co_consts, code.co_names, used


class _QuickCache(FunctionCache):
    """Numba's own first imports all that compiling needs, which takes a fifth of a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
