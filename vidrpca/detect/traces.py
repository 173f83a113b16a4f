"""Shadows and reflections: what differs from the background, joins an object, and is none."""

import numpy as np

from vidrpca.background.statistics import BackgroundStats
from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, float32s, kernel
from vidrpca.imaging.filters import DARK, contrast, dilate, local_mean, touching

FLOOR, SHARE, DEVIATIONS = float32s(2.0, 0.03, 2.5)
"""A trace differs by more than the sum: grey levels, a share of the light, and deviations."""
DEEPEST = np.float32(0.3)
"""The least share of the light that a shadow leaves."""


def find_traces(residual: Array, stats: BackgroundStats, objects: Array) -> Array:
    """A region, which may overlap the region `objects`."""
    return touching(_differences(residual, stats)[0], objects)


def find_shadows(residual: Array, stats: BackgroundStats, objects: Array) -> Array:
    """Likewise."""
    darker = _differences(residual, stats)[1]
    # Any dark object has a blurred rim, which is too thin to be a shadow.
    beside = (darker > dilate(objects, 1)).view(np.uint8)
    return dilate(touching(beside, dilate(objects, 3)), 1) & darker


def _differences(residual: Array, stats: BackgroundStats) -> Array:
    change, floor = local_mean(residual[0], 3), FLOOR * contrast(stats.background)
    regions: Array = _compare(change, stats.background[0], stats.deviation[0], floor)
    return regions


@kernel
def _compare(change: Array, background: Array, deviation: Array, floor: Scalar) -> Array:
    """Where luma differs, and where it does as in a shadow."""
    regions = np.empty((2, *change.shape), np.uint8)
    for y in range(change.shape[0]):
        for x in range(change.shape[1]):
            then, own = abs(background[y, x]) + np.float32(DARK), change[y, x]
            differs = abs(own) > floor + SHARE * then + DEVIATIONS * deviation[y, x]
            regions[0, y, x] = differs
            regions[1, y, x] = differs & (own < 0) & (own + then > DEEPEST * then)
    return regions
