"""The outlines of objects: trimmed in the small picture, and drawn at the frame's own size."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box
from vidrpca.core.jit import NEXT, kernel
from vidrpca.imaging.boxes import inside, scaled_box
from vidrpca.imaging.filters import pixel_distance, resize

LEAST_COVER = np.float32(0.48)
"""The share of its neighbours' difference that a pixel on an outline must have."""


def trimmed(mask: Array, boxes: Sequence[Box], picture: Array, background: Array) -> Array:
    """The mask without those pixels of its rims that hold little of the object next to them."""
    result = mask.copy()
    _trim(mask, np.array(boxes), picture, background, result)
    return result


def enlarged_mask(mask: Array, boxes: Sequence[Box], shape: tuple[int, int]) -> Array:
    """A mask with smooth outlines, worked out only inside the small picture's `boxes`."""
    if mask.shape == shape:
        return mask
    full = np.zeros(shape, np.uint8)
    for box in boxes:
        target = full[inside(scaled_box(box, mask.shape, shape))]
        part = resize(mask[inside(box)], target.shape)
        cv2.bitwise_or(target, cv2.threshold(part, 127, 255, cv2.THRESH_BINARY, part)[1], target)
    return full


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
