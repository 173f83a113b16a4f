"""The ghost test: of two things seen at one place, the background is the one with no outline."""

import cv2
import numpy as np

from vidrpca.detect.pictures import disc, distance, grown, kernel
from vidrpca.frames import Array

MOST_CUT = 0.22
"""Where more of its rim than this runs through other differences, a region is part of an object."""
DEPTH = 3
CLEAR_GAIN = 0.85
"""A region is a ghost if replacing it leaves at most this share of the contrast across its rim."""


def find_ghosts(picture: Array, background: Array, rivals: Array) -> Array:
    """Those regions of `rivals` in which `background` holds an object and `picture` the scene."""
    regions = cv2.morphologyEx(rivals.view(np.uint8), cv2.MORPH_CLOSE, disc(2))
    regions = cv2.morphologyEx(regions, cv2.MORPH_OPEN, disc(1))
    if not cv2.countNonZero(regions):
        return regions.view(bool)
    count, labels = cv2.connectedComponents(regions)
    before, after, cut = _rim_contrasts(
        picture, background, distance(picture, background), labels, count
    )
    ghosts = (after + 4 < CLEAR_GAIN * before) & (cut < MOST_CUT * before)
    return grown(ghosts.view(np.uint8).take(labels), 1).view(bool)


@kernel
def _rim_contrasts(
    picture: Array, background: Array, apart: Array, labels: Array, count: int
) -> Array:
    """Each region's contrast with the background around it: as it is, with `picture` inside, and
    as it is where the two pictures differ on the outside too.
    """
    contrasts = np.zeros((3, count))
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            for side in range(4 if label else 0):
                dy, dx = (side == 0) - (side == 1), (side == 2) - (side == 3)
                yo, xo, yd, xd = y + 2 * dy, x + 2 * dx, y - DEPTH * dy, x - DEPTH * dx
                if min(yo, xo, yd, xd) < 0 or max(yo, yd) >= height or max(xo, xd) >= width:
                    continue
                if labels[y + dy, x + dx] or labels[yo, xo]:
                    continue
                # Regions are a little too fat: go in to where the two pictures differ most.
                yi, xi = y, x
                for depth in range(1, DEPTH + 1):
                    if apart[y - depth * dy, x - depth * dx] > 1.2 * apart[yi, xi]:
                        yi, xi = y - depth * dy, x - depth * dx
                before = after = 2.0
                for channel in range(3):
                    outside, weight = background[channel, yo, xo], 2 if channel else 1
                    before += weight * abs(background[channel, yi, xi] - outside)
                    after += weight * abs(picture[channel, yi, xi] - outside)
                # The root keeps a few strong edges from outvoting the rest of a rim.
                contrasts[0, label] += np.sqrt(before)
                contrasts[1, label] += np.sqrt(after)
                contrasts[2, label] += np.sqrt(before) * (apart[yo, xo] > apart[yi, xi] / 2)
    return contrasts
