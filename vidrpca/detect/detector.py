"""Finds each frame's objects, against whatever background it is given."""

from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import islice

from vidrpca.core.frames import Array
from vidrpca.core.settings import Settings
from vidrpca.detect.objects import Context, ObjectFinder, Objects
from vidrpca.detect.scoring import PixelScorer
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.imaging.warps import warped


class Detector:
    def __init__(self, settings: Settings, downscaler: Downscaler) -> None:
        self._finder = ObjectFinder(settings, downscaler.shape, downscaler.frame_shape)
        self.recent: deque[AnalysisFrame] = deque(maxlen=3)

    def objects(
        self, analysed: AnalysisFrame, scorer: PixelScorer | None, coming: Iterable[AnalysisFrame]
    ) -> Objects:
        """`coming` are the next frames, if known. With no `scorer`, nothing is found."""
        self.recent.append(analysed)
        if scorer is None:
            return self._finder.nothing
        stats = scorer.stats
        scores = scorer.scores(partial(analysed.completed, stats.background))
        if scores is None:
            return self._finder.skip()
        scores = warped(scores, analysed.pose, scores.shape, back=True)
        context = Context(
            analysed.picture, stats, partial(self._lumas, coming), analysed.pose is None
        )
        return self._finder.find(scores, context)

    def _lumas(self, coming: Iterable[AnalysisFrame]) -> list[Array]:
        frames = [*self.recent, *islice(coming, 1 if len(self.recent) > 1 else 2)]
        return [analysed.picture[0] for analysed in frames[-3:]]
