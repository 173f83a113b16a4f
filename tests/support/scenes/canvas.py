"""Drawing in the street's own units, in which the resting camera sees 320 × 180."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.core.frames import Array

VIEW_WIDTH, VIEW_HEIGHT = 320, 180
_FRACTION_BITS = 4

Point = tuple[float, float]
Colour = Sequence[float] | Array


def affine(scale_x: float = 1, scale_y: float = 1, x: float = 0, y: float = 0) -> Array:
    """The 3 × 3 matrix that scales, then shifts."""
    return np.array([[scale_x, 0, x], [0, scale_y, y], [0, 0, 1]], float)


def warp(image: Array, matrix: Array, size: tuple[int, int], border: int) -> Array:
    """Resample by a matrix that measures from pixels' corners, where OpenCV takes their centres."""
    centred = affine(x=-0.5, y=-0.5) @ matrix @ affine(x=0.5, y=0.5)
    return cv2.warpAffine(image, centred[:2], size, borderMode=border)


def blotches(rng: np.random.Generator, cells: tuple[int, int], size: tuple[int, int]) -> Array:
    """Smooth noise of about unit strength, with the same pattern at every size."""
    field = rng.standard_normal(cells[::-1], np.float32)
    return cv2.resize(field, size, interpolation=cv2.INTER_CUBIC)


class Canvas:
    """An opaque-paint RGBA picture of `bounds` (left, top, right, bottom), transparent at first."""

    def __init__(self, bounds: tuple[float, float, float, float], scale: float) -> None:
        left, top, right, bottom = bounds
        self.origin, self.scale = np.array([left, top]), scale
        self.size = round((right - left) * scale), round((bottom - top) * scale)
        self.pixels = np.zeros((*self.size[::-1], 4), np.uint8)

    def polygon(self, points: Sequence[Point] | Array, colour: Colour) -> None:
        corners = ((np.asarray(points) - self.origin) * self.scale - 0.5) * 2**_FRACTION_BITS
        paint = (*(float(level) for level in colour), 255.0)
        cv2.fillPoly(self.pixels, [corners.round().astype(np.int32)], paint, shift=_FRACTION_BITS)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        self.polygon([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], colour)

    def oval(self, x: float, y: float, across: float, down: float, colour: Colour) -> None:
        self.polygon(_CIRCLE * (across, down) + (x, y), colour)

    def limb(self, start: Point, end: Point, radius: float, colour: Colour) -> None:
        """A thick line with round ends."""
        ends = np.concatenate([_CIRCLE * radius + start, _CIRCLE * radius + end])
        self.polygon(cv2.convexHull(ends.astype(np.float32))[:, 0], colour)

    def shade(self, gain: Array) -> None:
        """Multiply the colours by a map of the canvas's size."""
        gains = cv2.merge([gain, gain, gain, np.ones_like(gain)])
        self.pixels = cv2.multiply(self.pixels, gains, dtype=cv2.CV_8U)


_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
