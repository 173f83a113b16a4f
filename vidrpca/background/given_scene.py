"""A picture of the empty scene, which shows what lies behind whoever never moves."""

from collections.abc import Sequence

import numpy as np

from vidrpca.background.moving.recollection import DEVIATION, Recollection
from vidrpca.background.selection.changes import changed_regions, with_margin
from vidrpca.background.selection.ghosts import ghost_test
from vidrpca.background.selection.illumination import relit_like
from vidrpca.camera.registration import PatchTracker
from vidrpca.camera.shots import within_max_shift
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Frame
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.imaging.filters import contrast, replaced


class GivenScene:
    def __init__(self, name: str, fittings: Sequence[Frame], sensitivity: float) -> None:
        """`fittings` are the picture, brought to the frame's size in each likely way."""
        self._name, self._fittings, self._sensitivity = name, fittings, sensitivity
        self.is_used = False

    def recall(self, background: Array, downscaler: Downscaler) -> Recollection | None:
        """The background without what the scene lacks; None for a later shot of another place."""
        tracker, found = PatchTracker(background[0]), []
        for frame in self._fittings:
            scene = AnalysisFrame(frame, downscaler)
            if (place := tracker.recognise(scene)) and within_max_shift(place, scene):
                scene.place(0, place.pose)
                found.append((place.matched, scene))
        if not found:
            if tracker.usable and not self.is_used:  # a blank start proves nothing
                raise VidrpcaError(
                    f"{self._name} does not show the input's view; "
                    "it must be from the same camera, aimed the same way"
                )
            return None
        self.is_used, scene = True, max(found, key=lambda pair: pair[0])[1]
        empty = relit_like(scene.completed(background), background)
        deviation = np.full((2, *scene.shape), DEVIATION * contrast(empty), np.float32)
        marks = changed_regions(background, empty, deviation, None, self._sensitivity)
        # What stood there when the picture was taken, and has gone since, leaves no outline.
        test = ghost_test(background, empty, marks > 0)
        arrivals = with_margin(marks) & ~with_margin(
            (test.ghosts | test.lighting_errors).view(np.uint8)
        )
        if not arrivals.any():
            return None
        return Recollection(replaced(background, empty, arrivals), arrivals, arrivals, scene)
