"""Finds objects, against whatever background it is given. Frames are pushed, and later popped."""

import math
from collections import deque
from collections.abc import Iterable
from functools import partial

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import kernel
from vidrpca.core.settings import Settings
from vidrpca.core.stored import State, Stored, optional
from vidrpca.detect.candidates import Candidates, region_candidates, spot_candidates, uncovered
from vidrpca.detect.decisions import Chosen, Decisions
from vidrpca.detect.objects import Objects, Reference
from vidrpca.detect.scores.spots import Spots, SpotScorer
from vidrpca.detect.tracks import Criteria
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.imaging.filters import dilate, resize
from vidrpca.imaging.warps import displacement, warped

REGION_CRITERIA = Criteria(
    strength=(0.9, 0.9), travel=(0.6, 2.0), novelty=(0.4, 0.94), staying_strength=1, camouflage=0
)
MOVING_CRITERIA = REGION_CRITERIA._replace(novelty=(0.2, 0.8))
"""While the camera moves, what is at rest has already been taken for background."""
SPOT_CRITERIA = Criteria(
    strength=(0.9, 2.4), travel=(0.26, 2.0), novelty=(0.5, 0.9), staying_strength=2.5, camouflage=3
)
HYSTERESIS = 0.1
"""Added to the score of a pixel that was foreground a frame ago, so that masks do not flicker."""
LEARN_EVERY = 8
"""Frames between updates of the spots' noise, once it has had as many."""


