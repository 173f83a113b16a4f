"""Masks and boxes for the exact path: the online path's detector, run against the solver's L."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count

import numpy as np

from vidrpca.background.statistics import ResidualModel
from vidrpca.core.frames import Planes, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.detect.detector import Detector
from vidrpca.detect.objects import Objects
from vidrpca.detect.scoring import PixelScorer
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.stream.renderer import Renderer, frame_as_background

UPDATE_EVERY = 8


def with_objects(
    splits: Iterable[Split], settings: Settings, renderer: Renderer, log: RunLog
) -> Iterator[Split]:
    stage = None
    for split in splits:
        assert split.background is not None
        with log.timing("detect"):
            analysed = stage and AnalysisFrame(split.frame, stage.downscaler)
            if not (stage and analysed and analysed.is_in_range()):
                analysed = AnalysisFrame(split.frame, Downscaler(split.frame))
                stage = _ObjectStage(analysed, settings)
            objects = stage.objects(analysed, split.background)
            renderer.render(split, objects, partial(frame_as_background, split.frame))
        yield split


class _ObjectStage:
    """Serves frames in one range of values."""

    def __init__(self, first: AnalysisFrame, settings: Settings) -> None:
        self.downscaler, self._sensitivity = first.downscaler, settings.sensitivity
        self._detector = Detector(settings, first.downscaler)
        self._residuals = ResidualModel([], first.picture)
        self._numbers = count()

    def objects(self, analysed: AnalysisFrame, planes: Planes) -> Objects:
        picture, background = analysed.picture, self.downscaler.picture(planes)
        if next(self._numbers) % UPDATE_EVERY == 0:
            earlier = next(iter(self._detector.recent), analysed)
            frame_difference = np.abs(picture[0] - earlier.picture[0])
            changed = self._residuals.changes(picture, background, frame_difference)
            self._residuals.update(picture, background, changed, shadows=True)
        scorer = PixelScorer(self._residuals.stats(background), self._sensitivity)
        return self._detector.objects(analysed, scorer, ())
