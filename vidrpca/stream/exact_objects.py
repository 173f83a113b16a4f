"""Masks and boxes for the exact path: the online path's detector, run against the solver's L."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from vidrpca.background.statistics import ResidualModel
from vidrpca.core.frames import Planes, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.detect.detector import Detector
from vidrpca.detect.objects import Reference
from vidrpca.detect.scores.scoring import PixelScorer
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.stream.renderer import Renderer, frame_as_background

UPDATE_EVERY = 8
LOOK_AHEAD_FRAMES = 32
"""How long a frame waits for its tracks to be decided, if the window is as long."""


def with_objects(
    splits: Iterable[Split], settings: Settings, renderer: Renderer, log: RunLog
) -> Iterator[Split]:
    stage: _ObjectStage | None = None
    waiting: deque[tuple[Split, Detector]] = deque()

    def oldest() -> Split:
        split, detector = waiting.popleft()
        with log.timing("detect"):
            return renderer.render(split, detector.pop(), partial(frame_as_background, split.frame))

    for split in splits:
        assert split.background is not None
        with log.timing("detect"):
            analysed = stage and AnalysisFrame(split.frame, stage.downscaler)
            if not (stage and analysed and analysed.is_in_range()):
                analysed = AnalysisFrame(split.frame, Downscaler(split.frame))
                stage = _ObjectStage(analysed, settings)
            stage.push(analysed, split.background)
        waiting.append((split, stage.detector))
        if len(waiting) > (0 if settings.live else min(LOOK_AHEAD_FRAMES, settings.window // 2)):
            yield oldest()
    while waiting:
        yield oldest()


class _ObjectStage:
    """Serves frames in one range of values."""

    def __init__(self, first: AnalysisFrame, settings: Settings) -> None:
        self.downscaler, self._sensitivity = first.downscaler, settings.sensitivity
        self.detector = Detector(settings, first.downscaler)
        self._residuals = ResidualModel([], first.picture, settings.sensitivity)
        self._last, self._numbers = first, count()

    def push(self, analysed: AnalysisFrame, planes: Planes) -> None:
        solved = AnalysisFrame(replace(analysed.frame, planes=planes), self.downscaler)
        analysed.place(0, None)  # the solver knows nothing of a camera's moves
        picture, background = analysed.picture, solved.picture
        if next(self._numbers) % UPDATE_EVERY == 0:
            frame_difference = np.abs(picture[0] - self._last.picture[0])
            changed = self._residuals.changes(picture, background, frame_difference)
            self._residuals.update(picture, background, changed, shadows=True)
        self._last = analysed
        scorer = PixelScorer(self._residuals.stats(background), self._sensitivity)
        self.detector.push(analysed, Reference(scorer, solved.detail.astype(np.float32)))
