"""A frame's regions of change at two scales, each described for the tracker."""

from typing import NamedTuple

import numpy as np

from vidrpca.background.statistics import BackgroundStats
from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.detect.novelty import novelty
from vidrpca.detect.scores.spots import Spots
from vidrpca.detect.tracks import REGION
from vidrpca.imaging.labelling import CLOSING, Regions

SEED_THRESHOLDS = (0.56, 0.8)
"""The scores that some pixel of a region must reach to carry a track on, and to start one."""
SPOT_SEED_THRESHOLD = 0.3
"""The same for a spot. Any spot may carry a track on."""
LEAST_AREA = 14
"""Analysed pixels. Smaller regions are left to the finer scale."""
THINNEST, SUPPORT_A_PIXEL = 2.8, 8.0
"""Rain and noise are thin. Each analysed pixel of mean width beyond this supports a region."""
LARGE = 0.05
"""The share of the picture at which a region is half novel by its size alone."""
SURROUNDINGS = 10.0
"""Analysed pixels around a region that count towards its place's deviation."""
STANDS_OUT = 10.0
"""The residual, in those deviations, from which a region is more than its place's sway."""
MOST_SPOTS = 2000
"""In a frame; beyond this, only the strongest are tracked."""


class Candidates(NamedTuple):
    regions: Regions
    indices: Array
    """Those of the regions that are worth tracking."""
    features: Array
    """A REGION for each of those."""


def region_candidates(scores: Array, picture: Array, stats: BackgroundStats) -> Candidates | None:
    regions = Regions.of(scores)
    wanted = (regions.bounds[:, 4] >= LEAST_AREA) & (regions.peaks >= SEED_THRESHOLDS[0])
    if not len(indices := wanted.nonzero()[0]):
        return None
    features = np.empty(len(indices), REGION)
    _describe_regions(
        regions.bounds, regions.peaks, novelty(regions, indices, picture, stats.background),
        indices, stats.deviation[0], stats.noise + 1, features,
    )  # fmt: skip
    return Candidates(regions, indices, features)


def spot_candidates(spots: Spots, zoom: float, objects: Array) -> Candidates | None:
    """Those not explained by the larger `objects`, which are rows of `Regions.bounds`.

    `zoom` is the size of the spots' pictures over the analysis size.
    """
    regions = Regions.of(spots.scores, CLOSING)
    # An object near the least area is a region in one frame and a spot in the next.
    objects = objects[objects[:, 4] >= 3 * LEAST_AREA]
    wanted = _apart(regions.bounds, zoom, objects)
    if not len(indices := wanted.nonzero()[0]):
        return None
    if len(indices) > MOST_SPOTS:
        indices = indices[np.argsort(-regions.peaks[indices], kind="stable")[:MOST_SPOTS]]
    features = np.empty(len(indices), REGION)
    novelties = novelty(regions, indices, spots.picture[None], spots.background[None])
    _describe_spots(
        regions.bounds, regions.peaks, novelties, indices, regions.shape, zoom, spots.sway,
        features,
    )  # fmt: skip
    return Candidates(regions, indices, features)


def uncovered(spots: Regions, large: Regions, chosen: Array) -> Array:
    """For each spot, whether it is something else than one of the `chosen` large regions."""
    zoom = spots.shape[1] / large.shape[1]
    return _apart(spots.bounds, zoom, large.bounds[chosen])


@kernel(nogil=False)
def _describe_regions(
    bounds: Array, peaks: Array, novelties: Array, indices: Array, deviation: Array,
    calm: float, features: Array,
) -> None:  # fmt: skip
    (height, width), side = deviation.shape, 6
    for k in range(len(indices)):
        i, region = indices[k], features[k]
        box = region.box
        for j in range(4):
            box[j] = bounds[i, j]
        across, down, around = box[2] - box[0], box[3] - box[1], 1e-6
        region.area, region.strength = bounds[i, 4], (peaks[i] + 1) / (SEED_THRESHOLDS[1] + 1)
        region.support = SUPPORT_A_PIXEL * (region.area / max(across, down) - THINNEST)
        for v in range(side):
            y = int(box[1] - SURROUNDINGS + (down + 2 * SURROUNDINGS) * (v + 0.5) / side)
            for u in range(side):
                x = int(box[0] - SURROUNDINGS + (across + 2 * SURROUNDINGS) * (u + 0.5) / side)
                around += deviation[min(max(y, 0), height - 1), min(max(x, 0), width - 1)] / side**2
        ordinary = min(max(2 - novelties[1, i] / around / STANDS_OUT, 0.0), 1.0)
        region.sway = min(max(around / calm - 1, 0.0), 1.0) * ordinary
        by_size = region.area / (region.area + LARGE * deviation.size)
        region.novelty = novelties[0, i] + (1 - novelties[0, i]) * by_size


@kernel(nogil=False)
def _describe_spots(
    bounds: Array, peaks: Array, novelties: Array, indices: Array, shape: tuple[int, int],
    zoom: float, sway: Array, features: Array,
) -> None:  # fmt: skip
    for k in range(len(indices)):
        i, spot = indices[k], features[k]
        for j in range(4):
            spot.box[j] = bounds[i, j] / zoom
        spot.area, spot.strength = (
            bounds[i, 4] / zoom**2,
            (peaks[i] + 1) / (SPOT_SEED_THRESHOLD + 1),
        )
        y = (bounds[i, 1] + bounds[i, 3] - 1) * sway.shape[0] // (2 * shape[0])
        x = (bounds[i, 0] + bounds[i, 2] - 1) * sway.shape[1] // (2 * shape[1])
        spot.novelty, spot.sway, spot.support = novelties[0, i], sway[y, x], 0.0


@kernel(nogil=False)
def _apart(bounds: Array, zoom: float, objects: Array) -> Array:
    """Whether each spot's box is clear of those of all `objects`."""
    apart = np.empty(len(bounds), np.bool_)
    for i in range(len(bounds)):
        apart[i] = True
        for j in range(len(objects)):
            box = objects[j]
            gap = max(box[0] - bounds[i, 2] / zoom, bounds[i, 0] / zoom - box[2])
            apart[i] &= max(gap, box[1] - bounds[i, 3] / zoom, bounds[i, 1] / zoom - box[3]) > 0
    return apart
