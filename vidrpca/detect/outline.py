"""Objects found in the small picture, drawn at the frame's own size."""

from collections.abc import Sequence

import numpy as np

from vidrpca.detect.pictures import stretched
from vidrpca.detect.regions import inside
from vidrpca.frames import Array, Box


def scaled_box(box: Box, old: tuple[int, ...], new: tuple[int, ...]) -> Box:
    """A box of a plane of shape `old`, in a plane of shape `new`, rounded outwards."""
    left, top = box.x * new[1] // old[1], box.y * new[0] // old[0]
    right = -(-(box.x + box.width) * new[1] // old[1])
    bottom = -(-(box.y + box.height) * new[0] // old[0])
    return Box(left, top, right - left, bottom - top)


def enlarged_mask(mask: Array, boxes: Sequence[Box], shape: tuple[int, int]) -> Array:
    """A mask with smooth outlines, worked out only inside the small picture's `boxes`."""
    if mask.shape == shape:
        return mask
    full = np.zeros(shape, np.uint8)
    for box in boxes:
        target = full[inside(scaled_box(box, mask.shape, shape))]
        target |= (stretched(mask[inside(box)], target.shape) > 127).view(np.uint8) * np.uint8(255)
    return full
