"""Links regions into tracks, and decides which tracks are objects.

A track is an object if it lasts beyond chance, and either travels or is unlike its surroundings.
Leaves and waves swing in place, a clock keeps changing in place, and rain does not last.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, inlined, kernel
from vidrpca.core.stored import Stored

REGION = np.dtype(
    [
        ("box", "f8", 4),  # left, top, right and bottom, in analysed pixels
        ("area", "f8"),
        ("strength", "f8"),  # its peak over the threshold for starting a track
        ("novelty", "f8"),  # from 0 to 1: how unlike the background around it is
        ("sway", "f8"),  # from 0 to 1: how restless its place is
        ("support", "f8"),  # what its thickness alone says against chance, if positive
    ]
)
_TRACK = np.dtype(
    [
        ("box", "f8", 4),
        ("anchor", "f8", 4),  # the box from which travel is measured
        ("velocity", "f8", 2),
        *((name, "f8") for name in ("area", "strength", "novelty", "support", "born", "proven")),
        *((name, "i8") for name in ("id", "frames", "missed", "moves")),
    ]
)
LONGEST_GAP = 3
"""Frames for which a track may go unseen."""
FIRST_STEP = 12.0
"""Analysed pixels that a region may move before its speed is known."""
SLACK = 3.0
"""Analysed pixels added to a region's size, wherever a distance is measured in sizes."""
STEADY_GROWTH = 0.7
"""The change of log area beyond which a region has split or merged, and not moved."""
SUPPORT = 28.0
"""The log likelihood ratio against chance links at which a track counts as lasting."""
LINK_COST = 2.0
"""Taken from each link's ratio, since even in rain some region is the nearest."""
LEAST_MOVES = 3
"""A codec's blemish hops at a key frame. Travel takes this many steps."""
STAY = 0.5
"""Seconds for which a slight region must last if it does not travel."""
MEMORY = 2.0
"""Seconds in which a doubtful track's travel is forgotten."""
GHOST_NOVELTY = 0.1
"""Below this, a region may be the bare place that an object has left."""

_NEVER = -1e18


class Criteria(NamedTuple):
    """What makes an object of a lasting track. Pairs are for a calm place and a restless one."""

    strength: tuple[float, float]
    travel: tuple[float, float]
    """In the region's own sizes."""
    novelty: tuple[float, float]
    """What it needs if it does not travel."""
    staying_strength: float
    """Likewise."""
    camouflage: float
    """How many times more strength and travel it needs if it has no novelty at all."""


_flattened = cache(np.hstack)


class Tracker(Stored):
    STORED = ("_tracks", "_next_id", "_strays", "_time")

    def __init__(self, criteria: Criteria, pixels: int) -> None:
        self.criteria, self._pixels = criteria, pixels
        self._tracks = np.empty(0, _TRACK)
        self._next_id, self._strays, self._time = 0, 0.0, 0.0

    @property
    def has_proven_tracks(self) -> bool:
        return bool(len(self._tracks) and self._tracks["proven"].max() > _NEVER)

    def move(self, homography: Array) -> None:
        """Carry the tracks along with the scene, so that only their own motion is travel."""
        for name in ("box", "anchor") if len(self._tracks) else ():
            corners = cv2.perspectiveTransform(self._tracks[name].reshape(-1, 2, 2), homography)
            self._tracks[name] = corners.reshape(-1, 4)

    def prospect(self, regions: Array, least: float) -> float:
        """The largest share of an object's strength in any REGION of at least that strength."""
        return float(_prospect(regions, least, _flattened(self.criteria)))

    def link(self, regions: Array, time: float) -> tuple[Array, Array]:
        """Each REGION's track, or -1, and whether that track is now an object."""
        old, elapsed, self._time = self._tracks, max(time - self._time, 0.0), time
        if not len(regions) and not len(old):
            return np.empty(0, np.int64), np.empty(0, bool)
        new, clutter = np.zeros(len(regions) + len(old), _TRACK), (self._strays + 1) / self._pixels
        strays = _advance(old, regions, *_match(old, regions), new, time, clutter, self._next_id)
        found = _judge(new, regions, time, elapsed, _flattened(self.criteria))
        self._next_id += len(regions)
        self._strays = max(strays, 0.8 * self._strays + 0.2 * strays)
        self._tracks = new.compress(new["frames"])
        return found[0], found[1] > 0


