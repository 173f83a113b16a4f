"""The frames that a shot's scene is founded on: its first, and a look at its future."""

from collections.abc import Iterable, Sequence

from vidrpca.camera.coarse_alignment import Likeness
from vidrpca.camera.colour_stats import Look
from vidrpca.camera.registration import CHANCE, Landmarks
from vidrpca.camera.shots import within_reach
from vidrpca.core.frames import SURVEY_FRAMES, Frame
from vidrpca.imaging.analysis_frame import View

GAP = 3
"""So many unrecognised frames in a row may mean that the shot is over."""
ENOUGH = 10
"""With fewer frames than this from the survey, those that are held make up the number."""


def founding_views(held: Sequence[View], future: Iterable[Frame]) -> list[View]:
    """`held` are the shot's frames so far, and `future` may go on into other shots."""
    first = held[0]
    landmarks, look = Landmarks(first.picture[0]), Look.of(first)
    views = {first.frame.time: first}
    likeness, gap, longest_gap = Likeness(first.picture[0]), 0, 0
    for frame in future:
        if frame.time <= first.frame.time or len(views) == SURVEY_FRAMES:
            continue
        view = View(frame, first.reducer, first.offset)
        fix = landmarks.locate(view)
        near = within_reach(fix, view)
        alike = fix.matched > CHANCE and near and look.allows(Look.of(view), landmarks)
        alike = alike and view.is_in_range()
        # After a gap the camera may have turned, and a row of like windows can fool the patches.
        if alike and longest_gap >= GAP:
            alike = likeness.resembles(view.raw[0], fix.pose)
        gap = 0 if alike else gap + 1
        longest_gap = max(longest_gap, gap)
        if alike:
            view.place(first.shot, fix.pose)
            view.picture = view.completed(first.picture)
            views[frame.time] = view
    if (missing := ENOUGH - len(views)) > 0:
        views |= {view.frame.time: view for view in held[: 0 : -max(len(held) // missing, 1)]}
    views[first.frame.time] = first
    return [views[time] for time in sorted(views)][:SURVEY_FRAMES]
