"""The element-wise work of an iteration: each formula once, and the CPU's loops over them.

A formula is one expression without literals, so it keeps its arguments' precision and is also
valid CUDA C. `seen` weighs each entry of X: 0 for a missing one, or its column's shrinkage.
"""

from functools import partial
from typing import Any

import numpy as np
from numba.extending import register_jitable

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel

_compiled = partial(kernel, fastmath=dict.fromkeys(["reassoc", "contract", "nnan", "nsz"], True))
_RUN = 1024  # entries summed in the working precision before the sum moves to float64


@register_jitable
def clipped(x: float, bound: float) -> float:
    return min(max(x, -bound), bound)


@register_jitable
def reflected(d: float, x: float, u: float) -> float:
    """The matrix whose singular values are shrunk."""
    return d - x + u + u


@register_jitable
def relaxed(d: float, x: float, u: float, low: float, step: float, drift: float) -> float:
    """The next state. `drift` rescales its dual part for the next ρ."""
    return x + step * (d - low - x + u) + drift * u


@_compiled
def dual(x: Array, seen: Any, t: float, bound: float, out: Array) -> None:
    for i in range(x.size):
        out[i] = clipped(t * (x[i] if seen is None else x[i] * seen[i]), bound)


@_compiled
def reflect(d: Array, x: Array, seen: Any, t: float, bound: float, out: Array) -> None:
    for i in range(x.size):
        u = clipped(t * (x[i] if seen is None else x[i] * seen[i]), bound)
        out[i] = reflected(d[i], x[i], u)


@_compiled
def relax(
    d: Array, x: Array, seen: Any, t: float, bound: float, low: Array, step: float, drift: float
) -> None:
    for i in range(x.size):
        u = clipped(t * (x[i] if seen is None else x[i] * seen[i]), bound)
        x[i] = relaxed(d[i], x[i], u, low[i], step, drift)


@_compiled
def advance(x: Array, residual: Array, u: Array, step: float) -> None:
    """`relax`, where D − L and U are at hand."""
    zero = x.dtype.type(0)
    for i in range(x.size):
        x[i] = relaxed(residual[i], x[i], u[i], zero, step, zero)


@_compiled
def clip_sums(x: Array, seen: Any, level: float) -> Array:
    """Σ (|x| − level)₊, Σ x² over the entries within the level, and the count of the others."""
    sums = np.zeros(3)
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for start in range(0, x.size, _RUN):
        excess = inside = count = zero
        for offset in range(min(_RUN, x.size - start)):
            i = np.uint64(start + offset)  # unsigned, or the test for a negative index stops SIMD
            size = abs(x[i] if seen is None else x[i] * seen[i])
            excess += max(size - level, zero)
            inside += zero if size > level else size * size
            count += one if size > level else zero
        sums[0] += excess
        sums[1] += inside
        sums[2] += count
    return sums
