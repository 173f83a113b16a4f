"""Brings a warped picture into the light of the frame that it is compared with."""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.imaging.filters import DARK, replaced, resize
from vidrpca.imaging.packing import SEEN, unpacked

CLIPPED = 245
"""What is brighter may be much brighter, and need not dim with the exposure."""
LIGHT_STEP = 7.0
"""Grey levels of a residual that count towards the light around it."""


def match_light(picture: Array, target: Array, seen: Array | None = None) -> None:
    """Give a picture, or its luma alone, the target's exposure, vignetting and flare, in place.

    The two may differ by objects too. `seen` is where the picture is known: bool (h, w).
    """
    sparse = np.s_[4::8, 4::8]
    ratios = (np.abs(target[0][sparse]) + DARK) / (np.abs(picture[0][sparse]) + DARK)
    ratios = ratios.ravel() if seen is None else ratios[seen[sparse]]
    gain = np.sort(ratios)[len(ratios) // 2] if len(ratios) else np.float32(1)
    clipped = picture[0] > CLIPPED if gain < 1 else None
    picture *= gain
    residual = target[0, ::4, ::4] - picture[0, ::4, ::4] - DARK * (gain - 1)
    if seen is not None:
        residual *= seen[::4, ::4]
    rest = cv2.blur(residual.clip(-LIGHT_STEP, LIGHT_STEP), (15, 15)) + DARK * (gain - 1)
    picture[0] += resize(rest, picture.shape)
    if clipped is not None:
        np.maximum(picture[0], target[0], out=picture[0], where=clipped)


def relit(pixels: Array, target: Array) -> Array:
    """A packed picture in the target's light. Where it is not known it shows the target."""
    seen, picture = pixels[..., 3] == SEEN, unpacked(pixels, target)
    match_light(picture, target, seen)
    return replaced(target, picture, seen, picture)
