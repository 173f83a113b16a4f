"""The detector, run against backgrounds that come from no online model."""

from itertools import count

import numpy as np

from vidrpca.background.statistics import ResidualModel
from vidrpca.core.frames import Frame
from vidrpca.core.settings import Settings
from vidrpca.detect.detector import Detector
from vidrpca.detect.objects import Reference
from vidrpca.detect.scores.scoring import PixelScorer
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler

PROSPECT = 0.7
"""Against another frame the noise is √2 times that against a background."""


class Comparison:
    """Serves frames in one range of values, and learns the noise from one in `every`."""

    def __init__(self, first: AnalysisFrame, settings: Settings, every: int) -> None:
        self.downscaler, self._sensitivity = first.downscaler, settings.sensitivity
        self.detector = Detector(settings, first.downscaler)
        self._residuals = ResidualModel([], first.picture, settings.sensitivity)
        self.last, self._numbers, self._every = first, count(), every

    def push(self, analysed: AnalysisFrame, other: AnalysisFrame) -> None:
        """`other` is its background."""
        analysed.place(0, None)  # nothing is known here of a camera's moves
        picture, background = analysed.picture, other.picture
        if next(self._numbers) % self._every == 0:
            frame_difference = np.abs(picture[0] - self.last.picture[0])
            changed = self._residuals.changes(picture, background, frame_difference)
            self._residuals.update(picture, background, changed, shadows=True)
        self.last = analysed
        scorer = PixelScorer(self._residuals.stats(background), self._sensitivity)
        self.detector.push(analysed, Reference(scorer, other.detail.astype(np.float32)))


class ChangeProbe:
    """Says whether a key frame differs from the last by anything that could be an object."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._comparison: Comparison | None = None

    def __call__(self, frame: Frame) -> bool:
        if comparison := self._comparison:
            analysed = AnalysisFrame(frame, comparison.downscaler)
            if analysed.is_in_range():
                comparison.push(analysed, comparison.last)
                comparison.detector.pop()
                return comparison.detector.prospect() >= PROSPECT
        self._comparison = Comparison(AnalysisFrame(frame, Downscaler(frame)), self._settings, 2)
        return True
