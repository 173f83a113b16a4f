"""Registration: a similarity transform from Lucas-Kanade on textured patches, and RANSAC."""

from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.camera.coarse_alignment import CoarseAligner
from vidrpca.core.frames import Array
from vidrpca.core.jit import ZERO, kernel
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.filters import contrast
from vidrpca.imaging.warps import IDENTITY, displacement

RADIUS = 5
SIDE = 2 * RADIUS + 1
GRID = 9
"""One patch comes from each cell of a grid, so that no one object holds most of them."""
LEAST_TEXTURE = 3.0
"""Mean squared gradient in a patch's weaker direction."""
LEAST_CORRELATION = 0.75
LEAST_PATCHES = 5
STILL = 0.2
"""Pixels that a patch may seem to move by noise alone."""
STILL_SHARE = 0.4
"""This share of the found patches at rest proves a still camera: the rest are on objects."""
STILL_PATCHES = 15
"""So do this many, which is more than burnt-in text holds, even beside a large object."""
LEAST_SPAN = 0.2
"""The share of the picture that a camera's move must span. What moves in less is an object."""

CHANCE_MATCH, WELL_MATCHED = 0.14, 0.35
"""Shares of the patches: what another view may match by luck, and what only this one does."""


class Registration(NamedTuple):
    pose: Array | None
    matched: float
    """The share of patches that agree on the pose; 0 when the view is not recognised."""

    def follows(self, last: Registration) -> bool:
        """Whether this is the view of the frame before. Few patches will do if few did then."""
        return self.matched > (CHANCE_MATCH if last.matched >= WELL_MATCHED else 0)


