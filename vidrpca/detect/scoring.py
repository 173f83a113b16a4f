"""How strongly each pixel speaks for an object: below 0 against, above 0 for."""

from typing import Protocol

import numpy as np

from vidrpca.background.statistics import Expectation
from vidrpca.core.frames import Array
from vidrpca.core.jit import NEXT, ONE, ZERO, Scalar, inlined, kernel, singles
from vidrpca.detect.smoothing import STEP_FLOOR, share
from vidrpca.detect.tiles import changed_tiles, runs_around
from vidrpca.detect.tolerances import COLOUR_SHARE, colour_tolerance, luma_tolerance
from vidrpca.imaging.filters import DARK, contrast, halved_picture, local_means

EDGE_FLOOR, EDGE_SHARE, EDGE_SPREADS = singles(27.0, 0.5, 5.0)
CERTAIN = np.float32(1.7)
"""No pixel counts for more, so that a strong object does not spill over its outline."""
ANY_CHANGE = np.float32(0.56)
"""What a change of luma counts even where a shadow could explain it."""
KEPT_EDGE = np.float32(1.6)
"""What an edge of the scene that is still visible counts against an object."""
BLUR, BLEED = singles(0.15, 0.2)
"""The shares of the residual's slope, in luma and chroma, put down to a blurred outline nearby."""
PENUMBRA = np.float32(0.13)
"""The share of the scene's light that the soft rim of a shadow may show as an edge."""
DOUBT = np.float32(1.1)
"""What every pixel starts out owing."""
COLOURLESS = 1.35
"""How much more luma and edges count in a grey picture, where they are all that there is."""
QUIET = 2.5
"""The spread of luma, in grey levels, beyond which noise is smoothed away first."""

_DARK = np.float32(DARK)
_LUMA, _BLUE, _RED = map(np.uint64, range(3))  # a part would be compiled anew for each literal


class Shown(Protocol):
    """A frame's picture, or on request its half, which is all that is needed of a quiet frame."""

    def __call__(self, *, half: bool = False) -> Array: ...


class Comparison:
    """Weighs frames against one expectation."""

    def __init__(self, expected: Expectation, sensitivity: float) -> None:
        self.expected = expected
        background, spread, noise, shadow = expected
        self._side = 1 if noise <= QUIET else 3 if noise < 5 * QUIET else 5
        if self._side > 1:
            background = self._smoothed(background)
            spread = spread * np.float32(max(QUIET / noise, 1 / self._side))
        if np.abs(background[1:, ::16, ::16]).max() < 2:
            sensitivity *= COLOURLESS
        self._whole = background, spread
        self._half = halved_picture(background), halved_picture(spread)
        self._floors, self._gain, self._shadow = singles(contrast(background), sensitivity, shadow)

    def evidence(self, shown: Shown) -> Array | None:
        """Each pixel's evidence, shared along its surface; None if nothing differs anywhere."""
        picture = self._smoothed(shown()) if self._side > 1 else None
        half = shown(half=True) if picture is None else halved_picture(picture)
        shape = self._whole[0].shape[1:]
        runs = runs_around(changed_tiles(half, *self._half, self._floors, self._gain), *shape)
        if not len(runs):
            return None
        picture = shown() if picture is None else picture
        votes = _vote(picture, *self._whole, runs, self._floors, self._shadow, self._gain)
        share(picture, *self._whole, runs, self._floors, votes)
        return votes

    def _smoothed(self, picture: Array) -> Array:
        return local_means(picture, self._side)


@inlined
def _slopes(picture: Array, channel: Scalar, y: Scalar, x: Scalar) -> tuple[Scalar, Scalar]:
    up, down = max(y, NEXT) - NEXT, min(y + NEXT, np.uint64(picture.shape[1] - 1))
    across = picture[channel, y, x + NEXT] - picture[channel, y, x - NEXT]
    return across, picture[channel, down, x] - picture[channel, up, x]


@inlined
def _chroma_change(
    picture: Array, background: Array, c: Scalar, y: Scalar, x: Scalar, light: Scalar
) -> Scalar:
    """Whether or not the camera scales chroma with the light."""
    now, then = picture[c, y, x], background[c, y, x]
    (now_x, now_y), (then_x, then_y) = _slopes(picture, c, y, x), _slopes(background, c, y, x)
    bleed = BLEED * (abs(now_x - then_x) + abs(now_y - then_y))
    return min(abs(now - then), abs(now - light * then)) - bleed


@kernel
def _vote(
    picture: Array, background: Array, spread: Array, runs: Array,
    floors: Scalar, shadow: Scalar, gain: Scalar,
) -> Array:  # fmt: skip
    votes: Array = np.empty(picture.shape[1:], np.float32)
    for y in range(votes.shape[0]):
        for x in range(votes.shape[1]):
            votes[y, x] = -DOUBT
    for run in range(len(runs)):
        for y in range(runs[run, 0], runs[run, 1]):
            for x in range(runs[run, 2], runs[run, 3]):
                now, then, unrest = picture[0, y, x], background[0, y, x], spread[0, y, x]
                change, size, lit = now - then, abs(now - then), max(then, ZERO) + _DARK
                light = min(max(now + _DARK, ZERO) / lit, np.float32(1.3))
                now_x, now_y = _slopes(picture, _LUMA, y, x)
                then_x, then_y = _slopes(background, _LUMA, y, x)

                blur = BLUR * (abs(now_x - then_x) + abs(now_y - then_y))
                per_level = gain / luma_tolerance(then, unrest, floors)
                luma = max(max(change, -change - shadow * lit) - blur, ZERO) * per_level
                any_change = min(max(size - blur, ZERO) * per_level, ONE)

                colour = _chroma_change(picture, background, _BLUE, y, x, light)
                colour = max(colour + _chroma_change(picture, background, _RED, y, x, light), ZERO)
                colour /= colour_tolerance(spread[1, y, x], floors) + COLOUR_SHARE * size

                old_edge = abs(then_x) + abs(then_y)
                new_edge = abs(now_x - light * then_x) + abs(now_y - light * then_y)
                room = EDGE_FLOOR * floors + EDGE_SHARE * old_edge + EDGE_SPREADS * unrest
                edge = new_edge / (room + PENUMBRA * lit)
                old_edge *= light
                kept = max(old_edge - new_edge - new_edge, ZERO) / (old_edge + STEP_FLOOR)

                novelty = np.sqrt(luma * luma + gain * gain * (colour * colour + edge * edge))
                votes[y, x] += min(novelty, CERTAIN) + ANY_CHANGE * any_change - KEPT_EDGE * kept
    return votes
