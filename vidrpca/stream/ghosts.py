"""The ghost test: of two things seen at one place, the background is the one with no outline."""

import cv2
import numpy as np

from vidrpca.detect.pictures import disc, grown, shrunk
from vidrpca.frames import Array

CLEAR_GAIN = 0.87
"""A region is a ghost if replacing it leaves at most this share of the edges along its rim."""


def edges(picture: Array) -> Array:
    luma, blue, red = (cv2.morphologyEx(c, cv2.MORPH_GRADIENT, disc(1)) for c in picture)
    # The root keeps a few strong edges of the scene from outvoting the rest of a rim.
    return np.sqrt(luma + 2 * (blue + red) + 2)


def find_ghosts(picture: Array, background: Array, regions: Array) -> Array:
    """Those of the regions in which `background` holds an object and `picture` shows the scene."""
    if not regions.any():
        return regions
    regions = grown(regions, 1)
    around = grown(regions, 1)
    count, labels = cv2.connectedComponents(around)
    rim = around > shrunk(regions, 2)
    mended = np.where(regions, picture, background)
    before, after = (
        np.bincount(labels[rim], edges(candidate)[rim], count) for candidate in (background, mended)
    )
    return (after < CLEAR_GAIN * before).view(np.uint8)[labels] & regions
