"""The full-size pictures that are made from a frame, its background and its mask."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box, Frame, Planes
from vidrpca.imaging.boxes import enclosing, inside, scaled_box
from vidrpca.imaging.filters import stretched

CALL_PIXELS = 40_000
"""What one more box costs in calls, as pixels that could be copied in that time."""


def black_like(frame: Frame) -> Planes:
    pairs = zip(frame.planes, frame.layout.black, strict=True)
    return tuple(np.full(plane.shape, black, plane.dtype) for plane, black in pairs)


def as_floats(planes: Planes) -> Planes:
    return tuple(plane.astype(np.float32, copy=False) for plane in planes)


def pasted(under: Planes, over: Planes, mask: Array, boxes: Sequence[Box]) -> Planes:
    """`under`, changed in place to show `over` inside the mask, all of which lies in `boxes`."""
    whole = enclosing(*boxes)
    if whole.width * whole.height < sum(box.width * box.height + CALL_PIXELS for box in boxes):
        boxes = [whole]
    for box in boxes:
        where = mask[inside(box)]
        for target, source in zip(under, over, strict=True):
            area = inside(scaled_box(box, mask.shape, source.shape))
            if where.shape != (shape := target[area].shape[:2]):
                where = stretched(where, shape)
            cv2.copyTo(source[area], where, target[area])
    return under


def residual(frame: Frame, background: Planes, *, signed: bool) -> Planes:
    """D − L, or its size drawn on black."""
    if signed:
        return tuple(d - b for d, b in zip(as_floats(frame.planes), background, strict=True))
    first = cv2.absdiff(frame.planes[0], background[0])
    return (cv2.add(first, (frame.layout.black[0],) * 4), *black_like(frame)[1:])
