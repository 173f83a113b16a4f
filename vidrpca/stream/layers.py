"""The full-size pictures that are made from a frame, its background and its mask."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.detect.pictures import stretched
from vidrpca.frames import Array, Box, Frame, Planes


def black_like(frame: Frame) -> Planes:
    pairs = zip(frame.planes, frame.layout.black, strict=True)
    return tuple(np.full(plane.shape, black, plane.dtype) for plane, black in pairs)


def as_floats(planes: Planes) -> Planes:
    return tuple(plane.astype(np.float32, copy=False) for plane in planes)


def pasted(under: Planes, over: Planes, mask: Array, boxes: Sequence[Box]) -> Planes:
    """`under`, changed in place to show `over` inside the mask, all of which lies in `boxes`."""
    for target, source in zip(under, over, strict=True):
        for box in boxes:
            area = _area_in(source, box, mask.shape)
            inside = mask[box.y : box.y + box.height, box.x : box.x + box.width]
            inside = stretched(inside, source[area].shape[:2])
            target[area] = cv2.copyTo(source[area], inside, target[area].copy())
    return under


def residual(frame: Frame, background: Planes, *, signed: bool) -> Planes:
    """D − L, or its size drawn on black."""
    if signed:
        return tuple(d - b for d, b in zip(as_floats(frame.planes), background, strict=True))
    first = cv2.absdiff(frame.planes[0], background[0])
    return (cv2.add(first, (frame.layout.black[0],) * 4), *black_like(frame)[1:])


def _area_in(plane: Array, box: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The box in a plane that may be subsampled, rounded outwards."""
    (height, width), (rows, columns) = shape, plane.shape[:2]
    return (
        slice(box.y * rows // height, -(-(box.y + box.height) * rows // height)),
        slice(box.x * columns // width, -(-(box.x + box.width) * columns // width)),
    )