@inlined
def _distance(old: Array, new: Array, dx: float, dy: float) -> Scalar:
    """How far opposite sides of a box moved together, beyond a step. Growth is no movement."""
    total = 0.0
    for axis in range(2):
        step = dy if axis else dx
        near, far = new[axis] - old[axis] - step, new[axis + 2] - old[axis + 2] - step
        total += (max(min(near, far), 0.0) + min(max(near, far), 0.0)) ** 2
    return np.sqrt(total)


@inlined
def _error(track: Scalar, box: Array) -> Scalar:
    """From the box to where the track would be, had it gone on or stopped."""
    dx, dy = (track.missed + 1) * track.velocity[0], (track.missed + 1) * track.velocity[1]
    return min(_distance(track.box, box, dx, dy), _distance(track.box, box, 0.0, 0.0))


@kernel(nogil=False)
def _match(tracks: Array, regions: Array) -> tuple[Array, Array]:
    """Each region's likeliest track, and each track's likeliest region among those; or -1."""
    parents, heirs = np.empty(len(regions), np.int64), np.empty(len(tracks), np.int64)
    costs = np.empty(len(tracks))
    for j in range(len(tracks)):
        heirs[j], costs[j] = -1, 1e9
    for i in range(len(regions)):
        region, best, parents[i] = regions[i], 1e9, -1
        for j in range(len(tracks)):
            track = tracks[j]
            size, error = np.sqrt(min(region.area, track.area)), _error(track, region.box)
            if error < size + (FIRST_STEP if track.frames == 1 else SLACK):
                # Nearness counts most; then a like area, no gap, and a long history.
                cost = error / (size + SLACK) + abs(np.log(region.area / track.area)) / 2
                cost += track.missed / LONGEST_GAP + 0.5 / track.frames
                if cost < best:
                    best, parents[i] = cost, j
        if parents[i] >= 0 and best < costs[parents[i]]:
            costs[parents[i]], heirs[parents[i]] = best, i
    return parents, heirs


@kernel(nogil=False)
def _advance(
    old: Array, regions: Array, parents: Array, heirs: Array, new: Array,
    time: float, clutter: float, next_id: int,
) -> int:  # fmt: skip
    """Fill `new` with a track for each region, and then the unseen ones. Count the stray regions.

    `clutter` is the density of regions that belong to nothing, in each analysed pixel.
    """
    strays = 0
    for i in range(len(regions)):
        region, j = regions[i], parents[i]
        error = _error(old[j], region.box) if j >= 0 else 0.0
        # A piece that breaks off a track takes that track's history with it.
        if j >= 0 and (heirs[j] == i or error == 0):
            new[i] = old[j]
            track = new[i]
            track.id = track.id if heirs[j] == i else next_id + i
            _extend(track, region, error, clutter)
            strays += track.support < SUPPORT / 2
        elif region.strength >= 1:
            track = new[i]
            track.id, track.born, track.proven = next_id + i, time, _NEVER
            for side in range(4):
                track.anchor[side] = region.box[side]
            strays += 1
        else:
            continue
        track.frames, track.missed, track.area = track.frames + 1, 0, region.area
        rate = 1 / min(track.frames, 5)
        track.novelty += rate * (region.novelty - track.novelty)
        track.strength += rate * (region.strength - track.strength)
        for side in range(4):
            track.box[side] = region.box[side]
    for j in range(len(old)):
        if heirs[j] < 0 and old[j].missed < min(old[j].frames - 1, LONGEST_GAP):
            new[len(regions) + j] = old[j]
            new[len(regions) + j].missed += 1
    return strays


