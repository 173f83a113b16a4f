"""Each pixel's mean absolute residual while it is background: noise, leaves and water."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.core.stored import State, Stored
from vidrpca.imaging.filters import dilate, local_mean, local_means, resize
from vidrpca.imaging.median import observed_median

HISTORY = 40.0
"""The running average's length, in columns in which the pixel was background."""
QUARTILE_TO_MEAN, MEDIAN_TO_MEAN = 2.2, 1.2


class NoiseModel(Stored):
    """`levels` is (2, h, w): the deviation of luma, and of both chroma channels together."""

    STORED = ("_mean", "_counts")

    def __init__(
        self, residuals: Sequence[Array], picture: Array, observed: Array | None = None
    ) -> None:
        """A first estimate from residuals, on any grid, that objects may cover most of the time.

        `observed` is where each is known to be background.
        """
        shape = picture.shape
        guess = np.reshape(
            [_spatial_noise(picture[0]), _spatial_noise(picture[1]) + _spatial_noise(picture[2])],
            (2, 1, 1),
        )
        if len(residuals) > 3:
            # A crowd inflates the residuals' quartile less than their steps'; a parked car, more.
            stack = np.stack(residuals, axis=-1)
            guess = np.minimum(_quartile(stack), _quartile(np.diff(stack))) * QUARTILE_TO_MEAN
            if observed is not None:
                sizes = np.abs(residuals)
                sizes[:, 1] += sizes[:, 2]
                guess = np.minimum(
                    guess,
                    [MEDIAN_TO_MEAN * observed_median(sizes[:, c], observed) for c in range(2)],
                )
        self._mean = np.stack([resize(cv2.medianBlur(plane, 5), shape) for plane in guess])
        self._counts = np.full(shape[1:], 2 if len(residuals) > 3 else 0.3, np.float32)
        self._publish()

    def add(self, picture: Array, background: Array, ignored: Array) -> None:
        _average(picture, background, ignored, self._mean, self._counts)
        self._publish()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._publish()

    def _publish(self) -> None:
        self.levels = local_means(self._mean, 3)
        for plane in self.levels:
            # A branch now and then swings further than it has been seen to.
            cv2.max(plane, dilate(plane, 2) * np.float32(0.6), plane)
        calm = np.sort(self.levels[0, ::12, ::12], axis=None)
        self.noise = float(calm[len(calm) // 4])


def _spatial_noise(plane: Array) -> np.float32:
    """The deviation that one picture suggests, from the median of its finest detail."""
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
            visible = np.float32(ignored[y, x] == 0)
            seen[y, x] = min(seen[y, x] + visible, np.float32(HISTORY))
            rate = visible / seen[y, x]
            luma = abs(picture[0, y, x] - background[0, y, x])
            blue = abs(picture[1, y, x] - background[1, y, x])
            red = abs(picture[2, y, x] - background[2, y, x])
            mean[0, y, x] += rate * (luma - mean[0, y, x])
            mean[1, y, x] += rate * (blue + red - mean[1, y, x])
