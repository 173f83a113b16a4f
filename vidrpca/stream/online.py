"""The default path: frames are registered as they enter a queue, and split as they leave it."""

import math
import operator
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice

from vidrpca.background.cache import BackgroundCache
from vidrpca.background.initial_frames import select_initial_frames
from vidrpca.background.lowrank.subspace_fit import SubspaceFit
from vidrpca.background.scheduler import UpdateScheduler
from vidrpca.camera.shots import ShotTracker
from vidrpca.core.frames import SAMPLE_FRAMES, SAMPLE_SECONDS, Frame, Planes, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings, stretch_for
from vidrpca.detect.detector import Detector
from vidrpca.detect.scoring import PixelScorer
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.stream.outlier_frames import OutlierFrames
from vidrpca.stream.renderer import Background, Renderer, frame_as_background

SampleAhead = Callable[[float, float, int], list[Frame]]

SHORTEST_SAMPLE_SECONDS = 10.0
LONG_WAIT = 8
"""Frames, after which a held picture has left the processor's caches."""
MAX_OUTLIER_RATIO = 0.5
"""An unregistered frame whose fit has more outliers than this is given no objects."""
OUT_OF_RANGE_FRAMES = 20
"""Frames in a row that must be out of range, unless fewer were in it, for a new range."""


