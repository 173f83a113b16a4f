"""Frames sorted into shots: stretches in which the camera keeps one view, shaking or not."""

import numpy as np

from vidrpca.camera.colour_stats import ColourStats
from vidrpca.camera.drift import TRUSTED, CameraPath
from vidrpca.camera.registration import CHANCE_MATCH, WELL_MATCHED, PatchTracker, Registration
from vidrpca.core.frames import Array
from vidrpca.core.runlog import RunLog
from vidrpca.core.stored import State, Stored, checked, optional
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.warps import corner_moves, displacement

MAX_SHIFT = 0.08
"""The share of the picture's width by which the camera may stray and still keep its view."""
SWAY_SHIFT = 0.065
"""The same for one that holds a course."""
MOST_ZOOM = 0.015
SETTLING_SECONDS = 0.8
"""Seconds for which a new view must hold before it starts a shot."""
SETTLING_FRAMES = (4, 30)
"""Bounds on that, for very slow and very fast cameras."""
DROPOUT_SECONDS = 0.3
"""Seconds for which frames that are not recognised stay in their shot."""
LONGEST_OCCLUSION = 10.0
"""Seconds for which something may hide the whole view before it counts as the new view."""
REAIM_PIXELS, REAIM_SECONDS = 3.0, 1.5
"""A camera that rests so many pixels from its place for so many seconds was aimed anew."""


def within_max_shift(
    registration: Registration, analysed: AnalysisFrame, shift: float = MAX_SHIFT
) -> bool:
    return displacement(registration.pose, analysed.shape) < shift * analysed.shape[1]


def _strays(registration: Registration, analysed: AnalysisFrame) -> bool:
    """Whether the shot's own background no longer serves. While it does, it remembers longer."""
    pose = registration.pose
    zoomed = pose is not None and abs(np.hypot(*pose[0, :2]) - 1) > MOST_ZOOM
    return (
        zoomed
        or registration.matched < TRUSTED
        or not within_max_shift(registration, analysed, SWAY_SHIFT)
    )


