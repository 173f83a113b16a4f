"""How much of a region is unlike the background around it.

Swaying leaves, waves and a clock's next digit only move colours about that are already there.
"""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ZERO, kernel
from vidrpca.imaging.labelling import NO_REGION, Regions

REACH = 6
"""Pixels within which the background is searched for a pixel's colour."""
LIKENESS = 0.3
"""A colour is found if it is nearer than this share of the pixel's residual."""
SAMPLES = 32


def novelty(regions: Regions, indices: Array, picture: Array, background: Array) -> Array:
    """(2, regions): for those at `indices`, the share of their pixels whose colour the background
    lacks nearby, and their mean residual. The pictures are float32 (channels, h, w), in any units.
    """
    return _sample(regions.starts, regions.owners, regions.bounds, indices, picture, background)


@kernel(nogil=False)
def _sample(
    starts: Array, owners: Array, bounds: Array, indices: Array, picture: Array, background: Array
) -> Array:
    channels, height, width = picture.shape
    sums, apart = np.zeros((3, len(bounds))), np.empty(2 * REACH + 1, np.float32)
    steps, skips = np.zeros(len(bounds), np.int64), np.empty(len(bounds), np.int64)
    for i in indices:
        steps[i] = bounds[i, 4] // SAMPLES + 1
        skips[i] = steps[i] // 2
    for span in range(len(owners)):
        region = owners[span]
        if region == NO_REGION or not steps[region]:
            continue
        y, start = starts[span] // (width + 2) - 1, starts[span] % (width + 2) - 1
        x, end = start + skips[region], start + starts[span + 1] - starts[span]
        while x < end:
            residual, left, found = ZERO, max(x - REACH, 0), 0
            size = min(x + REACH + 1, width) - left
            for c in range(channels):
                residual += abs(picture[c, y, x] - background[c, y, x]) * (2 if c else 1)
            for row in range(max(y - REACH, 0), min(y + REACH + 1, height)):
                for i in range(size):
                    apart[i] = 0
                for c in range(channels):
                    value, weight = picture[c, y, x], np.float32(2 if c else 1)
                    around = background[c, row, left:]
                    for i in range(size):
                        apart[i] += weight * abs(value - around[i])
                for i in range(size):
                    found += apart[i] <= LIKENESS * residual
                if found:
                    break
            sums[0, region] += not found
            sums[1, region] += residual
            sums[2, region] += 1
            x += steps[region]
        skips[region] = x - end
    for i in indices:
        sums[0, i], sums[1, i] = sums[0, i] / sums[2, i], sums[1, i] / sums[2, i]
    return sums
