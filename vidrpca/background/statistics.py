"""The statistics of the residual D − L, learnt by selective update."""

from collections.abc import Sequence
from typing import NamedTuple

from vidrpca.background.noise_model import NoiseModel
from vidrpca.background.selection.changes import changed_regions, with_margin
from vidrpca.background.shadows import ShadowModel
from vidrpca.core.frames import Array
from vidrpca.core.stored import Stored


class BackgroundStats(NamedTuple):
    """All that the detector compares a picture with."""

    background: Array
    """(3, h, w)."""
    deviation: Array
    """(2, h, w): each pixel's mean absolute residual in luma and in chroma, in grey levels."""
    noise: float
    """The lower quartile of luma's deviation, which is the sensor's and the codec's noise."""
    shadow: float
    """The share of the light that a shadow may take."""


class ResidualModel(Stored):
    """Serves the online model and the exact path, whose backgrounds come from different solves."""

    STORED = ("_noise", "_shadows")

    def __init__(
        self,
        residuals: Sequence[Array],
        picture: Array,
        sensitivity: float,
        observed: Array | None = None,
    ) -> None:
        self._sensitivity = sensitivity
        self._noise, self._shadows = NoiseModel(residuals, picture, observed), ShadowModel()

    def stats(self, background: Array) -> BackgroundStats:
        noise = self._noise
        return BackgroundStats(background, noise.levels, noise.noise, self._shadows.depth)

    def changes(self, picture: Array, background: Array, frame_difference: Array) -> Array:
        """The update mask: uint8 (h, w), non-zero where the background is hidden or relit."""
        return changed_regions(
            picture, background, self._noise.levels, frame_difference, self._sensitivity
        )

    def update(self, picture: Array, background: Array, changed: Array, *, shadows: bool) -> None:
        """Learn the noise away from the changes, and the depth of shadows if asked to."""
        self._noise.add(picture, background, with_margin(changed))
        if shadows:
            self._shadows.add(picture, background)
