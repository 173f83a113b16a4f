"""From the temporal basis to every pixel."""

import numpy as np

from vidrpca.frames import Array
from vidrpca.jit import kernel

BLOCK = 1024
"""Pixels at a time, so that all columns of a block stay in the cache between sweeps."""
SWEEPS = 2
PULL = 5.0
"""Grey levels beyond which one column's residual pulls no harder on a pixel."""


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
