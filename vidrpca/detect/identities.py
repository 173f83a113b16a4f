"""Carries an object's identity along its tracks, and from one track to the next.

A track follows a region. It ends where objects cross, or one is hidden or changes scale, and a new
one starts where an object breaks into pieces. An identity remembers the object's size, colour and
speed through all of those. Lengths are in analysed pixels.
"""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, inlined, kernel
from vidrpca.detect.tracks import SLACK

SIGHTING = np.dtype(
    [
        ("box", "f8", 4),  # left, top, right and bottom
        ("colour", "f8", 3),  # all 0 where it is not measured
        ("area", "f8"),
        ("track", "i8"),
        ("owner", "i8"),  # filled in: the identity that it is, or is a piece of
        ("members", "i8"),  # filled in: how many objects it holds
    ]
)
IDENTITY = np.dtype(
    [
        ("box", "f8", 4),
        ("velocity", "f8", 2),  # in a second
        ("colour", "f8", 3),
        ("area", "f8"),
        ("age", "f8"),  # the seconds for which it has been seen alone
        ("alone", "f8"),  # when it last was
        ("seen", "f8"),  # when it was last in any region
        ("host", "i8"),  # the sighting that holds it now, or -1
        ("shown", "i8"),
        ("track", "i8"),
        ("id", "i8"),
    ]
)
ESTABLISHED = 0.4
"""Seconds alone, after which an object is looked for within others."""
WITHIN = 0.6
"""The share of a box that another must cover to hold it."""
HIDDEN_SECONDS = 3.0
"""The longest that an object is reported within a region that has no room for it."""
LOST_SECONDS, RESTING_SECONDS = 2.5, 60.0
"""How long an unseen object is remembered: on its way, and at rest."""
COLOUR_STEP = 25.0
"""Grey levels that count as much against a match as one size of distance."""
WORST_MATCH = 2.0
SMOOTHING_SECONDS = 0.3


class Identities:
    def __init__(self) -> None:
        self._known, self._count, self._time = np.empty(0, IDENTITY), 0, 0.0

    def forget(self) -> None:
        """The picture shows another scene."""
        self._known = self._known[:0]

    def update(self, sightings: Array, time: float, shape: tuple[int, int]) -> Array:
        """The IDENTITY of each object in a frame's SIGHTINGs, which get their owners."""
        if not len(sightings) and not len(self._known):
            return self._known
        known = np.zeros(len(self._known) + len(sightings), IDENTITY)
        known[: len(self._known)] = self._known
        elapsed, self._time = max(time - self._time, 1e-6), time
        _predict(self._known, known, elapsed, time)
        _assign(known, len(self._known), sightings, time, *shape)
        self._count = _correct(known, sightings, elapsed, time, self._count, *shape)
        self._known = known.compress(known["id"])
        return self._known.compress(self._known["shown"])


@inlined
def _extent(box: Array) -> Scalar:
    return (box[2] - box[0]) * (box[3] - box[1])


@inlined
def _shared(first: Array, second: Array) -> Scalar:
    across = min(first[2], second[2]) - max(first[0], second[0])
    return max(across, 0.0) * max(min(first[3], second[3]) - max(first[1], second[1]), 0.0)


@inlined
def _move(box: Array, axis: int, step: float) -> None:
    box[axis] += step
    box[axis + 2] += step


@inlined
def _mismatch(one: Scalar, sighting: Scalar, time: float) -> Scalar:
    """In the object's own sizes. An unseen object may have stopped anywhere on its way."""
    size, distance, unseen = np.sqrt(_extent(one.box)) + SLACK, 0.0, time - one.seen
    for axis in range(2):
        off = sighting.box[axis] + sighting.box[axis + 2] - one.box[axis] - one.box[axis + 2]
        back = -one.velocity[axis] * min(unseen, LOST_SECONDS)
        distance += max(off / 2 - max(back, 0.0), min(back, 0.0) - off / 2, 0.0) ** 2
    cost = np.sqrt(distance) / size + abs(np.log(sighting.area / one.area)) / 2
    for channel in range(3 if one.colour[0] and sighting.colour[0] else 0):
        step = abs(one.colour[channel] - sighting.colour[channel]) / COLOUR_STEP
        cost += step * (0.7 if channel else 0.3)
    return cost


@kernel(nogil=False)
def _predict(old: Array, known: Array, elapsed: float, time: float) -> None:
    for k in range(len(old)):
        one = known[k]
        for axis in range(2 if time - one.seen < LOST_SECONDS + elapsed else 0):
            _move(one.box, axis, one.velocity[axis] * elapsed)


