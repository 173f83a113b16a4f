"""Robust regression of a frame's sampled pixels on the subspace, by IRLS with Tukey's biweight."""

from typing import NamedTuple

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ONE, ZERO, Scalar, kernel

TUKEY_CUTOFF = 12.0
"""The residual, in grey levels, beyond which a sampled pixel is an outlier and has no weight."""


class SubspaceFit(NamedTuple):
    """One frame's coefficients in a subspace, and how well they fit."""

    coefficients: Array
    samples: Array
    """The fitted values at the sampled rows. They can start a fit in another subspace."""
    outlier_ratio: float
    """The share of the sampled rows that are outliers."""
    information: float
    """Inliers × log(their variance / their mean squared residual), in luma.

    It ranks two fits. A count of inliers would favour a flat fit to a crowd in dark coats.
    """


def robust_fit(
    design: Array, projection: Array, samples: Array, luma_rows: int, start: Array
) -> SubspaceFit:
    """Regress `samples` (rows,) on `design` (rank, rows). The first `luma_rows` are luma.

    IRLS starts from the fitted values `start`, which survives a crowd that hides most of the scene.
    If many outliers remain it also starts from zero, which survives a sudden change of light.
    `projection` is the pseudo-inverse of `design`.
    """
    near = SubspaceFit(
        *_reweighted(design, projection, samples, luma_rows, start, 2 * TUKEY_CUTOFF, 3)
    )
    if near.outlier_ratio <= 0.1:
        return near
    dark = np.zeros_like(start)
    fresh = SubspaceFit(
        *_reweighted(design, projection, samples, luma_rows, dark, 64 * TUKEY_CUTOFF, 9)
    )
    return fresh if fresh.information > 1.05 * near.information else near


@kernel(nogil=False)
def _reweighted(
    design: Array, projection: Array, samples: Array, luma_rows: int,
    start: Array, cutoff: float, sweeps: int,
) -> tuple[Array, Array, Scalar, Scalar]:  # fmt: skip
    """IRLS with Tukey's biweight, whose cutoff halves in each sweep down to TUKEY_CUTOFF."""
    rank, size = design.shape
    residual, weights = np.empty(size, np.float32), np.empty(size, np.float32)
    coefficients = np.empty(rank, np.float32)
    for k in range(rank):
        total = ZERO
        for i in range(size):
            total += projection[k, i] * start[i]
        coefficients[k] = total
    system = np.empty((rank, rank + 1))
    for sweep in range(sweeps + 1):
        inverse = np.float32(1 / max(cutoff, TUKEY_CUTOFF))
        cutoff /= 2
        for i in range(size):
            residual[i] = samples[i]
        for k in range(rank):
            weight = coefficients[k]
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
            coefficients[k] += system[k, rank] / system[k, k]
    outliers, count, mean, square, error = ZERO, np.float32(1e-3), ZERO, ZERO, ZERO
    for i in range(size):
        inlier = abs(residual[i]) < np.float32(TUKEY_CUTOFF)
        outliers += np.float32(not inlier)
        weight, sample = np.float32(inlier & (i < luma_rows)), samples[i]
        count, mean = count + weight, mean + weight * sample
        square, error = square + weight * sample * sample, error + weight * residual[i] ** 2
        weights[i] = sample - residual[i]
    variance = max(square / count - (mean / count) ** 2, ZERO)
    information = count * max(np.log((variance + 2) / (error / count + 1)), 0.1)
    return coefficients, weights, outliers / size, information
