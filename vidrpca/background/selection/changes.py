"""Tests of a region, and the generous regions that keep changes out of the background."""

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box
from vidrpca.core.jit import kernel
from vidrpca.imaging.boxes import inside
from vidrpca.imaging.filters import contrast, grown, shrunk
from vidrpca.imaging.labelling import solid_regions

SWAY = 3
"""Pixels by which leaves move."""
SWAY_SLACK = (8.0, 4.0, 4.0)
LARGEST_SWAY = 0.03
STIRRING = 6.0


def is_sway(picture: Array, background: Array, box: Box, where: Array) -> bool:
    """Whether the box shows, `where` that is positive, nothing but the scene a little displaced."""
    if box.width * box.height > LARGEST_SWAY * where.size:
        return False
    area = inside(box, SWAY)
    explained = where[area] > 0
    needed = 0.7 * np.count_nonzero(explained)
    for now, then, slack in zip(picture, background, SWAY_SLACK, strict=True):
        now, then = now[area], then[area]
        explained &= np.maximum(now - grown(then, SWAY), shrunk(then, SWAY) - now) <= slack
        if np.count_nonzero(explained) <= needed:
            return False
    return True


def changed_regions(picture: Array, background: Array, spread: Array, stirred: Array) -> Array:
    """Objects with their shadows, and light. `stirred` is how far each pixel has lately moved."""
    excess = (
        cv2.GaussianBlur(_excess(picture, background, spread, contrast(background)), (5, 5), 0) - 1
    )

    def keep(box: Box, area: float, peak: float) -> bool:
        if peak < 0.8:
            return False
        moving = cv2.mean(stirred[inside(box)])[0] > STIRRING
        return not (moving and is_sway(picture, background, box, excess))

    return solid_regions(excess, 4, keep)[0]


@kernel
def _excess(picture: Array, background: Array, spread: Array, floors: float) -> Array:
    excess = np.empty(picture.shape[1:], np.float32)
    luma_floor, colour_floor = np.float32(8 * floors), np.float32(6 * floors)
    share, spreads = np.float32(0.05), np.float32(3)
    for y in range(picture.shape[1]):
        for x in range(picture.shape[2]):
            then = background[0, y, x]
            luma = abs(picture[0, y, x] - then)
            colour = abs(picture[1, y, x] - background[1, y, x])
            colour += abs(picture[2, y, x] - background[2, y, x])
            excess[y, x] = luma / (
                luma_floor + share * abs(then) + spreads * spread[0, y, x]
            ) + colour / (colour_floor + spreads * spread[1, y, x])
    return excess
