"""Shadows and reflections: what differs from the background, joins an object, and is none."""

import numpy as np

from vidrpca.background.statistics import BackgroundStats
from vidrpca.core.frames import Array
from vidrpca.imaging.filters import DARK, contrast, dilate, local_mean, touching

FLOOR, SHARE, DEVIATIONS = 2.0, 0.03, 2.5
"""A trace differs by more than the sum: grey levels, a share of the light, and deviations."""
DEEPEST = 0.3
"""The least share of the light that a shadow leaves."""


def find_traces(picture: Array, stats: BackgroundStats, objects: Array) -> tuple[Array, Array]:
    """The shadows, and all traces, as regions. Both may overlap the region `objects`."""
    then = np.abs(stats.background[0]) + np.float32(DARK)
    change = local_mean(picture[0] - stats.background[0], 3)
    tolerance = FLOOR * contrast(stats.background) + SHARE * then + DEVIATIONS * stats.deviation[0]
    seeds = dilate(objects, 2)
    differs = np.abs(change) > tolerance
    traces = touching(differs.view(np.uint8), seeds)
    darker = differs & (change < 0) & (change > (DEEPEST - 1) * then)
    # Any dark object has a blurred rim, which is too thin to be a shadow.
    beside = (darker > dilate(objects, 1)).view(np.uint8)
    return dilate(touching(beside, dilate(seeds, 1)), 1) & darker, traces
