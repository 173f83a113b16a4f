"""Masks and boxes for the exact path: the online path's detector, run against the solver's L."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from vidrpca.core.frames import Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.detect.detector import Detector
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import Downscaler
from vidrpca.stream.comparison import Comparison
from vidrpca.stream.renderer import Renderer, frame_as_background

UPDATE_EVERY = 8
LOOK_AHEAD_FRAMES = 32
"""How long a frame waits for its tracks to be decided, if the window is as long."""


def with_objects(
    splits: Iterable[Split], settings: Settings, renderer: Renderer, log: RunLog
) -> Iterator[Split]:
    stage: Comparison | None = None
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
                stage = Comparison(analysed, settings, UPDATE_EVERY)
            solved = replace(split.frame, planes=split.background)
            stage.push(analysed, AnalysisFrame(solved, stage.downscaler))
        waiting.append((split, stage.detector))
        if len(waiting) > (0 if settings.live else min(LOOK_AHEAD_FRAMES, settings.window // 2)):
            yield oldest()
    while waiting:
        yield oldest()
