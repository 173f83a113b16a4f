"""The small pictures that are analysed, and the few image operations that they share.

A picture is float32 of shape (3, h, w): luma from 0 to 255, and two chroma channels around 0, so
that more light multiplies all three. A region is uint8 of shape (h, w), non-zero inside.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ONE, ZERO, Scalar, inlined, kernel

DARK = 12.0
"""Added to luma before a ratio is taken, so that noise in the dark is no change of light."""
DAYLIGHT = 110.0
"""The mean luma from which thresholds apply in full."""


@cache
def disc(radius: int) -> Array:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (x * x + y * y <= radius * radius + 1).astype(np.uint8)


def dilate(region: Array, radius: int) -> Array:
    return cv2.dilate(region, disc(radius))


def erode(region: Array, radius: int) -> Array:
    return cv2.erode(region, disc(radius))


def touching(regions: Array, seeds: Array) -> Array:
    """Those connected parts of a region that overlap another: 1 there, and 0 elsewhere."""
    count, found = cv2.connectedComponents(regions)
    labels, touched = np.asarray(found, np.int32), np.zeros(count, np.uint8)
    touched[labels[seeds > 0]] = 1
    touched[0] = 0
    return touched.take(labels)


def resize(plane: Array, shape: tuple[int, ...], *, nearest: bool = False) -> Array:
    """The plane, interpolated to the height and width that `shape` ends with."""
    interpolation = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    return cv2.resize(plane, (shape[-1], shape[-2]), interpolation=interpolation)


def halved(plane: Array) -> Array:
    size = (max(plane.shape[1] // 2, 1), max(plane.shape[0] // 2, 1))
    return cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR)


@inlined
def halve_rows(upper: Array, lower: Array, zero: Scalar, scale: Scalar, target: Array) -> None:
    """The means of squares of four, less `zero` and times `scale`."""
    for x in range(len(target)):
        total = np.float32(upper[2 * x]) + np.float32(upper[2 * x + 1])
        total += np.float32(lower[2 * x]) + np.float32(lower[2 * x + 1])
        target[x] = (total * np.float32(0.25) - zero) * scale


@kernel
def halved_picture(picture: Array) -> Array:
    """Of any number of channels. An odd last row or column is left out."""
    channels, height, width = picture.shape
    half = np.empty((channels, height // 2, width // 2), np.float32)
    for c in range(channels):
        for y in range(height // 2):
            halve_rows(picture[c, 2 * y], picture[c, 2 * y + 1], ZERO, ONE, half[c, y])
    return half


def logs(luma: Array) -> Array:
    """In these a change of light is an offset."""
    return cv2.log(cv2.threshold(luma, 0, 0, cv2.THRESH_TOZERO)[1] + np.float32(DARK))


def local_mean(plane: Array, side: int, out: Array | None = None) -> Array:
    # OpenCV's box filter sums floats as doubles, which is slower for small squares.
    return cv2.sepFilter2D(plane, -1, _even_weights(side), _even_weights(side), out)


@cache
def _even_weights(side: int) -> Array:
    return np.full(side, 1 / side, np.float32)


def local_means(picture: Array, side: int) -> Array:
    means = np.empty_like(picture)
    for channel, mean in zip(picture, means, strict=True):
        local_mean(channel, side, mean)
    return means


def filled(values: Array, known: Array, halvings: int = 3) -> Array:
    """The known values, halved so often, with the gaps filled from ever wider surroundings."""
    weights = known.astype(np.float32)
    levels = [cv2.merge([values * weights, weights])]
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    result = np.full((1, 1), values[known].mean(), np.float32)
    for depth, level in reversed(list(enumerate(levels[halvings:]))):
        total, weight = cv2.split(level)
        prior_weight = 0.2 / 3**depth
        result = (total + prior_weight * resize(result, weight.shape)) / (weight + prior_weight)
    return result


def replaced(picture: Array, other: Array, where: Array, out: Array | None = None) -> Array:
    """A copy of the picture that shows `other` wherever the bool (h, w) `where` is set."""
    return _replace(picture, other, where, np.empty_like(picture) if out is None else out)


@kernel
def _replace(picture: Array, other: Array, where: Array, result: Array) -> Array:
    for channel in range(3):
        for y in range(where.shape[0]):
            for x in range(where.shape[1]):
                new, old = other[channel, y, x], picture[channel, y, x]
                result[channel, y, x] = new if where[y, x] else old
    return result


@inlined
def pixel_distance(first: Array, second: Array, y: int, x: int) -> float:
    chroma = abs(first[1, y, x] - second[1, y, x]) + abs(first[2, y, x] - second[2, y, x])
    return abs(first[0, y, x] - second[0, y, x]) + chroma + chroma


@kernel
def distance(first: Array, second: Array) -> Array:
    """How far apart two pictures are at each pixel, in grey levels."""
    result = np.empty(first.shape[1:], np.float32)
    for y in range(first.shape[1]):
        for x in range(first.shape[2]):
            result[y, x] = pixel_distance(first, second, y, x)
    return result


def contrast(background: Array) -> np.float32:
    """From 0.1 to 1: the factor by which thresholds in grey levels shrink in a dark scene."""
    samples = background[0, ::16, ::16]
    return np.float32(min(max(float(samples.sum()) / samples.size / DAYLIGHT, 0.1), 1.0))


def rounding(dtype: np.dtype[Any]) -> Array:
    """What a kernel adds to a value before it stores it in this type, and then its bounds."""
    limits = (0.5, 0, np.iinfo(dtype).max) if dtype.kind == "u" else (0, -3e38, 3e38)
    return np.array(limits, np.float32)


def as_rows(plane: Array) -> Array:
    return plane.reshape(len(plane), -1)


def widened(small: Array, plane: Array) -> Array:
    """A map's rows, stretched to a plane's width. Kernels go `between_rows` as they work."""
    return as_rows(resize(small, (min(len(small), len(plane)), plane.shape[1])))


@inlined
def between_rows(rows: Array, y: int, height: int) -> tuple[Array, Array, np.float32]:
    """The two rows around row `y` of a plane of this height, and the share of the second."""
    position = min(max((y + 0.5) * len(rows) / height - 0.5, 0.0), len(rows) - 1.0)
    upper = int(position)
    return rows[upper], rows[min(upper + 1, len(rows) - 1)], np.float32(position - upper)


@inlined
def cell_starts(small: int, full: int) -> Array:
    """The first full-size pixel of each small one, and the end."""
    starts = np.empty(small + 1, np.uint64)
    for i in range(small + 1):
        starts[i] = (2 * i * full + small) // (2 * small)
    return starts
