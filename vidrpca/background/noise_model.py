"""How far each pixel strays from its background when nothing covers it: noise, leaves, water."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.imaging.filters import grown, local_mean, local_means, stretched

SIGHTINGS = 40.0
"""How many uncovered frames the spread is averaged over."""
QUARTILE_TO_MEAN = 2.2


class Spread:
    """The mean size of the residual in luma, and in both chroma channels together."""

    def __init__(self, residuals: Sequence[Array], picture: Array) -> None:
        """A first estimate from residuals, on any grid, that objects may cover most of the time."""
        shape = picture.shape
        guess = np.reshape([_grain(picture[0]), _grain(picture[1]) + _grain(picture[2])], (2, 1, 1))
        if len(residuals) > 3:
            # A crowd inflates the residuals' quartile less than their steps'; a parked car, more.
            stack = np.stack(residuals, axis=-1)
            guess = np.minimum(_quartile(stack), _quartile(np.diff(stack))) * QUARTILE_TO_MEAN
        self._mean = np.stack([stretched(cv2.medianBlur(plane, 5), shape) for plane in guess])
        self._sightings = np.full(shape[1:], 2 if len(residuals) > 3 else 0.3, np.float32)
        self._publish()

    def add(self, picture: Array, background: Array, ignored: Array) -> None:
        _average(picture, background, ignored, self._mean, self._sightings)
        self._publish()

    def _publish(self) -> None:
        self.levels = local_means(self._mean, 3)
        for plane in self.levels:
            # A branch now and then swings further than it has been seen to.
            cv2.max(plane, grown(plane, 2) * np.float32(0.6), plane)
        calm = np.sort(self.levels[0, ::12, ::12], axis=None)
        self.noise = float(calm[len(calm) // 4])


def _grain(plane: Array) -> np.float32:
    """The spread that one picture suggests, by its finest detail."""
    detail = np.abs(plane - local_mean(plane, 3))[::4, ::4]
    return np.float32(1 + np.median(detail))


def _quartile(stack: Array) -> Array:
    sizes = np.abs(stack)
    sizes[1] += sizes[2]
    return np.sort(sizes[:2])[..., stack.shape[-1] // 4]


@kernel
def _average(picture: Array, background: Array, ignored: Array, mean: Array, seen: Array) -> None:
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            shown = np.float32(ignored[y, x] == 0)
            seen[y, x] = min(seen[y, x] + shown, np.float32(SIGHTINGS))
            rate = shown / seen[y, x]
            luma = abs(picture[0, y, x] - background[0, y, x])
            blue = abs(picture[1, y, x] - background[1, y, x])
            red = abs(picture[2, y, x] - background[2, y, x])
            mean[0, y, x] += rate * (luma - mean[0, y, x])
            mean[1, y, x] += rate * (blue + red - mean[1, y, x])
