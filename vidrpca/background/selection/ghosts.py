"""The ghost test: of two things seen at one place, the background is the one with no outline."""

from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.imaging.filters import contrast, dilate, disc, distance

MOST_CUT = 0.22
"""Where more of its rim than this runs through other differences, a region is part of an object."""
FAINT = 16.0
"""Grey levels across a rim, below which it is no outline."""
DEPTH = 3
CLEAR_GAIN = 0.8
"""A region is a ghost if replacing it leaves at most this share of the contrast across its rim."""
CLEAR_LOSS = 1.15
"""From this share up, it is the picture that holds an object."""


class GhostTestResult(NamedTuple):
    """Kinds of region in which the picture shows the scene: bool (h, w)."""

    ghosts: Array
    """The background holds an object there."""
    lighting_errors: Array
    """Neither picture has an outline there: the background has the wrong light."""
    possible_ghosts: Array
    """The ghosts, and the regions of which the test cannot tell, as among clutter."""


def ghost_test(picture: Array, background: Array, candidates: Array) -> GhostTestResult:
    """Test each region of `candidates`, where the two pictures differ and both are at rest."""
    regions = cv2.morphologyEx(candidates.view(np.uint8), cv2.MORPH_CLOSE, disc(2))
    regions = cv2.morphologyEx(regions, cv2.MORPH_OPEN, disc(1))
    if not cv2.countNonZero(regions):
        return GhostTestResult(regions.view(bool), regions > 0, regions > 0)
    count, labels = cv2.connectedComponents(regions)
    apart = distance(picture, background)
    before, after, cut, length = _rim_contrasts(picture, background, apart, labels, count)
    whole = cut < MOST_CUT * before
    ghosts = whole & (after + 4 < CLEAR_GAIN * before)
    lighting_errors = (
        ~ghosts
        & whole
        & (after < np.minimum(1.1 * before, length * np.sqrt(FAINT * contrast(picture))))
    )
    possible = after < CLEAR_LOSS * before
    return GhostTestResult(
        _marked(labels, ghosts, 1),
        _marked(labels, lighting_errors, 3),
        _marked(labels, possible, 1),
    )


def _marked(labels: Array, chosen: Array, margin: int) -> Array:
    if not chosen.any():
        return np.zeros(labels.shape, bool)
    return dilate(chosen.view(np.uint8).take(labels), margin).view(bool)


@kernel
def _rim_contrasts(
    picture: Array, background: Array, apart: Array, labels: Array, count: int
) -> Array:
    """Each region's contrast with the background around it: as it is, with `picture` inside, and
    as it is where the two pictures differ on the outside too. Last, the rim's length.
    """
    contrasts = np.zeros((4, count))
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
                contrasts[3, label] += 1
    return contrasts
