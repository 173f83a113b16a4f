"""Frames sorted into shots: stretches in which the camera keeps one view, shaking or not."""

from dataclasses import dataclass

import numpy as np

from vidrpca.frames import Array, Frame
from vidrpca.runlog import RunLog
from vidrpca.stream.registration import Fix, Landmarks, aligned, corner_moves, travel

REACH = 0.08
"""The share of the picture's width by which the camera may stray and still keep its view."""
SETTLING = 0.8
"""Seconds for which a new view must hold before it starts a shot."""
LEAST_SETTLING_FRAMES = 4
LONGEST_COVER = 10.0
"""Seconds for which something may hide the whole view before it counts as the new view."""
WELL_MATCHED = 0.35
COLOUR_JUMP = 4.0
"""The ratio of colourfulness, from one frame to the next, that marks a change to infrared."""


@dataclass(eq=False)
class View:
    """A frame on its way through the stream."""

    frame: Frame
    raw: Array
    picture: Array
    """`raw`, moved into the position of its shot."""
    shot: int | None = None
    """None while the camera moves, or shows something else for a moment."""
    pose: Array | None = None

    def place(self, shot: int, pose: Array | None) -> None:
        self.shot, self.pose, self.picture = shot, pose, aligned(self.raw, pose)


def colourfulness(picture: Array) -> float:
    return float(np.abs(picture[1:, ::16, ::16]).mean() / (abs(picture[0, ::16, ::16].mean()) + 1))


def same_colours(first: float, second: float) -> bool:
    return max(first, second) < COLOUR_JUMP * min(first, second) + 0.01


class ShotTracker:
    """Places each view in a shot. Views that are still held may be placed later."""

    def __init__(self) -> None:
        self._shot = 0
        self._landmarks: Landmarks | None = None
        self._fix = Fix(None, 1.0)
        self._colour = 0.0
        self._recognised_at = 0.0
        self._centred_at = 0.0
        self._left_at: float | None = None
        self._candidate: _Candidate | None = None
        self._wandered = False

    def refresh(self, shot: int, background: Array) -> None:
        """Take landmarks from a shot's background, which has no objects in it."""
        if shot == self._shot:
            self._landmarks = Landmarks(background[0])

    def track(self, view: View, log: RunLog) -> None:
        now, colour = view.frame.time, colourfulness(view.raw)
        if self._landmarks is None:
            self._landmarks, self._colour = Landmarks(view.raw[0]), colour
        fix = self._landmarks.locate(view.raw[0], self._fix.pose)
        if not same_colours(colour, self._colour) or not self._holds(fix, view):
            self._search(view, log)
            return
        if self._left_at is not None and self._fix.pose is not None:
            self.finish(now, log)
        self._fix, self._colour, self._left_at, self._candidate = fix, colour, None, None
        if fix.matched:
            self._recognised_at = now
        if travel(fix.pose, view.raw.shape) < 1:
            self._centred_at = now
        view.place(self._shot, fix.pose)

    def finish(self, now: float, log: RunLog) -> None:
        """Record the camera move that is under way, if any."""
        if self._left_at is not None and self._wandered:
            log.camera_moves.append((min(self._centred_at, self._left_at), now))
        self._left_at, self._wandered = None, False

    def _holds(self, fix: Fix, view: View) -> bool:
        if fix.matched:
            reach = REACH if self._left_at is None else REACH / 2
            return travel(fix.pose, view.raw.shape) < reach * view.raw.shape[2]
        # Objects and dusk hide the landmarks one by one; a cut or a pan takes them all at once.
        gradual = self._fix.pose is None and self._fix.matched < WELL_MATCHED
        recent = view.frame.time - self._recognised_at < LONGEST_COVER
        return gradual and recent and self._left_at is None

    def _search(self, view: View, log: RunLog) -> None:
        if self._left_at is None:
            self._left_at = view.frame.time
            self._wandered = travel(self._fix.pose, view.raw.shape) > REACH / 2 * view.raw.shape[2]
        if self._candidate is None or not self._candidate.admit(view):
            self._wandered |= self._candidate is not None and self._candidate.ripe
            self._wandered |= view.frame.time - self._left_at > SETTLING / 2
            self._candidate = _Candidate(view)
        elif self._candidate.ripe:
            self._start_shot(self._candidate, log)

    def _start_shot(self, candidate: "_Candidate", log: RunLog) -> None:
        start = candidate.views[0].frame.time
        if not self._wandered:
            log.cuts.append(start)
        self.finish(start, log)
        self._shot += 1
        for view, pose in zip(candidate.views, candidate.poses, strict=True):
            view.place(self._shot, pose)
        self._landmarks, self._colour = candidate.landmarks, candidate.colour
        self._fix, self._candidate = Fix(candidate.poses[-1], 1.0), None
        self._recognised_at = self._centred_at = start


class _Candidate:
    """A new view on trial."""

    def __init__(self, first: View) -> None:
        self.landmarks = Landmarks(first.raw[0])
        self.colour = colourfulness(first.raw)
        self.views = [first]
        self.poses: list[Array | None] = [None]

    @property
    def ripe(self) -> bool:
        held = self.views[-1].frame.time - self.views[0].frame.time
        count = len(self.views)
        # The count bounds memory where timestamps stand still or frames come very fast.
        return (held >= SETTLING and count >= LEAST_SETTLING_FRAMES) or count >= 48

    def admit(self, view: View) -> bool:
        fix = self.landmarks.locate(view.raw[0], self.poses[-1])
        shape = view.raw.shape
        if not fix.matched or travel(fix.pose, shape) > REACH * shape[2]:
            return False
        if not self.landmarks.usable and Landmarks(view.raw[0]).usable:
            return False
        self.views.append(view)
        self.poses.append(fix.pose)
        return not (self.ripe and self._drifts(shape))

    def _drifts(self, shape: tuple[int, ...]) -> bool:
        """Whether the camera went somewhere, rather than to and fro."""
        path = np.array([corner_moves(pose, shape).ravel() for pose in self.poses])
        net, walked = np.abs(path[-1]).max(), np.abs(np.diff(path, axis=0)).sum(axis=0).max()
        return bool(net > 1 and net > 0.6 * walked)
