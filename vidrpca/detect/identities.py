"""Carries an object's identity along its tracks, and from one track to the next.

A track follows a region. It ends where objects cross, or one is hidden or changes scale, and a new
one starts where an object breaks into pieces. An identity remembers the object's size, colour and
speed through all of those. Lengths are in analysed pixels.
"""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, inlined, kernel
from vidrpca.detect.appearance import SIDE, learn, search
from vidrpca.detect.tracks import SLACK

SIGHTING = np.dtype(
    [
        ("box", "f8", 4),  # left, top, right and bottom
        ("colour", "f8", 3),  # all 0 where it is not measured
        ("area", "f8"),
        ("track", "i8"),
        ("region", "i8"),  # filled in: the given sighting that it is, or is a part of
        ("owner", "i8"),  # filled in: the identity that it is, or is a piece of
        ("is_cut", "i8"),  # filled in: whether a newcomer was taken out, so that its box is a guess
        ("members", "i8"),  # filled in: how many objects it holds
    ]
)
IDENTITY = np.dtype(
    [
        ("box", "f8", 4),
        ("size", "f8", 2),  # its usual width and height
        ("edge", "f8", 2),  # -1 at the picture's left or top, 1 at its right or bottom
        ("velocity", "f8", 2),  # in a second
        ("colour", "f8", 3),
        ("template", "f4", (SIDE, SIDE, 4)),
        ("area", "f8"),
        ("bulk", "f8"),  # its largest area of late, as before it went behind something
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
NEWCOMER = 0.35
"""The share by which a region must exceed its known objects to hold another."""
LIMB = 0.25
"""The share of a spot's area under which one beside it is a part of it."""
HIDDEN_SECONDS = 3.0
"""The longest that an object is reported within a region that has no room for it."""
LOST_SECONDS, RESTING_SECONDS = 2.5, 60.0
"""How long an unseen object is remembered: on its way, and at rest."""
COLOUR_STEP = 25.0
"""Grey levels that count as much against a match as one size of distance."""
WORST_MATCH = 2.0
IN_SIGHT = 0.3
"""The share of its template by which an object is placed within a region that it shares."""
SMOOTHING_SECONDS = 0.3


class Identities:
    def __init__(self) -> None:
        self._known, self._count, self._time = np.empty(0, IDENTITY), 0, 0.0
        self._shot: int | None = None

    def enter(self, shot: int | None) -> None:
        """After a cut, no object is known. A camera's move lies between two shots, and is none."""
        if None not in (shot, self._shot) and shot != self._shot:
            self._known = self._known[:0]
        self._shot = shot

    def update(self, given: Array, time: float, mask: Array, picture: Array) -> tuple[Array, Array]:
        """The IDENTITY of each object in a frame's SIGHTINGs, and those filled in.

        `picture` is read only where the `mask` of the large ones is set.
        """
        count = len(self._known)
        if not len(given) and not count:
            return self._known, given
        known = np.zeros(count + 2 * len(given), IDENTITY)
        sightings = np.zeros(2 * len(given), SIGHTING)
        known[:count], sightings[: len(given)] = self._known, given
        elapsed, self._time = max(time - self._time, 1e-6), time
        _predict(known[:count], elapsed, time)
        sightings = sightings[: _part_newcomers(known[:count], sightings, len(given), mask)]
        _assign(known, count, sightings, time, *mask.shape)
        self._count = _correct(known, sightings, elapsed, time, self._count, mask, picture)
        self._known = known.compress(known["id"])
        return self._known.compress(self._known["shown"]), sightings


@inlined
def _extent(box: Array) -> Scalar:
    return (box[2] - box[0]) * (box[3] - box[1])


@inlined
def _shared(first: Array, second: Array) -> Scalar:
    across = min(first[2], second[2]) - max(first[0], second[0])
    return max(across, 0.0) * max(min(first[3], second[3]) - max(first[1], second[1]), 0.0)


@inlined
def _enclose(box: Array, other: Array) -> None:
    for axis in range(2):
        box[axis], box[axis + 2] = min(box[axis], other[axis]), max(box[axis + 2], other[axis + 2])


@inlined
def _gap(first: Array, second: Array) -> Scalar:
    return max(
        first[0] - second[2], second[0] - first[2], first[1] - second[3], second[1] - first[3]
    )


@inlined
def _move(box: Array, axis: int, step: float) -> None:
    box[axis] += step
    box[axis + 2] += step


@inlined
def _mismatch(one: Scalar, sighting: Scalar, time: float) -> Scalar:
    """In the object's own sizes. An unseen object may have stopped anywhere on its way."""
    is_lost, unseen = not one.shown, min(time - one.seen, LOST_SECONDS)
    size, distance = np.sqrt(max(_extent(one.box), one.bulk * is_lost)) + SLACK, 0.0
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


@kernel(nogil=False)
def _predict(known: Array, elapsed: float, time: float) -> None:
    for k in range(len(known)):
        one = known[k]
        for axis in range(2 if time - one.seen < LOST_SECONDS + elapsed else 0):
            _move(one.box, axis, one.velocity[axis] * elapsed)


@inlined
def _is_whole(one: Scalar) -> bool:
    """Whether it has been seen for long enough, and is not just coming into the picture."""
    enters = False
    for axis in range(2):
        speed, side = one.velocity[axis], one.box[axis + 2] - one.box[axis]
        enters |= one.edge[axis] * speed < -0.2 * side
    return one.age >= ESTABLISHED and not enters


@kernel(nogil=False)
def _part_newcomers(known: Array, sightings: Array, given: int, mask: Array) -> int:
    """What a region holds besides known objects becomes a sighting too. Returns their number."""
    count = given
    for i in range(given):
        region, area = sightings[i], 0.0
        region.region, inner = i, np.array([1e9, 1e9, -1e9, -1e9])
        for k in range(len(known) if region.colour[0] else 0):
            one = known[k]
            if (
                one.shown
                and _is_whole(one)
                and _shared(one.box, region.box) > WITHIN * _extent(one.box)
            ):
                area += one.area
                _enclose(inner, one.box)
        if not area or region.area < area + NEWCOMER * area:
            continue
        left, top = int(region.box[0]), int(region.box[1])
        rest = mask[top : int(region.box[3]), left : int(region.box[2])].copy()
        for k in range(len(known)):
            box, margin = known[k].box, SLACK * (known[k].shown and _is_whole(known[k]))
            for y in range(
                max(int(box[1] - margin) - top, 0),
                min(int(box[3] + margin) - top, len(rest)) if margin else 0,
            ):
                for x in range(
                    max(int(box[0] - margin) - left, 0),
                    min(int(box[2] + margin) - left, rest.shape[1]),
                ):
                    rest[y, x] = 0
        outer, pixels = np.array([1e9, 1e9, -1e9, -1e9]), 0
        for y in range(1, len(rest) - 1):
            for x in range(1, rest.shape[1] - 1):
                if rest[y - 1, x] & rest[y, x - 1] & rest[y, x + 1] & rest[y + 1, x]:
                    pixels += 1
                    _enclose(outer, (left + x - 1.0, top + y - 1.0, left + x + 2.0, top + y + 2.0))
        if pixels > NEWCOMER * area / 2:
            sightings[count] = region
            newcomer, count = sightings[count], count + 1
            newcomer.area, newcomer.track, region.area = region.area - area, -2, area
            for axis in range(2):
                newcomer.box[axis], newcomer.box[axis + 2] = outer[axis], outer[axis + 2]
                region.box[axis] = max(region.box[axis], inner[axis] - 1)
                region.box[axis + 2] = min(region.box[axis + 2], inner[axis + 2] + 1)
            region.is_cut = True
    return count


@inlined
def _body_of(sightings: Array, i: int) -> int:
    """A speck beside a far larger spot is a part of it, as the tip of a spider's leg is."""
    speck, body, least = sightings[i], i, sightings[i].area / LIMB
    for j in range(0 if speck.colour[0] else len(sightings)):
        other = sightings[j]
        if other.area > least and not other.colour[0] and _gap(speck.box, other.box) < SLACK:
            body, least = j, other.area
    return body


@kernel(nogil=False)
def _assign(
    known: Array, count: int, sightings: Array, time: float, height: int, width: int
) -> None:
    """Give each sighting its owner, and each of the first `count` identities its host."""
    picks, costs = np.empty(count, np.int64), np.empty(count)
    bodies = np.empty(len(sightings), np.int64)
    for i in range(len(sightings)):
        bodies[i] = _body_of(sightings, i)
        sightings[i].owner = -1 if bodies[i] == i else len(known)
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
                    if one.track == sightings[i].track and one.track >= 0:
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
            shared = _shared(one.box, sightings[i].box) * (bodies[i] == i)
            if shared > most:
                one.host, most = i, shared
                if sightings[i].owner < 0:
                    sightings[i].owner = k
    for i in range(len(sightings)):
        piece, most = sightings[i], WITHIN * _extent(sightings[i].box)
        for k in range(count if piece.owner < 0 else 0):
            shared = _shared(known[k].box, piece.box)
            if known[k].host < 0 or shared <= most or piece.track < 0:
                continue
            # Side by side and of a like size, they are two objects that have parted.
            host = sightings[known[k].host]
            is_stacked = piece.box[0] < host.box[2] and host.box[0] < piece.box[2]
            if is_stacked or _gap(piece.box, host.box) < SLACK * host.area / piece.area:
                piece.owner, most = k, shared
        if piece.owner < 0:
            piece.owner, known[count + i].host = count + i, i
    for i in range(len(sightings)):
        body = bodies[i]
        while bodies[body] != body:
            body = bodies[body]
        sightings[i].owner = sightings[body].owner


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
        one.size[axis] += (1 if one.edge[axis] else max(rate / 2, not one.area)) * (
            side - one.size[axis]
        )
        one.edge[axis] = edge
        # Growth is no movement.
        step = (
            (near + far) / 2
            if abs(near - far) < SLACK
            else max(min(near, far), 0.0) + min(max(near, far), 0.0)
        )
        if one.area:
            one.velocity[axis] += rate * step / max(elapsed, time - one.seen)
    for n in range(4):
        one.box[n] = sighting.box[n]
    for channel in range(3 if sighting.colour[0] else 0):
        one.colour[channel] += (rate if one.colour[0] else 1) * (
            sighting.colour[channel] - one.colour[channel]
        )
    one.age += min(elapsed, SMOOTHING_SECONDS) * (one.area > 0)
    one.area += rate * (sighting.area - one.area)
    one.bulk = max(one.area, one.bulk * np.exp(-elapsed / LOST_SECONDS))
    one.alone, one.track = time, sighting.track
    return rate


@kernel(nogil=False)
def _correct(
    known: Array, sightings: Array, elapsed: float, time: float, last_id: int,
    mask: Array, picture: Array,
) -> int:  # fmt: skip
    """Move each identity to its sighting, and give new ones their ids. A forgotten one's is 0."""
    limits = np.array([0.0, 0.0, mask.shape[1], mask.shape[0]])
    for i in range(len(sightings)):
        piece, whole = sightings[i], sightings[known[sightings[i].owner].host]
        piece.members = 0
        if known[piece.owner].host != i:
            whole.area += piece.area
            _enclose(whole.box, piece.box)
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
                one.shown &= one.colour[0] != 0 or one.area > 0.2 * host.area
            host.members += one.shown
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
            one.id *= time - one.seen < memory and _shared(one.box, limits) > 0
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
                excess = (
                    (one.box[axis + 2] - one.box[axis] - one.size[axis]) / 4 * (not one.edge[axis])
                )
                one.box[axis], one.box[axis + 2] = (
                    one.box[axis] + excess,
                    one.box[axis + 2] - excess,
                )
                one.velocity[axis] += targets[k, axis] / (elapsed + 2 * SMOOTHING_SECONDS)
        one.seen = time
    return last_id
