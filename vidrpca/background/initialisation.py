"""Background initialisation, from frames that may all have objects in them."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from vidrpca.background.selection.ghosts import ghost_test
from vidrpca.background.selection.illumination import TextureComparison
from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.imaging.filters import (
    contrast,
    disc,
    distance,
    halved_picture,
    local_mean,
    replaced,
    resize,
)

AGREEMENT = 5.0
"""Grey levels within which two frames show the same thing, above the noise."""
NOISE_MARGIN = 1.4
GHOST_THRESHOLDS = (3.0, 1.5)
"""The ghost test runs on differences above each of these, in tolerances: strong ones first."""


def initial_background(pictures: Sequence[Array]) -> tuple[Array, Array]:
    """The (3, h, w) background, lit as the first picture is, and the pictures' (n, h, w) weights.

    Each pixel takes the mode of the pictures, unless the ghost test prefers a rarer value.
    """
    evened = [TextureComparison(p, pictures[0]).relit(p, undo=True) for p in pictures]
    small = np.stack([halved_picture(picture) for picture in evened])
    tolerance = float(AGREEMENT * contrast(pictures[0]) + NOISE_MARGIN * _noise(small))
    support, likeness = _support(small, tolerance)
    best = np.stack([local_mean(votes, 5) for votes in support + likeness]).argmax(axis=0)
    scene = np.take_along_axis(small, best[None, None], axis=0)[0]
    for threshold in GHOST_THRESHOLDS:
        for picture, votes in zip(small, support, strict=True):
            candidates = (distance(picture, scene) > threshold * tolerance) & (votes > 0.4)
            scene = replaced(scene, picture, ghost_test(picture, scene, candidates).ghosts)
    misfits = [cv2.dilate(local_mean(distance(s, scene), 3), disc(1)) for s in small]
    closeness = (1 + (np.stack(misfits) / tolerance) ** 2) ** -3
    weights = np.stack([resize(w, evened[0].shape) for w in closeness / closeness.sum(axis=0)])
    total = np.zeros_like(evened[0])
    for weight, picture in zip(weights, evened, strict=True):
        total += weight * picture
    return total, weights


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
