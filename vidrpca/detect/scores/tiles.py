"""The parts of a picture that are worth working on: runs of tiles that differ from the background.

A run is a row of an unsigned array: top, bottom, left and right. Runs are in reading order.
"""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, kernel
from vidrpca.detect.scores.tolerances import colour_tolerance, luma_tolerance

TILE = 8


@kernel(nogil=False)
def changed_tiles(
    picture: Array, background: Array, deviation: Array, floors: Scalar, gain: Scalar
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
                changed = luma > luma_tolerance(then, deviation[0, y, x], floors)
                changed |= colour > colour_tolerance(deviation[1, y, x], floors)
                changes[x + side] |= changed
        for tile in range(tiles.shape[1]):
            anywhere = 0
            for x in range(side):
                anywhere |= changes[tile * side + x]
            tiles[band, tile] = anywhere
    return tiles


@kernel(nogil=False)
def runs_around(tiles: Array, height: int, width: int) -> Array:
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