@inlined
def _extend(track: Scalar, region: Scalar, error: float, clutter: float) -> None:
    """Weigh one link, and update the track's speed and travel by it."""
    box, growth = region.box, abs(np.log(region.area / track.area))
    # How many stray regions would have fitted as well. Sides are whole pixels, so no error is 0.
    chance = clutter * (track.missed + 1)
    for axis in range(2):
        resized = box[axis + 2] - box[axis] - track.box[axis + 2] + track.box[axis]
        chance *= np.sqrt(np.pi) * (error + 0.7) + abs(resized)
    track.support += -np.log(chance) - LINK_COST * (1 + growth)
    # Little is saved up, or a track that has lasted could wander off through the rain.
    track.support = min(max(track.support, 0.0), SUPPORT + LINK_COST)
    for axis in range(2 if growth < STEADY_GROWTH else 0):
        step = box[axis] + box[axis + 2] - track.box[axis] - track.box[axis + 2]
        if step:  # a doubled frame says nothing of speed
            step /= 2 * (track.missed + 1)
            track.velocity[axis] += (step - track.velocity[axis]) / min(track.frames, 2)
    if growth < STEADY_GROWTH and error < (np.sqrt(region.area) + SLACK) / 3 + 0.5:
        track.moves += _distance(track.box, box, 0.0, 0.0) > 0
    else:
        for side in range(4):
            track.anchor[side] += box[side] - track.box[side]


@inlined
def _demands(criteria: Array, novelty: Scalar, sway: Scalar) -> tuple[Scalar, Scalar]:
    """The strength and the travel that an object needs."""
    more = 1 + criteria[7] * (1 - novelty) ** 2
    strength = criteria[0] + sway * (criteria[1] - criteria[0])
    return more * strength, more * (criteria[2] + sway * (criteria[3] - criteria[2]))


@kernel(nogil=False)
def _prospect(regions: Array, least: float, criteria: Array) -> float:
    best = 0.0
    for region in regions:
        if region.strength >= least:
            best = max(best, region.strength / _demands(criteria, region.novelty, region.sway)[0])
    return best


@kernel(nogil=False)
def _judge(tracks: Array, regions: Array, time: float, elapsed: float, criteria: Array) -> Array:
    """The id of each region's track, and whether it is an object. `criteria` are flattened."""
    found = np.empty((2, len(regions)), np.int64)
    for i in range(len(regions)):
        track, region = tracks[i], regions[i]
        # Leaves would inherit a passer-by's proof, and so would the ghost that it leaves behind.
        # Where either may be, travel is forgotten and the proof must be renewed.
        doubt = max(region.sway, 1 - track.novelty / GHOST_NOVELTY)
        forgotten = min(doubt * elapsed / MEMORY, 1)
        for side in range(4):
            track.anchor[side] += forgotten * (track.box[side] - track.anchor[side])
        strength, travel = _demands(criteria, track.novelty, region.sway)
        novelty = criteria[4] + region.sway * (criteria[5] - criteria[4])

        lasting = track.support >= SUPPORT and track.strength >= strength
        gone = _distance(track.anchor, track.box, 0.0, 0.0) / (np.sqrt(region.area) + SLACK)
        travelled = lasting and track.moves >= LEAST_MOVES and gone >= travel
        stayed = lasting and time - track.born >= STAY and track.strength >= criteria[6]
        solid = region.support > 0 and region.support + track.support >= SUPPORT
        if travelled or (track.novelty >= novelty and (stayed or (solid and region.strength >= 1))):
            track.proven = time
        is_object = track.proven > _NEVER and (time - track.proven) * doubt < STAY
        found[0, i], found[1, i] = (track.id, is_object) if track.frames else (-1, False)
    return found
