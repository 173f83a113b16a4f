"""Finds what has not moved against the scene lately, however unlike the background it is.

Parallax, drift and the ghosts of objects build up over many frames. An object moves within a few.
"""

import cv2
import numpy as np

from vidrpca.background.moving.relighting import relit
from vidrpca.core.frames import Array
from vidrpca.core.jit import NEXT, ONE, ZERO, Scalar, float32s, kernel
from vidrpca.imaging.filters import resize
from vidrpca.imaging.packing import COVERED

SPEED = 0.27
"""Analysed pixels a tick, below which texture counts as at rest."""
PATCH = 7
FLAT = 30.0
"""The squared grey levels of texture and of change below which a patch says little."""
CONVICTION = np.float32(3)


def rest_shares(luma: Array, earlier: Array, ticks: float, floors: float) -> Array:
    """From 0 to 1 for each pixel. `earlier` is packed: the frame of `ticks` ago, in this view."""
    [then] = relit(earlier, luma[None], least_flag=0)
    sums = cv2.blur(_products(luma, then), (PATCH // 2,) * 2)
    covered = np.ascontiguousarray(earlier[::2, ::2, 3])
    shares = _shares(sums, covered, *float32s((SPEED * ticks / 2) ** 2, FLAT * floors**2))
    return resize(shares, luma.shape)


@kernel
def _products(luma: Array, then: Array) -> Array:
    """Means over squares of four: the structure tensor's three terms, and the squared change."""
    height, width = luma.shape
    products = np.empty((height // 2, width // 2, 4), np.float32)
    rows = np.zeros((4, width), np.float32)
    for y in range(height // 2 * 2):
        above, row, below = luma[max(y - 1, 0)], luma[y], luma[min(y + 1, height - 1)]
        keep = np.float32(y % 2)
        for x in range(NEXT, np.uint64(width - 1)):
            across, down = row[x + NEXT] - row[x - NEXT], below[x] - above[x]
            rows[0, x] = keep * rows[0, x] + across * across
            rows[1, x] = keep * rows[1, x] + down * down
            rows[2, x] = keep * rows[2, x] + across * down
            rows[3, x] = keep * rows[3, x] + (row[x] - then[y, x]) ** 2
        for x in range(width // 2 if y % 2 else 0):
            for k in range(4):
                products[y // 2, x, k] = (rows[k, 2 * x] + rows[k, 2 * x + 1]) * np.float32(0.25)
    return products


@kernel
def _shares(sums: Array, flags: Array, shift: Scalar, flat: Scalar) -> Array:
    """Compares the change that was seen with the one that a small shift would make."""
    shares = np.empty(sums.shape[:2], np.float32)
    for y in range(sums.shape[0]):
        for x in range(sums.shape[1]):
            across, down, both, seen = sums[y, x, 0], sums[y, x, 1], sums[y, x, 2], sums[y, x, 3]
            # An object's edge may slide along itself. There, only texture both ways counts.
            uneven = np.sqrt((across - down) ** 2 + np.float32(4) * both * both)
            allowed = shift * (across + down - uneven * np.float32(flags[y, x] == COVERED))
            share = CONVICTION * (allowed - seen) / (allowed + seen + flat)
            shares[y, x] = min(max(share, ZERO), ONE)
    return shares


@kernel
def blended(background: Array, picture: Array, shares: Array) -> Array:
    result = np.empty_like(background)
    for c in range(3):
        for y in range(shares.shape[0]):
            for x in range(shares.shape[1]):
                then = background[c, y, x]
                result[c, y, x] = then + shares[y, x] * (picture[c, y, x] - then)
    return result
