"""Reading Outlier Pursuit's answer: the subspace, and the columns that lie outside it."""

from functools import partial

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.protocol import Device
from vidrpca.solvers.problem import Problem
from vidrpca.solvers.storage.protocol import Matrix

_TIMES_TYPICAL = 3.0
_NEGLIGIBLE = 1e-4  # of a column's length, or of the longest direction
_SOLVER_ERROR = 0.02  # of a column's length: what a loosely solved L can miss an inlier by


def find_outliers(problem: Problem, short: Array, long: Matrix) -> dict[str, Array]:
    """`basis`, `scores` and `outliers`, from L's singular vectors along D's two sides.

    L's range is only as exact as the solve. Rebuilding it from the columns that lie near it makes
    it exact where they are exactly low-rank, whatever the tolerance.
    """
    short = short.astype(problem.data.dtype)
    columns = _Wide(problem, short, long) if problem.transposed else _Tall(problem, short, long)
    lengths, scores = columns.distances(None), columns.distances(columns.left)
    near = scores <= np.maximum(_TIMES_TYPICAL * _typical(scores), _SOLVER_ERROR * lengths)
    basis = columns.basis_of(near)
    scores = columns.distances(basis)
    far = scores > np.maximum(_TIMES_TYPICAL * _typical(scores), _NEGLIGIBLE * lengths)
    basis = basis if problem.transposed else problem.storage.array(basis)
    return {"basis": basis, "scores": scores * problem.unit, "outliers": np.flatnonzero(far)}


class _Tall:
    """D's columns, where a basis is a stored matrix with the engine's rows."""

    def __init__(self, problem: Problem, short: Array, long: Matrix) -> None:
        self._storage, self._data = problem.storage, problem.data
        self.left, self._right = long, short

    def distances(self, basis: Matrix | None) -> Array:
        """Of each column, from the span of the orthonormal basis."""
        storage, weights = self._storage, None
        if basis is not None:
            weights = storage.total(_products, basis, self._data).astype(self._data.dtype)
        return storage.total(partial(_rests, storage.device, weights), self._data, basis) ** 0.5

    def basis_of(self, near: Array) -> Matrix:
        storage = self._storage
        basis = storage.times(self._data, self._right * near[:, None])
        for _ in range(2):
            if basis.shape[1]:
                gram = storage.total(partial(storage.device.gram, precise=True), basis)
                basis = storage.times(basis, _whitening(gram))
        return basis


class _Wide:
    """D's columns as the engine's rows, where a basis is small."""

    def __init__(self, problem: Problem, short: Array, long: Matrix) -> None:
        self._storage, self._data = problem.storage, problem.data
        self.left, self._right = short, long

    def distances(self, basis: Array | None) -> Array:
        rests = self._storage.total(partial(_row_rests, self._storage.device, basis), self._data)
        return np.concatenate(rests) ** 0.5

    def basis_of(self, near: Array) -> Array:
        storage = self._storage
        basis = storage.total(_products, self._data, self._right, storage.placed(near[:, None]))
        for _ in range(2):
            basis = basis @ _whitening(basis.T @ basis) if basis.size else basis
        return basis.astype(self._data.dtype)


def _products(a: Array, b: Array, chosen: Array | None = None) -> Array:
    return (a.T @ (b if chosen is None else b * chosen)).astype(float)


def _rests(device: Device, weights: Array | None, data: Array, basis: Array | None) -> Array:
    return device.squares(data if basis is None else data - basis @ weights, 0)


def _row_rests(device: Device, basis: Array | None, data: Array) -> list[Array]:
    return [device.squares(data if basis is None else data - data @ basis @ basis.T, 1)]


def _whitening(gram: Array) -> Array:
    """Turns vectors into a basis of their span. Twice makes it orthonormal to working precision."""
    squares, rotation = np.linalg.eigh(gram)
    kept = squares > _NEGLIGIBLE**2 * squares[-1]
    return (rotation[:, kept] / squares[kept] ** 0.5)[:, ::-1]


def _typical(scores: Array) -> float:
    """The inliers' median score, as long as they are more than a quarter of the columns."""
    ordered = np.sort(scores)
    ordered = ordered[ordered > 0] if ordered[-1] > 0 else ordered  # blank columns say nothing
    inliers = ordered[ordered <= _TIMES_TYPICAL * ordered[len(ordered) // 4]]
    return float(inliers[len(inliers) // 2])
