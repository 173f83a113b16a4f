"""Objects found in the small picture, drawn at the frame's own size."""

from collections.abc import Sequence

import numpy as np

from vidrpca.detect.pictures import stretched
from vidrpca.frames import Array, Box


def enlarged_box(box: Box, small: tuple[int, ...], full: tuple[int, ...]) -> Box:
    left, top = box.x * full[1] // small[1], box.y * full[0] // small[0]
    right = -(-(box.x + box.width) * full[1] // small[1])
    bottom = -(-(box.y + box.height) * full[0] // small[0])
    return Box(left, top, right - left, bottom - top)


def enlarged_mask(mask: Array, boxes: Sequence[Box], shape: tuple[int, int]) -> Array:
    """A mask with smooth outlines, worked out only inside the small picture's `boxes`."""
    if mask.shape == shape:
        return mask
    full = np.zeros(shape, np.uint8)
    for box in boxes:
        x, y, width, height = enlarged_box(box, mask.shape, shape)
        part = stretched(
            mask[box.y : box.y + box.height, box.x : box.x + box.width], (height, width)
        )
        full[y : y + height, x : x + width] |= (part > 127).view(np.uint8) * np.uint8(255)
    return full
