"""How strongly each pixel speaks for an object: below 0 against, above 0 for.

Only runs of tiles that differ from the background are worked on. A run is a row of an array:
top, bottom, left and right. Its indices are unsigned, which lets the loops be vectorised.
"""

import cv2
import numpy as np

from vidrpca.detect.pictures import DARK, Scalar, disc, inlined, kernel, local_mean, singles
from vidrpca.detect.tolerances import Expectation, contrast
from vidrpca.frames import Array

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
TILE_CHANGES = 3
"""How many pixels beyond their tolerance, in every other row, make a tile worth working on."""

_ZERO, _ONE, _DARK = singles(0, 1, DARK)
_NEXT: Scalar = np.uint64(1)


def evidence(picture: Array, expected: Expectation, sensitivity: float) -> Array | None:
    """Each pixel's evidence, shared along its surface; None if nothing differs anywhere."""
    background, spread = expected.background, expected.spread
    if expected.noise > QUIET:
        side = 3 if expected.noise < 5 * QUIET else 5
        picture, background = (
            np.stack([local_mean(channel, side) for channel in p]) for p in (picture, background)
        )
        spread = spread * np.float32(max(QUIET / expected.noise, 1 / side))
    if np.abs(background[1:, ::16, ::16]).max() < 2:
        sensitivity *= COLOURLESS
    floors, gain = contrast(background), np.float32(sensitivity)
    tiles = _changed_tiles(picture, background, spread, floors, gain)
    if not cv2.countNonZero(tiles):
        return None
    runs = _runs(cv2.dilate(tiles, disc(1)), *picture.shape[1:])
    votes = np.full(picture.shape[1:], -DOUBT, np.float32)
    _vote(picture, background, spread, runs, floors, np.float32(expected.shadow), gain, votes)
    _share(picture, background, spread, runs, floors, np.zeros((2, *votes.shape), "f"), votes)
    return votes


@inlined
def _luma_tolerance(then: Scalar, unrest: Scalar, floors: Scalar) -> Scalar:
    return LUMA_FLOOR * floors + LUMA_SHARE * abs(then) + LUMA_SPREADS * unrest


