"""The default path: frames are registered as they enter a queue, and split as they leave it."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

from vidrpca.background.given_scene import GivenScene
from vidrpca.background.initial_frames import PastFrames, select_initial_frames
from vidrpca.background.moving.recollection import Recollection
from vidrpca.background.moving.views import ViewMemory
from vidrpca.camera.odometry import step_to
from vidrpca.camera.shots import ShotTracker
from vidrpca.core.frames import SAMPLE_FRAMES, SAMPLE_SECONDS, Array, Frame, Planes, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings, stretch_for
from vidrpca.core.stored import State, Stored
from vidrpca.detect.detector import Detector
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.stream.idle import IdleFrames, IdleScoring, place_idle_frames
from vidrpca.stream.moving_background import MovingBackground
from vidrpca.stream.outlier_frames import OutlierFrames
from vidrpca.stream.prior import Prior, described
from vidrpca.stream.renderer import Background, Renderer, frame_as_background
from vidrpca.stream.shot_background import ShotBackground

SampleAhead = Callable[[float, float, int], list[Frame]]

SHORTEST_SAMPLE_SECONDS = 10.0
BRIEF_SECONDS = 1.5
SCORED_SHARE = 1.2
"""Scored frames that wait for their tracks, for each frame that waits to be scored."""
LONG_WAIT = 8
"""Frames, after which a held picture has left the processor's caches."""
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
        prior: Prior,
        *,
        borrowed: bool = False,
    ) -> None:
        """`borrowed` frames are popped at once, and their owner may then fill them again."""
        self._settings, self._renderer, self._borrowed = settings, renderer, borrowed
        self._fps = fps
        self.helper: Executor | None = None
        """While the camera moves, it measures the next steps and draws the backgrounds."""
        self._offset: float | None = None
        """From the clip's time to the model's; None between clips."""
        self._next_time, self._step = first.time, 0.0
        self._downscaler = Downscaler(first)
        self._tracker = ShotTracker()
        self._detector = Detector(settings, self._downscaler)
        self._views = ViewMemory(settings.sensitivity)
        self._moving = MovingBackground(settings, self._views, full_size=renderer.draws_background)
        self._last: AnalysisFrame | None = None
        """The frame scored last."""
        pursued = settings.method == "outlier-pursuit"
        self._outliers = OutlierFrames() if pursued else None
        self._held: deque[AnalysisFrame] = deque()
        """Frames that the model may learn from before they are scored."""
        self._scored: deque[tuple[Frame, Background]] = deque()
        """Frames that wait for their tracks to be decided."""
        self._expected: deque[Future[AnalysisFrame]] = deque()
        self._idle, self._scoring = IdleFrames(), IdleScoring(self._detector)
        self._newest = first.time
        self._updated = self._in_range = self._out_of_range = 0
        self._shot: int | None = None
        self._shot_start = -math.inf
        self._past: PastFrames | None = None
        self._model: ShotBackground | None = None
        self._background: Background = partial(frame_as_background, first)
        self._described, self._is_young = described(first), False
        self._scene = prior.fittings and GivenScene(
            prior.name, prior.fittings(first), settings.sensitivity
        )

    def __len__(self) -> int:
        return len(self._held) + len(self._scored)

    @property
    def seconds(self) -> float:
        """From the oldest frame that has not been popped to the newest."""
        oldest = self._scored[0][0] if self._scored else self._held[0].frame if self._held else None
        return 0.0 if oldest is None else self._newest - oldest.time

    def push(
        self, frame: Frame, log: RunLog, *, frozen: bool = False, known: Array | None = None,
        coming: Iterable[Frame] = (),
    ) -> None:  # fmt: skip
        """Register the next frame. While `frozen`, no new shot starts.

        If the frames `coming` after it are known, it may be found idle.
        """
        if self._offset is None:
            self._offset = log.offset = round(self._next_time - frame.time, 9)
        else:
            self._step = frame.time + self._offset - (self._next_time - self._step)
        self._next_time = frame.time + self._offset + self._step
        self._newest = frame.time
        with log.timing("track"):
            if self._idle.takes(frame, self._newest_at_rest(), coming):
                self._held.append(
                    AnalysisFrame(frame, self._downscaler, self._offset, is_idle=True)
                )
                self._held[-1].place(self._shot, None)
                return
            if self._expected:
                analysed = self._expected.popleft().result()
            else:
                analysed = AnalysisFrame(frame, self._downscaler, self._offset)
            self._held.append(analysed)
            analysed.known = known
            if frozen and self._shot is not None:
                analysed.place(self._shot, self._tracker.pose(analysed))
            elif analysed.is_in_range():
                self._tracker.track(analysed, log)
                self._in_range, self._out_of_range = self._in_range + 1, 0
            else:
                self._out_of_range += 1
                if self._out_of_range >= min(self._in_range, OUT_OF_RANGE_FRAMES):
                    self._start_new_range(frame, log)
            if analysed.shot != self._shot:
                place_idle_frames(self._held)

    def _newest_at_rest(self) -> AnalysisFrame | None:
        last, tracker = self._held[-1] if self._held else None, self._tracker
        if last is None or self._outliers or last.shot != self._shot or last.pose is not None:
            return None
        return last if tracker.is_settled and tracker.undecided_since == math.inf else None

    def expect(self, frames: Iterable[Frame]) -> None:
        """Tell it, after each push, which frames come next."""
        last, expected = self._held[-1], self._expected
        if self.helper is None or self._tracker.moving_frame is not last:
            expected.clear()
            return
        for frame in islice(frames, len(expected), None):
            previous = expected[-1].result if expected else lambda: last
            expected.append(self.helper.submit(_following, previous, frame))

    def pop(self, sample_ahead: SampleAhead | None, log: RunLog, absorb: float | None) -> Split:
        """The oldest frame's split. The model has learnt from all frames, and the older half of
        them are scored, so that both the light and the tracks are known ahead.

        A static object is absorbed after `absorb` seconds. With None, the model is not updated.
        """
        while self._held and len(self._scored) < max(len(self._held) * SCORED_SHARE, 1):
            self._score_next(sample_ahead, log, absorb)
        frame, self._background = self._scored.popleft()
        with log.timing("detect"):
            objects = self._detector.pop()
        with log.timing("render"):
            return self._renderer.render(Split(frame), objects, self._background)

    def score_held(
        self, sample_ahead: SampleAhead | None, log: RunLog, absorb: float | None
    ) -> None:
        """Bring the model and the detector up to the newest frame."""
        while self._held:
            self._score_next(sample_ahead, log, absorb)

    def _score_next(
        self, sample_ahead: SampleAhead | None, log: RunLog, absorb: float | None
    ) -> None:
        analysed, last = self._held[0], self._last
        if analysed.shot not in (None, self._shot):
            self._skip_brief_shot(log)
        if last and last.shot not in (None, analysed.shot) and self._model:
            self._moving.start_after(last, self._model.picture)
        if analysed.shot not in (None, self._shot):
            with log.timing("initialise"):
                self._initialise(sample_ahead, log)
        if absorb is not None:
            self._update(absorb, log)
        self._last = self._held.popleft()
        self._updated = max(self._updated - 1, 0)
        if analysed.shot is None or analysed.pose is not None:
            self._keep(analysed)  # the background is drawn on demand, and from the frame itself
        if analysed.shot is None:
            background = self._score_moving(analysed, absorb or math.inf, log)
        else:
            assert self._model is not None
            with log.timing("detect"):
                reference, background = self._scoring.fit(analysed, self._held, self._model)
                self._detector.push(analysed, reference, frozen=absorb is None)
        self._idle.note(analysed.shot is not None and self._detector.is_idle)
        self._scored.append((analysed.frame, background))
        if self._outliers is not None:
            with log.timing("detect"):
                self._outliers.add(analysed, log)

    def _skip_brief_shot(self, log: RunLog) -> None:
        """A pause just before a move is too short to learn from, and counts as part of the move."""
        shot = list(takewhile(lambda analysed: analysed.shot == self._held[0].shot, self._held))
        after = self._held[min(len(shot), len(self._held) - 1)]
        if after.shot is None and after.time - shot[0].time < BRIEF_SECONDS:
            log.add_camera_move(shot[0].time, after.time)
            for analysed in shot:
                analysed.place(None, None)

    def _score_moving(self, analysed: AnalysisFrame, absorb: float, log: RunLog) -> Background:
        self._scoring.forget()
        reference = self._moving.fit(analysed, self._held, absorb, log)
        with log.timing("detect"):
            self._detector.push(analysed, reference)
            background = self._moving.add(analysed, *self._detector.large_objects())
        if self.helper and analysed.frame.time >= self._renderer.shown_from:
            return self._renderer.begun(background, self.helper)
        return background

    def background(self) -> Planes:
        """That of the frame popped last."""
        return self._background(unrounded=False)

    def finish(self, end: float, log: RunLog) -> None:
        """Close the log of a clip whose frames have all been popped. Another may follow."""
        self._tracker.finish(end + (self._offset or 0), log)
        self._shot_start, self._offset, self._idle = -math.inf, None, IdleFrames()
        if self._outliers is not None:
            self._outliers.finish(log)
        if self._model is not None:
            self._model.round()
        if self._scene and not self._scene.is_used:
            log.notes.append("the picture of the scene was not used: the camera never rests on it")

    def state(self) -> State:
        """All that has been learnt, but for a camera's move that is under way."""
        model = self._model
        values = (model.scheduler.downscaler if model else self._downscaler).range
        return {
            "frames": self._described,
            "range": values and values.state(),
            "next_time": self._next_time,
            "step": self._step,
            "in_range": self._in_range,
            "shot": self._shot,
            "is_young": self._past.is_young if self._past else self._is_young,
            "is_away": self._tracker.is_away,
            "background": model and model.state(),
        } | {name: part.state() for name, part in self._parts().items()}

    def rendering_state(self) -> State:
        """The part of the `state` that is learnt as frames are popped."""
        return {"identities": self._renderer.identities.state()}

    def restore(self, state: State, first: Frame) -> bool:
        """Call it before the first push. False if the frame does not show the stored view."""
        self._downscaler = Downscaler(first, state["range"])
        analysed, unheard = AnalysisFrame(first, self._downscaler), RunLog()
        self._tracker.track(analysed, unheard)
        if state["background"] is not None:
            analysed.place(0, None)
            self._model = self._new_model([analysed], None, unheard)
            self._model.restore(state["background"])
            self._shot, self._is_young = int(state["shot"]), bool(state["is_young"])
        for name, part in self._parts().items():
            part.restore(state[name])
        self._detector.ignore(self._views.overlay)
        self._next_time, self._step = float(state["next_time"]), float(state["step"])
        self._in_range = int(state["in_range"])
        return self._tracker.recognises(analysed)

    def restore_views(self, state: State, first: Frame) -> None:
        """The same for a camera that was under way: it starts afresh, but knows what it saw."""
        self._downscaler = Downscaler(first, state["range"])
        self._views.restore(state["views"])
        self._next_time, self._step = float(state["next_time"]), float(state["step"])

    def _parts(self) -> dict[str, Stored]:
        return {
            "shots": self._tracker,
            "detector": self._detector,
            "views": self._views,
            "identities": self._renderer.identities,
        }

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
        if log.camera_moves:  # the last of them may be the start of the next move
            held[1:] = (v for v in held[1:] if v.time < self._tracker.undecided_since)
        self._shot, self._shot_start, self._updated = first.shot, first.time, 1
        frames = select_initial_frames(held, future, has_moved=bool(log.camera_moves))
        self._past, self._is_young = None if future else PastFrames(frames, self._fps), False
        self._keep(first)
        self._views.move(None)
        self._detector.ignore(self._views.overlay)
        self._start_model(frames, None, log)

    def _new_model(
        self, frames: list[AnalysisFrame], earlier: Array | None, log: RunLog
    ) -> ShotBackground:
        def recall(background: Array) -> Recollection | None:
            absorb = self._settings.absorb_at(self._fps)
            given = self._scene and self._scene.recall(background, frames[0].downscaler)
            return given or self._views.recall(background, frames[0].time, absorb)

        full_size = self._renderer.draws_background
        return ShotBackground(
            frames, self._settings, log, full_size=full_size, earlier=earlier, recall=recall
        )

    def _start_model(self, frames: list[AnalysisFrame], earlier: Array | None, log: RunLog) -> None:
        model = self._model = self._new_model(frames, earlier, log)
        self._scoring.forget()
        self._tracker.refresh(self._shot, model.picture)
        # The first frame comes last, so that the next fit starts from its light.
        references = ((frame, model.fit(frame)[0]) for frame in frames[::2][::-1])
        self._detector.start_shot(
            (frame, found) for frame, found in references if found and len(frames) > 1
        )

    def _update(self, absorb: float, log: RunLog) -> None:
        while self._updated < len(self._held):
            analysed = self._held[self._updated]
            if self._updated and analysed.time >= self._tracker.undecided_since:
                return
            self._updated += 1
            if analysed.shot == self._shot and analysed.registered and not analysed.is_idle:
                self._learn_from(analysed, absorb, log)
            if self._updated > LONG_WAIT:
                analysed.drop_pictures()

    def _learn_from(self, analysed: AnalysisFrame, absorb: float, log: RunLog) -> None:
        assert self._model is not None
        if self._is_young:  # it was stored before its last initialisation, whose frames are gone
            self._keep(analysed)
            self._past, self._is_young = PastFrames([analysed], self._fps), False
        if self._past is not None and self._past.wants(analysed):
            self._keep(analysed)
            analysed.picture = analysed.completed(self._model.picture)
            if frames := self._past.add(analysed):
                with log.timing("initialise"):
                    self._start_model(frames, self._model.picture, log)
                return
        background = self._model.scheduler.update(
            analysed, absorb, self._detector.small_objects, log
        )
        if background is not None:
            self._tracker.refresh(self._shot, background)

    def _keep(self, analysed: AnalysisFrame) -> None:
        """Make it safe to use the frame after it has been popped."""
        if self._borrowed:
            analysed.frame = replace(
                analysed.frame, planes=tuple(p.copy() for p in analysed.frame.planes)
            )
            analysed.detail = analysed.detail.copy()


def _following(await_previous: Callable[[], AnalysisFrame], frame: Frame) -> AnalysisFrame:
    previous = await_previous()
    analysed = AnalysisFrame(frame, previous.downscaler, previous.offset)
    if analysed.is_in_range():
        step_to(analysed, previous)
    return analysed
