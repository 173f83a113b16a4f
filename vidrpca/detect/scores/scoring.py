"""Each pixel's foreground score, from luma, chroma and gradient. Above 0 is foreground."""

from typing import Protocol

import numpy as np

from vidrpca.background.statistics import BackgroundStats
from vidrpca.core.frames import Array
from vidrpca.core.jit import NEXT, ONE, ZERO, Scalar, float32s, inlined, kernel
from vidrpca.detect.scores.glare import NIGHT, with_glare
from vidrpca.detect.scores.smoothing import STEP_FLOOR, edge_aware_smooth
from vidrpca.detect.scores.tiles import changed_tiles, runs_around
from vidrpca.detect.scores.tolerances import COLOUR_SHARE, colour_tolerance, luma_tolerance
from vidrpca.imaging.filters import DARK, contrast, halved_picture, local_means

EDGE_FLOOR, EDGE_SHARE, EDGE_DEVIATIONS = float32s(27.0, 0.5, 5.0)
MAX_SCORE = np.float32(1.7)
"""Scores are capped, so that smoothing does not spread a strong object over its outline."""
ANY_CHANGE = np.float32(0.56)
"""The weight of any change of luma, even one that a shadow could explain."""
KEPT_EDGE = np.float32(1.6)
"""The penalty for an edge of the background that is still visible."""
PENUMBRA = np.float32(0.15)
"""A shadow's soft rim may show this share of the light as an edge, and of its slope as a step."""
SCORE_BIAS = np.float32(1.1)
"""Bias subtracted from each pixel's score."""
GREY_GAIN = 1.35
"""How much more luma and edges count in a grey picture, where they are all that there is."""
SMOOTHING_NOISE = 2.5
"""The noise, in grey levels, beyond which pictures are box-filtered first."""

_DARK = np.float32(DARK)
_BLUE, _RED = map(np.uint64, (1, 2))  # a part would be compiled anew for each literal


class PictureSource(Protocol):
    """A frame's picture, or on request its half, which is all that is needed of a quiet frame."""

    def __call__(self, *, half: bool = False) -> Array: ...


class PixelScorer:
    """Scores frames against one background and its statistics."""

    def __init__(self, stats: BackgroundStats, sensitivity: float) -> None:
        self.stats = stats
        background, deviation, noise, shadow = stats
        self._side = 1 if noise <= SMOOTHING_NOISE else 3 if noise < 5 * SMOOTHING_NOISE else 5
        if self._side > 1:
            background = self._smoothed(background)
            deviation = deviation * np.float32(max(SMOOTHING_NOISE / noise, 1 / self._side))
        if np.abs(background[1:, ::16, ::16]).max() < 2:
            sensitivity *= GREY_GAIN
        self._whole = background, deviation
        self._half = halved_picture(background), halved_picture(deviation)
        self.floors, self._gain, self._shadow = float32s(contrast(background), sensitivity, shadow)

    def scores(self, picture_of: PictureSource) -> Array | None:
        """The smoothed scores, float32 (h, w); None if no tile has changed."""
        picture = self._smoothed(picture_of()) if self._side > 1 else None
        half = picture_of(half=True) if picture is None else halved_picture(picture)
        shape = self._whole[0].shape[1:]
        runs = runs_around(changed_tiles(half, *self._half, self.floors, self._gain), *shape)
        if not len(runs):
            return None
        picture = picture_of() if picture is None else picture
        whole = with_glare(picture, *self._whole) if self.floors < NIGHT else self._whole
        scores = _score(picture, *whole, runs, self.floors, self._shadow, self._gain)
        edge_aware_smooth(picture, *whole, runs, self.floors, scores)
        return scores

    def _smoothed(self, picture: Array) -> Array:
        return local_means(picture, self._side)


@inlined
def _slopes(picture: Array, y: Scalar, x: Scalar) -> tuple[Scalar, Scalar]:
    up, down = max(y, NEXT) - NEXT, min(y + NEXT, np.uint64(picture.shape[1] - 1))
    across = picture[0, y, x + NEXT] - picture[0, y, x - NEXT]
    return across, picture[0, down, x] - picture[0, up, x]


@inlined
def _chroma_change(
    picture: Array, background: Array, c: Scalar, y: Scalar, x: Scalar, ratio: Scalar
) -> Scalar:
    """Whether or not the camera scales chroma with the light."""
    now, then = picture[c, y, x], background[c, y, x]
    return min(abs(now - then), abs(now - ratio * then))


@kernel
def _score(
    picture: Array, background: Array, deviation: Array, runs: Array,
    floors: Scalar, shadow: Scalar, gain: Scalar,
) -> Array:  # fmt: skip
    scores: Array = np.empty(picture.shape[1:], np.float32)
    for y in range(scores.shape[0]):
        for x in range(scores.shape[1]):
            scores[y, x] = -SCORE_BIAS
    for run in range(len(runs)):
        for y in range(runs[run, 0], runs[run, 1]):
            for x in range(runs[run, 2], runs[run, 3]):
                now, then, mad = picture[0, y, x], background[0, y, x], deviation[0, y, x]
                change, size, lit = now - then, abs(now - then), max(then, ZERO) + _DARK * floors
                ratio = min(max(now + _DARK * floors, ZERO) / lit, np.float32(1.3))
                now_x, now_y = _slopes(picture, y, x)
                then_x, then_y = _slopes(background, y, x)

                rim = PENUMBRA * (abs(now_x - then_x) + abs(now_y - then_y))
                per_level = gain / luma_tolerance(then, mad, floors)
                luma = max(change, -change - shadow * lit - rim, ZERO) * per_level
                any_change = min(size * per_level, ONE)

                colour = _chroma_change(picture, background, _BLUE, y, x, ratio)
                colour += _chroma_change(picture, background, _RED, y, x, ratio)
                colour /= colour_tolerance(deviation[1, y, x], floors) + COLOUR_SHARE * size

                old_edge = abs(then_x) + abs(then_y)
                new_edge = abs(now_x - ratio * then_x) + abs(now_y - ratio * then_y)
                room = EDGE_FLOOR * floors + EDGE_SHARE * old_edge + EDGE_DEVIATIONS * mad
                edge = new_edge / (room + PENUMBRA * lit * np.float32(change < 0))
                old_edge *= ratio
                kept = max(old_edge - new_edge - new_edge, ZERO) / (old_edge + STEP_FLOOR)

                novelty = np.sqrt(luma * luma + gain * gain * (colour * colour + edge * edge))
                scores[y, x] += min(novelty, MAX_SCORE) + ANY_CHANGE * any_change - KEPT_EDGE * kept
    return scores
