"""Smooth warps between the frames of a moving camera, held at the points of a coarse mesh.

Points are float32 arrays whose last axis is (x, y), in analysed pixels.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel

CELL = 20
"""Analysed pixels between the mesh's points."""

Shape = tuple[int, int]


class Step(NamedTuple):
    """How the scene moved from one picture to the next: a homography, and what that leaves over."""

    homography: Array
    inverse: Array
    field: Array
    """The rest of the move at the mesh's points: parallax, lens distortion, rolling shutter."""
    shape: Shape
    length: float
    """The mean distance that the mesh's points moved."""
    tracked: float
    """The share of the mesh's points that have enough texture."""
    agreed: float
    resting: float
    radial: float
    """The shares of the tracked points that follow it, that did not move, and that moved straight
    away from one place or towards it, as they do when the camera travels through a deep scene."""

    def forward(self, points: Array) -> Array:
        return _moved(points, self.homography, self.field, *self.shape, False)

    def backward(self, points: Array) -> Array:
        return _moved(points, self.inverse, self.field, *self.shape, True)


@cache
def mesh(shape: Shape) -> Array:
    """The centres of its cells: (rows, columns, 2)."""
    counts = [max(round(side / CELL), 2) for side in shape]
    y, x = ((np.arange(n) + 0.5) * side / n - 0.5 for n, side in zip(counts, shape, strict=True))
    return np.stack(np.meshgrid(x, y), axis=-1).astype(np.float32)


@cache
def pixel_grid(shape: Shape) -> Array:
    return np.stack(np.meshgrid(*map(np.arange, shape[::-1])), axis=-1).astype(np.float32)


def pixel_map(points: Array, shape: Shape) -> Array:
    """Where each pixel goes if the mesh goes to `points`: (h, w, 2), for `remapped`."""
    return _interpolated(points, *shape)


def remapped(
    image: Array, places: Array, *, nearest: bool = False, out: Array | None = None
) -> Array:
    """The image's values at `places`, and 0 beyond its edges."""
    return cv2.remap(image, places, None, cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR, out)


@kernel(nogil=False)
def _moved(
    points: Array, matrix: Array, field: Array, height: int, width: int, back: bool
) -> Array:
    result = np.empty_like(points)
    rows, columns = field.shape[:2]
    for j in range(points.shape[0]):
        for i in range(points.shape[1]):
            x, y = points[j, i, 0], points[j, i, 1]
            # A point that has swung behind the camera stays far outside the picture.
            depth = max(matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2], 0.1)
            new_x = (matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]) / depth
            new_y = (matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]) / depth
            u = min(
                max(((new_x if back else x) + 0.5) * columns / width - 0.5, 0.0), columns - 1.001
            )
            v = min(max(((new_y if back else y) + 0.5) * rows / height - 0.5, 0.0), rows - 1.001)
            left, top = int(u), int(v)
            for c in range(2):
                a, b = field[top, left, c], field[top + 1, left, c]
                a += (u - left) * (field[top, left + 1, c] - a)
                b += (u - left) * (field[top + 1, left + 1, c] - b)
                rest = (a + (v - top) * (b - a)) * (-1 if back else 1)
                result[j, i, c] = min(max((new_y if c else new_x) + rest, -1e4), 1e4)
    return result


@kernel
def _interpolated(points: Array, height: int, width: int) -> Array:
    """Bilinear, and straight on beyond the outermost points, where OpenCV's resize would stop."""
    rows, columns = points.shape[:2]
    wide = np.empty((rows, 2 * width), np.float32)
    for x in range(width):
        u = (x + 0.5) * columns / width - 0.5
        left = min(max(int(u), 0), columns - 2)
        for j in range(rows):
            for c in range(2):
                near = points[j, left, c]
                wide[j, 2 * x + c] = near + (u - left) * (points[j, left + 1, c] - near)
    result = np.empty((height, 2 * width), np.float32)
    for y in range(height):
        v = (y + 0.5) * rows / height - 0.5
        top = min(max(int(v), 0), rows - 2)
        upper, lower, share, row = wide[top], wide[top + 1], np.float32(v - top), result[y]
        for x in range(2 * width):
            row[x] = upper[x] + share * (lower[x] - upper[x])
    return result.reshape(height, width, 2)
