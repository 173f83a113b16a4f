"""Matting against a known background B: each pixel is I = αF + (1 − α)B, for an unknown F.

Along an outline, F is taken from the purest pixels nearby, and α is where I lies between B and F.
"""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ONE, ZERO, Scalar, kernel
from vidrpca.imaging.filters import touching

FAINT = 14.0
"""Grey levels between an object and its background, below which the mask decides."""
OFF_LINE = 0.25
"""The share of that distance by which a pixel may miss the line from B to F, and be a mixture."""
CLEAR = 0.06
"""An α within this of 0 or 1 is noise."""
GAP_SHARE, GAP_REACH = 0.2, 8
"""A gap has under this share of the contrast that objects have within so many bands."""


def band_for(height: int, width: int) -> int:
    """Pixels on either side of the mask's outline in which α is looked for."""
    return max(round((height * width) ** 0.5 / 240), 3)


def matte(picture: Array, background: Array, mask: Array, band: int) -> Array:
    """(h, w, 4) from two (h, w, 3) pictures and a uint8 mask. All floats are from 0 to 255."""
    mask = _without_gaps(picture, background, mask, band)
    inside = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    outside = cv2.distanceTransform(cv2.bitwise_not(mask), cv2.DIST_L2, 3)
    weighted = _weighted(picture, background, inside, np.float32(band))
    side = 2 * band + 1
    near = cv2.blur(cv2.blur(weighted, (side, side)), (side, side))
    prior = cv2.GaussianBlur(mask, (0, 0), band / 5)
    result: Array = _unmixed(picture, background, near, inside, outside, prior, np.float32(band))
    return result


def _without_gaps(picture: Array, background: Array, mask: Array, band: int) -> Array:
    """A mask bridges narrow gaps, as between legs. They show the background, and open outwards."""
    apart = cv2.blur(
        cv2.transform(cv2.absdiff(picture, background), np.full((1, 3), 1 / 3)), (3, 3)
    )
    side = (GAP_REACH * band,) * 2
    around = cv2.blur(cv2.bitwise_and(apart, apart, mask=mask), side)
    covered = cv2.blur(mask.astype(np.float32), side)
    outside = mask == 0
    bare = (apart * covered < around * np.float32(255 * GAP_SHARE)) & (apart < 2 * FAINT)
    gaps = touching((bare | outside).view(np.uint8), outside)
    return cv2.bitwise_and(mask, gaps - np.uint8(1))


@kernel
def _weighted(picture: Array, background: Array, inside: Array, band: Scalar) -> Array:
    """Each object pixel's colour times its weight, and that weight.

    Mixing brings a pixel closer to the background, so the far ones count most.
    """
    result = np.zeros((*inside.shape, 4), np.float32)
    for y in range(inside.shape[0]):
        for x in range(inside.shape[1]):
            if inside[y, x] > 0:
                square = np.float32(1)
                for c in range(3):
                    square += (picture[y, x, c] - background[y, x, c]) ** 2
                weight = square * min(inside[y, x] / band, ONE) ** 2
                for c in range(3):
                    result[y, x, c] = weight * picture[y, x, c]
                result[y, x, 3] = weight
    return result


@kernel
def _unmixed(
    picture: Array, background: Array, near: Array, inside: Array, outside: Array, prior: Array,
    band: Scalar,
) -> Array:  # fmt: skip
    result = np.zeros((*inside.shape, 4), np.float32)
    for y in range(inside.shape[0]):
        for x in range(inside.shape[1]):
            if outside[y, x] > 1.5 * band or near[y, x, 3] < 1e-3:
                continue
            along = span = square = ZERO
            for c in range(3):
                result[y, x, c] = near[y, x, c] / near[y, x, 3]
                change = picture[y, x, c] - background[y, x, c]
                whole = result[y, x, c] - background[y, x, c]
                along, span, square = along + change * whole, span + whole**2, square + change**2
            share = along / (span + ONE)
            missed = max(square - share * along, ZERO)
            trust = span / (span + FAINT**2 + missed / OFF_LINE**2)
            trust = trust * min(max(1.5 - (inside[y, x] + outside[y, x]) / band, 0), 1)
            share = min(max((share - CLEAR) / (1 - 2 * CLEAR), 0), 1)
            alpha = trust * share + (1 - trust) * prior[y, x] / 255
            # The colour that gives the pixel back, as far as so small an α can show it.
            gain = alpha / (alpha**2 + CLEAR * (1 - alpha))
            for c in range(3):
                mixed = alpha * result[y, x, c] + (1 - alpha) * background[y, x, c]
                result[y, x, c] = min(
                    max(result[y, x, c] + gain * (picture[y, x, c] - mixed), 0), 255
                )
            result[y, x, 3] = 255 * alpha
    return result
