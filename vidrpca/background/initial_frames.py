"""Selects the frames from which a shot's background is initialised."""

from collections.abc import Iterable, Sequence

from vidrpca.camera.coarse_alignment import CoarseAligner
from vidrpca.camera.colour_stats import ColourStats
from vidrpca.camera.registration import CHANCE_MATCH, PatchTracker
from vidrpca.camera.shots import within_max_shift
from vidrpca.core.frames import SAMPLE_FRAMES, Frame
from vidrpca.imaging.analysis_frame import AnalysisFrame

GAP = 3
"""So many frames in a row that fail to register may mean that the shot is over."""
ENOUGH = 10
"""With fewer frames than this from sampling ahead, the held frames make up the number."""


def select_initial_frames(
    held: Sequence[AnalysisFrame], future: Iterable[Frame]
) -> list[AnalysisFrame]:
    """The shot's first frame and those of `future` that register to it, in order of time.

    `held` are the shot's frames so far. `future` is sampled ahead, and may reach into other shots.
    """
    first = held[0]
    tracker, colours = PatchTracker(first.picture[0]), ColourStats.of(first)
    chosen = {first.frame.time: first}
    aligner, gap, longest_gap = CoarseAligner(first.picture[0]), 0, 0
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
        alike = alike and analysed.is_in_range()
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
