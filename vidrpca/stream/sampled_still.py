"""The empty scene of a camera that keeps one view, from a few frames all over its clip."""

from collections.abc import Sequence

from vidrpca.background.initial_frames import in_first_view
from vidrpca.background.initialisation import initial_background
from vidrpca.background.scheduler import fine_background
from vidrpca.core.frames import Frame, Planes


def sampled_still(samples: Sequence[Frame]) -> Planes | None:
    """None unless all of the `samples` show the view of the first."""
    frames = in_first_view(samples)
    if len(frames) < len({frame.time for frame in samples}):
        return None
    _, observed = initial_background([analysed.picture for analysed in frames], None)
    return fine_background(frames, observed, None).median()
