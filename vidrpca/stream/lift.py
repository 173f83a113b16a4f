"""From the temporal basis to every pixel, and from a frame to its place in that basis."""

import numpy as np

from vidrpca.detect.pictures import kernel
from vidrpca.frames import Array

BLOCK = 1024
"""Pixels at a time, so that all columns of a block stay in the cache between sweeps."""
SWEEPS = 2
PULL = 5.0
"""Grey levels beyond which one column's residual pulls no harder on a pixel."""
OUTLIER = 12.0
"""Grey levels beyond which a sampled pixel has no say in its frame's light."""


@kernel
def lift(columns: Array, basis: Array) -> Array:
    """Huber's fit of each pixel of `columns` (n, pixels) to `basis` (n, rank): (rank, pixels)."""
    count, pixels = columns.shape
    rank = basis.shape[1]
    components = np.zeros((rank, pixels), np.float32)
    step = np.empty((rank, BLOCK), np.float32)
    rest, pull = np.empty((2, BLOCK), np.float32), np.empty(BLOCK, np.float32)
    for start in range(0, pixels, BLOCK):
        size = min(BLOCK, pixels - start)
        for sweep in range(SWEEPS + 1):
            # The first sweep is least squares. The basis is orthonormal, so no system is solved.
            limit = np.float32(PULL if sweep else 1e9)
            for k in range(rank):
                for i in range(size):
                    step[k, i] = 0
            for j in range(count):
                # The first component shares its passes, since often it is the only one.
                left, first = columns[j, start:], components[0, start:]
                for k in range(1, rank if sweep else 0):
                    weight, component = basis[j, k], components[k, start:]
                    for i in range(size):
                        rest[k % 2, i] = left[i] - weight * component[i]
                    left = rest[k % 2]
                weight = basis[j, 0]
                for i in range(size):
                    pull[i] = min(max(left[i] - weight * first[i], -limit), limit)
                    step[0, i] += weight * pull[i]
                for k in range(1, rank):
                    weight = basis[j, k]
                    for i in range(size):
                        step[k, i] += weight * pull[i]
            for k in range(rank):
                component = components[k, start:]
                for i in range(size):
                    component[i] += step[k, i]
    return components


def robust_fit(design: Array, samples: Array, luma_rows: int, start: Array) -> tuple[Array, float]:
    """Weights for the rows of `design` that give `samples`, and the share left unexplained.

    Staying near `start` survives a crowd that hides most of the scene; starting afresh survives a
    sudden change of light. The fresh fit is tried only where the first leaves much unexplained.
    The first `luma_rows` samples are luma.
    """
    fit = start.copy()
    misfit, merit = _reweighted(design, samples, luma_rows, fit, 2 * OUTLIER, 3)
    if misfit > 0.1:
        fresh = np.zeros_like(fit)
        fresh_misfit, fresh_merit = _reweighted(design, samples, luma_rows, fresh, 64 * OUTLIER, 9)
        if fresh_merit > 1.05 * merit:
            return fresh, fresh_misfit
    return fit, misfit


@kernel
def _reweighted(
    design: Array, samples: Array, luma_rows: int, fit: Array, cutoff: float, sweeps: int
) -> tuple[float, float]:
    """Tukey's biweight regression, in place, with a cutoff that halves down to OUTLIER.

    Returns the share of outliers, and a merit: roughly the information that the fit has about its
    luma inliers. A flat picture matches many dark coats, and knows nothing about them.
    """
    rank, size = design.shape
    residual = np.empty(size, np.float32)
    weights = np.empty(size, np.float32)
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
            u = max(np.float32(1) - u * u, np.float32(0))
            weights[i] = u * u
        for k in range(rank):
            for m in range(rank + 1):
                other = design[m] if m < rank else residual
                total = np.float32(0)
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
    outliers, count, mean, square, error = 0, 1e-3, 0.0, 0.0, 0.0
    for i in range(size):
        inlier = abs(residual[i]) < OUTLIER
        outliers += not inlier
        weight = inlier & (i < luma_rows)
        count, mean = count + weight, mean + weight * samples[i]
        square, error = square + weight * samples[i] ** 2, error + weight * residual[i] ** 2
    variance = square / count - (mean / count) ** 2
    return outliers / size, count * max(np.log((variance + 2) / (error / count + 1)), 0.1)
