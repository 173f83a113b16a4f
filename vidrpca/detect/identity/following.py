"""Moves each identity on, and then to where its sighting shows it."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, inlined, kernel
from vidrpca.detect.identity.appearance import learn, search
from vidrpca.detect.identity.records import (
    ESTABLISHED,
    LOST_SECONDS,
    enclose,
    overlap,
)
from vidrpca.detect.tracks import SLACK

HIDDEN_SECONDS = 3.0
"""The longest that an object is reported within a region that has no room for it."""
RESTING_SECONDS = 60.0
"""How long an unseen object is remembered if it was at rest."""
IN_SIGHT = 0.3
"""The share of its template by which an object is placed within a region that it shares."""
SMOOTHING_SECONDS = 0.3


@inlined
def _move(box: Array, axis: int, step: float) -> None:
    box[axis] += step
    box[axis + 2] += step


@kernel(nogil=False)
def predict(known: Array, elapsed: float, time: float) -> None:
    for k in range(len(known)):
        one = known[k]
        for axis in range(2 if time - one.seen < LOST_SECONDS + elapsed else 0):
            _move(one.box, axis, one.velocity[axis] * elapsed)


@inlined
def _is_alone(one: Scalar, host: Scalar) -> bool:
    return one.shown and host.members == 1 and not host.is_cut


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
def _learn(one: Scalar, sighting: Scalar, elapsed: float, time: float, limits: Array) -> Scalar:
    """From a sighting that is the object alone. Returns how much of the old was forgotten."""
    rate = elapsed / (elapsed + min(one.age, SMOOTHING_SECONDS))
    for axis in range(2):
        near, far = sighting.box[axis] - one.box[axis], sighting.box[axis + 2] - one.box[axis + 2]
        edge = int(sighting.box[axis + 2] >= limits[axis + 2]) - int(sighting.box[axis] <= 0)
        near, far = far if edge < 0 else near, near if edge > 0 else far
        side = sighting.box[axis + 2] - sighting.box[axis]
        forgotten = 1 if one.edge[axis] or not one.area else rate / 2
        one.size[axis] += forgotten * (side - one.size[axis])
        one.edge[axis] = edge
        step = (near + far) / 2
        if abs(near - far) >= SLACK:  # growth is no movement
            step = max(min(near, far), 0.0) + min(max(near, far), 0.0)
        if one.area:
            one.velocity[axis] += rate * step / max(elapsed, time - one.seen)
    for n in range(4):
        one.box[n] = sighting.box[n]
    share = rate if one.colour[0] else 1.0
    for channel in range(3 if sighting.colour[0] else 0):
        one.colour[channel] += share * (sighting.colour[channel] - one.colour[channel])
    one.age += min(elapsed, SMOOTHING_SECONDS) * (one.area > 0)
    one.area += rate * (sighting.area - one.area)
    one.bulk = max(one.area, one.bulk * np.exp(-elapsed / LOST_SECONDS))
    one.alone, one.track = time, sighting.track
    return rate


@inlined
def _count_members(known: Array, sightings: Array, time: float) -> None:
    """Join the pieces. What was apart only briefly is soon taken for a piece of its host."""
    for i in range(len(sightings)):
        piece, whole = sightings[i], sightings[known[sightings[i].owner].host]
        piece.members = 0
        if known[piece.owner].host != i:
            whole.area += piece.area
            enclose(whole.box, piece.box)
    for k in range(len(known)):
        one = known[k]
        one.shown = one.host >= 0
        if one.shown:
            host = sightings[one.host]
            if host.owner != k:
                has_room = host.area > known[host.owner].area + 0.3 * one.area
                longest = 4 * one.age if has_room else min(one.age, HIDDEN_SECONDS)
                one.shown = time - one.alone < longest
                one.shown &= one.colour[0] != 0 or one.area > 0.2 * host.area
            host.members += one.shown


@kernel(nogil=False)
def correct(
    known: Array, sightings: Array, elapsed: float, time: float, last_id: int,
    mask: Array, picture: Array,
) -> int:  # fmt: skip
    """Move each identity to its sighting, and give new ones their ids. A forgotten one's is 0."""
    limits = np.array([0.0, 0.0, mask.shape[1], mask.shape[0]])
    _count_members(known, sightings, time)
    targets = np.empty((len(known), 2))
    for k in range(len(known)):
        one, share = known[k], 0.0
        if one.host < 0 or _is_alone(one, sightings[one.host]):
            continue
        if one.colour[0]:
            share, targets[k, 0], targets[k, 1] = search(one.template, one.box, mask, picture)
        for axis in range(2 if share < IN_SIGHT else 0):
            targets[k, axis] = _step_within(known, k, sightings[one.host].box, axis, limits)
    for k in range(len(known)):
        one = known[k]
        if one.host < 0:
            speed = np.hypot(one.velocity[0], one.velocity[1]) / (np.sqrt(one.area) + SLACK)
            memory = RESTING_SECONDS if speed < 0.3 and one.age > LOST_SECONDS else LOST_SECONDS
            memory = ESTABLISHED if one.edge[0] or one.edge[1] else memory
            one.id *= time - one.seen < memory and overlap(one.box, limits) > 0
            continue
        host = sightings[one.host]
        if _is_alone(one, host):
            rate = _learn(one, host, elapsed, time, limits)
            if host.colour[0]:
                learn(one.template, one.box, mask, picture, rate)
            if not one.id:
                one.id = last_id = last_id + 1
        else:
            one.track, one.id = -1, one.id * (time - one.alone < RESTING_SECONDS or one.shown)
            if not one.area:
                _learn(one, host, elapsed, time, limits)
                one.id = last_id = last_id + 1
            for axis in range(2):
                _move(one.box, axis, targets[k, axis])
                # A walker's last stride is not the best guess at the next.
                excess = (one.box[axis + 2] - one.box[axis] - one.size[axis]) * (not one.edge[axis])
                one.box[axis] += excess / 4
                one.box[axis + 2] -= excess / 4
                one.velocity[axis] += targets[k, axis] / (elapsed + 2 * SMOOTHING_SECONDS)
        one.seen = time
    return last_id
