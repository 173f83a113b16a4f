"""Quantiles of each pixel over time, where some of its values may be missing."""

from collections.abc import Sequence

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.imaging.filters import as_rows

BAND_SAMPLES = 1 << 16
"""Of each plane at a time, so that no copy of all the planes is made."""


def lower_quartile(planes: Sequence[Array] | Array) -> Array:
    return _ranked(planes, np.zeros((len(planes), 1, 1), np.uint8), (len(planes) - 1) // 4)


def observed_median(planes: Sequence[Array] | Array, observed: Array) -> Array:
    """Each pixel's lower median over the planes that show it, as float32.

    `observed` is bool (n, h, w) at any size, and is set for some plane at every place.
    """
    return MedianOver(observed)(planes)


class MedianOver:
    """`observed_median`, for several sets of planes with the same missing values."""

    def __init__(self, observed: Array) -> None:
        # Missing values become the highest and the lowest in turn, and so keep the median.
        self._sides = np.zeros(observed.shape, np.uint8)
        odd = np.zeros(observed.shape[1:], bool)
        for side, seen in zip(self._sides, observed, strict=True):
            side += ~seen * (1 + odd.view(np.uint8))
            odd ^= ~seen

    def __call__(self, planes: Sequence[Array] | Array) -> Array:
        return _ranked(planes, self._sides, (len(planes) - 1) // 2)


def _ranked(planes: Sequence[Array] | Array, sides: Array, rank: int) -> Array:
    """`sides` is 1 where a value counts as the highest, and 2 where it counts as the lowest."""
    like: Array = planes[0]
    kind = np.finfo(like.dtype) if like.dtype.kind == "f" else np.iinfo(like.dtype)
    extremes = np.array([kind.max, kind.min], like.dtype)
    result: Array = np.empty(as_rows(like).shape, np.float32)
    _, small_height, small_width = list(sides.shape)
    rows = (np.arange(len(like)) * 2 + 1) * small_height // (2 * len(like))
    width = len(like[0])
    columns = (np.arange(width) * 2 + 1) * small_width // (2 * width)
    columns = columns.repeat(result.shape[1] // width)
    height = max(BAND_SAMPLES // result.shape[1], 1)
    for top in range(0, len(like), height):
        band = slice(top, top + height)
        stack = np.stack([as_rows(plane[band]) for plane in planes])
        _select(stack, sides, rows[band], columns, extremes, rank, result[band])
    return result.reshape(like.shape)


@kernel
def _select(
    stack: Array,
    sides: Array,
    rows: Array,
    columns: Array,
    extremes: Array,
    rank: int,
    result: Array,
) -> None:
    """By a bubble sort of whole rows, which the compiler turns into vector minima and maxima."""
    count, height, width = stack.shape
    wide, fits = np.empty((count, width), np.uint8), sides.shape[2] == width
    highest, lowest = extremes[0], extremes[1]
    for y in range(height):
        for n in range(count):
            row, side = stack[n, y], sides[n, rows[y]] if fits else wide[n]
            for x in range(width if not fits and (y == 0 or rows[y] != rows[y - 1]) else 0):
                side[x] = sides[n, rows[y], np.uint64(columns[x])]
            for x in range(width):
                value = row[x]
                value = highest if side[x] == 1 else value
                row[x] = lowest if side[x] == 2 else value
        for first in range(rank + 1):
            for n in range(count - 1, first, -1):
                low, high = stack[n - 1, y], stack[n, y]
                for x in range(width):
                    low[x], high[x] = min(low[x], high[x]), max(low[x], high[x])
        for x in range(width):
            result[y, x] = stack[rank, y, x]