class ShotTracker(Stored):
    """Places each frame in a shot. A frame that is still held may be placed again later."""

    STORED = ("_shot", "_recognised_at", "_moving_since")

    def __init__(self) -> None:
        self._shot = 0
        self._tracker: PatchTracker | None = None
        self._registration = Registration(None, 1.0)
        self._colours = ColourStats(0, 0)
        self._recognised_at = 0.0
        self._moving_since = 0.0
        self._rest: tuple[float, Array | None] = (0.0, None)
        """Since when the camera has kept to which pose."""
        self._loss: _TrackingLoss | None = None
        self._path = CameraPath()

    @property
    def undecided_since(self) -> float:
        """The time from which frames may yet be taken out of their shot."""
        return self._path.undecided_since

    @property
    def is_settled(self) -> bool:
        """Whether the last frame was recognised in its shot."""
        return self._loss is None

    @property
    def is_away(self) -> bool:
        """Whether the camera has left its shot, and has not come to rest."""
        return self._loss is not None and self._loss.moved

    @property
    def moving_frame(self) -> AnalysisFrame | None:
        """The last frame, if the camera is away, so that the step from it is sure to be needed."""
        return self._path.frames[-1] if self._loss and self._loss.departed else None

    def refresh(self, shot: int | None, background: Array) -> None:
        """Track against the shot's background from now on, since it has no objects in it."""
        if shot == self._shot:
            self._tracker = PatchTracker(background[0])

    def pose(self, analysed: AnalysisFrame) -> Array | None:
        """The frame's pose in the current shot. The tracker's state does not change."""
        return self._tracker.locate(analysed).pose if self._tracker else None

    def track(self, analysed: AnalysisFrame, log: RunLog) -> None:
        now, colours = analysed.time, ColourStats.of(analysed)
        if self._tracker is None:
            self._tracker, self._colours = PatchTracker(analysed.raw[0]), colours
        if self._loss is not None and self._loss.departed:
            self._path.add(analysed, None)
            self._await_rest(self._loss, analysed, log)
            return
        registration = self._tracker.locate(analysed, self._registration.pose)
        self._path.add(analysed, registration)
        if (
            _strays(registration, analysed)
            # A river drifts as a slow pan does, but the view as a whole is still recognised.
            and self._path.departs(only_far=registration.pose is None and registration.matched > 0)
            and not self._tracker.is_in_place(analysed)
        ):
            self._depart(analysed)
            return
        alike = self._colours.allows(colours, self._tracker)
        if not (alike and self._holds(registration, analysed)):
            self._search(analysed, registration, alike, log)
            return
        if self._loss is not None and now - self._loss.start > SETTLING_SECONDS:
            self.finish(now, log)
        self._follow(registration, analysed)
        self._loss = None
        if self._tracker.usable:
            self._colours = colours
        since, pose = self._rest
        if now - since > REAIM_SECONDS and displacement(pose, analysed.shape) > REAIM_PIXELS:
            log.add_camera_move(min(self._moving_since, since), since)
            self._start_shot(_Candidate(analysed))
        else:
            analysed.place(self._shot, registration.pose)

    def cut_to(self, analysed: AnalysisFrame, log: RunLog) -> None:
        """Start a new shot with this frame, whatever it shows."""
        self.finish(analysed.time, log)
        log.add_cut(analysed.time)
        self._start_shot(_Candidate(analysed))

    def finish(self, now: float, log: RunLog) -> None:
        """Record the camera move that is under way, if any."""
        if self._loss is not None and self._loss.moved:
            log.add_camera_move(min(self._moving_since, self._loss.start), now)
        self._loss = None

    def recognises(self, analysed: AnalysisFrame) -> bool:
        return bool(self._tracker and self._tracker.recognise(analysed))

    def state(self) -> State:
        assert self._tracker is not None
        return super().state() | {
            "reference": self._tracker.luma,
            "registration": list(self._registration),
            "colours": list(self._colours),
            "rest": list(self._rest),
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        assert self._tracker is not None
        shape = self._tracker.luma.shape
        self._tracker = PatchTracker(checked(state["reference"], np.float32, shape))
        (pose, matched), (since, rest) = state["registration"], state["rest"]
        self._registration = Registration(optional(pose, float, (2, 3)), float(matched))
        self._rest = float(since), optional(rest, float, (2, 3))
        self._colours = ColourStats(*map(float, state["colours"]))

    def _depart(self, analysed: AnalysisFrame) -> None:
        """The camera has left the shot's view for good. Its frames since then are in no shot."""
        loss = self._loss = self._loss or _TrackingLoss(analysed)
        loss.start = min(loss.start, self._path.frames[0].time)
        loss.moved = loss.departed = True
        for frame in (*self._path.frames, *loss.unregistered):
            frame.place(None, None)

    def _await_rest(self, loss: _TrackingLoss, analysed: AnalysisFrame, log: RunLog) -> None:
        """A camera that shakes or sways in one place is at rest too."""
        if self._path.departs() and self._path.is_under_way():
            loss.candidate = None
        elif loss.candidate is None or not loss.candidate.accept(analysed):
            loss.candidate = _Candidate(analysed)
        elif loss.candidate.is_stable:
            self.finish(loss.candidate.frames[0].time, log)
            self._start_shot(loss.candidate)

    def _follow(self, registration: Registration, analysed: AnalysisFrame) -> None:
        now, shape = analysed.time, analysed.shape
        distance = displacement(registration.pose, shape)
        if distance < 1 or distance < displacement(self._registration.pose, shape) - 0.5:
            self._moving_since = now
        if displacement(registration.pose, shape, self._rest[1]) > 1 or now < self._rest[0]:
            self._rest = now, registration.pose
        if registration.matched:
            self._recognised_at = now
        self._registration = registration

    def _holds(self, registration: Registration, analysed: AnalysisFrame) -> bool:
        loss = self._loss
        near = within_max_shift(registration, analysed)
        if loss is not None and loss.left_range:
            # Only a jolt comes straight back. Later, a row of like windows may pass for the view.
            return (
                near
                and registration.matched >= WELL_MATCHED
                and analysed.time - loss.start < DROPOUT_SECONDS
            )
        if registration.follows(self._registration):
            return near
        # Objects and dusk hide the patches one by one; a cut or a pan takes them all at once.
        gradual = self._registration.pose is None and self._registration.matched < WELL_MATCHED
        recent = analysed.time - self._recognised_at < LONGEST_OCCLUSION
        return gradual and recent and self._loss is None

    def _search(
        self, analysed: AnalysisFrame, registration: Registration, alike: bool, log: RunLog
    ) -> None:
        if self._loss is None:
            self._loss = _TrackingLoss(analysed)
        else:
            self._loss.add(analysed)
        loss = self._loss
        loss.left_range |= (
            alike and registration.matched >= WELL_MATCHED and loss.start == analysed.time
        )
        brief = analysed.time - loss.start < DROPOUT_SECONDS
        if alike and brief and len(loss.unregistered) < SETTLING_FRAMES[1]:
            analysed.place(self._shot, self._registration.pose, registered=False)
            loss.unregistered.append(analysed)
        if loss.candidate and loss.candidate.is_stable:
            start = loss.candidate.frames[0].time
            loss.moved |= (
                displacement(self._registration.pose, analysed.shape)
                > MAX_SHIFT / 2 * analysed.shape[1]
            )
            if not loss.moved:
                log.add_cut(start)
            self.finish(start, log)
            self._start_shot(loss.candidate)

    def _start_shot(self, candidate: _Candidate) -> None:
        self._shot += 1
        self._path = CameraPath()
        for analysed, pose in zip(candidate.frames, candidate.poses, strict=True):
            analysed.place(self._shot, pose)
        self._tracker, self._colours = candidate.tracker, candidate.colours
        self._registration = Registration(candidate.poses[-1], 1.0)
        self._recognised_at = self._moving_since = candidate.frames[0].time
        self._rest = self._moving_since, None


class _TrackingLoss:
    """The frames since registration to the shot failed."""

    def __init__(self, first: AnalysisFrame) -> None:
        self.start = first.time
        self.candidate: _Candidate | None = _Candidate(first)
        self.unregistered: list[AnalysisFrame] = []
        self.left_range = False
        """Whether the camera was seen to move beyond MAX_SHIFT, and not just lost."""
        self.moved = False
        self.departed = False
        """Whether it was seen to hold a course."""

    def add(self, analysed: AnalysisFrame) -> None:
        if self.candidate and self.candidate.accept(analysed):
            return
        self.candidate = _Candidate(analysed)
        if analysed.time - self.start > DROPOUT_SECONDS and not self.moved:
            self.moved = True
            for unregistered in self.unregistered:
                unregistered.place(None, None)


class _Candidate:
    """Frames that register to each other, and become a shot if the camera stays still."""

    def __init__(self, first: AnalysisFrame) -> None:
        self.tracker = PatchTracker(first.raw[0])
        self.colours = ColourStats.of(first)
        self.frames = [first]
        self.poses: list[Array | None] = [None]

    @property
    def is_stable(self) -> bool:
        held = self.frames[-1].time - self.frames[0].time
        return len(self.frames) >= SETTLING_FRAMES[held < SETTLING_SECONDS]

    def accept(self, analysed: AnalysisFrame) -> bool:
        registration = self.tracker.locate(analysed, self.poses[-1])
        near = within_max_shift(registration, analysed)
        if not (
            registration.matched > CHANCE_MATCH
            and near
            and self.colours.allows(ColourStats.of(analysed), self.tracker)
        ):
            return False
        self.frames.append(analysed)
        self.poses.append(registration.pose)
        return not (self.is_stable and self._drifts(analysed.shape))

    def _drifts(self, shape: tuple[int, ...]) -> bool:
        """Whether the camera went somewhere, rather than to and fro."""
        path = np.array([corner_moves(pose, shape).ravel() for pose in self.poses])
        net, walked = np.abs(path[-1]).max(), np.abs(np.diff(path, axis=0)).sum(axis=0).max()
        return bool(net > 1 and net > 0.6 * walked)
