"""Which identity each sighting is, is a piece of, or hides."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, inlined, kernel
from vidrpca.detect.identity.records import (
    ESTABLISHED,
    LOST_SECONDS,
    WITHIN,
    extent,
    gap,
    overlap,
)
from vidrpca.detect.tracks import SLACK

LIMB = 0.25
"""The share of a spot's area under which one beside it is a part of it."""
COLOUR_STEP = 25.0
"""Grey levels that count as much against a match as one size of distance."""
WORST_MATCH = 2.0


@inlined
def _mismatch(one: Scalar, sighting: Scalar, time: float) -> Scalar:
    """In the object's own sizes. An unseen object may have stopped anywhere on its way."""
    is_lost, unseen = not one.shown, min(time - one.seen, LOST_SECONDS)
    size, distance = np.sqrt(max(extent(one.box), one.bulk * is_lost)) + SLACK, 0.0
    for axis in range(2):
        off = sighting.box[axis] + sighting.box[axis + 2] - one.box[axis] - one.box[axis + 2]
        way = one.velocity[axis] * unseen
        ahead = way * is_lost  # it seemed to slow down as it went out of sight
        distance += max(off / 2 - max(-way, ahead), min(-way, ahead) - off / 2, 0.0) ** 2
    least, most = (min(one.area, sighting.area), one.bulk) if is_lost else (one.area, one.area)
    cost = (
        np.sqrt(distance) / size + np.log(max(least / sighting.area, sighting.area / most, 1)) / 2
    )
    for channel in range(3 if one.colour[0] and sighting.colour[0] else 0):
        step = abs(one.colour[channel] - sighting.colour[channel]) / COLOUR_STEP
        cost += step * (0.7 if channel else 0.3)
    return cost


@inlined
def _body_of(sightings: Array, i: int) -> int:
    """A speck beside a far larger spot is a part of it, as the tip of a spider's leg is."""
    speck, body, least = sightings[i], i, sightings[i].area / LIMB
    for j in range(0 if speck.colour[0] else len(sightings)):
        other = sightings[j]
        if other.area > least and not other.colour[0] and gap(speck.box, other.box) < SLACK:
            body, least = j, other.area
    return body


@inlined
def _pair(known: Array, count: int, sightings: Array, time: float) -> None:
    """In each round every free identity picks its best free sighting, and the best pick wins."""
    picks, costs = np.empty(count, np.int64), np.empty(count)
    matched = True
    while matched:
        matched = False
        for k in range(count):
            one, picks[k], costs[k] = known[k], -1, WORST_MATCH
            for i in range(len(sightings) if one.host < 0 else 0):
                if sightings[i].owner < 0:
                    cost = _mismatch(one, sightings[i], time) + 0.5 / (1 + one.age / ESTABLISHED)
                    if one.track == sightings[i].track and one.track >= 0:
                        cost = min(cost - 0.3, WORST_MATCH - 0.01)
                    elif overlap(one.box, sightings[i].box) == 0:
                        cost *= 1.5
                    if cost < costs[k]:
                        picks[k], costs[k] = i, cost
        for k in range(count):
            is_best = picks[k] >= 0
            for other in range(count if is_best else 0):
                is_best &= picks[other] != picks[k] or costs[other] >= costs[k]
            if is_best and sightings[picks[k]].owner < 0:
                known[k].host, sightings[picks[k]].owner, matched = picks[k], k, True


@kernel(nogil=False)
def assign(
    known: Array, count: int, sightings: Array, time: float, height: int, width: int
) -> None:
    """Give each sighting its owner, and each of the first `count` identities its host."""
    bodies = np.empty(len(sightings), np.int64)
    for i in range(len(sightings)):
        bodies[i] = _body_of(sightings, i)
        sightings[i].owner = -1 if bodies[i] == i else len(known)
    for k in range(len(known)):
        known[k].host = -1
    _pair(known, count, sightings, time)
    picture = np.array([0.0, 0.0, width, height])
    for k in range(count):
        one, most = known[k], WITHIN * overlap(known[k].box, picture)
        is_sought = one.host < 0 and one.age >= ESTABLISHED and time - one.seen < LOST_SECONDS
        for i in range(len(sightings) if is_sought else 0):
            shared = overlap(one.box, sightings[i].box) * (bodies[i] == i)
            if shared > most:
                one.host, most = i, shared
                if sightings[i].owner < 0:
                    sightings[i].owner = k
    for i in range(len(sightings)):
        piece, most = sightings[i], WITHIN * extent(sightings[i].box)
        for k in range(count if piece.owner < 0 else 0):
            shared = overlap(known[k].box, piece.box)
            if known[k].host < 0 or shared <= most or piece.track < 0:
                continue
            # Side by side and of a like size, they are two objects that have parted.
            host = sightings[known[k].host]
            is_stacked = piece.box[0] < host.box[2] and host.box[0] < piece.box[2]
            if is_stacked or gap(piece.box, host.box) < SLACK * host.area / piece.area:
                piece.owner, most = k, shared
        if piece.owner < 0:
            piece.owner, known[count + i].host = count + i, i
    for i in range(len(sightings)):
        body = bodies[i]
        while bodies[body] != body:
            body = bodies[body]
        sightings[i].owner = sightings[body].owner
