"""The picture without its noise: the background, plus the part of D − L that is not noise.

The residual is split into bands of detail, and each band is kept where it stands out of the noise
(a local Wiener filter). That keeps objects sharp, and also what no mask has: shadows and leaves.
"""

import cv2
import numpy as np

from vidrpca.core.frames import Array, Planes
from vidrpca.core.jit import kernel
from vidrpca.imaging.filters import local_mean

BANDS = 3
NEIGHBOURHOOD = 3
"""The side, at half a band's size, of the square in which its energy is measured."""
NOISE_FACTOR = 1.3
"""How many times a band's noise energy is taken for noise, since the local estimate varies."""
OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
"""A rotation of RGB that leaves the noise as it is, and gathers the picture in one channel."""


def denoised(planes: Planes, background: Planes) -> Planes:
    """Planes of the background's type."""
    return tuple(_plane(plane, scene) for plane, scene in zip(planes, background, strict=True))


def _plane(plane: Array, background: Array) -> Array:
    residual = cv2.subtract(plane, background, dtype=cv2.CV_32F)
    if plane.ndim == 2:
        signal = _signal(residual, BANDS)
    else:
        parts = [_signal(part, BANDS) for part in cv2.split(cv2.transform(residual, OPPONENTS))]
        signal = cv2.transform(cv2.merge(parts), OPPONENTS.T)
    depth = {"uint8": cv2.CV_8U, "uint16": cv2.CV_16U, "float32": cv2.CV_32F}
    return cv2.add(background, signal, dtype=depth[background.dtype.name])


def _signal(residual: Array, bands: int) -> Array:
    """The residual is used up: a new array of a frame's size costs as much as a filter."""
    if not bands:
        return residual
    size = residual.shape[1::-1]
    coarse = cv2.pyrDown(residual)
    spare = cv2.pyrUp(coarse, dstsize=size)
    energy = local_mean(_take_detail(residual, spare), NEIGHBOURHOOD)
    # Most of the picture is background, where the residual is only noise.
    step = max(len(energy) // 48, 1)
    sample = np.sort(energy[::step, ::step], axis=None)
    noise = np.float32(NOISE_FACTOR * sample[len(sample) // 2])
    signal = cv2.pyrUp(_signal(coarse, bands - 1), spare, size)
    _add_kept(residual, energy, noise, signal)
    return signal


@kernel
def _take_detail(residual: Array, smooth: Array) -> Array:
    """Leave the detail in `residual`, and give its energy at half the size."""
    height, width = residual.shape
    energy = np.zeros(((height + 1) // 2, (width + 1) // 2), np.float32)
    for y in range(height):
        row, sums = residual[y], energy[y // 2]
        share = np.float32(0.5 if y + 1 == height and height % 2 else 0.25)
        for x in range(width):
            row[x] -= smooth[y, x]
        for x in range(width // 2):
            sums[x] += share * (row[2 * x] ** 2 + row[2 * x + 1] ** 2)
        sums[-1] += share * np.float32(2 * (width % 2)) * row[-1] ** 2
    return energy


@kernel
def _add_kept(detail: Array, energy: Array, noise: float, signal: Array) -> None:
    gains = np.empty(2 * energy.shape[1], np.float32)
    for y in range(len(signal)):
        for x in range(0 if y % 2 else energy.shape[1]):
            above = max(energy[y // 2, x] - noise, np.float32(0))
            gains[2 * x] = gains[2 * x + 1] = above / (above + noise + np.float32(1e-30))
        for x in range(signal.shape[1]):
            signal[y, x] += detail[y, x] * gains[x]
