"""Which regions of each waiting frame are objects, as their tracks are decided later on."""

from typing import NamedTuple

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.stored import Stored
from vidrpca.detect.candidates import Candidates
from vidrpca.detect.tracks import REGION, Criteria, Tracker
from vidrpca.imaging.labelling import Regions

SLIGHT = 0.85
"""Below this share of an object's strength, a region is taken for noise in an idle scene."""

_NONE = np.empty(0, REGION)


class Chosen(NamedTuple):
    """Regions, and a bool for each."""

    regions: Regions
    chosen: Array
    tracks: Array | None = None
    """Each region's track, once the frame is decided."""

    def mask(self) -> Array:
        return self.regions.mask(self.chosen)


class Decisions(Stored):
    """Serves one scale. Frames are popped in the order in which they were pushed."""

    STORED = ("tracker",)

    def __init__(self, criteria: Criteria, pixels: int, least_area: float) -> None:
        self.tracker, self._least_area = Tracker(criteria, pixels), least_area
        self._waiting: dict[int, tuple[Candidates, list[int]]] = {}
        self._accepted: dict[int, int] = {}
        """The last frame in which each track was an object."""
        self._novelty = criteria.novelty[0]
        self._last: tuple[Candidates | None, Array] = None, np.empty(0, bool)
        self._tracks: Array = np.empty(0, np.int64)
        self._pushed = self._popped = 0
        self.latest: Chosen | None = None
        """The objects of the frame pushed last, as far as they are known by now."""

    def push(self, candidates: Candidates | None, time: float) -> None:
        tracks, accepted = self.tracker.link(candidates.features if candidates else _NONE, time)
        self.latest, self._last, self._tracks = None, (candidates, accepted), tracks
        if candidates is not None:
            self._accepted.update(dict.fromkeys(tracks[accepted].tolist(), self._pushed))
            self._waiting[self._pushed] = candidates, tracks.tolist()
            self.latest = _chosen(candidates, accepted)
        self._pushed += 1

    def suspects(self) -> Chosen | None:
        """All regions of the frame pushed last that are in a track."""
        candidates, _ = self._last
        return candidates and _chosen(candidates, self._tracks >= 0)

    def prospect(self) -> float:
        """See `Tracker.prospect`; of the last frame's regions that can start a track."""
        candidates, _ = self._last
        return self.tracker.prospect(candidates.features, 1.0) if candidates else 0.0

    @property
    def is_idle(self) -> bool:
        return not self.tracker.has_proven_tracks and self.are_slight(self._last[0])

    def are_slight(self, candidates: Candidates | None) -> bool:
        return not candidates or self.tracker.prospect(candidates.features, 0.0) < SLIGHT

    def novel(self) -> Chosen | None:
        """Those of `latest` that could prove themselves at rest, and so are kept from the model.

        Were every object kept from it, a drifting cloud that had passed for one would remain one.
        """
        candidates, accepted = self._last
        return candidates and _chosen(
            candidates, accepted & (candidates.features["novelty"] >= self._novelty)
        )

    def pop(self) -> Chosen | None:
        """The regions whose tracks were objects then, or have become objects since."""
        number, self._popped = self._popped, self._popped + 1
        if number % 64 == 0:
            self._accepted = {key: last for key, last in self._accepted.items() if last >= number}
        if number not in self._waiting:
            return None
        candidates, tracks = self._waiting.pop(number)
        accepted = np.array([self._accepted.get(track, -1) >= number for track in tracks])
        if self._least_area:
            accepted &= candidates.features["area"] >= self._least_area * (1 - 1e-9)
        if (objects := _chosen(candidates, accepted)) is None:
            return None
        by_region = np.full(len(objects.chosen), -1)
        by_region[candidates.indices] = tracks
        return objects._replace(tracks=by_region)


def _chosen(candidates: Candidates, accepted: Array) -> Chosen | None:
    if not np.count_nonzero(accepted):
        return None
    chosen = np.zeros(len(candidates.regions.peaks), bool)
    chosen[candidates.indices] = accepted
    return Chosen(candidates.regions, chosen)
