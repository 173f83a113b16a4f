"""A moving camera's full-size background: the frame, patched where it differs from the small one.

Warping all of a picture would blur it, and parallax would make it jump at each key frame. A patch
has the small background's light and colour, and the fine detail of a frame that saw the place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.background.moving.key_view import KeyView
from vidrpca.background.moving.window import Neighbour
from vidrpca.core.frames import Array, Planes
from vidrpca.core.jit import ONE, ZERO, Scalar, inlined, kernel
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.imaging.filters import (
    contrast,
    dilate,
    distance,
    local_mean,
    resize,
    rounding,
    touching,
)
from vidrpca.imaging.mesh import pixel_grid, pixel_map, remapped
from vidrpca.imaging.packing import SEEN, unpacked

FLOOR, DEVIATIONS = 5.0, 1.5
"""The residual that is patched, in grey levels and deviations."""
FEATHER = 5
"""Analysed pixels over which a patch fades out."""
UNLIKE = 14
"""Grey levels from the background, beyond which a neighbour gives no detail."""


class Donors(NamedTuple):
    """For each pixel of a key frame, the neighbour that shows its background best."""

    planes: list[Planes | None]
    labels: Array
    """uint8 (h, w): its index plus 1, or 0 where none does."""
    pixels: Array
    """What it shows there, packed."""
    shifts: Array
    """From that pixel to the same place in the neighbour."""

    @classmethod
    def of(cls, key: KeyView, background: Array, neighbours: Sequence[Neighbour]) -> Donors:
        shape, luma = (background.shape[1], background.shape[2]), background[0, ::2, ::2]
        errors = [np.full(luma.shape, UNLIKE, np.float32)]
        for column, gain, neighbour in zip(key.columns, key.gains, neighbours, strict=True):
            half = column[::2, ::2]
            error = np.abs(np.float32(gain) * half[..., 0] - luma)
            error[(half[..., 3] != SEEN) | (neighbour.planes is None)] = 4 * UNLIKE
            errors.append(cv2.blur(error, (FEATHER, FEATHER)))
        labels = resize(np.argmin(errors, axis=0).astype(np.uint8), shape, nearest=True)
        pixels, places = np.zeros((*shape, 4), np.uint8), pixel_grid(shape).copy()
        for label, (column, neighbour) in enumerate(zip(key.columns, neighbours, strict=True), 1):
            where = (labels == label).view(np.uint8)
            cv2.copyTo(column, where, pixels)
            cv2.copyTo(pixel_map(neighbour.points, shape), where, places)
        labels[pixels[..., 3] != SEEN] = 0
        return cls([n.planes for n in neighbours], labels, pixels, places - pixel_grid(shape))


def patch_weights(picture: Array, background: Array, deviation: Array, objects: Array) -> Array:
    """From 0 to 1: how much of each pixel is replaced. The `objects` are, with their shadows."""
    room = FLOOR * contrast(background) + DEVIATIONS * (deviation[0] + deviation[1])
    differs = (local_mean(distance(picture, background), 3) > room).view(np.uint8) | objects & 1
    patches = touching(dilate(differs, FEATHER // 2 + 2), objects)
    return local_mean(patches.astype(np.float32), FEATHER)


def patched(
    planes: Planes, downscaler: Downscaler, background: Array, weights: Array,
    donors: Donors, places: Array,
) -> Planes:  # fmt: skip
    """`places` are where the frame's pixels lie in the key frame."""
    labels, shifts = (
        remapped(part, places, nearest=True) for part in (donors.labels, donors.shifts)
    )
    pixels = remapped(donors.pixels, places)
    labels = np.where(weights > 0, labels + np.uint8(1), np.uint8(0))
    lacking = (background - unpacked(pixels, background)) / np.float32(downscaler.scale)
    small = downscaler.levels(background / np.float32(downscaler.scale))
    shifts += places
    results = tuple(plane.copy() for plane in planes)
    used = np.flatnonzero(np.bincount(labels[labels > 0]))
    for i, (plane, low) in enumerate(zip(results, downscaler.levels(lacking), strict=True)):
        limits = rounding(plane.dtype)
        for label in used.tolist():
            if donor := label > 1 and donors.planes[label - 2]:
                source, at = donor[i], shifts
            else:
                source, at = small[i] + np.float32(downscaler.origins[i]), pixel_grid(labels.shape)
            _paste(*map(np.atleast_3d, (source, low, weights, plane)), at, labels, label, limits)
    return results


@inlined
def _sample(image: Array, y: Scalar, x: Scalar, c: int) -> Scalar:
    last_row, last_column = image.shape[0] - 1, image.shape[1] - 1
    y, x = min(max(y, ZERO), np.float32(last_row)), min(max(x, ZERO), np.float32(last_column))
    top, left = np.uint32(y), np.uint32(x)
    bottom, right = np.uint32(min(top + 1, last_row)), np.uint32(min(left + 1, last_column))
    across, down = x - np.float32(left), y - np.float32(top)
    upper, lower = np.float32(image[top, left, c]), np.float32(image[bottom, left, c])
    upper += across * (np.float32(image[top, right, c]) - upper)
    lower += across * (np.float32(image[bottom, right, c]) - lower)
    return upper + down * (lower - upper)


@kernel
def _paste(
    source: Array, low: Array, weights: Array, out: Array,
    places: Array, labels: Array, label: int, limits: Array,
) -> None:  # fmt: skip
    """Blend `source`, of any size, plus the small `low` into `out`, at the pixels so labelled."""
    (height, width), half = labels.shape, np.float32(0.5)
    tall, wide = np.float32(height / out.shape[0]), np.float32(width / out.shape[1])
    down, across = np.float32(source.shape[0] / height), np.float32(source.shape[1] / width)
    for j in range(height):
        for i in range(width):
            if labels[j, i] != label:
                continue
            dx, dy = places[j, i, 0] - np.float32(i) + half, places[j, i, 1] - np.float32(j) + half
            for y in range(j * out.shape[0] // height, (j + 1) * out.shape[0] // height):
                v = (np.float32(y) + half) * tall - half
                for x in range(i * out.shape[1] // width, (i + 1) * out.shape[1] // width):
                    u = (np.float32(x) + half) * wide - half
                    weight = min(_sample(weights, v, u, 0), ONE)
                    for c in range(out.shape[2]):
                        value = _sample(source, (v + dy) * down - half, (u + dx) * across - half, c)
                        own = np.float32(out[y, x, c])
                        value = own + weight * (value + _sample(low, v, u, c) - own) + limits[0]
                        out[y, x, c] = min(max(value, limits[1]), limits[2])
