"""Finds a view again from any position, by ORB features and RANSAC."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.core.frames import Array

FEATURES = 200
LEAST_MATCHES = 12
DISTINCT = 0.8
"""Lowe's ratio: the best match's distance over the second best's."""
TRIED = 3
"""So many views, those with the most matches, are fitted."""


class Features(NamedTuple):
    points: Array
    descriptors: Array

    @classmethod
    def of(cls, texture: Array) -> Features:
        orb = cv2.ORB.create(FEATURES, nlevels=3, edgeThreshold=15, patchSize=21, fastThreshold=12)
        keypoints, descriptors = orb.detectAndCompute(texture, None)
        points = np.array([keypoint.pt for keypoint in keypoints], np.float32)
        return cls(points, descriptors if len(points) else np.empty((0, 32), np.uint8))


def recognise(features: Features, known: Sequence[Features]) -> list[tuple[int, Array]]:
    """The likeliest of the `known` views, each with the homography onto it. Some may be wrong."""
    matches = [_matches(features, other) for other in known]
    found = []
    for i in np.argsort([-len(ours) for ours, _ in matches], kind="stable")[:TRIED].tolist():
        if len(matches[i][0]) >= LEAST_MATCHES:
            homography, agree = cv2.findHomography(
                matches[i][0], matches[i][1], cv2.RANSAC, 2.5, maxIters=300
            )
            if homography is not None and agree.sum() >= LEAST_MATCHES:
                found.append((i, homography))
    return found


def _matches(ours: Features, theirs: Features) -> tuple[Array, Array]:
    if min(len(ours.points), len(theirs.points)) < LEAST_MATCHES:
        return ours.points[:0], theirs.points[:0]
    distances, nearest = cv2.batchDistance(
        ours.descriptors, theirs.descriptors, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    distinct = distances[:, 0] < DISTINCT * distances[:, 1]
    return ours.points[distinct], theirs.points[np.asarray(nearest, np.intp)[distinct, 0]]
