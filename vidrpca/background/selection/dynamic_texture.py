"""Dynamic background, such as water and leaves: residuals that keep changing, and average out."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.stored import Stored
from vidrpca.imaging.filters import (
    distance,
    halved,
    halved_picture,
    local_mean,
    local_means,
    resize,
)

PATCH_SIDE = 7
"""The side, at half size, of the patch over which the residual is averaged."""
CANCELLED = 0.35
"""The share of a patch's differences that may be left in its average."""
RIPPLE = 10.0
"""Grey levels below which a patch's differences are mere noise."""
HISTORY = 6


class DynamicTexture(Stored):
    """Without this, a surface that starts to ripple would be one object, and never be learnt."""

    STORED = ("_share",)

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._share = halved(np.zeros(shape[1:], np.float32))

    def suppress(
        self, changed: Array, picture: Array, background: Array, frame_difference: Array
    ) -> None:
        """Update the map of dynamic texture, and clear it from `changed`, in place."""
        nearby = local_mean(halved(distance(picture, background)), PATCH_SIDE)
        residual = local_means(halved_picture(picture) - halved_picture(background), PATCH_SIDE)
        left = distance(residual, np.zeros_like(residual))
        moving = (nearby > RIPPLE) & (local_mean(halved(frame_difference), PATCH_SIDE) > nearby / 2)
        self._share += ((moving & (left < CANCELLED * nearby)) - self._share) / HISTORY
        is_dynamic = (self._share > 0.45) & (left < 1.7 * CANCELLED * nearby)
        if is_dynamic.any():
            changed[resize(local_mean(is_dynamic.astype(np.float32), 5), picture.shape) > 0.5] = 0
