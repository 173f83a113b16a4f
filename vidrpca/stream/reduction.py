"""Frames of any size, colour space and depth, turned into the small pictures that are analysed."""

import math

import cv2
import numpy as np

from vidrpca.detect.pictures import halved, kernel, stretched
from vidrpca.frames import Array, Frame, Planes

ANALYSIS_PIXELS = 90_000
"""Larger frames are reduced to about this, so that one set of defaults serves every size."""
SLACK = 1.25
"""A picture this near to the analysis size is not worth blurring by one more resampling."""
MEASUREMENT_RANGE = (40.0, 200.0)
"""The grey levels given to the darkest and brightest parts of a first frame without a white."""

_RGB_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32
)


def analysis_shape(height: int, width: int) -> tuple[int, int]:
    while height * width > 4 * ANALYSIS_PIXELS / SLACK:
        height, width = max(height // 2, 1), max(width // 2, 1)
    if height * width > ANALYSIS_PIXELS * SLACK:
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

    def shrink(self, plane: Array) -> Array:
        """One plane at the analysis size, in its own units."""
        while plane.shape[1] >= 2 * self.shape[1] and plane.shape[0] >= 2 * self.shape[0]:
            plane = halved(plane)
        return plane if plane.shape[:2] == self.shape else stretched(plane, self.shape)

    def picture(self, planes: Planes) -> Array:
        small = [self.shrink(plane) for plane in planes]
        if self._mixing is not None:
            levels = (small[0].astype(np.float32) - self.origins[0]) * self.scale
            return np.stack(cv2.split(cv2.transform(levels, self._mixing)))
        picture = np.empty((3, *self.shape), np.float32)
        picture[len(small) :] = 0
        for plane, origin, channel in zip(small, self.origins, picture, strict=False):
            _to_levels(plane.flatten(), np.float32(origin), np.float32(self.scale), channel.ravel())
        return picture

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
def _to_levels(samples: Array, origin: float, scale: float, levels: Array) -> None:
    for i in range(samples.size):
        levels[i] = (np.float32(samples[i]) - origin) * scale
