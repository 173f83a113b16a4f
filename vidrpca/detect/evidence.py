"""How strongly each pixel speaks for an object: below 0 against, above 0 for.

Only runs of tiles that differ from the background are worked on. A run is a row of an array:
top, bottom, left and right.
"""

from typing import Protocol

import numpy as np

from vidrpca.detect.pictures import DARK, halved_picture, local_means
from vidrpca.detect.tolerances import Expectation, contrast
from vidrpca.frames import Array
from vidrpca.jit import NEXT, ONE, ZERO, Scalar, brief, inlined, kernel, singles

LUMA_FLOOR, LUMA_SHARE, LUMA_SPREADS = singles(9.0, 0.1, 1.9)
COLOUR_FLOOR, COLOUR_SHARE, COLOUR_SPREADS = singles(8.5, 0.09, 3.5)
EDGE_FLOOR, EDGE_SHARE, EDGE_SPREADS = singles(27.0, 0.5, 5.0)
STEP_FLOOR, STEP_SPREADS = singles(4.0, 1.6)
"""The tolerance of a step between neighbours, beyond which evidence hardly flows across it."""
FLOW = np.float32(0.975)
"""The share of its evidence that a pixel takes from a neighbour on the same surface."""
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
TILE = 8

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
        self._whole, self._half = (
            (background, spread),
            tuple(map(halved_picture, (background, spread))),
        )
        self._floors, self._gain, self._shadow = singles(contrast(background), sensitivity, shadow)

    def evidence(self, shown: Shown) -> Array | None:
        """Each pixel's evidence, shared along its surface; None if nothing differs anywhere."""
        picture = self._smoothed(shown()) if self._side > 1 else None
        half = shown(half=True) if picture is None else halved_picture(picture)
        shape = self._whole[0].shape[1:]
        runs = _runs(_changed_tiles(half, *self._half, self._floors, self._gain), *shape)
        if not len(runs):
            return None
        picture = shown() if picture is None else picture
        votes = _vote(picture, *self._whole, runs, self._floors, self._shadow, self._gain)
        _share(picture, *self._whole, runs, self._floors, votes)
        return votes

    def _smoothed(self, picture: Array) -> Array:
        return local_means(picture, self._side)


@inlined
def _luma_tolerance(then: Scalar, unrest: Scalar, floors: Scalar) -> Scalar:
    return LUMA_FLOOR * floors + LUMA_SHARE * abs(then) + LUMA_SPREADS * unrest


