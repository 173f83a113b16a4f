"""The frame without its objects and their traces, and with all else as it is.

A patch is the background, plus the light that the frame shows around it, plus the fine residual of
a clear place nearby, which brings grain, ripples and the flutter of leaves.
"""

import cv2
import numpy as np

from vidrpca.core.frames import Array, Planes, Split
from vidrpca.core.jit import Scalar, kernel
from vidrpca.imaging.filters import cell_starts, dilate, filled, local_mean, resize, rounding

MARGIN, FEATHER = 2, 5
"""Analysed pixels around an object that are replaced, and over which the patch then fades."""
LARGEST = 4.0
"""Deviations up to which a residual is borrowed."""
OFFSETS = np.array(
    [(dy * far, dx * far) for far in (24, 48, 80, 128) for dy, dx in ((0, 1), (0, -1))]
    + [(dy * far, dx * far) for far in (24, 48, 80, 128) for dy in (1, -1) for dx in (0, 1, -1)]
)
"""Where to borrow from, in order: rows and columns of the analysis. Water is alike along a row."""


def erased(split: Split) -> Planes:
    """The split needs its background and its traces."""
    if split.traces is None:
        return split.frame.planes
    assert split.background is not None
    traces = split.traces()
    hole = dilate(cv2.threshold(traces.changed, 0, 255, 0)[1], MARGIN + FEATHER // 2)
    cover = cv2.blur(hole, (FEATHER, FEATHER))
    clear = cover == 0
    first, *chroma = traces.residuals
    lights = [[_light(channel, clear) for channel in cv2.split(first)]]
    lights += [[np.full_like(c, cv2.mean(c, clear.view(np.uint8))[0])] for c in chroma]
    # What is livelier than usual may be something unnoticed, and is toned down.
    fine = cv2.absdiff(np.atleast_3d(first)[..., 0], lights[0][0])
    offered = cv2.max(traces.deviation, local_mean(fine, FEATHER))
    donors, patched = _donors(clear, traces.deviation, offered, OFFSETS), []
    for plane, background, channels in zip(
        split.frame.planes, split.background, lights, strict=True
    ):
        now, result = np.ascontiguousarray(plane), plane.copy()
        pixels = plane.shape[0] * plane.shape[1]
        most = np.float32(LARGEST * (pixels / cover.size) ** 0.25)  # averaging hid some grain
        flat = [p.reshape(-1) for p in (now, np.ascontiguousarray(background), result)]
        for c, light in enumerate(channels):
            _patch(
                *(p[c:] for p in flat), *np.atleast_3d(plane).shape, cover, light, traces.deviation,
                offered, most, donors, rounding(plane.dtype),
            )  # fmt: skip
        patched.append(result)
    return tuple(patched)


def _light(residual: Array, clear: Array) -> Array:
    known = clear[::2, ::2]
    if not known.any():
        return np.zeros_like(residual)
    return resize(filled(residual[::2, ::2], known, 2), clear.shape)


@kernel
def _donors(clear: Array, deviation: Array, offered: Array, offsets: Array) -> Array:
    """For each hidden place, the first offset to a clear one that is as restless; or the best."""
    height, width = clear.shape
    donors = np.zeros((height, width, 2), np.int16)
    for y in range(height):
        for x in range(width):
            if clear[y, x]:
                continue
            best = 1e9
            for i in range(len(offsets)):
                v, u = y + offsets[i, 0], x + offsets[i, 1]
                if 0 <= v < height - 1 and 0 <= u < width - 1 and clear[v, u]:
                    ratio = (offered[v, u] + 1e-30) / (deviation[y, x] + 1e-30)
                    unlike = max(ratio, 1 / ratio)
                    if unlike < best:
                        best, donors[y, x, 0], donors[y, x, 1] = unlike, v - y, u - x
                    if best < 1.6:
                        break
    return donors


@kernel
def _patch(
    frame: Array, background: Array, result: Array, height: int, width: int, channels: int,
    cover: Array, light: Array, deviation: Array, offered: Array, largest: Scalar, donors: Array,
    limits: Array,
) -> None:  # fmt: skip
    """One channel of three flat planes, a cell of the analysis at a time."""
    rows, columns = cover.shape
    half, low, high = limits[0], limits[1], limits[2]
    ys, xs = cell_starts(rows, height), cell_starts(columns, width)
    for j in range(rows):
        top, bottom = np.int64(ys[j]), np.int64(ys[j + 1])
        for i in range(columns):
            if not cover[j, i]:
                continue
            left, right = np.int64(xs[i]), np.int64(xs[i + 1])
            v, u = j + donors[j, i, 0], i + donors[j, i, 1]
            dy = min(np.int64(ys[v]) - top, height - bottom)
            dx = min(np.int64(xs[u]) - left, width - right)
            ratio = deviation[j, i] / (offered[v, u] + 1e-30)
            gain, most = np.float32(min(ratio, 1.5) * (v != j or u != i)), largest * deviation[j, i]
            share, here, there = np.float32(cover[j, i] / 255), light[j, i], light[v, u]
            for y in range(top, bottom):
                for x in range(left, right):
                    own = np.uint64((y * width + x) * channels)
                    far = np.uint64(((y + dy) * width + x + dx) * channels)
                    now, fine = (
                        np.float32(frame[own]),
                        np.float32(frame[far]) - np.float32(background[far]),
                    )
                    patch = (
                        np.float32(background[own])
                        + here
                        + min(max(gain * (fine - there), -most), most)
                    )
                    result[own] = min(max(now + share * (patch - now) + half, low), high)