class Detector(Stored):
    """The longer a frame waits between `push` and `pop`, the earlier a weak track is shown."""

    STORED = ("_large", "_small", "_spot_scorer", "_pushed")

    def __init__(self, settings: Settings, downscaler: Downscaler) -> None:
        self._shape, self._detail_shape = downscaler.shape, downscaler.detail_shape
        self._zoom, pixels = self._detail_shape[1] / self._shape[1], math.prod(self._shape)
        least_area = (settings.min_area or 0) * pixels / math.prod(downscaler.frame_shape)
        self._large = Decisions(REGION_CRITERIA, pixels, least_area)
        self._small = Decisions(SPOT_CRITERIA, pixels, least_area)
        self._new_scorer = partial(SpotScorer, self._detail_shape, self._zoom, settings.sensitivity)
        self._spot_scorer, self._pushed = self._new_scorer(), 0
        self._outside_roi: Array | None = None
        if settings.roi is not None:
            self._outside_roi = (np.asarray(settings.roi) == 0).astype(np.float32)
        self.ignore(None)
        self._waiting: deque[tuple[AnalysisFrame, Reference | None]] = deque()
        self._empty: AnalysisFrame | None = None
        self._stored_large: Array | None = None
        self._stored_small: Array | None = None
        """The objects of a restored model's last frame, until the next one is pushed."""

    def ignore(self, overlay: Array | None) -> None:
        """Besides what is outside the region of interest: a uint8 region of the picture."""
        parts = [part for part in (self._outside_roi, overlay) if part is not None]
        self._unwatched = {
            size: np.logical_or.reduce([resize(part, size) > 0.5 for part in parts]).view(np.uint8)
            for size in ((self._shape, self._detail_shape) if parts else ())
        }

    def start_shot(self, samples: Iterable[tuple[AnalysisFrame, Reference]]) -> None:
        """Learn the noise afresh, first from these frames of the shot."""
        self._spot_scorer, self._empty, sizes = self._new_scorer(), None, []
        for analysed, reference in samples:
            self._spots(analysed, reference)
            sizes.append(self._spot_scorer.sizes())
        if sizes:
            self._spot_scorer.start(sizes)

    def push(
        self, analysed: AnalysisFrame, reference: Reference | None, *, frozen: bool = False
    ) -> None:
        """With no `reference`, nothing is found. While `frozen`, a known noise stays as it is."""
        moving = analysed.shot is None
        self._large.tracker.criteria = MOVING_CRITERIA if moving else REGION_CRITERIA
        if moving and analysed.step:
            self._large.tracker.move(analysed.step.homography)
        is_known_empty = analysed is self._empty
        regions = self._regions(analysed, reference) if reference and not is_known_empty else None
        self._large.push(regions, analysed.time)
        self._stored_large = self._stored_small = None
        if regions is None or moving:
            analysed.drop_pictures()
        candidates = None
        if reference and not moving and not is_known_empty:
            candidates = self._spot_candidates(analysed, reference, self._large.latest)
        self._small.push(candidates, analysed.time)
        # A moving camera's references are all new, and memory that is used again is quicker.
        self._waiting.append((analysed, reference if regions or candidates else None))
        self._pushed += reference is not None
        is_due = not frozen and (analysed.frame.skipped or self._pushed % LEARN_EVERY == 0)
        if reference and not moving and (is_due or self._spot_scorer.updates < LEARN_EVERY):
            self._spot_scorer.learn(
                _around(self._detail_shape, self._large.latest, self._small.novel())
            )

    def pop(self) -> Objects:
        """Those of the oldest frame."""
        large, small = self._large.pop(), self._small.pop()
        if large and small:
            apart = uncovered(small.regions, large.regions, large.chosen)
            small = small._replace(chosen=small.chosen & apart)
        return Objects(*self._waiting.popleft(), large, small)

    @property
    def is_idle(self) -> bool:
        """Whether nothing in the frame pushed last is on its way to being an object."""
        return self._large.is_idle and self._small.is_idle

    def is_empty(self, analysed: AnalysisFrame, reference: Reference) -> bool:
        """Whether nothing in a frame that is yet to be pushed comes near to being an object.

        If so, and the frames before it are pushed with no reference, it is not scored again.
        """
        has_no_regions = self._large.are_slight(self._regions(analysed, reference))
        if has_no_regions and self._small.are_slight(
            self._spot_candidates(analysed, reference, None)
        ):
            self._empty = analysed
        return self._empty is analysed

    def prospect(self) -> float:
        """From 1 up, something in the frame pushed last is strong enough to become an object."""
        return max(self._large.prospect(), self._small.prospect())

    def large_objects(self) -> tuple[Array | None, Array | None]:
        """Where the frame pushed last has them, and may have them: uint8 at the analysis size."""
        sure, suspects = self._large.latest, self._large.suspects()
        return sure.mask() if sure else None, suspects.mask() if suspects else None

    def small_objects(self) -> Array | None:
        """Where the frame pushed last has them, with a margin: uint8 at the analysis size."""
        return _around(self._shape, novel) if (novel := self._small.novel()) else self._stored_small

    def state(self) -> State:
        last = {"large_mask": self._large_mask(), "small_mask": self.small_objects()}
        return super().state() | last

    def restore(self, state: State) -> None:
        super().restore(state)
        self._stored_large = optional(state["large_mask"], np.uint8, self._shape)
        self._stored_small = optional(state["small_mask"], np.uint8, self._shape)

    def _large_mask(self) -> Array | None:
        return self._large.latest.mask() if self._large.latest else self._stored_large

    def _regions(self, analysed: AnalysisFrame, reference: Reference) -> Candidates | None:
        stats = reference.scorer.stats
        scores = reference.scorer.scores(partial(analysed.completed, stats.background))
        if scores is None:
            return None
        if (last := self._large_mask()) is not None:
            _add_hysteresis(scores, last)
        self._unwatch(scores, analysed)
        return region_candidates(scores, analysed.picture, stats)

    def _spot_candidates(
        self, analysed: AnalysisFrame, reference: Reference, large: Chosen | None
    ) -> Candidates | None:
        if not (spots := self._spots(analysed, reference)):
            return None
        self._unwatch(spots.scores, analysed)
        if analysed.pose is not None:  # the rim of a shaken view is seldom seen
            rim = math.ceil((displacement(analysed.pose, self._shape) + 2) * self._zoom)
            spots.scores[:rim] = spots.scores[-rim:] = -1
            spots.scores[:, :rim] = spots.scores[:, -rim:] = -1
        objects = large.regions.bounds[large.chosen] if large else np.empty((0, 5), np.int64)
        return spot_candidates(spots, self._zoom, objects)

    def _spots(self, analysed: AnalysisFrame, reference: Reference) -> Spots | None:
        background, scorer = reference.detail, reference.scorer
        picture = np.ascontiguousarray(analysed.detail)
        picture = warped(picture, analysed.pose, self._shape, back=False, beyond=background)
        level = float(scorer.floors) / analysed.downscaler.scale
        return self._spot_scorer.score(picture, background, level)

    def _unwatch(self, scores: Array, analysed: AnalysisFrame) -> None:
        if self._unwatched:
            where = warped(self._unwatched[scores.shape], analysed.pose, self._shape, back=False)
            scores[where > 0] = -1


def _around(shape: tuple[int, int], *scales: Chosen | None) -> Array:
    """The objects with a margin, at any size."""
    region = np.zeros(shape, np.uint8)
    for objects in filter(None, scales):
        region |= resize(dilate(objects.mask(), 3), shape)
    return region


@kernel(nogil=False)
def _add_hysteresis(scores: Array, mask: Array) -> None:
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            scores[y, x] += np.float32(mask[y, x] != 0) * np.float32(HYSTERESIS)
