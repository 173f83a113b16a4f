"""A result's duality gap, worked out again from the definitions, in float64, without the engine."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers import Decomposition


def objective(
    method: str, weights: dict[str, float], d: Array, low_rank: Array, sparse: Array, seen: Array
) -> float:
    """The value of the feasible point with this L, and as nearly as possible this S."""
    d, low_rank, sparse = (np.where(seen, d, 0.0).astype(float), *_double(low_rank, sparse))
    residual = (d - low_rank) * seen
    nuclear, lam = _singular_values(low_rank).sum(), weights["lam"]
    if method == "outlier-pursuit":
        return nuclear + lam * np.linalg.norm(residual, axis=0).sum()
    noise = residual - sparse
    size, mu = np.linalg.norm(noise), weights.get("mu", np.inf)
    if mu == np.inf:  # a constraint: noise beyond it is counted as sparse
        allowed = min(1, weights.get("delta", 0) / size) if size else 0
        return nuclear + lam * np.abs(residual - allowed * noise).sum()
    noise_cost = mu * size if method == "sqrt-pcp" else mu / 2 * size**2
    return nuclear + lam * np.abs(sparse).sum() + noise_cost


def lower_bound(
    method: str, weights: dict[str, float], d: Array, dual: Array, seen: Array
) -> float:
    """The dual value of Y, once it has been forced to be feasible."""
    y = np.asarray(dual, float) * seen
    sizes = np.linalg.norm(y, axis=0) if method == "outlier-pursuit" else np.abs(y)
    excess = [1, _singular_values(y)[0], sizes.max() / weights["lam"]]
    if method == "sqrt-pcp":
        excess.append(np.linalg.norm(y) / weights["mu"])
    y /= max(excess)
    value, size = np.vdot(y, np.where(seen, d, 0.0).astype(float)), np.linalg.norm(y)
    if method == "stable-pcp":
        value -= weights["delta"] * size if "delta" in weights else size**2 / (2 * weights["mu"])
    return value


def gap(method: str, d: Array, result: Decomposition, observed: Array | None = None) -> float:
    seen = np.bool_(True) if observed is None else observed
    primal = objective(method, result.weights, d, result.low_rank, result.sparse, seen)
    dual = lower_bound(method, result.weights, d, result.dual, seen)
    return float((primal - dual) / primal) if primal else 0.0


def _double(*arrays: Array) -> list[Array]:
    return [np.asarray(array, float) for array in arrays]


def _singular_values(matrix: Array) -> Array:
    """From the triangular factors of blocks of rows, which is as exact as one SVD and quicker."""
    if len(matrix) > 20_000 > 20 * matrix.shape[1]:
        parts = np.array_split(matrix, len(matrix) // 4000)
        matrix = np.vstack([np.linalg.qr(part, mode="r") for part in parts])
    return np.linalg.svd(matrix, compute_uv=False)
