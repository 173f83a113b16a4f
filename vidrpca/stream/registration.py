"""Where the camera points, measured on textured patches of a reference picture."""

from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.detect.pictures import kernel
from vidrpca.detect.tolerances import contrast
from vidrpca.frames import Array
from vidrpca.stream.likeness import Likeness
from vidrpca.stream.poses import IDENTITY, travel

RADIUS = 5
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

CHANCE, WELL_MATCHED = 0.14, 0.35
"""Shares of the patches: what another view may match by luck, and what only this one does."""


class Fix(NamedTuple):
    pose: Array | None
    matched: float
    """The share of patches that agree on the pose; 0 when the view is not recognised."""

    def follows(self, last: "Fix") -> bool:
        """Whether this is the view of the frame before. Few patches will do if few did then."""
        return self.matched > (CHANCE if last.matched >= WELL_MATCHED else 0)


class Landmarks:
    """The patches of one reference picture."""

    def __init__(self, luma: Array) -> None:
        self._luma, self._coarse = luma, Likeness(luma)
        self._points = _textured_points(luma)
        self._few = self._points[:: 1 + len(self._points) // 20].copy()

    @property
    def usable(self) -> bool:
        return len(self._points) >= 2 * LEAST_PATCHES

    def locate(self, luma: Array, guess: Array | None = None) -> Fix:
        if not self.usable:
            return Fix(None, 1.0)
        if guess is None and (matched := self._resting_share(luma)) > 0.6:
            return Fix(None, matched)
        fix = self._refine(luma, guess)
        if fix.matched >= (0.5 if fix.pose is not None else WELL_MATCHED):
            return fix
        coarse = self._coarse.shift(luma)
        fix = max(fix, self._refine(luma, coarse), key=lambda fix: fix.matched)
        if fix.matched >= WELL_MATCHED:
            return fix
        # Patches are lost in blur and noise, and drift on water. The whole picture then decides.
        pose = self._coarse.best(luma, [pose for pose in (fix.pose, coarse) if pose is not None])
        if self._coarse.resembles(luma, pose):
            return Fix(pose, max(fix.matched, (CHANCE + WELL_MATCHED) / 2))
        return fix

    def _resting_share(self, luma: Array) -> float:
        """A quick look at a few patches, which settles it for most frames of most cameras."""
        found = self._few.astype(np.float64)
        seen = _follow(self._luma, luma, self._few, found, 1) > LEAST_CORRELATION
        return np.count_nonzero(seen & (np.abs(found - self._few) < STILL).all(1)) / len(seen)

    def _refine(self, luma: Array, guess: Array | None) -> Fix:
        points = self._points
        guess = IDENTITY if guess is None else guess
        found = points @ guess[:, :2].T + guess[:, 2]
        seen = _follow(self._luma, luma, points, found, 8) > LEAST_CORRELATION
        points, found = points[seen], found[seen]
        if len(points) < LEAST_PATCHES:
            return Fix(None, 0.0)
        moves = found - points
        lengths = np.hypot(moves[:, 0], moves[:, 1])
        if np.count_nonzero(lengths < STILL) >= STILL_SHARE * len(points):
            return Fix(None, np.count_nonzero(lengths < 1) / len(seen))
        pose, agree = cv2.estimateAffinePartial2D(
            points.astype(np.float64), found, ransacReprojThreshold=1.0, maxIters=100
        )
        if pose is None or agree.sum() < max(LEAST_PATCHES, len(points) / 3):
            return Fix(None, 0.0)
        moved = travel(pose, luma.shape) > 2 * STILL
        return Fix(pose if moved else None, agree.sum() / len(seen))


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


@kernel
def _follow(reference: Array, luma: Array, points: Array, found: Array, steps: int) -> Array:
    """Move each of `found` onto its patch by Lucas-Kanade, blind to gain; return correlations."""
    correlations = np.zeros(len(points))
    count = (2 * RADIUS + 1) ** 2
    for p in range(len(points)):
        px, py = points[p, 0], points[p, 1]
        for _ in range(steps):
            x0, y0 = int(np.floor(found[p, 0])), int(np.floor(found[p, 1]))
            correlations[p] = 0
            if not RADIUS <= x0 < luma.shape[1] - RADIUS - 1:
                break
            if not RADIUS <= y0 < luma.shape[0] - RADIUS - 1:
                break
            fx, fy = found[p, 0] - x0, found[p, 1] - y0
            a = b = aa = bb = ab = u = v = uu = vv = uv = ua = va = ub = vb = 0.0
            for j in range(-RADIUS, RADIUS + 1):
                for i in range(-RADIUS, RADIUS + 1):
                    y, x = y0 + j, x0 + i
                    upper = luma[y, x] + fx * (luma[y, x + 1] - luma[y, x])
                    lower = luma[y + 1, x] + fx * (luma[y + 1, x + 1] - luma[y + 1, x])
                    now = upper + fy * (lower - upper)
                    y, x = py + j, px + i
                    then = np.float64(reference[y, x])
                    gx = (reference[y, x + 1] - reference[y, x - 1]) / 2
                    gy = (reference[y + 1, x] - reference[y - 1, x]) / 2
                    a, b, u, v = a + then, b + now, u + gx, v + gy
                    aa, bb, ab = aa + then * then, bb + now * now, ab + then * now
                    uu, vv, uv = uu + gx * gx, vv + gy * gy, uv + gx * gy
                    ua, va, ub, vb = ua + gx * then, va + gy * then, ub + gx * now, vb + gy * now
            aa, bb, ab = aa - a * a / count, bb - b * b / count, ab - a * b / count
            determinant = uu * vv - uv * uv
            if bb < 1 or aa < 1 or determinant < 1:
                break
            correlations[p] = ab / np.sqrt(aa * bb)
            gain = np.sqrt(aa / bb)
            ex = gain * (ub - u * b / count) - (ua - u * a / count)
            ey = gain * (vb - v * b / count) - (va - v * a / count)
            dx, dy = (vv * ex - uv * ey) / determinant, (uu * ey - uv * ex) / determinant
            found[p, 0] -= dx
            found[p, 1] -= dy
            if abs(dx) + abs(dy) < 0.1:
                break
    return correlations
