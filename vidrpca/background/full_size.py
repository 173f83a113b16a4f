"""The background's fine detail: a robust fit of each pixel, relit by the small background.

Illumination is smooth, so each pixel is scaled by the ratio of the low-rank background to the
downscaled fit, interpolated from the pixels around it.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from vidrpca.core.frames import Array, Planes
from vidrpca.core.jit import kernel
from vidrpca.core.stored import State, Stored, checked
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.imaging.filters import as_rows, between_rows, resize, rounding, widened
from vidrpca.imaging.median import observed_median
from vidrpca.imaging.warps import warped

Placed = tuple[Planes, Array | None]
"""Planes with their pose."""

HISTORY = 16.0
"""The running fit's length, in frames in which the pixel was background."""
PEDESTAL = np.float32(24)
"""Grey levels added to both sides of each ratio, which keeps it steady near black."""
CHROMA_PEDESTAL = np.float32(512)
"""Colour differences have a sign; on a high pedestal their ratio acts as an offset."""
STORED_STEP = 1 / 16
"""Grey levels."""


class FullSizeBackground(Stored):
    """Starts as each pixel's median, and follows it with Huber's loss, whatever the masks miss."""

    STORED = ("_counts",)

    def __init__(
        self,
        downscaler: Downscaler,
        frames: Sequence[Placed],
        observed: Array,
        *,
        luma: bool = False,
    ) -> None:
        """The bool (n, h, w) `observed` is where each of the `frames` shows the background.

        With `luma`, the one plane is luma, whatever the source's layout."""
        self._downscaler, self._luma = downscaler, luma
        like = frames[0][0]
        self._dtype, self._step = like[0].dtype, np.float32(STORED_STEP / downscaler.scale)
        self._pedestals = (PEDESTAL, CHROMA_PEDESTAL, CHROMA_PEDESTAL)[: len(like)]
        # The planes are held above these floors, in the source's own units.
        self._floors = [
            np.float32(origin - pedestal / downscaler.scale)
            for origin, pedestal in zip(downscaler.origins, self._pedestals, strict=False)
        ]
        self._planes = [
            observed_median(
                [warped(planes[i], pose, downscaler.shape, back=False) for planes, pose in frames],
                observed,
            )
            - floor
            for i, floor in enumerate(self._floors)
        ]
        self._counts = np.minimum(observed.sum(axis=0, dtype=np.float32) / 2, HISTORY)
        self._shrunk: list[Array] | None = None

    def forget(self, where: Array) -> None:
        self._counts[where] = 0

    def paint(self, background: Array, where: Array, sharp: Placed | None = None) -> None:
        """Show the small background at `where`, until a frame shows that place.

        It is enlarged, or takes its detail from a `sharp` picture of it in any light.
        """
        if sharp:
            alone = FullSizeBackground(
                self._downscaler, [sharp], np.ones((1, *where.shape), bool), luma=self._luma
            )
            lit = alone.render(background, unrounded=True)
            paints: list[Array] = [
                plane - floor for plane, floor in zip(lit, self._floors, strict=True)
            ]
        else:
            scale, pairs = np.float32(self._downscaler.scale), self._small_pairs(background)
            paints = [levels / scale for levels, _ in pairs]
        for plane, paint in zip(self._planes, paints, strict=True):
            shape = plane.shape[:2]
            cv2.copyTo(resize(paint, shape), resize(where.view(np.uint8), shape), plane)
        self._shrunk = None
        self.forget(where)

    def add(
        self, planes: Planes, pose: Array | None, visible: Array, background: Array, delta: float
    ) -> None:
        """Fit one more frame, where the bool (h, w) `visible` is set.

        Its residuals count up to `delta` grey levels more than the small `background` explains.
        """
        rate = visible / (self._counts + 1)
        self._counts = np.minimum(self._counts + visible, HISTORY)
        for i, (levels, shrunk) in enumerate(self._small_pairs(background)):
            plane = np.ascontiguousarray(warped(planes[i], pose, rate.shape, back=False))
            rates = cv2.merge([rate] * plane[0, 0].size)
            # A place that is hardly known takes the frame as it is.
            limits = (delta + 2 * np.abs(levels - shrunk)) / np.maximum(1 - 2 * rates, 1e-3)
            limits = widened(limits / np.float32(self._downscaler.scale), plane)
            held, floor = as_rows(self._planes[i]), self._floors[i]
            _blend(held, as_rows(plane), floor, widened(rates, plane), limits)
        self._shrunk = None

    def render(self, background: Array, *, unrounded: bool) -> Planes:
        dtype: np.dtype[Any] = np.dtype(np.float32) if unrounded else self._dtype
        planes = []
        for i, (levels, shrunk) in enumerate(self._small_pairs(background)):
            plane = np.empty(self._planes[i].shape, dtype)
            limits = rounding(dtype)
            limits[0] += self._floors[i]
            _scale(
                as_rows(self._planes[i]), widened(levels / shrunk, plane), limits, as_rows(plane)
            )
            planes.append(plane)
        return tuple(planes)

    def median(self) -> Planes:
        """The planes as they were initialised, in the light that most frames had."""
        pairs = zip(self._planes, self._floors, strict=True)
        half = rounding(self._dtype)[0]
        return tuple((plane + (floor + half)).astype(self._dtype) for plane, floor in pairs)

    def state(self) -> State:
        """Luma, on which masks depend, is kept as it is. Pictures are rounded to STORED_STEP."""
        planes = [plane.copy() if self._luma else self._steps(plane) for plane in self._planes]
        return super().state() | {"planes": planes}

    def restore(self, state: State) -> None:
        super().restore(state)
        for plane, stored in zip(self._planes, state["planes"], strict=True):
            if self._luma:
                plane[:] = checked(stored, np.float32, plane.shape)
            else:
                np.multiply(checked(stored, np.int16, plane.shape), self._step, out=plane)
        self._shrunk = None

    def round(self) -> None:
        """Become what `restore` would give."""
        self.restore(self.state())

    def _steps(self, plane: Array) -> Array:
        return np.rint(plane / self._step).clip(-(1 << 15), (1 << 15) - 1).astype(np.int16)

    def _small_pairs(self, background: Array) -> list[tuple[Array, Array]]:
        """For each plane, the small background and the downscaled fit, both on the pedestal."""
        downscaler = self._downscaler
        if self._shrunk is None:
            scale = np.float32(downscaler.scale)
            self._shrunk = [np.maximum(downscaler.shrink(p) * scale, 1) for p in self._planes]
        levels = [background[0]] if self._luma else downscaler.levels(background)
        return [(levels[i] + self._pedestals[i], small) for i, small in enumerate(self._shrunk)]


@kernel
def _blend(held: Array, plane: Array, floor: float, rates: Array, limits: Array) -> None:
    for y in range(len(held)):
        upper, lower, share = between_rows(rates, y, len(held))
        above, below, _ = between_rows(limits, y, len(held))
        row, source = held[y], plane[y]
        for x in range(len(row)):
            rate, limit = upper[x] + share * (lower[x] - upper[x]), max(above[x], below[x])
            row[x] += rate * min(max(np.float32(source[x]) - floor - row[x], -limit), limit)


@kernel
def _scale(held: Array, factors: Array, limits: Array, plane: Array) -> None:
    offset, low, high = limits[0], limits[1], limits[2]
    for y in range(len(held)):
        upper, lower, share = between_rows(factors, y, len(held))
        row, target = held[y], plane[y]
        for x in range(len(row)):
            factor = upper[x] + share * (lower[x] - upper[x])
            target[x] = min(max(row[x] * factor + offset, low), high)