@kernel(nogil=False)
def _assign(
    known: Array, count: int, sightings: Array, time: float, height: int, width: int
) -> None:
    """Give each sighting its owner, and each of the first `count` identities its host."""
    picks, costs = np.empty(count, np.int64), np.empty(count)
    for i in range(len(sightings)):
        sightings[i].owner = -1
    for k in range(len(known)):
        known[k].host = -1
    # In each round, every free identity picks its best free sighting, and the best of those wins.
    matched = True
    while matched:
        matched = False
        for k in range(count):
            one, picks[k], costs[k] = known[k], -1, WORST_MATCH
            for i in range(len(sightings) if one.host < 0 else 0):
                if sightings[i].owner < 0:
                    cost = _mismatch(one, sightings[i], time) + 0.5 / (1 + one.age / ESTABLISHED)
                    if one.track == sightings[i].track:
                        cost = min(cost - 0.3, WORST_MATCH - 0.01)
                    elif _shared(one.box, sightings[i].box) == 0:
                        cost *= 1.5
                    if cost < costs[k]:
                        picks[k], costs[k] = i, cost
        for k in range(count):
            is_best = picks[k] >= 0
            for other in range(count if is_best else 0):
                is_best &= picks[other] != picks[k] or costs[other] >= costs[k]
            if is_best and sightings[picks[k]].owner < 0:
                known[k].host, sightings[picks[k]].owner, matched = picks[k], k, True
    picture = np.array([0.0, 0.0, width, height])
    for k in range(count):
        one, most = known[k], WITHIN * _shared(known[k].box, picture)
        is_sought = one.host < 0 and one.age >= ESTABLISHED and time - one.seen < LOST_SECONDS
        for i in range(len(sightings) if is_sought else 0):
            shared = _shared(one.box, sightings[i].box)
            if shared > most:
                one.host, most = i, shared
                if sightings[i].owner < 0:
                    sightings[i].owner = k
    for i in range(len(sightings)):
        piece, most = sightings[i], WITHIN * _extent(sightings[i].box)
        for k in range(count if piece.owner < 0 else 0):
            shared = _shared(known[k].box, piece.box)
            if known[k].host >= 0 and shared > most:
                piece.owner, most = k, shared
        if piece.owner < 0:
            piece.owner, known[count + i].host = count + i, i


@inlined
def _step_within(known: Array, k: int, region: Array, axis: int, limits: Array) -> Scalar:
    """How far a box must move in a region that it shares: each side belongs to the outermost."""
    box, is_first, is_last = known[k].box, True, True
    for other in range(len(known)):
        if other != k and known[other].host == known[k].host and known[other].shown:
            is_first &= box[axis] <= known[other].box[axis]
            is_last &= box[axis + 2] >= known[other].box[axis + 2]
    near, far = region[axis] - box[axis], region[axis + 2] - box[axis + 2]
    # A side at the picture's edge is not the object's.
    by_near = region[axis] > 0 and ((is_first and known[k].shown) or near > 0)
    by_far = region[axis + 2] < limits[axis + 2] and ((is_last and known[k].shown) or far < 0)
    return (near * by_near + far * by_far) / max(1 * by_near + 1 * by_far, 1)


@inlined
def _learn(one: Scalar, sighting: Scalar, elapsed: float, time: float, limits: Array) -> None:
    """From a sighting that is the object alone."""
    rate = elapsed / (elapsed + min(one.age, SMOOTHING_SECONDS))
    for axis in range(2):
        near, far = sighting.box[axis] - one.box[axis], sighting.box[axis + 2] - one.box[axis + 2]
        if sighting.box[axis] <= 0:
            near = far
        elif sighting.box[axis + 2] >= limits[axis + 2]:
            far = near
        # Growth is no movement.
        step = (
            (near + far) / 2
            if abs(near - far) < SLACK
            else max(min(near, far), 0.0) + min(max(near, far), 0.0)
        )
        if one.area:
            one.velocity[axis] += rate * step / max(elapsed, time - one.seen)
    for side in range(4):
        one.box[side] = sighting.box[side]
    for channel in range(3 if sighting.colour[0] else 0):
        one.colour[channel] += (rate if one.colour[0] else 1) * (
            sighting.colour[channel] - one.colour[channel]
        )
    one.age += min(elapsed, SMOOTHING_SECONDS) * (one.area > 0)
    one.area += rate * (sighting.area - one.area)
    one.alone, one.track = time, sighting.track


@kernel(nogil=False)
def _correct(
    known: Array, sightings: Array, elapsed: float, time: float, last_id: int,
    height: int, width: int,
) -> int:  # fmt: skip
    """Move each identity to its sighting, and give new ones their ids. A forgotten one's is 0."""
    limits = np.array([0.0, 0.0, width, height])
    for i in range(len(sightings)):
        piece, whole = sightings[i], sightings[known[sightings[i].owner].host]
        piece.members = 0
        if known[piece.owner].host != i:
            whole.area += piece.area
            for axis in range(2):
                whole.box[axis] = min(whole.box[axis], piece.box[axis])
                whole.box[axis + 2] = max(whole.box[axis + 2], piece.box[axis + 2])
    for k in range(len(known)):
        one = known[k]
        one.shown = one.host >= 0
        if one.shown:
            host = sightings[one.host]
            if host.owner != k:
                has_room = host.area > known[host.owner].area + 0.3 * one.area
                one.shown = time - one.alone < (
                    4 * one.age if has_room else min(one.age, HIDDEN_SECONDS)
                )
            host.members += one.shown
    targets = np.empty((len(known), 2))
    for k in range(len(known)):
        for axis in range(2 if known[k].host >= 0 else 0):
            targets[k, axis] = _step_within(known, k, sightings[known[k].host].box, axis, limits)
    for k in range(len(known)):
        one = known[k]
        if one.host < 0:
            speed = np.hypot(one.velocity[0], one.velocity[1]) / (np.sqrt(one.area) + SLACK)
            memory = RESTING_SECONDS if speed < 0.3 and one.age > LOST_SECONDS else LOST_SECONDS
            one.id *= time - one.seen < memory and _shared(one.box, limits) > 0
            continue
        host = sightings[one.host]
        if one.shown and host.members == 1:
            _learn(one, host, elapsed, time, limits)
            if not one.id:
                one.id = last_id = last_id + 1
        else:
            one.track, one.id = -1, one.id * (time - one.alone < RESTING_SECONDS or one.shown)
            if not one.area:
                _learn(one, host, elapsed, time, limits)
                one.id = last_id = last_id + 1
            for axis in range(2):
                _move(one.box, axis, targets[k, axis])
                one.velocity[axis] += targets[k, axis] / (elapsed + 2 * SMOOTHING_SECONDS)
        one.seen = time
    return last_id
