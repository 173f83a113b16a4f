"""The scene's motion between two pictures, by Lucas-Kanade at the mesh's points, and RANSAC."""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.mesh import Step, mesh

WINDOW = 11
LEAST_TEXTURE = 2e-4
"""OpenCV's `minEigThreshold`."""
TOLERANCE = 1.0
"""Analysed pixels by which a point of the scene may stray from its neighbours' motion."""
LEAST_POINTS, LEAST_SHARE = 10, 0.25
"""So many of the tracked points, and this share of them, must agree on a motion."""
EXPECTED = 4.0
"""Pixels from the guess within which a third of that share will do, as behind a passing lorry."""
SMOOTHNESS = 1.2
"""The standard deviation, in cells, over which the rest of the motion is averaged."""
STILL = 0.1
FLAT_SCENE = 0.5
"""With this share of the points on one warp, it does not matter whether the camera travels."""


def step_to(analysed: AnalysisFrame, previous: AnalysisFrame) -> Step | None:
    """From the frame before; measured once. None at a cut, or if too little can be tracked."""
    if not analysed.has_step:
        analysed.has_step = True
        if analysed.downscaler is previous.downscaler:
            guess = previous.step and previous.step.homography
            analysed.step = estimate_step(previous.texture, analysed.texture, guess)
            if analysed.step is None and guess is not None:
                analysed.step = estimate_step(previous.texture, analysed.texture)
    return analysed.step


def estimate_step(before: Array, after: Array, guess: Array | None = None) -> Step | None:
    """Between two results of `texture_of`. With no homography to `guess`, the search is wider."""
    grid = mesh(before.shape)
    points = grid.reshape(-1, 1, 2)
    if len(points) < LEAST_POINTS:
        return None
    if guess is None:
        guess, levels = np.eye(3), 4
    else:
        levels = 2
    guessed = cv2.perspectiveTransform(points, guess)
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, guessed.copy(),
        winSize=(WINDOW, WINDOW), maxLevel=levels, flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        minEigThreshold=LEAST_TEXTURE,
    )  # fmt: skip
    tracked = status.ravel() > 0
    if (homography := _homography(points[tracked], found[tracked])) is None:
        return None
    expected = cv2.perspectiveTransform(points, homography)
    field, agree = _smooth_rest((found - expected).reshape(grid.shape), tracked)
    share = LEAST_SHARE / (3 if _lengths(expected - guessed).mean() < EXPECTED else 1)
    if agree < max(LEAST_POINTS, share * np.count_nonzero(tracked)):
        return None
    moves = (found - points)[tracked]
    return Step(
        homography, np.linalg.inv(homography), field, before.shape,
        length=float(_lengths(expected - points).mean()),
        tracked=len(moves) / len(points),
        agreed=agree / len(moves),
        resting=float(np.mean(_lengths(moves) < STILL)),
        radial=_radial_share(points[tracked], moves) if agree < FLAT_SCENE * len(moves) else 0.0,
    )  # fmt: skip


def _radial_share(points: Array, moves: Array) -> float:
    """About the focus of expansion, if that is among the points: where their paths meet."""
    lengths = _lengths(moves)
    moving = lengths > TOLERANCE / 2
    if np.count_nonzero(moving) < LEAST_POINTS:
        return 0.0
    places, ways = points[moving, 0], moves[moving, 0] / lengths[moving, None]
    normals, weights = ways[:, ::-1] * (1, -1), np.ones((len(ways), 1))
    for _ in range(3):
        system = (weights * normals).T @ np.column_stack([normals, (normals * places).sum(axis=1)])
        focus = np.linalg.solve(system[:, :2] + 1e-3 * np.eye(2), system[:, 2])
        rays = places - focus
        cosines = (rays * ways).sum(axis=1) / (np.hypot(*rays.T) + 1)
        weights = cosines[:, None] ** 8
    if (np.abs(focus - places.mean(axis=0)) > 1.2 * places.std(axis=0)).any():
        return 0.0
    return float(max(np.sum(cosines > 0.95), np.sum(cosines < -0.95)) / len(moves))


def _lengths(moves: Array) -> Array:
    return np.hypot(moves[:, 0, 0], moves[:, 0, 1])


def _homography(points: Array, found: Array) -> Array | None:
    """A similarity picks the points first: a homography could straddle a lorry and the road."""
    if len(points) < LEAST_POINTS:
        return None
    similarity, _ = cv2.estimateAffinePartial2D(
        points, found, ransacReprojThreshold=2 * TOLERANCE, maxIters=200, refineIters=0
    )
    if similarity is None:
        return None
    near = _lengths(cv2.transform(points, similarity) - found) < 3 * TOLERANCE
    if np.count_nonzero(near) < LEAST_POINTS:
        return None
    homography, _ = cv2.findHomography(
        points[near], found[near], cv2.RANSAC, 0.7 * TOLERANCE, maxIters=100
    )
    return homography if homography is not None and 0.2 < np.linalg.det(homography) < 5 else None


def _smooth_rest(rest: Array, tracked: Array) -> tuple[Array, int]:
    """A smooth field through the residuals, by IRLS, and the number of points that follow it."""
    field, tracked = np.zeros_like(rest), tracked.reshape(*rest.shape[:2], 1)
    for tolerance in TOLERANCE * np.array([1, 0.7, 0.5], np.float32):
        error = ((rest - field) ** 2).sum(axis=-1, keepdims=True) / tolerance**2
        weights = tracked * np.maximum(1 - error, 0) ** 2
        sums = cv2.GaussianBlur(np.dstack([rest * weights, weights]), (0, 0), SMOOTHNESS)
        field = sums[..., :2] / (sums[..., 2:] + np.float32(0.1))
    near = ((rest - field) ** 2).sum(axis=-1, keepdims=True) < TOLERANCE**2
    return field, int(np.count_nonzero(tracked & near))