class PatchTracker:
    """Registers frames to one reference picture, by up to GRID² of its corners."""

    def __init__(self, luma: Array) -> None:
        self.luma, self._coarse = luma, CoarseAligner(luma)
        self._points = _textured_points(luma)
        self._patches = _patches(luma, self._points)
        few = slice(None, None, 1 + len(self._points) // 20)
        self._few = self._patches[few].copy(), self._points[few].astype(np.float64)

    @property
    def usable(self) -> bool:
        return len(self._points) >= 2 * LEAST_PATCHES

    def locate(self, analysed: AnalysisFrame, guess: Array | None = None) -> Registration:
        if not self.usable:
            return Registration(None, 1.0)
        if guess is None and (matched := _resting_share(*self._few, analysed.luma)) > 0.6:
            return Registration(None, matched)  # a quick look settles it for most frames
        resting = _resting_share(self._patches, self._points, analysed.luma)
        seems_still = resting * len(self._points) >= STILL_PATCHES
        registration = self._refine(analysed.luma, None if seems_still else guess)
        if seems_still and registration.pose is None:
            return registration
        if registration.matched >= (0.5 if registration.pose is not None else WELL_MATCHED):
            return registration
        luma = analysed.raw[0]
        coarse = self._coarse.shift(luma)
        registration = max(
            registration,
            self._refine(analysed.luma, coarse),
            key=lambda registration: registration.matched,
        )
        if registration.matched >= WELL_MATCHED:
            return registration
        # Patches are lost in blur and noise, and drift on water. The whole picture then decides.
        pose = self._coarse.best(
            luma, [pose for pose in (registration.pose, coarse) if pose is not None]
        )
        if self._coarse.resembles(luma, pose):
            return Registration(pose, max(registration.matched, (CHANCE_MATCH + WELL_MATCHED) / 2))
        return registration

    def recognise(self, analysed: AnalysisFrame) -> Registration | None:
        """The registration of a picture from another time; None if it shows another place."""
        found, luma, whole = self.locate(analysed), analysed.raw[0], self._coarse
        is_same = self.usable and found.matched >= WELL_MATCHED
        is_same = (
            is_same or whole.resembles(luma, found.pose) or whole.shares_detail(luma, found.pose)
        )
        return found if is_same else None

    def is_in_place(self, analysed: AnalysisFrame) -> bool:
        """Whether patches far apart are still where they were, whatever fills the rest.

        Burnt-in text is left out with the top and the bottom. A followed subject is too compact.
        """
        found, (height, width) = self._points.astype(np.float64), analysed.shape
        seen, _ = _follow(self._patches, analysed.luma, found, 2)
        inner = np.abs(found[:, 1] / height - 0.5) < 0.35
        resting = found[seen & inner & (np.abs(found - self._points).max(axis=1) < 2 * STILL)]
        return len(resting) >= LEAST_PATCHES - 1 and bool(
            (np.ptp(resting, axis=0) > (width * 0.4, height * 0.4)).any()
        )

    def _refine(self, luma: Array, guess: Array | None) -> Registration:
        points = self._points
        guess = IDENTITY if guess is None else guess
        found = points @ guess[:, :2].T + guess[:, 2]
        seen, _ = _follow(self._patches, luma, found, 8)
        points, found = points[seen], found[seen]
        if len(points) < LEAST_PATCHES:
            return Registration(None, 0.0)
        moves = found - points
        lengths = np.hypot(moves[:, 0], moves[:, 1])
        if np.count_nonzero(lengths < STILL) >= min(STILL_SHARE * len(points), STILL_PATCHES):
            return Registration(None, np.count_nonzero(lengths < 1) / len(seen))
        pose, agree = cv2.estimateAffinePartial2D(
            points.astype(np.float64), found, ransacReprojThreshold=1.0, maxIters=100
        )
        if pose is None or agree.sum() < max(LEAST_PATCHES, len(points) / 3):
            return Registration(None, 0.0)
        span = cv2.contourArea(cv2.convexHull(points[agree.ravel() > 0].astype(np.int32)))
        moved = displacement(pose, luma.shape) > 2 * STILL and span > LEAST_SPAN * luma.size
        return Registration(pose if moved else None, agree.sum() / len(seen))


def _resting_share(patches: Array, points: Array, luma: Array) -> float:
    return _follow(patches, luma, points.astype(np.float64), 1)[1] / len(points)


def _textured_points(luma: Array) -> Array:
    """The best corner of each grid cell, as (x, y)."""
    margin = RADIUS + 2
    height, width = ((side - 2 * margin) // GRID for side in luma.shape)
    if min(height, width) < 2:
        return np.empty((0, 2), np.int64)
    # OpenCV's 3 × 3 Sobel is scaled to twice the gradient, and so its square to four times.
    texture = cv2.cornerMinEigenVal(cv2.blur(luma, (3, 3)), 2 * RADIUS - 1) / 4
    cells = texture[margin : margin + GRID * height, margin : margin + GRID * width]
    cells = cells.reshape(GRID, height, GRID, width).swapaxes(1, 2).reshape(GRID * GRID, -1)
    row, column = np.divmod(np.arange(GRID * GRID), GRID)
    y, x = np.divmod(cells.argmax(axis=1), width)
    points = np.column_stack([column * width + x, row * height + y]) + margin
    return points[cells.max(axis=1) > LEAST_TEXTURE * contrast(luma[None]) ** 2]


def _patches(luma: Array, points: Array) -> Array:
    """Around each point, luma and its slopes across and down, each less its mean: (n, 3, SIDE²)."""
    steps = np.arange(-RADIUS - 1, RADIUS + 2)
    wide = luma[points[:, 1, None, None] + steps[:, None], points[:, 0, None, None] + steps]
    across, down = wide[:, 1:-1, 2:] - wide[:, 1:-1, :-2], wide[:, 2:, 1:-1] - wide[:, :-2, 1:-1]
    patches = np.stack([wide[:, 1:-1, 1:-1], across / 2, down / 2], 1).reshape(-1, 3, SIDE**2)
    return np.ascontiguousarray(patches - patches.mean(axis=2, keepdims=True))


@kernel(nogil=False)
def _follow(patches: Array, luma: Array, found: Array, steps: int) -> tuple[Array, int]:
    """Move each of `found` onto its patch by Lucas-Kanade, blind to luma's gain and offset.

    Returns which patches were seen, and how many of those were already in place.
    """
    seen, resting = np.empty(len(patches), np.bool_), 0
    now = np.empty(SIDE**2, np.float32)
    for p in range(len(patches)):
        for step in range(steps):
            seen[p] = False
            x, y = found[p, 0] - RADIUS, found[p, 1] - RADIUS
            if not (0 <= x < luma.shape[1] - SIDE and 0 <= y < luma.shape[0] - SIDE):
                break
            left, top = np.uint32(x), np.uint32(y)
            fx, fy, base = np.float32(x - left), np.float32(y - top), np.float32(luma[top, left])
            for j in range(SIDE):
                for i in range(SIDE):
                    row, column = top + j, left + i
                    upper, lower = np.float32(luma[row, column]), np.float32(luma[row + 1, column])
                    upper += fx * (np.float32(luma[row, column + 1]) - upper)
                    lower += fx * (np.float32(luma[row + 1, column + 1]) - lower)
                    now[j * SIDE + i] = upper + fy * (lower - upper) - base
            b = aa = bb = ab = uu = vv = uv = ua = va = ub = vb = ZERO
            for i in range(SIDE**2):
                then, u, v = patches[p, 0, i], patches[p, 1, i], patches[p, 2, i]
                b, aa, bb, ab = b + now[i], aa + then * then, bb + now[i] ** 2, ab + then * now[i]
                uu, vv, uv = uu + u * u, vv + v * v, uv + u * v
                ua, va, ub, vb = ua + u * then, va + v * then, ub + u * now[i], vb + v * now[i]
            variation, determinant = bb - b * b / SIDE**2, uu * vv - uv * uv
            if variation <= 0 or aa < 1 or determinant < 1:
                break
            gain = np.sqrt(aa / variation)
            seen[p] = gain * ab > LEAST_CORRELATION * aa
            ex, ey = gain * ub - ua, gain * vb - va
            dx, dy = (vv * ex - uv * ey) / determinant, (uu * ey - uv * ex) / determinant
            found[p, 0] -= dx
            found[p, 1] -= dy
            resting += seen[p] & (step == 0) & (abs(dx) < STILL) & (abs(dy) < STILL)
            if abs(dx) + abs(dy) < 0.1:
                break
    return seen, resting
