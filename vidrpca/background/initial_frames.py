"""Selects the frames from which a shot's background is initialised."""

from collections.abc import Iterable, Sequence

from vidrpca.camera.coarse_alignment import CoarseAligner
from vidrpca.camera.colour_stats import ColourStats
from vidrpca.camera.drift import TRUSTED
from vidrpca.camera.registration import CHANCE_MATCH, PatchTracker
from vidrpca.camera.shots import within_max_shift
from vidrpca.core.frames import SAMPLE_FRAMES, Frame
from vidrpca.core.settings import stretch_for
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler

GAP = 3
"""So many frames in a row that fail to register may mean that the shot is over."""
ENOUGH = 10
"""With fewer frames than this from sampling ahead, the held frames make up the number."""
REST_SHIFT = 0.01
"""The share of the width beyond which a camera that has moved may be setting off again."""
FIRST_RENEWAL, LAST_RENEWAL = 0.5, 4.0
"""The ages, in seconds, between which a model with no future is initialised again."""
PAST_FRAMES = 20


def select_initial_frames(
    held: Sequence[AnalysisFrame], future: Iterable[Frame], *, has_moved: bool
) -> list[AnalysisFrame]:
    """The shot's first frame and those of `future` that register to it, in order of time.

    `held` are the shot's frames so far. `future` is sampled ahead, and may reach into other shots.
    A camera that `has_moved` will do so again, and its frames count only until one is in doubt.
    """
    first = held[0]
    tracker, colours = PatchTracker(first.picture[0]), ColourStats.of(first)
    chosen = {first.frame.time: first}
    aligner, gap, longest_gap = CoarseAligner(first.picture[0]), 0, 0
    is_steady = all(analysed.pose is None for analysed in held)
    for frame in future:
        if frame.time <= first.frame.time or len(chosen) == SAMPLE_FRAMES:
            continue
        analysed = AnalysisFrame(frame, first.downscaler, first.offset)
        registration = tracker.locate(analysed)
        near = within_max_shift(registration, analysed)
        alike = (
            registration.matched > CHANCE_MATCH
            and near
            and colours.allows(ColourStats.of(analysed), tracker)
        )
        if has_moved and not (
            registration.matched > TRUSTED and within_max_shift(registration, analysed, REST_SHIFT)
        ):
            break
        alike = alike and analysed.is_in_range()
        if is_steady and registration.pose is not None:  # it may be part of a pan
            alike = alike and registration.matched > TRUSTED
        # After a gap the camera may have turned, and a row of like windows can fool the patches.
        if alike and longest_gap >= GAP:
            alike = aligner.resembles(analysed.raw[0], registration.pose)
        gap = 0 if alike else gap + 1
        longest_gap = max(longest_gap, gap)
        if alike:
            analysed.place(first.shot, registration.pose)
            analysed.picture = analysed.completed(first.picture)
            chosen[frame.time] = analysed
    if (missing := ENOUGH - len(chosen)) > 0:
        chosen |= {
            analysed.frame.time: analysed for analysed in held[: 0 : -max(len(held) // missing, 1)]
        }
    chosen[first.frame.time] = first
    return [chosen[time] for time in sorted(chosen)][:SAMPLE_FRAMES]


def in_first_view(samples: Sequence[Frame]) -> list[AnalysisFrame]:
    """Those of up to `SAMPLE_FRAMES` frames that show the view of the first, registered to it."""
    first = AnalysisFrame(samples[0], Downscaler(samples[0]))
    first.place(0, None)
    return select_initial_frames([first], samples, has_moved=False)


class PastFrames:
    """With no future to sample, a young model is initialised again whenever its age doubles."""

    def __init__(self, frames: Sequence[AnalysisFrame], fps: float) -> None:
        """`frames` are those of the first initialisation, in order."""
        self._frames, self._start = list(frames), frames[0].time
        # At a low rate the ages stretch, so that the first renewal has a few frames.
        self._due, self._last = (stretch_for(age, fps / 4) for age in (FIRST_RENEWAL, LAST_RENEWAL))
        while self._due <= frames[-1].time - self._start:
            self._due *= 2

    @property
    def is_young(self) -> bool:
        """Whether another initialisation is to come."""
        return self._due <= self._last

    def wants(self, analysed: AnalysisFrame) -> bool:
        """Whether the frame is to be added, and so must stay as it is."""
        spaced = analysed.time - self._frames[-1].time >= self._due / PAST_FRAMES
        return self.is_young and spaced

    def add(self, analysed: AnalysisFrame) -> list[AnalysisFrame] | None:
        """The frames to initialise from, the newest first, if that is due."""
        self._frames.append(analysed)
        if analysed.time - self._start < self._due:
            return None
        frames, self._due = self._frames[::-1], 2 * self._due
        self._frames = frames[:: 2 if self.is_young else len(frames)][::-1]
        return frames
