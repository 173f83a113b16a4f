"""Water and leaves: places that keep changing, yet look the same from a distance."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.imaging.filters import (
    distance,
    halved,
    halved_picture,
    local_mean,
    local_means,
    stretched,
)

AFAR = 7
"""The side, at half size, of the patch that is averaged to see a place from a distance."""
CANCELLED = 0.35
"""The share of a patch's differences that may be left in its average."""
RIPPLE = 10.0
"""Grey levels below which a patch's differences are mere noise."""
SIGHTINGS = 6


class Unrest:
    """Without this, a surface that starts to ripple would be one object, and never be learnt."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._share = halved(np.zeros(shape[1:], np.float32))

    def excuse(self, changed: Array, picture: Array, background: Array, stirred: Array) -> None:
        """Add a frame that is `stirred` grey levels from the one before, and clear its unrest."""
        nearby = local_mean(halved(distance(picture, background)), AFAR)
        residual = local_means(halved_picture(picture) - halved_picture(background), AFAR)
        left = distance(residual, np.zeros_like(residual))
        stirring = (nearby > RIPPLE) & (local_mean(halved(stirred), AFAR) > nearby / 2)
        self._share += ((stirring & (left < CANCELLED * nearby)) - self._share) / SIGHTINGS
        restless = (self._share > 0.45) & (left < 1.7 * CANCELLED * nearby)
        if restless.any():
            changed[stretched(local_mean(restless.astype(np.float32), 5), picture.shape) > 0.5] = 0
