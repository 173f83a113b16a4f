"""The outlines of objects: trimmed in the small picture, and drawn at the frame's own size."""

from collections.abc import Sequence

import numpy as np

from vidrpca.core.frames import Array, Box
from vidrpca.core.jit import NEXT, ONE, ZERO, Scalar, inlined, kernel
from vidrpca.imaging.filters import cell_starts, pixel_distance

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
    mask: Array, boxes: Sequence[Box], small: tuple[Array, Array], unit: float,
    large: tuple[Array, Array], level: float, out: Array,
) -> None:  # fmt: skip
    """Add a small mask, all of which lies in `boxes`, to the full-size mask `out`.

    Along an outline each of the frame's own pixels goes to the side whose residual it has.
    `small` and `large` are the luma of the frame and of its background: at the mask's size, and at
    full size or, for the background, half of it. `unit` and `level` are a grey level in each.
    """
    _draw(mask, np.array(boxes), *small, np.float32(unit), *large, np.float32(level), out)


@inlined
def _prior(mask: Array, box: Array) -> Array:
    """The mask in a box and two pixels around it, a little smoothed, from -1 to 1."""
    (height, width), prior = mask.shape, np.empty((box[3] + 4, box[2] + 4), np.float32)
    for j in range(box[3] + 4):
        y = min(max(box[1] + j - 2, 0), height - 1)
        above, row, below = mask[max(y - 1, 0)], mask[y], mask[min(y + 1, height - 1)]
        for i in range(box[2] + 4):
            x = min(max(box[0] + i - 2, 0), width - 1)
            total = (
                above[x] + below[x] + row[max(x - 1, 0)] + row[min(x + 1, width - 1)] + 5 * row[x]
            )
            prior[j, i] = np.float32(total) * np.float32(2 / (9 * 255)) - ONE
    return prior


@inlined
def _sides(
    prior: Array, now: Array, then: Array, j: int, i: int, y: int, x: int
) -> tuple[Scalar, Scalar]:
    """The mean residual inside and outside the outline near (y, x), which is `prior[j, i]`."""
    inner = outer = ZERO
    inner_weight = outer_weight = np.float32(1e-6)
    for v in range(-2, 3):
        row = min(max(y + v, 0), now.shape[0] - 1)
        for u in range(abs(v) - 2, 3 - abs(v)):
            column = min(max(x + u, 0), now.shape[1] - 1)
            side, value = prior[j + v, i + u], np.float32(now[row, column]) - then[row, column]
            within, without = max(side, ZERO) ** 4, min(side, ZERO) ** 4
            inner, inner_weight = inner + within * value, inner_weight + within
            outer, outer_weight = outer + without * value, outer_weight + without
    return inner / inner_weight, outer / outer_weight


@kernel
def _draw(
    mask: Array, boxes: Array, small_frame: Array, small_background: Array, unit: Scalar,
    frame: Array, background: Array, level: Scalar, out: Array,
) -> None:  # fmt: skip
    rows, columns = (
        cell_starts(mask.shape[0], out.shape[0]),
        cell_starts(mask.shape[1], out.shape[1]),
    )
    shift = np.uint64(background.shape[1] < out.shape[1])
    last_row, last_column = np.uint64(background.shape[0] - 1), np.uint64(background.shape[1] - 1)
    for box in boxes:
        prior = _prior(mask, box)
        for j in range(2, box[3] + 2):
            y = box[1] + j - 2
            for i in range(2, box[2] + 2):
                x, own = box[0] + i - 2, prior[j, i]
                if abs(own) > 0.99:
                    for row in range(rows[y], rows[y + 1] if own > 0 else rows[y]):
                        for column in range(columns[x], columns[x + 1]):
                            out[row, column] = 255
                    continue
                inner, outer = _sides(prior, small_frame, small_background, j, i, y, x)
                inner, outer = inner / unit, outer / unit
                step, middle = inner - outer, level * _HALF * (inner + outer)
                trust = step * step / (step * step + FAINT_OUTLINE**2)
                slope = np.float32(4) * step / (step * step + ONE) / level
                # The prior as a ramp across this small pixel, so that faint outlines are smooth.
                high, wide = (
                    np.float32(rows[y + 1] - rows[y]),
                    np.float32(columns[x + 1] - columns[x]),
                )
                down = _HALF * (prior[j + 1, i] - prior[j - 1, i]) / high
                across = _HALF * (prior[j, i + 1] - prior[j, i - 1]) / wide
                corner = own - _HALF * (down * (high - ONE) + across * (wide - ONE))
                for row in range(rows[y], rows[y + 1]):
                    ramp, then = corner, background[min(row >> shift, last_row)]
                    for column in range(columns[x], columns[x + 1]):
                        vote = (
                            np.float32(frame[row, column]) - then[min(column >> shift, last_column)]
                        )
                        vote = trust * min(max(slope * (vote - middle), -ONE), ONE)
                        out[row, column] |= np.uint8(255 * (vote + ramp > 0))
                        ramp += across
                    corner += down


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
