"""Gives each object one identity through all parts, whose own numbers each start from 1."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import count, product

from vidrpca.core.frames import Box, Split
from vidrpca.imaging.boxes import overlap

COMPARED = 50
"""Frames before a border, which the parts on both sides have split."""
LEAST_OVERLAP = 0.3


class Renumbering:
    def __init__(self) -> None:
        self._numbers: defaultdict[int, int] = defaultdict(count(1).__next__)
        self._recent: deque[tuple[float, dict[int, Box]]] = deque(maxlen=COMPARED)

    def start_part(self, lead_in: Iterable[Split]) -> None:
        """Two identities are one if their boxes agreed. The latest frames count most."""
        known, votes = dict(self._recent), defaultdict[tuple[int, int], float](float)
        for weight, split in enumerate(s for s in lead_in if s.frame.time in known):
            pairs = product(split.identities.items(), known[split.frame.time].items())
            for (new, box), (old, other) in pairs:
                if (share := overlap(box, other)) >= LEAST_OVERLAP:
                    votes[new, old] += (weight + 1) * share
        self._numbers.clear()
        for new, old in sorted(votes, key=votes.__getitem__, reverse=True):
            if new not in self._numbers and old not in self._numbers.values():
                self._numbers[new] = old

    def apply(self, split: Split) -> None:
        ids, objects = {id: self._numbers[id] for id in split.identities}, split.objects
        split.identities = {ids[id]: box for id, box in split.identities.items()}
        split.objects = lambda: tuple(replace(found, id=ids[found.id]) for found in objects())
        self._recent.append((split.frame.time, split.identities))
