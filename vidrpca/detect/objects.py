"""From each frame's changed regions to its objects."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.detect.evidence import find
from vidrpca.frames import Array, Box


class Objects(NamedTuple):
    mask: Array
    boxes: tuple[Box, ...]
    coverage: float


class ObjectFinder:
    def __init__(self, settings, shape, frame_shape) -> None:
        pass

    def find(self, picture, background, spread, pictures, place) -> Objects:
        mask = place(find(picture, background, spread) * np.uint8(255))
        mask = cv2.threshold(mask, 127, 255, 0)[1]
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return Objects(mask, tuple(Box(*cv2.boundingRect(c)) for c in contours), cv2.countNonZero(mask) / mask.size)
