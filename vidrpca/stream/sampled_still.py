"""The empty scene of a camera that keeps one view, from a few frames all over its clip."""

from collections.abc import Sequence

from vidrpca.background.initial_frames import select_initial_frames
from vidrpca.background.initialisation import initial_background
from vidrpca.background.scheduler import fine_background
from vidrpca.core.frames import Frame, Planes
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler


def sampled_still(samples: Sequence[Frame]) -> Planes | None:
    """None unless all of the `samples` show the view of the first."""
    first = AnalysisFrame(samples[0], Downscaler(samples[0]))
    first.place(0, None)
    frames = select_initial_frames([first], samples, has_moved=False)
    if len(frames) < len({frame.time for frame in samples}):
        return None
    _, observed = initial_background([analysed.picture for analysed in frames], None)
    return fine_background(frames, observed, None).median()
