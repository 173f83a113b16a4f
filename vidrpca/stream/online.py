"""The delay line: frames are tracked and learnt from as they enter, and split as they leave."""

import math
import operator
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice

from vidrpca.background.cache import Backdrop
from vidrpca.background.initial_frames import founding_views
from vidrpca.background.lowrank.subspace_fit import Light
from vidrpca.background.scheduler import Learner
from vidrpca.camera.shots import ShotTracker
from vidrpca.core.frames import SURVEY_FRAMES, SURVEY_SECONDS, Frame, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings, stretch_for
from vidrpca.detect.detector import Detector
from vidrpca.detect.scoring import Comparison
from vidrpca.imaging.analysis_frame import View
from vidrpca.imaging.downscaling import Reducer
from vidrpca.stream.outlier_frames import OutlierFrames
from vidrpca.stream.renderer import Background, Painter, itself

Survey = Callable[[float, float, int], list[Frame]]

SHORTEST_SURVEY = 10.0
LONG_WAIT = 8
"""Frames, after which a held picture has left the processor's caches."""
SPOILT = 0.5
"""The unexplained share from which a frame that the tracker lost has no objects to find."""
PATIENCE = 20
"""Frames in a row that must be out of range, unless fewer were in it, for a new range."""


class Line:
    """Serves frames of one size and layout. How many it holds is the caller's choice."""

    def __init__(
        self,
        first: Frame,
        fps: float,
        settings: Settings,
        painter: Painter,
        *,
        borrowed: bool = False,
    ) -> None:
        """`borrowed` frames are released at once, and their owner may then fill them again."""
        self._settings, self._painter, self._borrowed = settings.at_rate(fps), painter, borrowed
        self._fps = fps
        self._offset: float | None = None
        """From the clip's time to the model's; None between clips."""
        self._next_time, self._step = first.time, 0.0
        self._reducer = Reducer(first)
        self._tracker = ShotTracker()
        self._detector = Detector(settings, self._reducer)
        pursued = settings.method == "outlier-pursuit"
        self._outliers = OutlierFrames() if pursued else None
        self._held: deque[View] = deque()
        self._studied = self._in_range = self._out_of_range = 0
        self._shot: int | None = None
        self._shot_start = -math.inf
        self._light: Light | None = None
        self._backdrop: Backdrop | None = None
        self._comparison: Comparison | None = None
        self.learner: Learner | None = None
        self.frozen = False
        """While set, nothing is learnt, and no new shot starts."""
        self.background: Background = partial(itself, first)
        """That of the frame released last."""

    def __len__(self) -> int:
        return len(self._held)

    @property
    def seconds(self) -> float:
        """From the oldest held frame to the newest."""
        return self._held[-1].frame.time - self._held[0].frame.time if self._held else 0.0

    def admit(self, frame: Frame, log: RunLog) -> None:
        if self._offset is None:
            self._offset = log.offset = self._next_time - frame.time
        else:
            self._step = frame.time + self._offset - (self._next_time - self._step)
        self._next_time = frame.time + self._offset + self._step
        with log.timing("track"):
            self._held.append(view := View(frame, self._reducer, self._offset))
            if self.frozen and self._shot is not None:
                view.place(self._shot, self._tracker.pose(view))
            elif view.is_in_range():
                self._tracker.track(view, log)
                self._in_range, self._out_of_range = self._in_range + 1, 0
            else:
                self._out_of_range += 1
                if self._out_of_range >= min(self._in_range, PATIENCE):
                    self._range_anew(frame, log)

    def release(self, survey: Survey | None, log: RunLog) -> Split:
        """The oldest frame's split, with all that the held frames can teach."""
        view = self._held[0]
        if view.shot not in (None, self._shot):
            with log.timing("survey"):
                self._found(survey, log)
        if not self.frozen:
            self._study(log)
        self._held.popleft()
        self._studied = max(self._studied - 1, 0)
        with log.timing("detect"):
            comparison, self.background = self._expect(view)
            objects = self._detector.objects(view, comparison, self._held)
            if self._outliers is not None:
                self._outliers.add(view, log)
        with log.timing("render"):
            split = self._painter.objects(Split(view.frame), objects)
            return self._painter.pictures(split, self.background)

    def finish(self, end: float, log: RunLog) -> None:
        """Close the log of a clip whose frames have all been released. Another may follow."""
        self._tracker.finish(end + (self._offset or 0), log)
        self._shot_start, self._offset = -math.inf, None
        if self._outliers is not None:
            self._outliers.finish(log)

    def _range_anew(self, frame: Frame, log: RunLog) -> None:
        """Start a shot in this frame's range of values, with the held frames that share it."""
        self._reducer, fresh = Reducer(frame), []
        for place in range(-min(self._out_of_range, len(self._held)), 0):
            view = View(self._held[place].frame, self._reducer, self._held[place].offset)
            if view.is_in_range() or place == -1:
                self._held[place] = view
                fresh.append(view)
        self._tracker.cut_to(fresh[0], log)
        for view in fresh[1:]:
            self._tracker.track(view, log)
        self._in_range, self._out_of_range = len(fresh), 0

    def _found(self, survey: Survey | None, log: RunLog) -> None:
        first, last = self._held[0], self._held[-1]
        # After short shots the look ahead is short too, or many cuts would each pay for a long one.
        least, most = (stretch_for(span, self._fps) for span in (SHORTEST_SURVEY, SURVEY_SECONDS))
        seconds = min(max(2 * (first.time - self._shot_start), least), most)
        future = []
        if survey is not None and last.shot == first.shot:
            future = survey(first.frame.time, seconds, SURVEY_FRAMES)
        held = [first, *(v for v in islice(self._held, 1, None) if v.shot == first.shot and v.sure)]
        views = founding_views(held, future)
        plate = self._painter.draws_background
        self.learner = Learner(views, self._settings, log, plate)
        self._shot, self._shot_start, self._studied = first.shot, first.time, 1
        self._light = self._backdrop = None
        subspace = self.learner.scene.subspace
        self._tracker.refresh(first.shot, subspace.render(subspace.light(first.samples, None)))

    def _study(self, log: RunLog) -> None:
        while self._studied < len(self._held):
            view = self._held[self._studied]
            self._studied += 1
            if self.learner is not None and view.shot == self._shot and view.sure:
                background = self.learner.study(view, log)
                if background is not None:
                    self._tracker.refresh(self._shot, background)
            if self._studied > LONG_WAIT:
                view.shelve()

    def _expect(self, view: View) -> tuple[Comparison | None, Background]:
        """The comparison is None where the view has no objects to find."""
        learner = self.learner
        if self._borrowed and (view.shot is None or learner is None or view.pose is not None):
            # The background is drawn on demand, and from the frame itself in these cases.
            view.frame = replace(view.frame, planes=tuple(p.copy() for p in view.frame.planes))
        if view.shot is None or learner is None:
            return None, partial(itself, view.frame)
        light = learner.scene.subspace.light(view.samples, self._light)
        spoilt = not view.sure and light.misfit > SPOILT
        if self._backdrop is None or not (spoilt or self._backdrop.serves(learner, light)):
            self._backdrop = Backdrop(learner, light)
        background = partial(self._backdrop.planes, view)
        if spoilt:
            return None, background
        self._light = light
        expected, last = learner.scene.expectation(self._backdrop.picture), self._comparison
        if last is None or not all(map(operator.is_, expected, last.expected)):
            self._comparison = Comparison(expected, self._settings.sensitivity)
        return self._comparison, background
