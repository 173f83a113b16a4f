"""The element-wise formulas of an iteration, which the CPU's and the GPU's kernels both compile.

They hold no literals, so they keep their arguments' precision.
"""


def clipped(x: float, bound: float) -> float:
    return min(max(x, -bound), bound)


def reflected(d: float, x: float, u: float) -> float:
    """M, the matrix whose singular values are shrunk."""
    return d - x + u + u


def relaxed(d: float, x: float, u: float, low: float, step: float, drift: float) -> float:
    """The next state. `drift` rescales its dual part for the next ρ."""
    return x + step * (d - low - x + u) + drift * u


def clip_terms(x: float, level: float, zero: float, one: float) -> tuple[float, float, float]:
    """(|x| − level)₊; x² if that is zero; and 1 if it is not."""
    size = max(x, -x)
    return max(size - level, zero), zero if size > level else x * x, one if size > level else zero
