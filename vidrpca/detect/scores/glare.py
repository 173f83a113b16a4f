"""Glare at night: a lamp that enters the picture lights the ground and the air around it."""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.imaging.filters import halved_picture, resize

NIGHT = 0.6
"""The scene's `contrast` below which a small, bright thing is taken for a lamp."""
LAMP, LAMP_SIDE = 100.0, 9
"""A lamp is so many grey levels above both the background and a square around it, at half size."""
REACH = 61
"""The side, at half size, of the square that a lamp lights."""
POWER = 1500.0
"""How many pixels each pixel of a lamp lights fully."""
SMOOTH = 11
"""The side, at half size, of the median filter that tells a pool of light from a vehicle."""
UNCERTAINTY = 0.25
"""The share of that light which is added to the deviation."""


def with_glare(picture: Array, background: Array, deviation: Array) -> tuple[Array, Array]:
    """The background and its deviation, with the smooth light around any new lamps."""
    residual = halved_picture(picture - background)
    peaks = cv2.morphologyEx(residual[0], cv2.MORPH_TOPHAT, np.ones((LAMP_SIDE,) * 2, np.uint8))
    lamps = (peaks > LAMP) & (residual[0] > LAMP)
    if not lamps.any():
        return background, deviation
    near = POWER * cv2.blur(cv2.blur(lamps.astype(np.float32), (REACH, REACH)), (REACH, REACH))
    levels = (residual + 128.5).clip(0, 255).astype(np.uint8)  # a wide median takes only bytes
    light = np.stack([cv2.medianBlur(plane, SMOOTH) for plane in levels]) - np.float32(128)
    light[0] = np.maximum(light[0], 0)
    light = np.stack([resize(plane, picture.shape) for plane in light * np.minimum(near, 1)])
    return background + light, deviation + np.float32(UNCERTAINTY) * light[0]
