"""Burnt-in text and logos: small things near the edges that stay put while the scene moves."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.background.moving.window import Neighbour
from vidrpca.core.frames import Array
from vidrpca.imaging.packing import luma_of

LEAST_MOVE = 2.0
"""Analysed pixels by which a neighbour's view must differ for it to show what stays put."""
EDGE = 40
"""Grey levels across an edge of a letter."""
LEAST_PIXELS = 20
"""On such edges, in a word."""
THICKEST = 0.14
"""The share of the picture's height beyond which it is a subject that the camera follows."""
BORDER = 0.22
"""The share of the picture, from each edge, in which overlays lie."""


def find_overlay(own: Neighbour, neighbours: Sequence[Neighbour]) -> Array | None:
    """uint8 (h, w): 255 on overlays, with room for a clock's changing digits."""
    (height, width), luma = own.pixels.shape[:2], luma_of(own.pixels)
    apart = (np.abs(other.points - own.points).max(axis=-1).mean() for other in neighbours)
    moved = [other.pixels for other, far in zip(neighbours, apart, strict=True) if far > LEAST_MOVE]
    if len(moved) < 2:
        return None
    darkest, brightest = luma.copy(), luma.copy()
    for other in map(luma_of, moved):
        cv2.min(darkest, other, darkest)
        cv2.max(brightest, other, brightest)
    # A pixel that is always bright, beside one that is always dark. An edge along the camera's
    # path is like that too, and so it must hold both across and down.
    across, down = (
        cv2.subtract(cv2.dilate(darkest, line), cv2.erode(brightest, line))
        for line in (np.ones((1, 3), np.uint8), np.ones((3, 1), np.uint8))
    )
    fixed = cv2.min(across, down) > EDGE
    if np.count_nonzero(fixed) < LEAST_PIXELS:
        return None
    reach = max(height // 30, 2)
    words = cv2.dilate(fixed.view(np.uint8), np.ones((reach, 3 * reach), np.uint8))
    count, labels, stats, centres = cv2.connectedComponentsWithStats(words)
    overlay = np.zeros_like(luma)
    for (x, y, wide, high, _), centre, pixels in zip(
        stats[1:],
        centres[1:],
        np.bincount(np.asarray(labels, np.int32)[fixed], minlength=count)[1:],
        strict=True,
    ):
        inner = np.abs(centre / (width, height) - 0.5).max() < 0.5 - BORDER
        if pixels >= LEAST_PIXELS and high < THICKEST * height and not inner:
            overlay[max(y - 1, 0) : y + high + 1, max(x - reach, 0) : x + wide + reach] = 255
    return overlay if overlay.any() else None
