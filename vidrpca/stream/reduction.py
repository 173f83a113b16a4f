"""Frames of any size, colour space and depth, turned into the small pictures that are analysed."""

import math

import cv2
import numpy as np

from vidrpca.detect.pictures import halved, kernel, stretched
from vidrpca.frames import Array, Frame, Planes

ANALYSIS_PIXELS = 90_000
"""Larger frames are reduced to about this, so that one set of defaults serves every size."""
SLACK = (0.6, 1.25)
"""Within these shares of it, a size that halving gives is kept: halving is quick and sharp."""
MEASUREMENT_RANGE = (40.0, 200.0)
"""The grey levels given to the darkest and brightest parts of a first frame without a white."""

_RGB_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32
)


def analysis_shape(height: int, width: int) -> tuple[int, int]:
    while height * width > 4 * ANALYSIS_PIXELS * SLACK[0]:
        height, width = max(height // 2, 1), max(width // 2, 1)
    if height * width > ANALYSIS_PIXELS * SLACK[1]:
        scale = math.sqrt(ANALYSIS_PIXELS / (height * width))
        height, width = max(round(height * scale), 1), max(round(width * scale), 1)
    return height, width


class Reducer:
    """Maps between the planes of one source and pictures."""

    def __init__(self, first: Frame) -> None:
        self.layout = first.layout
        self.frame_shape: tuple[int, int] = first.planes[0].shape[:2]
        self.shape = analysis_shape(*self.frame_shape)
        self.origins = list(self.layout.black)
        if self.layout.white is None:
            self.origins[0], self.scale = _measurement_scale(first.planes[0])
        else:
            self.scale = 255 / (self.layout.white - self.origins[0])
        self._mixing = {"rgb": _RGB_TO_YUV, "bgr": _RGB_TO_YUV[:, ::-1].copy()}.get(
            self.layout.space
        )
        mixing = np.eye(3, len(self.origins)) if self._mixing is None else self._mixing
        self._weights = (mixing * self.scale).astype(np.float32)
        self._offsets = np.broadcast_to(self.origins, mixing.shape[1]).astype(np.float32)

    def shrink(self, plane: Array) -> Array:
        """One plane at the analysis size, in its own units."""
        while plane.shape[1] >= 2 * self.shape[1] and plane.shape[0] >= 2 * self.shape[0]:
            plane = halved(plane)
        if plane.shape[:2] == self.shape:
            return plane
        if (
            (2 * len(plane), 2 * plane.shape[1]) == self.shape
            and plane.ndim == 2
            and plane.dtype == np.uint8
        ):
            return _doubled(plane.copy())
        return stretched(plane, self.shape)

    def compact(self, planes: Planes) -> Array:
        """The planes at the analysis size, as (channels, h, w) of their own type."""
        small = [self.shrink(plane) for plane in planes]
        return np.stack(small if self._mixing is None else cv2.split(small[0]))

    def expand(self, compact: Array) -> Array:
        """The picture of what `compact` gave."""
        picture = _mixed(compact.reshape(len(compact), -1), self._weights, self._offsets)
        return picture.reshape(3, *self.shape)

    def picture(self, planes: Planes) -> Array:
        return self.expand(self.compact(planes))

    def levels(self, picture: Array) -> list[Array]:
        """A picture as this source's planes: still small, and in grey levels above black."""
        if self._mixing is not None:
            return [cv2.transform(cv2.merge(list(picture)), np.linalg.inv(self._mixing))]
        return list(picture[: len(self.origins)])


def _measurement_scale(plane: Array) -> tuple[float, float]:
    """The origin and scale that make a narrow band of values as visible as a wide one."""
    low, high = (float(value) for value in np.percentile(plane[::2, ::2], (0.5, 99.5)))
    span = high - low or float(np.ptp(plane)) or max(abs(high), 1.0)
    scale = (MEASUREMENT_RANGE[1] - MEASUREMENT_RANGE[0]) / span
    return low - MEASUREMENT_RANGE[0] / scale, scale


@kernel
def _mixed(samples: Array, weights: Array, offsets: Array) -> Array:
    """weights @ (samples − offsets), skipping the weights that are zero."""
    mixed = np.empty((3, samples.shape[1]), np.float32)
    for channel in range(3):
        target, first = mixed[channel], True
        for k in range(len(samples)):
            weight, offset, source = weights[channel, k], offsets[k], samples[k]
            if weight or (first and k == len(samples) - 1):
                for i in range(len(target)):
                    value = weight * (np.float32(source[i]) - offset)
                    target[i] = value if first else target[i] + value
                first = False
    return mixed


@kernel
def _doubled(plane: Array) -> Array:
    """Linear interpolation of 8-bit chroma, several times faster than OpenCV's general one."""
    height, width = plane.shape
    result = np.empty((2 * height, 2 * width), np.uint8)
    row = np.empty(width + 2, np.uint16)
    for y in range(2 * height):
        near, far = plane[y // 2], plane[min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1)]
        target = result[y]
        for x in range(width):
            row[x + 1] = 3 * near[x] + far[x]
        row[0], row[-1] = row[1], row[-2]
        for x in range(width):
            target[2 * x] = np.uint16(3 * row[x + 1] + row[x] + 8) >> 4
            target[2 * x + 1] = np.uint16(3 * row[x + 1] + row[x + 2] + 8) >> 4
    return result
