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
SAMPLES = 20


def novelty(regions: Regions, indices: Array, picture: Array, background: Array) -> Array:
    """(2, regions): for those at `indices`, the share of their pixels whose colour the background
    lacks nearby, and their mean residual. The pictures are (channels, h, w), in any units.
    """
    return _sample(regions.starts, regions.owners, regions.bounds, indices, picture, background)


@kernel(nogil=False)
def _sample(
    starts: Array, owners: Array, bounds: Array, indices: Array, picture: Array, background: Array
) -> Array:
    channels, height, width = picture.shape
    sums = np.zeros((3, len(bounds)))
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
            residual, luma, found = ZERO, np.float32(picture[0, y, x]), False
            left, right = np.uint64(max(x - REACH, 0)), np.uint64(min(x + REACH + 1, width))
            for c in range(channels):
                residual += abs(picture[c, y, x] - background[c, y, x]) * (2 if c else 1)
            limit = np.float32(LIKENESS * residual)
            for row in range(np.uint64(max(y - REACH, 0)), np.uint64(min(y + REACH + 1, height))):
                for column in range(left, right if not found else left):
                    apart = abs(luma - background[0, row, column])
                    if apart <= limit:
                        for c in range(1, channels):
                            apart += 2 * abs(picture[c, y, x] - background[c, row, column])
                        found |= apart <= limit
            sums[0, region] += not found
            sums[1, region] += residual
            sums[2, region] += 1
            x += steps[region]
        skips[region] = x - end
    for i in indices:
        sums[0, i], sums[1, i] = sums[0, i] / sums[2, i], sums[1, i] / sums[2, i]
    return sums
