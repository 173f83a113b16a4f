"""The background at full size: a running average, relit by the small low-rank background.

Illumination is smooth, so each full-size pixel is scaled by the ratio of the low-rank background to
the downscaled average, interpolated from the pixels around it.
"""

from typing import Any

import cv2
import numpy as np

from vidrpca.core.frames import Array, Planes
from vidrpca.core.jit import inlined, kernel
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.imaging.filters import resize
from vidrpca.imaging.warps import warped

HISTORY = 16.0
"""The running average's length, in frames in which the pixel was background."""
PEDESTAL = np.float32(24)
"""Grey levels added to both sides of each ratio, which keeps it steady near black."""
CHROMA_PEDESTAL = np.float32(512)
"""Colour differences have a sign; on a high pedestal their ratio acts as an offset."""


class FullSizeBackground:
    """Each pixel's running average, by selective update."""

    def __init__(self, downscaler: Downscaler, like: Planes) -> None:
        self._downscaler = downscaler
        self._dtype = like[0].dtype
        pedestals = (PEDESTAL, CHROMA_PEDESTAL, CHROMA_PEDESTAL)
        self._pedestals = pedestals[: len(like)]
        # The planes are held above these floors, in the source's own units.
        self._floors = [
            np.float32(origin - pedestal / downscaler.scale)
            for origin, pedestal in zip(downscaler.origins, pedestals, strict=False)
        ]
        self._planes = [np.zeros(plane.shape, np.float32) for plane in like]
        self._counts = np.zeros(downscaler.shape, np.float32)
        self._inverses: list[Array] | None = None

    def forget(self, where: Array) -> None:
        self._counts[where] = 0

    def add(self, planes: Planes, pose: Array | None, weights: Array) -> None:
        """Average in one frame, with a weight from 0 to 1 at each analysed pixel."""
        total = self._counts + weights
        rate = np.divide(weights, total, out=np.zeros_like(total), where=total > 0)
        self._counts = np.minimum(total, HISTORY)
        for plane, held, floor in zip(planes, self._planes, self._floors, strict=True):
            plane = np.ascontiguousarray(warped(plane, pose, rate.shape, back=False))
            rates = _widened(cv2.merge([rate] * plane[0, 0].size), plane)
            _blend(_rows(held), _rows(plane), floor, rates)
        self._inverses = None

    def render(self, background: Array, *, unrounded: bool) -> Planes:
        downscaler = self._downscaler
        if self._inverses is None:
            self._inverses = [
                1 / np.maximum(downscaler.shrink(held) * np.float32(downscaler.scale), 1)
                for held in self._planes
            ]
        dtype: np.dtype[Any] = np.dtype(np.float32) if unrounded else self._dtype
        half, low, high = (0.5, 0, np.iinfo(dtype).max) if dtype.kind == "u" else (0, -3e38, 3e38)
        planes = []
        for i, levels in enumerate(downscaler.levels(background)):
            plane = np.empty(self._planes[i].shape, dtype)
            factors = _widened((levels + self._pedestals[i]) * self._inverses[i], plane)
            limits = np.array([self._floors[i] + half, low, high], np.float32)
            _scale(_rows(self._planes[i]), factors, limits, _rows(plane))
            planes.append(plane)
        return tuple(planes)


def _rows(plane: Array) -> Array:
    return plane.reshape(len(plane), -1)


def _widened(small: Array, plane: Array) -> Array:
    """Stretch the rows only; the kernels interpolate between them as they go."""
    return _rows(resize(small, (min(len(small), len(plane)), plane.shape[1])))


@inlined
def _between(rows: Array, y: int, height: int) -> tuple[Array, Array, np.float32]:
    position = min(max((y + 0.5) * len(rows) / height - 0.5, 0.0), len(rows) - 1.0)
    upper = int(position)
    return rows[upper], rows[min(upper + 1, len(rows) - 1)], np.float32(position - upper)


@kernel
def _blend(held: Array, plane: Array, floor: float, rates: Array) -> None:
    for y in range(len(held)):
        upper, lower, share = _between(rates, y, len(held))
        row, source = held[y], plane[y]
        for x in range(len(row)):
            rate = upper[x] + share * (lower[x] - upper[x])
            row[x] += rate * (np.float32(source[x]) - floor - row[x])


@kernel
def _scale(held: Array, factors: Array, limits: Array, plane: Array) -> None:
    offset, low, high = limits[0], limits[1], limits[2]
    for y in range(len(held)):
        upper, lower, share = _between(factors, y, len(held))
        row, target = held[y], plane[y]
        for x in range(len(row)):
            factor = upper[x] + share * (lower[x] - upper[x])
            target[x] = min(max(row[x] * factor + offset, low), high)
