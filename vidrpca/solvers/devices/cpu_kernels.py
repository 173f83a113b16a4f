"""The CPU's loops over the formulas. `seen` weighs each entry of X, where it is not None."""

from functools import partial
from typing import Any

import numpy as np
from numba.extending import register_jitable

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.solvers.devices import formulas

_compiled = partial(kernel, fastmath=dict.fromkeys(["reassoc", "contract", "nnan", "nsz"], True))
_RUN = 1024  # entries summed in the working precision before the sum moves to float64

clipped = register_jitable(formulas.clipped)
reflected = register_jitable(formulas.reflected)
relaxed = register_jitable(formulas.relaxed)
clip_terms = register_jitable(formulas.clip_terms)


@_compiled
def dual(x: Array, seen: Any, t: float, bound: float, out: Array) -> None:
    for i in range(x.size):
        out[i] = clipped(t * (x[i] if seen is None else x[i] * seen[i]), bound)


@_compiled
def reflect(x: Array, seen: Any, t: float, bound: float, d: Array, out: Array) -> None:
    for i in range(x.size):
        u = clipped(t * (x[i] if seen is None else x[i] * seen[i]), bound)
        out[i] = reflected(d[i], x[i], u)


@_compiled
def relax(
    x: Array,
    seen: Any,
    t: float,
    bound: float,
    d: Array,
    low: Array,
    step: float,
    drift: float,
    next_t: float,
    next_bound: float,
    out: Array,
) -> Array:
    """Advance X, write the next M to `out`, and give the new X's `clip_sums` for that step."""
    sums, level = np.zeros(3), next_bound / next_t
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for start in range(0, x.size, _RUN):
        excess = inside = count = zero
        for offset in range(min(_RUN, x.size - start)):
            i = np.uint64(start + offset)  # unsigned, or the test for a negative index stops SIMD
            u = clipped(t * (x[i] if seen is None else x[i] * seen[i]), bound)
            new = relaxed(d[i], x[i], u, low[i], step, drift)
            weighed = new if seen is None else new * seen[i]
            x[i], out[i] = new, reflected(d[i], new, clipped(next_t * weighed, next_bound))
            a, b, c = clip_terms(weighed, level, zero, one)
            excess, inside, count = excess + a, inside + b, count + c
        sums[0] += excess
        sums[1] += inside
        sums[2] += count
    return sums


@_compiled
def clip_sums(x: Array, seen: Any, level: float) -> Array:
    """The sums of the three `clip_terms`."""
    sums = np.zeros(3)
    zero, one = x.dtype.type(0), x.dtype.type(1)
    for start in range(0, x.size, _RUN):
        excess = inside = count = zero
        for offset in range(min(_RUN, x.size - start)):
            i = np.uint64(start + offset)
            a, b, c = clip_terms(x[i] if seen is None else x[i] * seen[i], level, zero, one)
            excess, inside, count = excess + a, inside + b, count + c
        sums[0] += excess
        sums[1] += inside
        sums[2] += count
    return sums
