"""Frames sorted into shots: stretches in which the camera keeps one view, shaking or not."""

import numpy as np

from vidrpca.camera.colour_stats import Look
from vidrpca.camera.registration import CHANCE, WELL_MATCHED, Fix, Landmarks
from vidrpca.core.frames import Array
from vidrpca.core.runlog import RunLog
from vidrpca.imaging.analysis_frame import View
from vidrpca.imaging.warps import corner_moves, travel

REACH = 0.08
"""The share of the picture's width by which the camera may stray and still keep its view."""
SETTLING = 0.8
"""Seconds for which a new view must hold before it starts a shot."""
SETTLING_FRAMES = (4, 30)
"""Bounds on that, for very slow and very fast cameras."""
GRACE = 0.3
"""Seconds for which frames that are not recognised stay in their shot."""
LONGEST_COVER = 10.0
"""Seconds for which something may hide the whole view before it counts as the new view."""
NUDGE, NUDGE_REST = 3.0, 1.5
"""A camera that rests so many pixels from its place for so many seconds was aimed anew."""


def within_reach(fix: Fix, view: View) -> bool:
    return travel(fix.pose, view.shape) < REACH * view.shape[1]


class ShotTracker:
    """Places each view in a shot. A view that is still held may be placed again later."""

    def __init__(self) -> None:
        self._shot = 0
        self._landmarks: Landmarks | None = None
        self._fix = Fix(None, 1.0)
        self._look = Look(0, 0)
        self._recognised_at = 0.0
        self._moving_since = 0.0
        self._rest: tuple[float, Array | None] = (0.0, None)
        """Since when the camera has kept to which pose."""
        self._absence: _Absence | None = None

    def refresh(self, shot: int | None, background: Array) -> None:
        """Take the landmarks from a shot's background, which has no objects in it."""
        if shot == self._shot:
            self._landmarks = Landmarks(background[0])

    def pose(self, view: View) -> Array | None:
        """The view's pose in the current shot, with nothing concluded from it."""
        return self._landmarks.locate(view).pose if self._landmarks else None

    def track(self, view: View, log: RunLog) -> None:
        now, look = view.time, Look.of(view)
        if self._landmarks is None:
            self._landmarks, self._look = Landmarks(view.raw[0]), look
        fix = self._landmarks.locate(view, self._fix.pose)
        alike = self._look.allows(look, self._landmarks)
        if not (alike and self._holds(fix, view)):
            self._search(view, fix, alike, log)
            return
        if self._absence is not None and now - self._absence.start > SETTLING:
            self.finish(now, log)
        self._follow(fix, view)
        self._absence = None
        if self._landmarks.usable:
            self._look = look
        since, pose = self._rest
        if now - since > NUDGE_REST and travel(pose, view.shape) > NUDGE:
            log.add_camera_move(min(self._moving_since, since), since)
            self._start_shot(_Candidate(view))
        else:
            view.place(self._shot, fix.pose)

    def cut_to(self, view: View, log: RunLog) -> None:
        """Start a new shot with this view, whatever it shows."""
        self.finish(view.time, log)
        log.add_cut(view.time)
        self._start_shot(_Candidate(view))

    def finish(self, now: float, log: RunLog) -> None:
        """Record the camera move that is under way, if any."""
        if self._absence is not None and self._absence.moved:
            log.add_camera_move(min(self._moving_since, self._absence.start), now)
        self._absence = None

    def _follow(self, fix: Fix, view: View) -> None:
        now, shape = view.time, view.shape
        distance = travel(fix.pose, shape)
        if distance < 1 or distance < travel(self._fix.pose, shape) - 0.5:
            self._moving_since = now
        if travel(fix.pose, shape, self._rest[1]) > 1 or now < self._rest[0]:
            self._rest = now, fix.pose
        if fix.matched:
            self._recognised_at = now
        self._fix = fix

    def _holds(self, fix: Fix, view: View) -> bool:
        absence = self._absence
        near = within_reach(fix, view)
        if absence is not None and absence.strayed:
            # Only a jolt comes straight back. Later, a row of like windows may pass for the view.
            return near and fix.matched >= WELL_MATCHED and view.time - absence.start < GRACE
        if fix.follows(self._fix):
            return near
        # Objects and dusk hide the landmarks one by one; a cut or a pan takes them all at once.
        gradual = self._fix.pose is None and self._fix.matched < WELL_MATCHED
        recent = view.time - self._recognised_at < LONGEST_COVER
        return gradual and recent and self._absence is None

    def _search(self, view: View, fix: Fix, alike: bool, log: RunLog) -> None:
        if self._absence is None:
            self._absence = _Absence(view)
        else:
            self._absence.add(view)
        absence = self._absence
        absence.strayed |= alike and fix.matched >= WELL_MATCHED and absence.start == view.time
        brief = view.time - absence.start < GRACE
        if alike and brief and len(absence.doubtful) < SETTLING_FRAMES[1]:
            view.place(self._shot, self._fix.pose, sure=False)
            absence.doubtful.append(view)
        if absence.candidate.ripe:
            start = absence.candidate.views[0].time
            absence.moved |= travel(self._fix.pose, view.shape) > REACH / 2 * view.shape[1]
            if not absence.moved:
                log.add_cut(start)
            self.finish(start, log)
            self._start_shot(absence.candidate)

    def _start_shot(self, candidate: "_Candidate") -> None:
        self._shot += 1
        for view, pose in zip(candidate.views, candidate.poses, strict=True):
            view.place(self._shot, pose)
        self._landmarks, self._look = candidate.landmarks, candidate.look
        self._fix = Fix(candidate.poses[-1], 1.0)
        self._recognised_at = self._moving_since = candidate.views[0].time
        self._rest = self._moving_since, None


class _Absence:
    """The time since the shot's view was lost."""

    def __init__(self, first: View) -> None:
        self.start = first.time
        self.candidate = _Candidate(first)
        self.doubtful: list[View] = []
        self.strayed = False
        """Whether the view was last seen going out of reach, rather than just vanishing."""
        self.moved = False

    def add(self, view: View) -> None:
        if self.candidate.admit(view):
            return
        self.candidate = _Candidate(view)
        if view.time - self.start > GRACE and not self.moved:
            self.moved = True
            for doubtful in self.doubtful:
                doubtful.place(None, None)


class _Candidate:
    """A new view on trial."""

    def __init__(self, first: View) -> None:
        self.landmarks = Landmarks(first.raw[0])
        self.look = Look.of(first)
        self.views = [first]
        self.poses: list[Array | None] = [None]

    @property
    def ripe(self) -> bool:
        held = self.views[-1].time - self.views[0].time
        return len(self.views) >= SETTLING_FRAMES[held < SETTLING]

    def admit(self, view: View) -> bool:
        fix = self.landmarks.locate(view, self.poses[-1])
        near = within_reach(fix, view)
        if not (fix.matched > CHANCE and near and self.look.allows(Look.of(view), self.landmarks)):
            return False
        self.views.append(view)
        self.poses.append(fix.pose)
        return not (self.ripe and self._drifts(view.shape))

    def _drifts(self, shape: tuple[int, ...]) -> bool:
        """Whether the camera went somewhere, rather than to and fro."""
        path = np.array([corner_moves(pose, shape).ravel() for pose in self.poses])
        net, walked = np.abs(path[-1]).max(), np.abs(np.diff(path, axis=0)).sum(axis=0).max()
        return bool(net > 1 and net > 0.6 * walked)
