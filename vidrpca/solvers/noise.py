"""Estimating the noise level, for StablePCP."""

import numpy as np

from vidrpca.solvers.problem import Problem

_SAMPLE_ROWS = 2000
_SAMPLE_COLUMNS = 500  # of more, every third is taken
_MOST_ROUNDS = 30
_MEDIAN_OF_NORMAL = 0.6745  # the median of |z|
_CLIP = 2.0  # residuals beyond this many σ are outliers


def estimate_sigma(problem: Problem) -> float:
    """The spread of the residuals from a robust low-rank fit to a sample of rows, in D's units.

    Each round clips the outliers, keeps the singular values that stand above those of noise, and
    corrects the residuals' median size for the freedom that the fit used.
    """
    stride = max(problem.data.shape[0] // max(_SAMPLE_ROWS, 2 * problem.data.shape[1]), 1)
    sample = np.s_[::stride, :: 1 if problem.data.shape[1] <= _SAMPLE_COLUMNS else 3]
    data = problem.sample(problem.data, sample).astype(np.float64)
    seen = np.ones(data.shape, bool)
    if problem.observed is not None:
        seen = problem.sample(problem.observed, sample)
    if not data.any():
        return 0.0
    rows, columns = data.shape
    # Gavish and Donoho's threshold for an unknown noise level, in median singular values.
    edge = np.polyval([0.56, -0.95, 1.82, 1.43], columns / rows)
    fit, rank, sigma = np.zeros_like(data), 0, np.inf
    for _ in range(_MOST_ROUNDS):
        residual = (data - fit) * seen
        sizes = np.abs(residual[seen])
        freedom = max(1 - rank * (rows + columns - rank) / sizes.size, 0.1)
        last, sigma = sigma, np.median(sizes) / _MEDIAN_OF_NORMAL / freedom**0.5
        if abs(sigma - last) <= 0.01 * sigma:
            break
        cleaned = fit + residual.clip(-_CLIP * sigma, _CLIP * sigma)
        squares, vectors = np.linalg.eigh(cleaned.T @ cleaned)
        rank = int((squares > edge**2 * abs(np.median(squares))).sum())
        kept = vectors[:, columns - rank :]
        fit = cleaned @ kept @ kept.T
    return float(sigma) * problem.unit
