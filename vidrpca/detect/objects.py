"""From a frame's scores to its objects: hysteresis, connected regions, and tests of new regions."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.background.selection.changes import SWAY, is_sway
from vidrpca.background.statistics import BackgroundStats
from vidrpca.core.frames import Array, Box
from vidrpca.core.jit import kernel
from vidrpca.core.settings import Settings
from vidrpca.detect.outline import trimmed
from vidrpca.imaging.boxes import inside
from vidrpca.imaging.filters import resize
from vidrpca.imaging.labelling import solid_regions

SEED_THRESHOLD = 0.8
"""The score that some pixel of a new object must reach."""
LEAST_AREA = 14.0
"""In analysed pixels, unless the user names an area."""
THINNEST = 3.5
"""The mean width, in analysed pixels, below which a new region may be a streak of rain."""
THIN_FRAMES = 4
"""Rain is elsewhere in each frame. A thin region that stays for this many is a distant object."""
DYNAMIC_FACTOR = 2.0
"""A pixel whose deviation is this many times the noise is dynamic background."""
HYSTERESIS = 0.1
"""Added to the score of a pixel that was foreground a frame ago, so that masks do not flicker."""
LETTER_HEIGHT = 0.085
"""The share of the picture's height up to which a region may be burnt-in text."""
MOTION_THRESHOLD = 8.0
"""The frame difference, in grey levels above its deviation, at which a pixel is moving."""


class Objects(NamedTuple):
    """What was found in one small picture."""

    mask: Array
    boxes: list[Box]

    @property
    def coverage(self) -> float:
        return cv2.countNonZero(self.mask) / self.mask.size if self.boxes else 0.0


class Context(NamedTuple):
    """What a new region is tested against."""

    picture: Array
    stats: BackgroundStats
    lumas: Callable[[], Sequence[Array]]
    """Those of three frames in a row with this one among them, or fewer at the start."""
    aligned: bool = True
    """Whether the pictures are in the same position as the scores."""


class ObjectFinder:
    def __init__(
        self, settings: Settings, shape: tuple[int, int], frame_shape: tuple[int, int]
    ) -> None:
        self.nothing = self._last = Objects(np.zeros(shape, np.uint8), [])
        self._thin: list[tuple[Box, int]] = []
        self._thin_before = self._thin
        self._least_area = LEAST_AREA
        if settings.min_area is not None:
            self._least_area = settings.min_area * shape[0] * shape[1] / np.prod(frame_shape)
        self._unwatched = None
        if settings.roi is not None:
            self._unwatched = resize((np.asarray(settings.roi) != 0).astype("f"), shape) < 0.5

    def skip(self) -> Objects:
        """Pass a frame in which nothing differs."""
        self._thin, self._last = [], self.nothing
        return self._last

    def find(self, scores: Array, context: Context) -> Objects:
        self._thin_before, self._thin = self._thin, []
        if self._last.boxes:
            _add_hysteresis(scores, self._last.mask)
        if self._unwatched is not None:
            scores[self._unwatched] = -1
        is_object = partial(self._is_object, scores, context)
        mask, boxes = solid_regions(scores, self._least_area, is_object)
        if boxes and context.aligned:
            mask = trimmed(mask, boxes, context.picture, context.stats.background)
        self._last = Objects(mask, boxes)
        return self._last

    def _is_object(
        self, scores: Array, context: Context, box: Box, area: float, peak: float
    ) -> bool:
        if peak < 0.7 * SEED_THRESHOLD:
            return False
        if cv2.countNonZero(self._last.mask[inside(box)]) > area / 4:
            return True
        if peak < SEED_THRESHOLD:
            return False
        if area < THINNEST * max(box.width, box.height) and not self._persists(box):
            return False
        picture, (background, deviation, noise, _), lumas, _ = context
        is_dynamic = cv2.minMaxLoc(deviation[0][inside(box, SWAY)])[1] > DYNAMIC_FACTOR * (
            noise + 1
        )
        if is_dynamic and is_sway(picture, background, box, scores):
            return False
        return box.height > LETTER_HEIGHT * len(scores) or _keeps_moving(lumas(), deviation[0], box)

    def _persists(self, box: Box) -> bool:
        earlier = (frames for other, frames in self._thin_before if _nearly_same(box, other))
        self._thin.append((box, frames := 1 + max(earlier, default=0)))
        return frames >= THIN_FRAMES


def _nearly_same(first: Box, second: Box) -> bool:
    return all(abs(a - b) <= 3 for a, b in zip(first, second, strict=True))


@kernel(nogil=False)
def _add_hysteresis(scores: Array, mask: Array) -> None:
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            scores[y, x] += np.float32(mask[y, x] != 0) * np.float32(HYSTERESIS)


def _keeps_moving(lumas: Sequence[Array], deviation: Array, box: Box) -> bool:
    """A clock's digits change from one frame to the next, and then rest. Objects keep moving."""
    area = inside(box, box.height // 2)
    threshold = MOTION_THRESHOLD + 4 * deviation[area]
    steps = (np.abs(after[area] - before[area]) > threshold for before, after in pairwise(lumas))
    return len(lumas) > 1 and all(np.count_nonzero(step) >= 3 for step in steps)
