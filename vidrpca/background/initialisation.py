"""Background initialisation, from frames that may all have objects in them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from vidrpca.background.selection.ghosts import ghost_test
from vidrpca.background.selection.illumination import TextureComparison
from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.imaging.filters import (
    contrast,
    dilate,
    distance,
    erode,
    halved_picture,
    local_mean,
    replaced,
    resize,
)
from vidrpca.imaging.median import observed_median

AGREEMENT = 5.0
"""Grey levels within which two frames show the same thing, above the noise."""
NOISE_MARGIN = 1.4
GHOST_THRESHOLDS = (3.0, 1.5)
"""The ghost test runs on differences above each of these, in tolerances: strong ones first."""
NARROW = 3
"""The radius, at half size, below which the mode does not overrule the median."""
NEIGHBOURHOOD = 9
"""The side, at half size, of the square in which a frame must be clear to show its centre."""
CLEAR = 0.55
"""If no frame agrees with the scene better than this, all of them count, as in a plain median."""
SEEN = 0.2
"""An earlier background is kept where this share of the frames show it."""


def initial_background(pictures: Sequence[Array], earlier: Array | None) -> tuple[Array, Array]:
    """The (3, h, w) background, and where each picture shows it: bool (n, h, w).

    The pictures are in order of time, forwards or backwards.

    It is the median of the pictures that show each place. The mode says which those are, unless
    the ghost test prefers a rarer value, or an `earlier` background has often been seen there.
    """
    brightest = max(pictures, key=lambda picture: float(np.median(picture[0, ::4, ::4])))
    evened = [TextureComparison(p, brightest).relit(p, undo=True) for p in pictures]
    small = np.stack([halved_picture(picture) for picture in evened])
    tolerance = float(AGREEMENT * contrast(brightest) + NOISE_MARGIN * _noise(small))
    median = _median(small, np.ones((len(small), 1, 1), bool))
    support, likeness = _support(small, tolerance)
    votes = np.stack([local_mean(frame, 5) for frame in support + likeness])
    mode = np.take_along_axis(small, votes.argmax(axis=0)[None, None], axis=0)[0]
    differs = (distance(mode, median) > tolerance).view(np.uint8)
    scene = replaced(median, mode, dilate(erode(differs, NARROW), 3 * NARROW) > 0)
    settled = np.zeros(median.shape[1:], bool)
    if earlier is not None:
        earlier = halved_picture(earlier)
        settled = dilate(_showing(small, earlier, tolerance).mean(axis=0), 1) >= SEEN
        scene = replaced(scene, earlier, settled)
    commonest = scene
    for threshold in GHOST_THRESHOLDS:
        shown = _showing(small, scene, tolerance)
        before, after = (np.logical_or.accumulate(way) for way in (shown, shown[::-1]))
        # What was seen both before and after is no ghost: the rarer value came and went.
        for rival, votes, recurs in zip(small, support, before & after[::-1], strict=True):
            # A rival must have been seen twice. Sharp edges seldom agree, so nearby will do.
            candidates = (dilate(votes, NARROW) > 0.4) & ~recurs & ~settled
            candidates &= distance(rival, scene) > threshold * tolerance
            scene = replaced(scene, rival, ghost_test(rival, scene, candidates).ghosts)
    rare = distance(scene, median) > tolerance
    certain = dilate(erode(rare.view(np.uint8), NARROW - 1), NARROW - 1) > 0
    certain |= distance(scene, commonest) > tolerance
    observed = _observed(small, scene, rare, certain, tolerance, brightest.shape)
    return _median(evened, observed), observed


def _showing(small: Array, scene: Array, tolerance: float) -> Array:
    return np.stack([local_mean(distance(picture, scene), 3) < tolerance for picture in small])


def _agreement(apart: Array, tolerance: float) -> Array:
    return 1 / (1 + (apart / tolerance) ** 2)


def _median(pictures: Sequence[Array] | Array, observed: Array) -> Array:
    return np.stack([observed_median([p[c] for p in pictures], observed) for c in range(3)])


def _observed(
    small: Array,
    scene: Array,
    rare: Array,
    certain: Array,
    tolerance: float,
    shape: tuple[int, ...],
) -> Array:
    """Where each picture is clear all around. At `rare` pixels it must agree there too.

    Unless the scene is `certain`, all pictures count where none is clear.
    """
    votes = np.stack(
        [
            local_mean(_agreement(apart, tolerance), NEIGHBOURHOOD)
            * np.where(rare, _agreement(local_mean(apart, 3), tolerance), 1)
            for apart in (distance(picture, scene) for picture in small)
        ]
    )
    best = votes.max(axis=0)
    needed = np.where(certain, best / 2, 2 * (best - CLEAR))
    leads = np.stack([resize(lead, shape) for lead in votes - needed])
    return leads >= np.minimum(leads.max(axis=0), 0)


def _noise(small: Array) -> float:
    """The distance between frames where nothing changed. A crowd makes most of them larger."""
    steps = [local_mean(distance(a, b), 5)[::4, ::4] for a, b in pairwise(small)]
    return float(np.sort(steps, axis=None)[np.size(steps) // 8]) if steps else 0.0


def _support(small: Array, tolerance: float) -> tuple[Array, Array]:
    """For each frame and place, how many other frames show the same there, and something like it.

    The second decides on water and among leaves, where no two frames are the same.
    """
    support = np.zeros((len(small), 2, *small.shape[2:]), np.float32)
    for i in range(len(small)):
        for j in range(i):
            _vote(local_mean(distance(small[i], small[j]), 3), tolerance, support[i], support[j])
    return support[:, 0], support[:, 1]


@kernel
def _vote(apart: Array, tolerance: float, first: Array, second: Array) -> None:
    for y in range(apart.shape[0]):
        for x in range(apart.shape[1]):
            vote = min(max(2 - 2 * apart[y, x] / tolerance, 0.0), 1.0)
            first[0, y, x] += vote
            second[0, y, x] += vote
        for x in range(apart.shape[1]):
            vote = 0.2 * max(1 - apart[y, x] / (8 * tolerance), 0.0)
            first[1, y, x] += vote
            second[1, y, x] += vote
