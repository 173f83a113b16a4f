"""A frame's light: the mix of a subspace's components that it shows, whatever hides part of it."""

from typing import NamedTuple

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ONE, ZERO, Scalar, brief

OUTLIER = 12.0
"""Grey levels beyond which a sampled pixel has no say in its frame's light."""


class Light(NamedTuple):
    """One frame's place in a subspace."""

    mix: Array
    samples: Array
    """Its background at the sampled rows, which means the same in any subspace."""
    misfit: float
    """The share of the sampled rows that it does not explain."""
    merit: float
    """Roughly the information that it has about the luma that it explains.

    A flat picture matches many dark coats, and knows nothing about them.
    """


def robust_fit(
    design: Array, projection: Array, samples: Array, luma_rows: int, start: Array
) -> Light:
    """The mix of the rows of `design` that gives `samples`, whose first `luma_rows` are luma.

    Staying near the samples `start` survives a crowd that hides most of the scene; starting afresh
    survives a sudden change of light. That is tried only where the first leaves much unexplained.
    `projection` takes samples to their least-squares mix.
    """
    near = Light(*_reweighted(design, projection, samples, luma_rows, start, 2 * OUTLIER, 3))
    if near.misfit <= 0.1:
        return near
    dark = np.zeros_like(start)
    fresh = Light(*_reweighted(design, projection, samples, luma_rows, dark, 64 * OUTLIER, 9))
    return fresh if fresh.merit > 1.05 * near.merit else near


@brief
def _reweighted(
    design: Array, projection: Array, samples: Array, luma_rows: int,
    start: Array, cutoff: float, sweeps: int,
) -> tuple[Array, Array, Scalar, Scalar]:  # fmt: skip
    """Tukey's biweight regression, with a cutoff that halves down to OUTLIER."""
    rank, size = design.shape
    residual, weights = np.empty(size, np.float32), np.empty(size, np.float32)
    fit = np.empty(rank, np.float32)
    for k in range(rank):
        total = ZERO
        for i in range(size):
            total += projection[k, i] * start[i]
        fit[k] = total
    system = np.empty((rank, rank + 1))
    for sweep in range(sweeps + 1):
        inverse = np.float32(1 / max(cutoff, OUTLIER))
        cutoff /= 2
        for i in range(size):
            residual[i] = samples[i]
        for k in range(rank):
            weight = fit[k]
            for i in range(size):
                residual[i] -= weight * design[k, i]
        if sweep == sweeps:
            break
        for i in range(size):
            u = residual[i] * inverse
            u = max(ONE - u * u, ZERO)
            weights[i] = u * u
        for k in range(rank):
            for m in range(rank + 1):
                other = design[m] if m < rank else residual
                total = ZERO
                for i in range(size):
                    total += weights[i] * design[k, i] * other[i]
                system[k, m] = total
            system[k, k] = system[k, k] * 1.0001 + 1
        # Elimination by hand: Numba's own solver would load SciPy at every start.
        for k in range(rank):
            for m in range(rank):
                factor = system[m, k] / system[k, k] if m != k else 0.0
                for n in range(k, rank + 1):
                    system[m, n] -= factor * system[k, n]
        for k in range(rank):
            fit[k] += system[k, rank] / system[k, k]
    outliers, count, mean, square, error = ZERO, np.float32(1e-3), ZERO, ZERO, ZERO
    for i in range(size):
        inlier = abs(residual[i]) < np.float32(OUTLIER)
        outliers += np.float32(not inlier)
        weight, sample = np.float32(inlier & (i < luma_rows)), samples[i]
        count, mean = count + weight, mean + weight * sample
        square, error = square + weight * sample * sample, error + weight * residual[i] ** 2
        weights[i] = sample - residual[i]
    variance = max(square / count - (mean / count) ** 2, ZERO)
    merit = count * max(np.log((variance + 2) / (error / count + 1)), 0.1)
    return fit, weights, outliers / size, merit