@kernel
def _changed_tiles(
    picture: Array, background: Array, spread: Array, floors: Scalar, gain: Scalar
) -> Array:
    _, height, width = picture.shape
    tiles = np.empty((-(-height // TILE), -(-width // TILE)), np.uint8)
    changes = np.empty(tiles.shape[1] * TILE, np.float32)
    for band in range(len(tiles)):
        for x in range(len(changes)):
            changes[x] = 0
        for y in range(band * TILE, min(band * TILE + TILE, height), 2):
            for x in range(width):
                then = background[0, y, x]
                luma = abs(picture[0, y, x] - then) / _luma_tolerance(then, spread[0, y, x], floors)
                colour = abs(picture[1, y, x] - background[1, y, x])
                colour += abs(picture[2, y, x] - background[2, y, x])
                colour /= COLOUR_FLOOR * floors + COLOUR_SPREADS * spread[1, y, x]
                changes[x] += np.float32(max(luma, colour) * gain > _ONE)
        for tile in range(tiles.shape[1]):
            count = _ZERO
            for x in range(TILE):
                count += changes[tile * TILE + x]
            tiles[band, tile] = count >= TILE_CHANGES
    return tiles


@kernel
def _runs(tiles: Array, height: Scalar, width: Scalar) -> Array:
    """They leave out the outermost columns, which lack a neighbour."""
    runs, count = np.empty((tiles.size, 4), np.uint64), 0
    for band in range(tiles.shape[0]):
        for tile in range(tiles.shape[1]):
            if tiles[band, tile] and not (tile and tiles[band, tile - 1]):
                runs[count, 0], runs[count, 1] = band * TILE, min(band * TILE + TILE, height)
                runs[count, 2] = max(tile * TILE, 1)
                count += 1
            if tiles[band, tile]:
                runs[count - 1, 3] = min(tile * TILE + TILE, width - 1)
    return runs[:count]


@inlined
def _slopes(picture: Array, channel: Scalar, y: Scalar, x: Scalar) -> tuple[Scalar, Scalar]:
    up, down = max(y, _NEXT) - _NEXT, min(y + _NEXT, np.uint64(picture.shape[1] - 1))
    across = picture[channel, y, x + _NEXT] - picture[channel, y, x - _NEXT]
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
    floors: Scalar, shadow: Scalar, gain: Scalar, votes: Array,
) -> None:  # fmt: skip
    for run in range(len(runs)):
        for y in range(runs[run, 0], runs[run, 1]):
            for x in range(runs[run, 2], runs[run, 3]):
                now, then, unrest = picture[0, y, x], background[0, y, x], spread[0, y, x]
                change, size, lit = now - then, abs(now - then), max(then, _ZERO) + _DARK
                light = min(max(now + _DARK, _ZERO) / lit, np.float32(1.3))
                now_x, now_y = _slopes(picture, 0, y, x)
                then_x, then_y = _slopes(background, 0, y, x)

                blur = BLUR * (abs(now_x - then_x) + abs(now_y - then_y))
                per_level = gain / _luma_tolerance(then, unrest, floors)
                luma = max(max(change, -change - shadow * lit) - blur, _ZERO) * per_level
                any_change = min(max(size - blur, _ZERO) * per_level, _ONE)

                colour = _chroma_change(picture, background, 1, y, x, light)
                colour = max(colour + _chroma_change(picture, background, 2, y, x, light), _ZERO)
                colour /= (
                    COLOUR_FLOOR * floors + COLOUR_SHARE * size + COLOUR_SPREADS * spread[1, y, x]
                )

                old_edge = abs(then_x) + abs(then_y)
                new_edge = abs(now_x - light * then_x) + abs(now_y - light * then_y)
                room = EDGE_FLOOR * floors + EDGE_SHARE * old_edge + EDGE_SPREADS * unrest
                edge = new_edge / (room + PENUMBRA * lit)
                old_edge *= light
                kept = max(old_edge - new_edge - new_edge, _ZERO) / (old_edge + STEP_FLOOR)

                novelty = np.sqrt(luma * luma + gain * gain * (colour * colour + edge * edge))
                votes[y, x] += min(novelty, CERTAIN) + ANY_CHANGE * any_change - KEPT_EDGE * kept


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
    picture: Array, background: Array, spread: Array, runs: Array,
    floors: Scalar, flows: Array, votes: Array,
) -> None:  # fmt: skip
    """A recursive edge-preserving filter: right, left, down and up. `flows` comes in as zeros."""
    height, width = np.uint64(votes.shape[0]), np.uint64(votes.shape[1])
    for run in range(len(runs)):
        top, bottom, left, right = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        for y in range(top, bottom):
            up = max(y, _NEXT) - _NEXT
            for x in range(left, right):
                room = (STEP_FLOOR * floors + STEP_SPREADS * spread[0, y, x]) ** 2
                flows[0, y, x] = _flow(picture, background, y, x, y, x - _NEXT, room)
                flows[1, y, x] = _flow(picture, background, y, x, up, x, room)
        for x in range(max(left, _NEXT + _NEXT), right):
            for y in range(top, bottom):
                votes[y, x] += flows[0, y, x] * (votes[y, x - _NEXT] - votes[y, x])
        for back in range(left, right):
            x = left + right - back
            for y in range(top, bottom):
                votes[y, x - _NEXT] += flows[0, y, x] * (votes[y, x] - votes[y, x - _NEXT])
        for y in range(max(top, _NEXT), bottom):
            for x in range(left, right):
                votes[y, x] += flows[1, y, x] * (votes[y - _NEXT, x] - votes[y, x])
    for run in range(len(runs) - 1, -1, -1):
        top, bottom = runs[run, 0], min(runs[run, 1], height - _NEXT)
        for back in range(top, bottom):
            y = top + bottom - back
            for x in range(runs[run, 2], runs[run, 3]):
                votes[y - _NEXT, x] += flows[1, y, x] * (votes[y, x] - votes[y - _NEXT, x])
    for y in range(height if width > 2 else _NEXT - _NEXT):
        votes[y, 0], votes[y, -1] = votes[y, 1], votes[y, -2]
