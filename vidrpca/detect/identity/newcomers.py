"""Finds an object that comes into view while it touches a known one."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, inlined, kernel
from vidrpca.detect.identity.records import (
    ESTABLISHED,
    WITHIN,
    enclose,
    extent,
    overlap,
)
from vidrpca.detect.tracks import SLACK

NEWCOMER = 0.35
"""The share by which a region must exceed its known objects to hold another."""


@inlined
def _is_whole(one: Scalar) -> bool:
    """Whether it is in view, has been for long enough, and is not just coming into the picture."""
    enters = False
    for axis in range(2):
        speed, side = one.velocity[axis], one.box[axis + 2] - one.box[axis]
        enters |= one.edge[axis] * speed < -0.2 * side
    return one.shown and one.age >= ESTABLISHED and not enters


@inlined
def _remainder(known: Array, region: Array, mask: Array) -> tuple[Array, int]:
    """The box and the number of a region's inner pixels that lie away from all whole objects."""
    left, top = int(region[0]), int(region[1])
    rest = mask[top : int(region[3]), left : int(region[2])].copy()
    for k in range(len(known)):
        box = known[k].box
        x, y = max(int(box[0] - SLACK) - left, 0), max(int(box[1] - SLACK) - top, 0)
        x2, y2 = max(int(box[2] + SLACK) - left, 0), max(int(box[3] + SLACK) - top, 0)
        if _is_whole(known[k]):
            rest[y:y2, x:x2] = 0
    bounds, pixels = np.array([1e9, 1e9, -1e9, -1e9]), 0
    for y in range(1, len(rest) - 1):
        for x in range(1, rest.shape[1] - 1):
            if rest[y - 1, x] & rest[y, x - 1] & rest[y, x + 1] & rest[y + 1, x]:
                pixels += 1
                enclose(bounds, (left + x - 1.0, top + y - 1.0, left + x + 2.0, top + y + 2.0))
    return bounds, pixels


@kernel(nogil=False)
def part_newcomers(known: Array, sightings: Array, given: int, mask: Array) -> int:
    """What a region holds besides known objects becomes a sighting too. Returns their number."""
    count = given
    for i in range(given):
        region, area = sightings[i], 0.0
        region.region, inner = i, np.array([1e9, 1e9, -1e9, -1e9])
        for k in range(len(known) if region.colour[0] else 0):
            one = known[k]
            if _is_whole(one) and overlap(one.box, region.box) > WITHIN * extent(one.box):
                area += one.area
                enclose(inner, one.box)
        if not area or region.area < area + NEWCOMER * area:
            continue
        outer, pixels = _remainder(known, region.box, mask)
        if pixels > NEWCOMER * area / 2:
            sightings[count] = region
            newcomer, count = sightings[count], count + 1
            newcomer.area, newcomer.track, region.area = region.area - area, -1, area
            for axis in range(2):
                newcomer.box[axis], newcomer.box[axis + 2] = outer[axis], outer[axis + 2]
                region.box[axis] = max(region.box[axis], inner[axis] - 1)
                region.box[axis + 2] = min(region.box[axis + 2], inner[axis + 2] + 1)
            region.is_cut = True
    return count
