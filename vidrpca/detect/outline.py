"""The outlines of objects: trimmed in the small picture, and drawn at the frame's own size."""

from collections.abc import Sequence

import numpy as np

from vidrpca.core.frames import Array, Box
from vidrpca.core.jit import NEXT, ONE, ZERO, Scalar, inlined, kernel
from vidrpca.imaging.filters import pixel_distance

LEAST_COVER = np.float32(0.48)
"""The share of its neighbours' difference that a pixel on an outline must have."""
FAINT_OUTLINE = np.float32(12)
"""Grey levels across an outline, below which the small mask is trusted more than the pixels."""

_HALF = np.float32(0.5)


def trimmed(mask: Array, boxes: Sequence[Box], picture: Array, background: Array) -> Array:
    """The mask without those pixels of its rims that hold little of the object next to them."""
    result = mask.copy()
    _trim(mask, np.array(boxes), picture, background, result)
    return result


def draw_enlarged(
    mask: Array, boxes: Sequence[Box], residual: Array, frame: Array, background: Array,
    level: float, out: Array,
) -> None:  # fmt: skip
    """Add a small mask, all of which lies in `boxes`, to the full-size mask `out`.

    Along an outline each of the frame's own pixels goes to the side whose luma `residual` it has.
    `frame` is luma, and `background` is too, at any size and in the same units. `level` is one of
    the residual's grey levels in those units.
    """
    _draw(mask, np.array(boxes), residual, frame, background, np.float32(level), out)


@inlined
def _sample(plane: Array, y: Scalar, x: Scalar) -> Scalar:
    """Bilinear, at a position whose pixel centres are at halves."""
    y = min(max(y - _HALF, ZERO), np.float32(plane.shape[0] - 1))
    x = min(max(x - _HALF, ZERO), np.float32(plane.shape[1] - 1))
    top, left = np.uint32(y), np.uint32(x)
    bottom = np.uint32(min(top + 1, plane.shape[0] - 1))
    right = np.uint32(min(left + 1, plane.shape[1] - 1))
    down, across = y - np.float32(top), x - np.float32(left)
    upper = plane[top, left] + across * (plane[top, right] - plane[top, left])
    lower = plane[bottom, left] + across * (plane[bottom, right] - plane[bottom, left])
    return upper + down * (lower - upper)


@kernel
def _draw(
    mask: Array, boxes: Array, residual: Array, frame: Array, background: Array,
    level: Scalar, out: Array,
) -> None:  # fmt: skip
    (height, width), (full_height, full_width) = mask.shape, out.shape
    per_row, per_column = np.float32(1 / full_height), np.float32(1 / full_width)
    for box in range(len(boxes)):
        left, top, box_width, box_height = (
            boxes[box, 0],
            boxes[box, 1],
            boxes[box, 2],
            boxes[box, 3],
        )
        # The mask, smoothed, from -1 to 1, with a margin of two pixels.
        prior = np.empty((box_height + 4, box_width + 4), np.float32)
        for j in range(box_height + 4):
            y = min(max(top + j - 2, 0), height - 1)
            up, down = max(y - 1, 0), min(y + 1, height - 1)
            for i in range(box_width + 4):
                x = min(max(left + i - 2, 0), width - 1)
                around = (
                    mask[up, x]
                    + mask[down, x]
                    + mask[y, max(x - 1, 0)]
                    + mask[y, min(x + 1, width - 1)]
                )
                prior[j, i] = np.float32(around + 5 * mask[y, x]) * np.float32(2 / (9 * 255)) - ONE
        for j in range(box_height):
            y = top + j
            first_row, last_row = y * full_height // height, (y + 1) * full_height // height
            for i in range(box_width):
                x, own = left + i, prior[j + 2, i + 2]
                if own < -0.99:
                    continue
                inner = outer = ZERO
                inner_weight = outer_weight = np.float32(1e-6)
                for v in range(5 if own < 0.99 else 0):
                    for u in range(5):
                        side = prior[j + v, i + u]
                        weight = side**4 / np.float32(1 + (u - 2) ** 2 + (v - 2) ** 2)
                        value = (
                            weight
                            * residual[
                                min(max(y + v - 2, 0), height - 1),
                                min(max(x + u - 2, 0), width - 1),
                            ]
                        )
                        if side > 0:
                            inner, inner_weight = inner + value, inner_weight + weight
                        else:
                            outer, outer_weight = outer + value, outer_weight + weight
                inner, outer = inner / inner_weight, outer / outer_weight
                step, middle = inner - outer, level * _HALF * (inner + outer)
                trust = step * step / (step * step + FAINT_OUTLINE**2)
                slope = np.float32(4) * step / (step * step + ONE) / level
                for row in range(first_row, last_row):
                    down_share = (np.float32(row) + _HALF) * per_row
                    for column in range(x * full_width // width, (x + 1) * full_width // width):
                        vote = ONE
                        if own < 0.99:
                            share = (np.float32(column) + _HALF) * per_column
                            then = _sample(
                                background,
                                down_share * np.float32(background.shape[0]),
                                share * np.float32(background.shape[1]),
                            )
                            vote = slope * (np.float32(frame[row, column]) - then - middle)
                            vote = trust * min(max(vote, -ONE), ONE)
                            vote += _sample(
                                prior,
                                down_share * np.float32(height) - np.float32(top - 2),
                                share * np.float32(width) - np.float32(left - 2),
                            )
                        if vote > 0:
                            out[row, column] = 255


@kernel(nogil=False)
def _trim(mask: Array, boxes: Array, picture: Array, background: Array, result: Array) -> None:
    apart = np.empty(mask.shape, np.float32)
    for box in range(len(boxes)):
        left, top = np.uint64(max(boxes[box, 0], 1)), np.uint64(max(boxes[box, 1], 1))
        right = np.uint64(min(boxes[box, 0] + boxes[box, 2], mask.shape[1] - 1))
        bottom = np.uint64(min(boxes[box, 1] + boxes[box, 3], mask.shape[0] - 1))
        for y in range(top - NEXT, bottom + NEXT):
            for x in range(left - NEXT, right + NEXT):
                apart[y, x] = pixel_distance(picture, background, y, x)
        for y in range(top, bottom):
            up, down = y - NEXT, y + NEXT
            for x in range(left, right):
                west, east = x - NEXT, x + NEXT
                strongest = max(apart[up, west], apart[up, x], apart[up, east], apart[y, west])
                strongest = max(strongest, apart[y, east], apart[down, west], apart[down, x])
                covered = apart[y, x] >= LEAST_COVER * max(strongest, apart[down, east])
                inner = mask[up, x] & mask[down, x] & mask[y, west] & mask[y, east]
                result[y, x] = mask[y, x] & (255 * covered | inner)
