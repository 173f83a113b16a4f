"""Matting against a known background B: each pixel is I = αF + (1 − α)B, for an unknown F.

α is where I lies between B and F. Along an outline, F is taken from the purest pixels nearby.
Where the background's texture shows through, as in motion blur, it is taken from the object's body.
"""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ONE, ZERO, Scalar, float32s, inlined, kernel
from vidrpca.imaging.filters import resize, touching

FAINT = np.float32(14)
"""Grey levels between an object and its background, below which the mask decides."""
OFF_LINE = np.float32(0.35)
"""The share of that distance by which a pixel may miss the line from B to F, and be a mixture."""
CLEAR = np.float32(0.06)
"""An α within this of 0 or 1 is noise."""
OUTLINE, BODY = float32s(1.5, 5)
"""Bands from the mask's outline within which each of the two colours counts."""
HIDDEN, SHOWN = float32s(0.15, 0.5)
"""Correlations of the frame's texture with the background's."""
GAP_SHARE, GAP_REACH = 0.35, 8
"""A gap has under this share of the contrast that objects have within so many bands."""

_GREY = np.full((1, 3), 1 / 3)


def band_for(height: int, width: int) -> int:
    """The unit of all distances here, in pixels."""
    return max(round((height * width) ** 0.5 / 240), 3)


def matte(picture: Array, background: Array, mask: Array, band: int) -> Array:
    """(h, w, 4) from two (h, w, 3) pictures and a uint8 mask. All floats are from 0 to 255."""
    mask = _without_gaps(picture, background, mask, band)
    inside, outside = (
        cv2.distanceTransform(side, cv2.DIST_L2, 3) / np.float32(band) for side in (mask, ~mask)
    )
    near = _spread(_weighted(picture, background, inside, ONE), band, 2)
    body = _spread(_weighted(picture, background, inside, np.float32(3)), 4 * band, band)
    prior, shown = cv2.GaussianBlur(mask, (0, 0), band / 5), _likeness(picture, background, band)
    result: Array = _unmixed(picture, background, near, body, inside, outside, prior, shown)
    return result


def _without_gaps(picture: Array, background: Array, mask: Array, band: int) -> Array:
    """A mask bridges narrow gaps, as between legs. They show the background, and open outwards."""
    apart = cv2.blur(cv2.transform(cv2.absdiff(picture, background), _GREY), (3, 3))
    side = (GAP_REACH * band,) * 2
    around = cv2.blur(cv2.bitwise_and(apart, apart, mask=mask), side)
    covered = cv2.blur(mask.astype(np.float32), side)
    outside = mask == 0
    contrast = 255 * around / (covered + np.float32(1e-3))
    bare = apart < np.minimum(GAP_SHARE * (contrast - 3 * FAINT), 2 * FAINT)
    gaps = touching((bare | outside).view(np.uint8), outside)
    return cv2.bitwise_and(mask, gaps - np.uint8(1))


def _spread(values: Array, radius: int, step: int) -> Array:
    """Smoothed by a triangle, on a grid of this step."""
    small = resize(cv2.blur(values, (step, step)), tuple(-(-n // step) for n in values.shape[:2]))
    side = (2 * radius // step | 1,) * 2
    return resize(cv2.blur(cv2.blur(small, side), side), values.shape[:2])


def _likeness(picture: Array, background: Array, band: int) -> Array:
    greys = (cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY) for colours in (picture, background))
    now, then = (cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (5, 5)) for grey in greys)
    shared, ours, theirs = (
        cv2.blur(product, (3 * band | 1,) * 2) for product in (now * then, now * now, then * then)
    )
    return shared / np.sqrt((ours + np.float32(0.1)) * (theirs + ONE))


@kernel
def _weighted(picture: Array, background: Array, inside: Array, depth: Scalar) -> Array:
    """Each object pixel's colour times its weight, and that weight, which is full from `depth` in.

    Mixing brings a pixel closer to the background, so the far ones count most.
    """
    result = np.zeros((*inside.shape, 4), np.float32)
    for y in range(inside.shape[0]):
        for x in range(inside.shape[1]):
            if inside[y, x] > 0:
                square = FAINT * FAINT
                for c in range(3):
                    square += (picture[y, x, c] - background[y, x, c]) ** 2
                weight = (square / (FAINT * FAINT) * min(inside[y, x] / depth, ONE)) ** 2
                for c in range(3):
                    result[y, x, c] = weight * picture[y, x, c]
                result[y, x, 3] = weight
    return result


@inlined
def _within(value: Scalar) -> Scalar:
    return min(max(np.float32(value), ZERO), ONE)


@inlined
def _mixture(
    picture: Array, background: Array, colours: Array, y: int, x: int
) -> tuple[Scalar, Scalar]:
    """α if F has the weighted colour, and how well that explains the pixel, from 0 to 1."""
    along = span = square = ZERO
    for c in range(3):
        change = picture[y, x, c] - background[y, x, c]
        whole = colours[y, x, c] / colours[y, x, 3] - background[y, x, c]
        along, span, square = along + change * whole, span + whole * whole, square + change * change
    share = along / (span + ONE)
    missed = max(square - share * along, ZERO)
    trust = span / (span + FAINT * FAINT + missed / (OFF_LINE * OFF_LINE))
    return _within((share - CLEAR) / (ONE - CLEAR - CLEAR)), trust


@kernel
def _unmixed(
    picture: Array, background: Array, near: Array, body: Array, inside: Array, outside: Array,
    prior: Array, shown: Array,
) -> Array:  # fmt: skip
    result = np.zeros((*inside.shape, 4), np.float32)
    for y in range(inside.shape[0]):
        for x in range(inside.shape[1]):
            if outside[y, x] > OUTLINE or min(near[y, x, 3], body[y, x, 3]) < 1e-4:
                continue
            share, trust = _mixture(picture, background, near, y, x)
            trust *= _within(OUTLINE - inside[y, x] - outside[y, x])
            alpha = trust * share + (ONE - trust) * np.float32(prior[y, x] / 255)

            least, trust = _mixture(picture, background, body, y, x)
            trust = _within(2.5 * trust - 1) * _within((shown[y, x] - HIDDEN) / (SHOWN - HIDDEN))
            trust *= _within(BODY - inside[y, x]) * _within(OUTLINE - outside[y, x])
            trust *= np.float32(least <= share + 0.2)
            alpha += trust * (least - alpha)

            # The colour that gives the pixel back, as far as so small an α can show it.
            gain = alpha / (alpha * alpha + CLEAR * (ONE - alpha))
            for c in range(3):
                colour = near[y, x, c] / near[y, x, 3]
                colour += trust * (body[y, x, c] / body[y, x, 3] - colour)
                mixed = alpha * colour + (ONE - alpha) * background[y, x, c]
                result[y, x, c] = min(max(colour + gain * (picture[y, x, c] - mixed), 0), 255)
            result[y, x, 3] = 255 * alpha
    return result
