"""Pictures as bytes, in which form they are quick to warp and small to keep.

A packed picture is uint8 (h, w, 4): luma, two chroma channels around 128, and a flag. A warp leaves
the flag at SEEN only where all of a pixel came from inside the picture.
"""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ZERO, Scalar, inlined, kernel
from vidrpca.imaging.filters import DAYLIGHT

SEEN, COVERED = 255, 128
"""Flags for a pixel that shows the scene, and for one that shows an object."""
RIM = 2
"""Pixels along the picture's edges that are not used: recorders leave dark lines there."""
BROAD = 39

_ORIGINS = np.array([0, 128, 128], np.float32)


def packed(picture: Array, known: Array | None = None) -> Array:
    """Flagged as SEEN inside the rim, or else where the bool (h, w) `known` is set."""
    pixels: Array = _packed(picture)
    if known is not None:
        cv2.insertChannel(known * np.uint8(SEEN), pixels, 3)
    return pixels


@kernel
def _packed(picture: Array) -> Array:
    _, height, width = picture.shape
    result = np.empty((height, width), np.uint32)
    for y in range(height):
        for x in range(width):
            is_inner = (min(y, x) >= RIM) & (y < height - RIM) & (x < width - RIM)
            word = (SEEN << 24) * is_inner
            for c in range(3):
                level = picture[c, y, x] + _ORIGINS[c] + np.float32(0.5)
                word |= np.int32(min(max(level, ZERO), np.float32(255))) << 8 * c
            result[y, x] = word
    return result.view(np.uint8).reshape(height, width, 4)


@inlined
def level_of(word: Scalar, channel: int) -> Scalar:
    """From a pixel's four bytes."""
    return np.float32(np.int32(word) >> 8 * channel & 255) - _ORIGINS[channel]


@kernel
def unpacked(pixels: Array, otherwise: Array) -> Array:
    """The picture, which shows `otherwise` wherever the flag is not SEEN."""
    height, width = pixels.shape[:2]
    words, picture = pixels.reshape(height, -1).view(np.uint32), np.empty_like(otherwise)
    for c in range(3):
        for y in range(height):
            for x in range(width):
                level, other = level_of(words[y, x], c), otherwise[c, y, x]
                picture[c, y, x] = level if words[y, x] >= np.uint32(SEEN << 24) else other
    return picture


def luma_of(pixels: Array) -> Array:
    return cv2.extractChannel(pixels, 0)


def flagged(pixels: Array, where: Array, flag: int) -> Array:
    """A copy whose flags are no higher than `flag` in the uint8 region `where`."""
    result = pixels.copy()
    np.minimum(result[..., 3], flag, out=result[..., 3], where=where > 0)
    return result


def texture_of(pixels: Array) -> Array:
    """Luma less its broad mean, over its overall mean: uint8, much the same in any exposure."""
    luma = luma_of(pixels)
    gain = DAYLIGHT / min(max(cv2.mean(luma)[0], DAYLIGHT / 5), 2 * DAYLIGHT)
    return cv2.addWeighted(luma, gain, cv2.blur(luma, (BROAD, BROAD)), -gain, 128)
