"""Reading Outlier Pursuit's answer: the subspace, and the columns that lie outside it."""

from dataclasses import replace

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.protocol import Device
from vidrpca.solvers.problem import Problem
from vidrpca.solvers.result import Decomposition

_TIMES_TYPICAL = 3.0
_NEGLIGIBLE = 1e-4  # of a column's length, or of the longest direction
_SOLVER_ERROR = 0.02  # of a column's length: what a loosely solved L can miss an inlier by


def with_outliers(result: Decomposition, problem: Problem) -> Decomposition:
    """Add `basis`, `scores` and `outliers`.

    L's range is only as exact as the solve. Rebuilding it from the columns that lie near it makes
    it exact where they are exactly low-rank, whatever the tolerance.
    """
    device, xp, data = problem.device, problem.device.xp, problem.turned(problem.data)
    right = result.right_vectors.astype(data.dtype, copy=False)
    lengths = _distances(problem, data[:, :0])
    scores = _distances(
        problem, result.low_rank @ right / result.singular_values.astype(data.dtype)
    )
    near = scores <= xp.maximum(_TIMES_TYPICAL * _typical(scores), _SOLVER_ERROR * lengths)
    basis = data[:, :0] @ right[:0]
    for some in device.blocks((len(right), max(result.rank, 1))):
        basis += data[:, some] @ (right[some] * near[some, None])
    basis = _orthonormal(device, _orthonormal(device, basis))
    scores = _distances(problem, basis)
    far = scores > xp.maximum(_TIMES_TYPICAL * _typical(scores), _NEGLIGIBLE * lengths)
    return replace(result, basis=basis, scores=scores * problem.unit, outliers=xp.flatnonzero(far))


def _typical(scores: Array) -> float:
    """The inliers' median score, as long as they are more than a quarter of the columns."""
    ordered = scores[scores.argsort()]
    ordered = ordered[ordered > 0] if ordered[-1] > 0 else ordered  # blank columns say nothing
    inliers = ordered[ordered <= _TIMES_TYPICAL * ordered[len(ordered) // 4]]
    return float(inliers[len(inliers) // 2])


def _distances(problem: Problem, basis: Array) -> Array:
    """Each column's distance from the span of the orthonormal basis."""
    device, xp, data = problem.device, problem.device.xp, problem.data
    blocks = device.blocks(data.shape)
    if problem.transposed:
        rests = (data[rows] - data[rows] @ basis @ basis.T for rows in blocks)
        return xp.concatenate([device.squares(rest, 1) for rest in rests]) ** 0.5
    weights = sum((basis[rows].T @ data[rows]).astype(float) for rows in blocks)
    weights = xp.asarray(weights, data.dtype)
    return xp.sqrt(sum(device.squares(data[rows] - basis[rows] @ weights, 0) for rows in blocks))


def _orthonormal(device: Device, vectors: Array) -> Array:
    """A basis of the vectors' span. Twice makes it orthonormal to the working precision."""
    if not vectors.shape[1]:
        return vectors
    squares, rotation = device.eigh(device.gram(vectors, True))
    kept = squares > _NEGLIGIBLE**2 * squares[-1]
    return vectors @ (rotation[:, kept] / squares[kept] ** 0.5)[:, ::-1].astype(vectors.dtype)
