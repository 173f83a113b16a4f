"""The lift: from the temporal basis of the sampled rows to a component picture for each vector."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel

BLOCK = 1024
"""Pixels at a time, so that all columns of a block stay in the cache between sweeps."""
HUBER_DELTAS = (1e9, 10.0, 4.0, 1.5)
"""For each sweep, the residual in grey levels at which the loss turns from quadratic to linear.

The first sweep is least squares. The last is near a median, in which faint objects leave no trace.
"""


@kernel
def lift(columns: Array, basis: Array) -> Array:
    """Huber's fit of each pixel of `columns` (n, pixels) to `basis` (n, rank): (rank, pixels)."""
    count, pixels = columns.shape
    rank = basis.shape[1]
    components = np.zeros((rank, pixels), np.float32)
    step = np.empty((rank, BLOCK), np.float32)
    residual = np.empty(BLOCK, np.float32)
    for start in range(0, pixels, BLOCK):
        size = min(BLOCK, pixels - start)
        for sweep in range(len(HUBER_DELTAS)):
            # The basis is orthonormal, so no system is solved.
            limit = np.float32(HUBER_DELTAS[sweep])
            for k in range(rank):
                for i in range(size):
                    step[k, i] = 0
            for j in range(count):
                column = columns[j, start:]
                for i in range(size):
                    residual[i] = column[i]
                for k in range(rank if sweep else 0):
                    weight, component = basis[j, k], components[k, start:]
                    for i in range(size):
                        residual[i] -= weight * component[i]
                for k in range(rank):
                    weight = basis[j, k]
                    for i in range(size):
                        step[k, i] += weight * min(max(residual[i], -limit), limit)
            for k in range(rank):
                component = components[k, start:]
                for i in range(size):
                    component[i] += step[k, i]
    return components
