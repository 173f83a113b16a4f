"""Joins pictures of one size, given the homography of each onto a reference."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.imaging.median import observed_median
from vidrpca.imaging.projections import outline_rays, projection_for

MOST_PIXELS, TILE = 100_000_000, 256
THUMBNAIL = 160
"""The longer side of the canvas on which exposures are compared."""
TOLERANCE = 0.04
"""The share of the range of values by which a picture may differ from the median, and count."""


def stitched(pictures: Sequence[Array], warps: Sequence[Array]) -> Array:
    """A panorama: float32, and 0 where no picture reaches.

    Exposures are matched, and the pictures that agree with their median are averaged, each fading
    towards its edges, so that no seam shows.
    """
    shape, fade = pictures[0].shape, _fade(pictures[0].shape)
    projection = projection_for(shape, warps)
    reach = projection.points(outline_rays(shape, warps))
    low, high = np.ceil(reach.min(axis=(0, 1))), reach.max(axis=(0, 1))

    def grid(step: float) -> tuple[Array, Array]:
        return np.arange(low[0], high[0], step), np.arange(low[1], high[1], step)[:, None]

    thumbnail = projection.rays(*grid((high - low).max() / THUMBNAIL))
    gains = _gains(*_warped(pictures, warps, fade, thumbnail))
    xs, ys = grid(max((np.prod(high - low) / MOST_PIXELS) ** 0.5, 1.0))
    canvas = np.zeros((len(ys), len(xs), *shape[2:]), np.float32)
    tolerance = TOLERANCE * float(np.ptp(pictures[0][::4, ::4])) + 1e-12
    for top in range(0, len(ys), TILE):
        for left in range(0, len(xs), TILE):
            x, y = xs[left : left + TILE], ys[top : top + TILE]
            near = (reach.max(axis=1) >= (x[0], y[0, 0])) & (reach.min(axis=1) <= (x[-1], y[-1, 0]))
            if not (chosen := np.flatnonzero(near.all(axis=1)).tolist()):
                continue
            parts, weights = _warped(
                [pictures[i] for i in chosen],
                [warps[i] for i in chosen],
                fade,
                projection.rays(x, y),
            )
            lit = np.stack([part * gains[i] for i, part in zip(chosen, parts, strict=True)])
            bare = ~weights.any(axis=0)
            tile = observed_median(lit, (weights > 0) | bare)
            tile += _agreed(lit - tile, weights, tolerance)
            tile[bare] = 0
            canvas[top : top + TILE, left : left + TILE] = tile
    return canvas


def _agreed(residuals: Array, weights: Array, tolerance: float) -> Array:
    channels = residuals.reshape(*weights.shape, -1)
    weights = weights**4 / (1 + (np.abs(channels).mean(axis=-1) / tolerance) ** 4)
    mean = np.einsum("nyx,nyxc->yxc", weights, channels) / (weights.sum(axis=0)[..., None] + 1e-30)
    return mean.reshape(residuals.shape[1:])


def _fade(shape: tuple[int, ...]) -> Array:
    down, across = (1 - np.abs(np.linspace(-0.999, 0.999, side)) for side in shape[:2])
    return np.outer(down, across).astype(np.float32) ** 0.5


def _warped(
    pictures: Sequence[Array], warps: Sequence[Array], fade: Array, rays: Array
) -> tuple[list[Array], Array]:
    """What each picture shows along the rays, and its weight there."""
    parts, weights, rays = [], [], rays.astype(np.float32)
    for picture, warp in zip(pictures, warps, strict=True):
        x, y, depth = cv2.split(cv2.transform(rays, np.linalg.inv(warp)))
        x, y = (np.divide(v, depth, out=np.full_like(v, -9), where=depth > 1e-6) for v in (x, y))
        parts.append(cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
        weights.append(cv2.remap(fade, x, y, cv2.INTER_NEAREST))
    return parts, np.stack(weights)


def _gains(pictures: Sequence[Array], weights: Array) -> Array:
    """Those that make overlapping pictures equally bright, by least squares on their logs."""
    levels = np.abs(np.reshape(pictures, (len(pictures), weights[0].size, -1)).mean(axis=2))
    seen = (weights > 0).reshape(levels.shape).astype(float)
    sums, overlaps = (levels * seen) @ seen.T + 1e-12, seen @ seen.T
    system = np.diag(overlaps.sum(axis=1) * 1.001 + 1e-6) - overlaps
    logs = np.linalg.solve(system, (overlaps * np.log(sums.T / sums)).sum(axis=1))
    return np.exp(logs).astype(np.float32)