@brief
def _changed_tiles(
    picture: Array, background: Array, spread: Array, floors: Scalar, gain: Scalar
) -> Array:
    """From halved pictures. The result has a margin of unchanged tiles, one wide or two."""
    _, height, width = picture.shape
    side = TILE // 2
    tiles = np.empty((height // side + 3, width // side + 3), np.uint8)
    changes = np.empty(tiles.shape[1] * side, np.int32)
    for band in range(len(tiles)):
        for x in range(len(changes)):
            changes[x] = 0
        for y in range(max(band - 1, 0) * side, min(band * side, height)):
            for x in range(width):
                then = background[0, y, x]
                luma = gain * abs(picture[0, y, x] - then)
                colour = abs(picture[1, y, x] - background[1, y, x])
                colour = gain * (colour + abs(picture[2, y, x] - background[2, y, x]))
                changed = luma > _luma_tolerance(then, spread[0, y, x], floors)
                changed |= colour > COLOUR_FLOOR * floors + COLOUR_SPREADS * spread[1, y, x]
                changes[x + side] |= changed
        for tile in range(tiles.shape[1]):
            anywhere = 0
            for x in range(side):
                anywhere |= changes[tile * side + x]
            tiles[band, tile] = anywhere
    return tiles


@brief
def _runs(tiles: Array, height: int, width: int) -> Array:
    """The changed tiles with half a tile around them, but for the outermost columns of pixels.

    Runs are a whole number of tiles long where they can be: a vector's remainder is slow.
    """
    runs, count = np.empty((tiles.size, 4), np.uint64), 0
    for band, top in enumerate(range(-TILE // 2, height, TILE)):
        length = 0
        for tile, left in enumerate(range(-TILE // 2, width - 1, TILE)):
            near = tiles[band, tile] | tiles[band, tile + 1]
            near |= tiles[band + 1, tile] | tiles[band + 1, tile + 1]
            length = length + TILE if near else 0
            count += length == TILE
            if near:
                right = min(left + TILE, width - 1)
                runs[count - 1, 0], runs[count - 1, 1] = max(top, 0), min(top + TILE, height)
                runs[count - 1, 2], runs[count - 1, 3] = max(right - length, 1), right
    return runs[:count]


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
                per_level = gain / _luma_tolerance(then, unrest, floors)
                luma = max(max(change, -change - shadow * lit) - blur, ZERO) * per_level
                any_change = min(max(size - blur, ZERO) * per_level, ONE)

                colour = _chroma_change(picture, background, _BLUE, y, x, light)
                colour = max(colour + _chroma_change(picture, background, _RED, y, x, light), ZERO)
                colour /= (
                    COLOUR_FLOOR * floors + COLOUR_SHARE * size + COLOUR_SPREADS * spread[1, y, x]
                )

                old_edge = abs(then_x) + abs(then_y)
                new_edge = abs(now_x - light * then_x) + abs(now_y - light * then_y)
                room = EDGE_FLOOR * floors + EDGE_SHARE * old_edge + EDGE_SPREADS * unrest
                edge = new_edge / (room + PENUMBRA * lit)
                old_edge *= light
                kept = max(old_edge - new_edge - new_edge, ZERO) / (old_edge + STEP_FLOOR)

                novelty = np.sqrt(luma * luma + gain * gain * (colour * colour + edge * edge))
                votes[y, x] += min(novelty, CERTAIN) + ANY_CHANGE * any_change - KEPT_EDGE * kept
    return votes


@inlined
def _flow(
    picture: Array, background: Array, y: Scalar, x: Scalar, y0: Scalar, x0: Scalar, room: Scalar
) -> Scalar:
    """An outline is an edge of the frame that the scene does not have."""
    step = picture[0, y, x] - picture[0, y0, x0]
    step = min(abs(step), abs(step - background[0, y, x] + background[0, y0, x0]))
    step += abs(picture[1, y, x] - picture[1, y0, x0]) + abs(picture[2, y, x] - picture[2, y0, x0])
    return FLOW * room / (room + step * step)


@kernel
def _share(
    picture: Array, background: Array, spread: Array, runs: Array, floors: Scalar, votes: Array
) -> None:
    """A recursive edge-preserving filter: right, left, down and up."""
    height, width = np.uint64(votes.shape[0]), np.uint64(votes.shape[1])
    across = np.empty((TILE, votes.shape[1]), np.float32)
    down = np.empty((votes.shape[0] + 1, votes.shape[1]), np.float32)
    for run in range(len(runs)):
        top, bottom, left, right = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        for y in range(top, bottom):
            up = max(y, NEXT) - NEXT
            for x in range(left, right):
                room = (STEP_FLOOR * floors + STEP_SPREADS * spread[0, y, x]) ** 2
                across[y - top, x] = _flow(picture, background, y, x, y, x - NEXT, room)
                down[y, x] = _flow(picture, background, y, x, up, x, room)
        for x in range(left, right):
            down[bottom, x] = 0  # unless a run below follows
        for x in range(max(left, NEXT + NEXT), right):
            for y in range(top, bottom):
                votes[y, x] += across[y - top, x] * (votes[y, x - NEXT] - votes[y, x])
        for back in range(left + NEXT, right):
            x = left + right - back
            for y in range(top, bottom):
                votes[y, x - NEXT] += across[y - top, x] * (votes[y, x] - votes[y, x - NEXT])
        for y in range(max(top, NEXT), bottom):
            for x in range(left, right):
                votes[y, x] += down[y, x] * (votes[y - NEXT, x] - votes[y, x])
    for run in range(len(runs) - 1, -1, -1):
        top, bottom = runs[run, 0], min(runs[run, 1], height - NEXT)
        for back in range(top, bottom):
            y = top + bottom - back
            for x in range(runs[run, 2], runs[run, 3]):
                votes[y - NEXT, x] += down[y, x] * (votes[y, x] - votes[y - NEXT, x])
    for y in range(height if width > 2 else NEXT - NEXT):
        votes[y, 0], votes[y, -1] = votes[y, 1], votes[y, -2]
