"""Telling a change of light from an object: light keeps the scene's texture, an object hides it."""

import cv2
import numpy as np

from vidrpca.detect.pictures import DARK, disc, halved, local_mean, stretched
from vidrpca.frames import Array

LEAST_TEXTURE = 0.04
"""Standard deviation of log luma in a patch."""
SAME_LIGHT = 0.09
"""The difference in log luma within which a patch shares the light of its surroundings."""
GROWTH_STEPS = 3


def log_gain(picture: Array, background: Array) -> Array:
    """The smooth field, at a quarter of the size, by which the light differs from `background`."""
    then = np.log(np.maximum(halved(background[0]), 0) + DARK)
    ratio = np.log(np.maximum(halved(picture[0]), 0) + DARK) - then
    mean, unevenness = _patch_statistics(ratio)
    _, texture = _patch_statistics(then)
    kept = (texture > LEAST_TEXTURE) & (unevenness < 0.45 * texture)
    even = unevenness < 0.45 * texture + 0.03
    if np.count_nonzero(kept) < 0.005 * kept.size:
        return np.full_like(mean, np.median(mean))
    gain = _spread(mean, kept)
    # Plain surfaces prove nothing themselves; they join where they continue the light next to them.
    for _ in range(GROWTH_STEPS):
        gain = _spread(mean, kept | (even & (np.abs(mean - gain) < SAME_LIGHT)))
    return gain


def relit(background: Array, gain: Array) -> Array:
    factor = stretched(np.exp(gain), background.shape)
    result = background * factor
    result[0] += DARK * (factor - 1)
    return result


def nearest_in_light(picture: Array, background: Array, gain: Array) -> Array:
    """The picture, held between the background under the least and the most light nearby.

    Sunlight and lamps have sharp edges, which the smooth field cannot follow.
    """
    dim = relit(background, cv2.erode(gain, disc(3)))
    bright = relit(background, cv2.dilate(gain, disc(3)))
    return np.clip(picture, np.minimum(dim, bright), np.maximum(dim, bright))


def _patch_statistics(plane: Array) -> tuple[Array, Array]:
    mean, square = halved(local_mean(plane, 5)), halved(local_mean(plane * plane, 5))
    return mean, np.sqrt(np.maximum(square - mean * mean, 0))


def _spread(values: Array, known: Array) -> Array:
    """Smooth the known values, and fill the gaps from ever wider surroundings."""
    weights = known.astype(np.float32)
    levels = [cv2.merge([values * weights, weights])]
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = np.full((1, 1), values[known].mean(), np.float32)
    for depth in range(len(levels) - 1, 0, -1):
        total, weight = cv2.split(levels[depth])
        doubt = 0.3 / 3 ** (depth - 1)
        filled = (total + doubt * stretched(filled, weight.shape)) / (weight + doubt)
    return stretched(filled, values.shape)
