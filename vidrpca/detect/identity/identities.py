"""Carries an object's identity along its tracks, and from one track to the next.

A track follows a region. It ends where objects cross, or one is hidden or changes scale, and a new
one starts where an object breaks into pieces. An identity remembers the object's size, colour and
speed through all of those. Lengths are in analysed pixels.
"""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.stored import Stored
from vidrpca.detect.identity.following import correct, predict
from vidrpca.detect.identity.matching import assign
from vidrpca.detect.identity.newcomers import part_newcomers
from vidrpca.detect.identity.records import (
    IDENTITY,
    SIGHTING,
)


class Identities(Stored):
    STORED = ("_known", "_count", "_time", "_shot")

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
        predict(known[:count], elapsed, time)
        sightings = sightings[: part_newcomers(known[:count], sightings, len(given), mask)]
        assign(known, count, sightings, time, *mask.shape)
        self._count = correct(known, sightings, elapsed, time, self._count, mask, picture)
        self._known = known.compress(known["id"])
        return self._known.compress(self._known["shown"]), sightings