class OnlineSeparator:
    """Serves frames of one size and layout. The caller chooses the delay, by when it pops."""

    def __init__(
        self,
        first: Frame,
        fps: float,
        settings: Settings,
        renderer: Renderer,
        *,
        borrowed: bool = False,
    ) -> None:
        """`borrowed` frames are popped at once, and their owner may then fill them again."""
        self._settings, self._renderer, self._borrowed = settings, renderer, borrowed
        self._fps = fps
        self._offset: float | None = None
        """From the clip's time to the model's; None between clips."""
        self._next_time, self._step = first.time, 0.0
        self._downscaler = Downscaler(first)
        self._tracker = ShotTracker()
        self._detector = Detector(settings, self._downscaler)
        pursued = settings.method == "outlier-pursuit"
        self._outliers = OutlierFrames() if pursued else None
        self._held: deque[AnalysisFrame] = deque()
        self._updated = self._in_range = self._out_of_range = 0
        self._shot: int | None = None
        self._shot_start = -math.inf
        self._fit: SubspaceFit | None = None
        self._cache: BackgroundCache | None = None
        self._scorer: PixelScorer | None = None
        self._scheduler: UpdateScheduler | None = None
        self._background: Background = partial(frame_as_background, first)

    def __len__(self) -> int:
        return len(self._held)

    @property
    def seconds(self) -> float:
        """From the oldest held frame to the newest."""
        return self._held[-1].frame.time - self._held[0].frame.time if self._held else 0.0

    def push(self, frame: Frame, log: RunLog, *, frozen: bool = False) -> None:
        """Register the next frame. While `frozen`, no new shot starts."""
        if self._offset is None:
            self._offset = log.offset = self._next_time - frame.time
        else:
            self._step = frame.time + self._offset - (self._next_time - self._step)
        self._next_time = frame.time + self._offset + self._step
        with log.timing("track"):
            self._held.append(analysed := AnalysisFrame(frame, self._downscaler, self._offset))
            if frozen and self._shot is not None:
                analysed.place(self._shot, self._tracker.pose(analysed))
            elif analysed.is_in_range():
                self._tracker.track(analysed, log)
                self._in_range, self._out_of_range = self._in_range + 1, 0
            else:
                self._out_of_range += 1
                if self._out_of_range >= min(self._in_range, OUT_OF_RANGE_FRAMES):
                    self._start_new_range(frame, log)

    def pop(self, sample_ahead: SampleAhead | None, log: RunLog, absorb: float | None) -> Split:
        """The oldest frame's split, after the model has been updated with all held frames.

        A static object is absorbed after `absorb` seconds. With None, the model is not updated.
        """
        analysed = self._held[0]
        if analysed.shot not in (None, self._shot):
            with log.timing("initialise"):
                self._initialise(sample_ahead, log)
        if absorb is not None:
            self._update(absorb, log)
        self._held.popleft()
        self._updated = max(self._updated - 1, 0)
        with log.timing("detect"):
            scorer, self._background = self._background_for(analysed)
            objects = self._detector.objects(analysed, scorer, self._held)
            if self._outliers is not None:
                self._outliers.add(analysed, log)
        with log.timing("render"):
            return self._renderer.render(Split(analysed.frame), objects, self._background)

    def background(self) -> Planes:
        """That of the frame popped last."""
        return self._background(unrounded=False)

    def finish(self, end: float, log: RunLog) -> None:
        """Close the log of a clip whose frames have all been popped. Another may follow."""
        self._tracker.finish(end + (self._offset or 0), log)
        self._shot_start, self._offset = -math.inf, None
        if self._outliers is not None:
            self._outliers.finish(log)

    def _start_new_range(self, frame: Frame, log: RunLog) -> None:
        """Start a shot in this frame's range of values, with the held frames that share it."""
        self._downscaler, fresh = Downscaler(frame), []
        for place in range(-min(self._out_of_range, len(self._held)), 0):
            analysed = AnalysisFrame(
                self._held[place].frame, self._downscaler, self._held[place].offset
            )
            if analysed.is_in_range() or place == -1:
                self._held[place] = analysed
                fresh.append(analysed)
        self._tracker.cut_to(fresh[0], log)
        for analysed in fresh[1:]:
            self._tracker.track(analysed, log)
        self._in_range, self._out_of_range = len(fresh), 0

    def _initialise(self, sample_ahead: SampleAhead | None, log: RunLog) -> None:
        first, last = self._held[0], self._held[-1]
        # After short shots the look ahead is short too, or many cuts would each pay for a long one.
        least, most = (
            stretch_for(span, self._fps) for span in (SHORTEST_SAMPLE_SECONDS, SAMPLE_SECONDS)
        )
        seconds = min(max(2 * (first.time - self._shot_start), least), most)
        future = []
        if sample_ahead is not None and last.shot == first.shot:
            future = sample_ahead(first.frame.time, seconds, SAMPLE_FRAMES)
        held = [
            first,
            *(v for v in islice(self._held, 1, None) if v.shot == first.shot and v.registered),
        ]
        frames = select_initial_frames(held, future)
        full_size = self._renderer.draws_background
        self._scheduler = UpdateScheduler(frames, self._settings, log, full_size)
        self._shot, self._shot_start, self._updated = first.shot, first.time, 1
        self._fit = self._cache = None
        subspace = self._scheduler.model.subspace
        self._tracker.refresh(first.shot, subspace.render(subspace.fit(first.samples, None)))

    def _update(self, absorb: float, log: RunLog) -> None:
        while self._updated < len(self._held):
            analysed = self._held[self._updated]
            self._updated += 1
            if self._scheduler is not None and analysed.shot == self._shot and analysed.registered:
                background = self._scheduler.update(analysed, absorb, log)
                if background is not None:
                    self._tracker.refresh(self._shot, background)
            if self._updated > LONG_WAIT:
                analysed.drop_pictures()

    def _background_for(self, analysed: AnalysisFrame) -> tuple[PixelScorer | None, Background]:
        """The scorer is None where the frame has no background to be compared with."""
        scheduler = self._scheduler
        if self._borrowed and (
            analysed.shot is None or scheduler is None or analysed.pose is not None
        ):
            # The background is drawn on demand, and from the frame itself in these cases.
            analysed.frame = replace(
                analysed.frame, planes=tuple(p.copy() for p in analysed.frame.planes)
            )
        if analysed.shot is None or scheduler is None:
            return None, partial(frame_as_background, analysed.frame)
        fit = scheduler.model.subspace.fit(analysed.samples, self._fit)
        is_unusable = not analysed.registered and fit.outlier_ratio > MAX_OUTLIER_RATIO
        if self._cache is None or not (is_unusable or self._cache.is_valid_for(scheduler, fit)):
            self._cache = BackgroundCache(scheduler, fit)
        background = partial(self._cache.planes, analysed)
        if is_unusable:
            return None, background
        self._fit = fit
        stats, last = scheduler.model.stats(self._cache.picture), self._scorer
        if last is None or not all(map(operator.is_, stats, last.stats)):
            self._scorer = PixelScorer(stats, self._settings.sensitivity)
        return self._scorer, background
