"""What the recovery theorems ask about a decomposition, worked out block by block."""

from functools import partial
from typing import NamedTuple

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.choice import open_device
from vidrpca.solvers.devices.protocol import Device, on_gpu
from vidrpca.solvers.storage.choice import open_storage


class Diagnostics(NamedTuple):
    """For L = UΣVᵀ of rank r. Smaller is easier."""

    left_incoherence: float
    """(rows/r)·max‖Uᵀeᵢ‖²: 1 when L is spread evenly over the rows."""
    right_incoherence: float
    """(columns/r)·max‖Vᵀeⱼ‖²."""
    ambiguity: float
    """‖B(S)‖₂, where B scales each non-zero column (or each outlier) to unit length."""


def diagnose(
    low_rank: Array, sparse: Array, right: Array, values: Array, outliers: Array | None
) -> Diagnostics:
    device = open_device("cuda" if on_gpu(low_rank) else "cpu")
    right, wide = device.adopt(right), low_rank.shape[0] < low_rank.shape[1]
    chosen = device.xp.full(len(right), outliers is None)
    if outliers is not None:
        chosen[outliers] = True
    with open_storage(sparse.T if wide else sparse, device) as storage:
        if wide:
            low, rows = storage.placed(low_rank.T), storage.placed(sparse.T)
            left = storage.total(lambda a, b: a.T @ b, low, storage.placed(right / values))
            longest = _longest_row(left)
            gram = storage.total(partial(_unit_gram, device), rows, storage.placed(chosen[:, None]))
        else:
            factor = right / values
            longest = storage.total(lambda a: _longest_row(a @ factor), storage.placed(low_rank))
            gram = storage.total(partial(device.gram, precise=True), storage.placed(sparse))
            scales = _inverse_roots(gram.diagonal()) * chosen
            gram = gram * scales * scales[:, None]
    rank = max(len(values), 1)
    return Diagnostics(
        max(longest) * low_rank.shape[0] / rank,
        max(_longest_row(right)) * len(right) / rank,
        device.top_eigenvalue(gram) ** 0.5,
    )


def _longest_row(vectors: Array) -> list[float]:
    """Its square."""
    return [float((vectors**2).sum(1).max())]


def _unit_gram(device: Device, rows: Array, chosen: Array) -> Array:
    return device.gram(rows * chosen * _inverse_roots(device.squares(rows, 1))[:, None], True)


def _inverse_roots(squares: Array) -> Array:
    return (squares > 0) / np.sqrt(squares + (squares == 0))
