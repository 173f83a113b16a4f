"""Joins pictures on one plane, given the homography of each onto it."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.imaging.median import observed_median

Placed = tuple[Array, Array]
"""A picture and its homography."""

MOST_PIXELS, TILE = 100_000_000, 256
THUMBNAIL = 160
"""The width of the canvas on which exposures are compared."""
TOLERANCE = 0.04
"""The share of the brightest value by which a picture may differ from the median, and count."""


def corners_of(shape: tuple[int, ...]) -> Array:
    bottom, right = shape[0] - 1, shape[1] - 1
    return np.array([[0, 0], [right, 0], [0, bottom], [right, bottom]], float)


def moved(points: Array, homography: Array) -> Array:
    return np.asarray(cv2.perspectiveTransform(points[None], homography)[0])


def blended(layers: Sequence[Placed], points: Array, *, even: bool) -> Array:
    """float32, large enough for the `points`, and 0 where no picture reaches.

    It is the median. With `even`, exposures are matched, and the pictures that agree with the
    median are averaged, each fading towards its edges, so that no seam shows.
    """
    low, high = np.rint(points.min(axis=0)), np.rint(points.max(axis=0))
    scale = min((MOST_PIXELS / np.prod(high - low + 1)) ** 0.5, 1.0)
    width, height = ((high - low) * scale).astype(int) + 1
    onto_canvas = np.diag([scale, scale, 1]) @ _shift(*-low)
    layers = [(picture, onto_canvas @ warp) for picture, warp in layers]
    first = layers[0][0]
    fade = _fade(first.shape)
    gains = _gains(layers, fade, width, height) if even else np.ones(len(layers), np.float32)
    reach = np.array([moved(corners_of(first.shape), warp) for _, warp in layers])
    canvas = np.zeros((height, width, *first.shape[2:]), np.float32)
    tolerance = TOLERANCE * float(np.ptp(first[::4, ::4])) + 1e-12
    for top in range(0, height, TILE):
        for left in range(0, width, TILE):
            tile = canvas[top : top + TILE, left : left + TILE]
            near = (reach.max(axis=1) >= (left, top)) & (
                reach.min(axis=1) < (left + TILE, top + TILE)
            )
            if not len(chosen := np.flatnonzero(near.all(axis=1))):
                continue
            pictures, weights = _warped(
                [layers[i] for i in chosen], fade, _shift(-left, -top), tile.shape
            )
            pictures = [picture * gains[i] for i, picture in zip(chosen, pictures, strict=True)]
            seen = weights > 0
            bare = ~seen.any(axis=0)
            tile[:] = observed_median(pictures, seen | bare)
            if even:
                tile += _agreed(np.stack(pictures) - tile, weights, tolerance)
            tile[bare] = 0
    return canvas


def _agreed(residuals: Array, weights: Array, tolerance: float) -> Array:
    channels = residuals.reshape(*weights.shape, -1)
    weights = weights**4 / (1 + (np.abs(channels).mean(axis=-1) / tolerance) ** 4)
    mean = np.einsum("nyx,nyxc->yxc", weights, channels) / (weights.sum(axis=0)[..., None] + 1e-30)
    return mean.reshape(residuals.shape[1:])


def _shift(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _fade(shape: tuple[int, ...]) -> Array:
    down, across = (1 - np.abs(np.linspace(-0.999, 0.999, side)) for side in shape[:2])
    return np.outer(down, across).astype(np.float32) ** 0.5


def _warped(
    layers: Sequence[Placed], fade: Array, onto: Array, shape: tuple[int, ...]
) -> tuple[list[Array], Array]:
    size = shape[1], shape[0]
    pictures = [
        cv2.warpPerspective(picture, onto @ warp, size, borderMode=cv2.BORDER_REPLICATE)
        for picture, warp in layers
    ]
    weights = [
        cv2.warpPerspective(fade, onto @ warp, size, flags=cv2.INTER_NEAREST) for _, warp in layers
    ]
    return pictures, np.stack(weights)


def _gains(layers: Sequence[Placed], fade: Array, width: int, height: int) -> Array:
    """Those that make overlapping pictures equally bright, by least squares on their logs."""
    scale = THUMBNAIL / max(width, height)
    shape = int(height * scale) + 1, int(width * scale) + 1
    pictures, weights = _warped(layers, fade, np.diag([scale, scale, 1]), shape)
    levels = np.abs(np.reshape(pictures, (len(layers), shape[0] * shape[1], -1)).mean(axis=2))
    seen = (weights > 0).reshape(levels.shape).astype(float)
    sums, overlaps = (levels * seen) @ seen.T + 1e-12, seen @ seen.T
    system = np.diag(overlaps.sum(axis=1) * 1.001 + 1e-6) - overlaps
    logs = np.linalg.solve(system, (overlaps * np.log(sums.T / sums)).sum(axis=1))
    return np.exp(logs).astype(np.float32)
