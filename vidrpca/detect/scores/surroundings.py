"""The local level and spread of a residual, measured on a grid by medians, which ignore objects.

One kernel does it all: on a small picture, OpenCV's calls would cost more than their work.
"""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ZERO, inlined, kernel

UNEVEN = np.float32(0.2)
"""The least spread, as a share of the level: medians flatten the peak of a patch of light."""


@kernel(nogil=False)
def level_and_spread(picture: Array, background: Array, step: int) -> Array:
    """(2, rows, width): a row for each `step` of the picture's, to go `between_rows`.

    They are the median of the smoothed residual, and the median distance from that, which
    is at least `UNEVEN` of it.
    """
    height, width = picture.shape
    rows, columns = (height + step // 2) // step, (width + step // 2) // step
    samples = np.empty((rows, columns), np.float32)
    for j in range(rows):
        for i in range(columns):
            total = ZERO
            for v in range(-1, 2):
                y = np.uint64(min(max(j * step + step // 2 + v, 0), height - 1))
                for u in range(-1, 2):
                    x = np.uint64(min(max(i * step + step // 2 + u, 0), width - 1))
                    weight = np.float32((2 - abs(u)) * (2 - abs(v)) / 16)
                    total += weight * (np.float32(picture[y, x]) - background[y, x])
            samples[j, i] = total
    maps = np.empty((2, rows, width), np.float32)
    for k in range(2):
        smooth = samples
        for turn in range(4):
            smooth = _down_the_columns(smooth, turn < 2)
        for column in range(width):
            place = min(max((column + 0.5) * columns / width - 0.5, 0.0), columns - 1.0)
            left, share = np.uint64(place), np.float32(place - int(place))
            right = np.uint64(min(place + 1, columns - 1))
            for j in range(rows):
                maps[k, j, column] = smooth[j, left] + share * (smooth[j, right] - smooth[j, left])
        for j in range(rows):
            for i in range(columns):
                samples[j, i] = max(abs(samples[j, i] - smooth[j, i]), UNEVEN * abs(smooth[j, i]))
    return maps


@inlined
def _down_the_columns(grid: Array, median: bool) -> Array:
    """The median of five rows or the mean of three, transposed for the next pass."""
    last, result = len(grid) - 1, np.empty((grid.shape[1], len(grid)), np.float32)
    for j in range(last + 1):
        a, b, c = grid[max(j - 2, 0)], grid[max(j - 1, 0)], grid[j]
        d, e = grid[min(j + 1, last)], grid[min(j + 2, last)]
        for i in range(len(c)):
            low = max(min(a[i], b[i]), min(d[i], e[i]))
            high = min(max(a[i], b[i]), max(d[i], e[i]))
            middle = max(min(low, high), min(max(low, high), c[i]))
            result[i, j] = middle if median else (b[i] + c[i] + d[i]) * np.float32(1 / 3)
    return result
