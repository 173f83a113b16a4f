"""The update mask: generous regions of change, which are kept out of the background model."""

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box
from vidrpca.core.jit import kernel
from vidrpca.imaging.boxes import inside
from vidrpca.imaging.filters import contrast, dilate, erode
from vidrpca.imaging.labelling import Regions

SWAY = 3
"""Pixels by which leaves move."""
SWAY_SLACK = (8.0, 4.0, 4.0)
LARGEST_SWAY = 0.03
MOTION_THRESHOLD = 6.0
MARGIN = 3
"""Pixels around a change that are not trusted either."""


def with_margin(changed: Array) -> Array:
    """bool (h, w), from a uint8 region."""
    return dilate(changed, MARGIN) > 0


def is_sway(picture: Array, background: Array, box: Box, where: Array) -> bool:
    """Whether the box's pixels with a positive `where` are background, shifted by up to SWAY."""
    if box.width * box.height > LARGEST_SWAY * where.size:
        return False
    area = inside(box, SWAY)
    explained = where[area] > 0
    needed = 0.7 * np.count_nonzero(explained)
    for now, then, slack in zip(picture, background, SWAY_SLACK, strict=True):
        now, then = now[area], then[area]
        explained &= np.maximum(now - dilate(then, SWAY), erode(then, SWAY) - now) <= slack
        if np.count_nonzero(explained) <= needed:
            return False
    return True


def changed_regions(
    picture: Array,
    background: Array,
    deviation: Array,
    frame_difference: Array | None,
    sensitivity: float,
) -> Array:
    """uint8 (h, w): objects with their shadows, and changes of light, but not swaying leaves.

    With no `frame_difference`, any region may be one that sways.
    """
    scores = (
        cv2.GaussianBlur(
            _change_scores(picture, background, deviation, contrast(background)), (5, 5), 0
        )
        * np.float32(sensitivity)
        - 1
    )

    regions = Regions.of(scores)
    chosen = regions.peaks >= 0.8
    for i, box in zip(chosen.nonzero()[0], regions.boxes(chosen), strict=True):
        moving = (
            frame_difference is None
            or cv2.mean(frame_difference[inside(box)])[0] > MOTION_THRESHOLD
        )
        chosen[i] = not (moving and is_sway(picture, background, box, scores))
    return regions.mask(chosen)


@kernel
def _change_scores(picture: Array, background: Array, deviation: Array, floors: float) -> Array:
    scores = np.empty(picture.shape[1:], np.float32)
    luma_floor, colour_floor = np.float32(8 * floors), np.float32(6 * floors)
    share, deviations = np.float32(0.05), np.float32(3)
    for y in range(picture.shape[1]):
        for x in range(picture.shape[2]):
            then = background[0, y, x]
            luma = abs(picture[0, y, x] - then)
            colour = abs(picture[1, y, x] - background[1, y, x])
            colour += abs(picture[2, y, x] - background[2, y, x])
            scores[y, x] = luma / (
                luma_floor + share * abs(then) + deviations * deviation[0, y, x]
            ) + colour / (colour_floor + deviations * deviation[1, y, x])
    return scores
