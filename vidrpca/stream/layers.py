"""The full-size pictures that are made from a frame, its background and its mask."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.core.frames import Array, Box, Frame, Layer, Planes
from vidrpca.imaging.boxes import enclosing, inside, scaled_box
from vidrpca.imaging.filters import resize
from vidrpca.solvers import Decomposition
from vidrpca.solvers.devices.protocol import Device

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
                where = resize(where, shape)
            cv2.copyTo(source[area], where, target[area])
    return under


def residual(frame: Frame, background: Planes, *, signed: bool) -> Planes:
    """D − L, or its size drawn on black."""
    if signed:
        return tuple(d - b for d, b in zip(as_floats(frame.planes), background, strict=True))
    first = cv2.absdiff(frame.planes[0], background[0])
    return (cv2.add(first, (frame.layout.black[0],) * 4), *black_like(frame)[1:])


def solved_layer(
    name: Layer, result: Decomposition, frame: Frame, device: Device, *, unrounded: bool
) -> Array:
    """One layer of an exact window, as (frames, samples) in main memory: L, L + S, or S.

    A rounded S is drawn on black. `frame` is any of the window's.
    """
    xp, shape = device.xp, result.low_rank.shape
    dtype = np.dtype(np.float32) if unrounded else frame.planes[0].dtype
    black = xp.empty(shape[0], np.float32)
    for plane, value in zip(as_planes(black, frame), frame.layout.black, strict=True):
        plane[...] = value
    stack = xp.empty(shape[::-1], dtype)
    for rows in device.blocks(shape):
        values = result.low_rank[rows]
        if name == "denoised":
            values = values + result.sparse[rows]
        elif name == "foreground":
            values = result.sparse[rows]
            values = values if unrounded else black[rows, None] + _drawn(values, rows, frame)
        if dtype.kind == "u":
            values = xp.rint(values.clip(0, 256**dtype.itemsize - 1))
        stack[:, rows] = values.T
    return device.to_host(stack)


def _drawn(sparse: Array, rows: slice, frame: Frame) -> Array:
    """|S|. Chroma, which follows the first plane, keeps its sign: there it is a hue."""
    drawn = abs(sparse)
    chroma = slice(max(frame.planes[0].size - rows.start, 0), None)
    drawn[chroma] = sparse[chroma]
    return drawn


def as_planes(samples: Array, like: Frame) -> Planes:
    """Views of a frame's samples, shaped like its planes."""
    ends = np.cumsum([plane.size for plane in like.planes]).tolist()
    return tuple(
        samples[end - plane.size : end].reshape(plane.shape)
        for plane, end in zip(like.planes, ends, strict=True)
    )
