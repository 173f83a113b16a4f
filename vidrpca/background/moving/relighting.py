"""Brings a warped picture into the light of the frame that it is compared with."""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, kernel
from vidrpca.imaging.filters import DARK, resize
from vidrpca.imaging.packing import SEEN, level_of

CLIPPED = 245
"""What is brighter may be much brighter, and need not dim with the exposure."""
LIGHT_STEP = 7.0
"""Grey levels of a residual that count towards the light around it."""


def relit(pixels: Array, target: Array, least_flag: int = SEEN) -> Array:
    """A packed picture with the target's exposure, vignetting and flare, and its channels.

    The two may differ by objects too. Where the flag is below `least_flag`, it shows the target.
    """
    luma, known = pixels[::4, ::4, 0], pixels[::4, ::4, 3] >= least_flag
    wanted, sparse = target[0, ::4, ::4], np.s_[1::2, 1::2]
    ratios = ((np.abs(wanted[sparse]) + DARK) / (luma[sparse] + np.float32(DARK)))[known[sparse]]
    gain = np.sort(ratios)[len(ratios) // 2] if len(ratios) else np.float32(1)
    residual = (wanted - gain * luma - DARK * (gain - 1)) * known
    rest = cv2.blur(residual.clip(-LIGHT_STEP, LIGHT_STEP), (15, 15)) + DARK * (gain - 1)
    words = pixels.reshape(len(pixels), -1).view(np.uint32)
    return _lit(words, target, gain, resize(rest, words.shape), np.uint32(least_flag << 24))


@kernel
def _lit(pixels: Array, target: Array, gain: Scalar, offsets: Array, least: Scalar) -> Array:
    result, clipped = np.empty_like(target), np.float32(CLIPPED if gain < 1 else 255)
    for c in range(len(target)):
        for y in range(pixels.shape[0]):
            for x in range(pixels.shape[1]):
                level, wanted = level_of(pixels[y, x], c), target[c, y, x]
                lit = gain * level + np.float32(c == 0) * offsets[y, x]
                lit = max(lit, wanted) if level > clipped else lit
                result[c, y, x] = lit if pixels[y, x] >= least else wanted
    return result
