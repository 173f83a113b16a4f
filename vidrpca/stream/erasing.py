"""The frame without its objects and their traces, and with all else as it is.

A patch is the background, plus the light that the frame shows around it, plus the fine residual of
a clear place nearby, which brings grain, ripples and the flutter of leaves.
"""

import cv2
import numpy as np

from vidrpca.core.frames import Array, Planes, Split
from vidrpca.core.jit import Scalar, kernel
from vidrpca.imaging.filters import dilate, filled, local_mean, resize, rounding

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
    """The split needs its background, its mask and its traces."""
    if split.traces is None:
        return split.frame.planes
    assert split.background is not None and split.mask is not None
    traces = split.traces()
    shape = traces.changed.shape
    objects = cv2.resize(split.mask, shape[::-1], interpolation=cv2.INTER_AREA)
    hole = dilate(((objects | traces.changed) > 0).view(np.uint8), MARGIN + FEATHER // 2)
    cover = local_mean(hole.astype(np.float32), FEATHER)
    clear = cover < 1e-3
    pairs = list(zip(split.frame.planes, split.background, strict=True))
    residuals = [
        np.atleast_3d(resize(plane, shape) - resize(background, shape).astype(np.float32))
        for plane, background in pairs
    ]
    lights = [[_light(channel, clear) for channel in cv2.split(r)] for r in residuals]
    # What is livelier than usual may be something unnoticed, and is toned down.
    lively = local_mean(np.abs(residuals[0][..., 0] - lights[0][0]), FEATHER)
    offered = np.maximum(traces.deviation, lively)
    donors, patched = _donors(clear, traces.deviation, offered, OFFSETS), []
    for (plane, background), channels in zip(pairs, lights, strict=True):
        now, then, result = np.atleast_3d(plane, background, plane.copy())
        most = LARGEST * (now[..., 0].size / cover.size) ** 0.25  # averaging hid some of the grain
        for c, light in enumerate(channels):
            _patch(
                now[..., c], then[..., c], cover, light, traces.deviation, offered, most, donors,
                rounding(plane.dtype), result[..., c],
            )  # fmt: skip
        patched.append(result.reshape(plane.shape))
    return tuple(patched)


def _light(residual: Array, clear: Array) -> Array:
    return resize(filled(residual, clear), clear.shape) if clear.any() else np.zeros_like(residual)


@kernel
def _donors(clear: Array, deviation: Array, offered: Array, offsets: Array) -> Array:
    """For each hidden place, the first offset to a clear one that is as restless; or the best."""
    height, width = clear.shape
    donors = np.zeros((height, width, 2), np.int64)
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
    frame: Array, background: Array, cover: Array, light: Array, deviation: Array, offered: Array,
    largest: float, donors: Array, limits: Array, result: Array,
) -> None:  # fmt: skip
    (height, width), (rows, columns) = frame.shape, cover.shape
    down, across = height / rows, width / columns
    for j in range(rows):
        for i in range(columns):
            if cover[j, i] < 1e-3:
                continue
            v, u = j + donors[j, i, 0], i + donors[j, i, 1]
            dy, dx = int(donors[j, i, 0] * down), int(donors[j, i, 1] * across)
            gain: Scalar = min(deviation[j, i] / (offered[v, u] + 1e-30), 1.5) * (v != j or u != i)
            most = largest * deviation[j, i]
            for y in range(int(j * down), int((j + 1) * down + 1e-6)):
                far = min(max(y + dy, 0), height - 1)
                for x in range(int(i * across), int((i + 1) * across + 1e-6)):
                    side = min(max(x + dx, 0), width - 1)
                    fine = np.float32(frame[far, side]) - background[far, side] - light[v, u]
                    patch = background[y, x] + light[j, i] + min(max(gain * fine, -most), most)
                    value = frame[y, x] + cover[j, i] * (patch - frame[y, x]) + limits[0]
                    result[y, x] = min(max(value, limits[1]), limits[2])
