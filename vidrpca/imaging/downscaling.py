"""Frames of any size, colour space and depth, turned into the small pictures that are analysed."""

import math
from functools import cache

import cv2
import numpy as np

from vidrpca.core.frames import Array, Frame, Planes
from vidrpca.core.jit import Scalar, float32s, kernel
from vidrpca.core.stored import State
from vidrpca.imaging.filters import halve_rows, halved, resize
from vidrpca.imaging.value_range import ValueRange

ANALYSIS_PIXELS = 90_000
"""Larger frames are reduced to about this, so that one set of defaults serves every size."""
SLACK = (0.6, 1.25)
"""Within these shares of it, a size that halving gives is kept: halving is quick and sharp."""
SAMPLED_ROWS = (1024, 256, 256)
"""How many pixels of luma and of each chroma channel are rows of a window's matrix."""

_RGB_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32
)
_NEAR, _FAR = float32s(0.75, 0.25)


def analysis_shape(height: int, width: int) -> tuple[int, int]:
    """No side is under 2, so that every picture has a half."""
    while height * width > 4 * ANALYSIS_PIXELS * SLACK[0]:
        height, width = max(height // 2, 1), max(width // 2, 1)
    if height * width > ANALYSIS_PIXELS * SLACK[1]:
        scale = math.sqrt(ANALYSIS_PIXELS / (height * width))
        height, width = round(height * scale), round(width * scale)
    return max(height, 2), max(width, 2)


@cache
def sampled_rows(height: int, width: int) -> Array:
    """Indices into a flattened picture, luma first; the same on every run."""
    pixels, random = height * width, np.random.default_rng(0)
    picks = (random.choice(pixels, min(count, pixels), replace=False) for count in SAMPLED_ROWS)
    return np.concatenate([channel * pixels + np.sort(pick) for channel, pick in enumerate(picks)])


def luma_rows(shape: tuple[int, ...]) -> int:
    return min(SAMPLED_ROWS[0], shape[-2] * shape[-1])


class Downscaler:
    """Maps between the planes of one source and pictures.

    In between, a frame is compact: its luma and any chroma at the analysis size, end to end in one
    array of the source's own type. Chroma that has just half that size is left so.
    """

    def __init__(self, first: Frame, stored_range: State | None = None) -> None:
        self.layout = first.layout
        self.frame_shape: tuple[int, int] = first.planes[0].shape[:2]
        self.shape = height, width = analysis_shape(*self.frame_shape)
        half = self.frame_shape[0] // 2, self.frame_shape[1] // 2
        self._halves = half[0] >= height and half[1] >= width
        self.detail_shape = half if self._halves else self.frame_shape
        """The size at which small objects are looked for. Averaging loses none: noise falls too."""
        if min(self.frame_shape) < 2:
            self.detail_shape = self.shape
        self.rows = sampled_rows(height, width)
        self.origins = list(self.layout.black)
        self.range: ValueRange | None = None
        if self.layout.white is None:
            self.range = ValueRange(self.shrink(first.planes[0]))
            if stored_range:
                self.range.restore(stored_range)
            self.origins[0], self.scale = self.range.origin, self.range.scale
        else:
            self.scale = 255 / (self.layout.white - self.origins[0])
        zeros, self._mixing = self.origins, None
        if self.layout.space in ("rgb", "bgr"):
            dtype = first.planes[0].dtype
            neutral = 0 if dtype.kind == "f" else np.iinfo(dtype).max // 2 + 1
            zeros = [self.origins[0], neutral, neutral]
            mixing = _RGB_TO_YUV[:, :: 1 if self.layout.space == "rgb" else -1]
            self._mixing = np.column_stack([mixing, [0, neutral, neutral]]).astype(np.float32)
        self._zeros = np.array(zeros, np.float32)
        chroma = first.planes[-1].shape
        self._half_chroma = self.frame_shape == self.shape == (2 * chroma[0], 2 * chroma[1])
        self._plan_samples()

    def shrink(self, plane: Array) -> Array:
        """One plane at the analysis size, in its own units."""
        while plane.shape[1] >= 2 * self.shape[1] and plane.shape[0] >= 2 * self.shape[0]:
            plane = halved(plane)
        return plane if plane.shape[:2] == self.shape else resize(plane, self.shape)

    def first_step(self, plane: Array) -> Array:
        """The first plane at the size of the detail: halved, unless that is below the analysis."""
        return halved(plane) if self._halves else plane

    def detail(self, plane: Array) -> Array:
        """The luma of a `first_step`, in the source's own units."""
        if self._mixing is None:
            return plane
        is_rgb = self.layout.space == "rgb"
        return cv2.cvtColor(plane, cv2.COLOR_RGB2GRAY if is_rgb else cv2.COLOR_BGR2GRAY)

    def compact(self, planes: Planes) -> Array:
        if not self._half_chroma:
            planes = tuple(map(self.shrink, planes))
        if self._mixing is not None:
            planes = tuple(cv2.split(cv2.transform(planes[0], self._mixing)))
        return np.concatenate(planes, axis=None)

    def luma(self, compact: Array) -> Array:
        """In the source's own units."""
        return compact[: self.shape[0] * self.shape[1]].reshape(self.shape)

    def expand(self, compact: Array, *, half: bool = False) -> Array:
        """The picture, or what `halved_picture` would make of it."""
        picture = np.empty((3, self.shape[0] >> half, self.shape[1] >> half), np.float32)
        _expand(compact, *self.shape, self._half_chroma, self._zeros, self.scale, picture)
        return picture

    def samples(self, compact: Array) -> Array:
        """The picture's values at `rows`, but with the nearest chroma."""
        return _sample(compact, self._places, self._sample_zeros, self._sample_scales)

    def picture(self, planes: Planes) -> Array:
        return self.expand(self.compact(planes))

    def in_own_units(self, luma: Array) -> Array:
        """A picture's luma in those of the source, as float32."""
        return luma / np.float32(self.scale) + np.float32(self.origins[0])

    def levels(self, picture: Array) -> list[Array]:
        """A picture as this source's planes: still small, and in grey levels above black."""
        if self._mixing is not None:
            return [cv2.transform(cv2.merge(list(picture)), np.linalg.inv(self._mixing[:, :3]))]
        return list(picture[: len(self.origins)])

    def _plan_samples(self) -> None:
        (height, width), shift = self.shape, int(self._half_chroma)
        channel, y, x = np.unravel_index(self.rows, (3, height, width))
        chroma_row = (channel - 1) * (height >> shift) + (y >> shift)
        chroma = height * width + chroma_row * (width >> shift) + (x >> shift)
        present = channel < len(self._zeros)
        self._places = np.where(channel == 0, self.rows, chroma * present).astype(np.uint32)
        self._sample_zeros = self._zeros[channel * present]
        self._sample_scales = present * np.float32(self.scale)


@kernel(nogil=False)
def _sample(compact: Array, places: Array, zeros: Array, scales: Array) -> Array:
    samples = np.empty(len(places), np.float32)
    for i in range(len(places)):
        samples[i] = (np.float32(compact[places[i]]) - zeros[i]) * scales[i]
    return samples


@kernel
def _expand(
    compact: Array, height: int, width: int, half_chroma: bool,
    zeros: Array, scale: Scalar, picture: Array,
) -> None:  # fmt: skip
    scale, start, size = np.float32(scale), 0, picture.shape[2]
    blend = np.empty(width + 2, np.float32)
    for channel in range(3):
        for y in range(picture.shape[1]):
            target = picture[channel, y]
            if channel >= len(zeros):
                for x in range(size):
                    target[x] = 0
                continue
            zero = zeros[channel]
            if width == size:
                row = compact[start + y * width :]
                for x in range(size):
                    target[x] = (np.float32(row[x]) - zero) * scale
            elif width > size:
                row = compact[start + 2 * y * width :]
                halve_rows(row, row[width:], zero, scale, target)
            else:
                other = min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1)
                row, far = compact[start + y // 2 * width :], compact[start + other * width :]
                for x in range(width):
                    value = _NEAR * np.float32(row[x]) + _FAR * np.float32(far[x])
                    blend[x + 1] = (value - zero) * scale
                blend[0], blend[width + 1] = blend[1], blend[width]
                for x in range(width):
                    target[2 * x] = _NEAR * blend[x + 1] + _FAR * blend[x]
                    target[2 * x + 1] = _NEAR * blend[x + 1] + _FAR * blend[x + 2]
        start += height * width
        if half_chroma and not channel:
            height, width = height // 2, width // 2
