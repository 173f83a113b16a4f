"""Objects for the exact mode, found against its L as they are against any background."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle

import numpy as np

from vidrpca.background.model import MARGIN
from vidrpca.background.noise_model import Spread
from vidrpca.background.selection.changes import changed_regions
from vidrpca.background.shadows import ShadowGauge
from vidrpca.background.statistics import Expectation
from vidrpca.core.frames import Planes, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.detect.detector import Detector
from vidrpca.detect.objects import Objects
from vidrpca.detect.scoring import Comparison
from vidrpca.imaging.analysis_frame import View
from vidrpca.imaging.downscaling import Reducer
from vidrpca.imaging.filters import grown
from vidrpca.stream.renderer import Painter, itself

LEARN_EVERY = 8


def with_objects(
    splits: Iterable[Split], settings: Settings, painter: Painter, log: RunLog
) -> Iterator[Split]:
    watch = None
    for split in splits:
        assert split.background is not None
        with log.timing("detect"):
            view = watch and View(split.frame, watch.reducer)
            if not (watch and view and view.is_in_range()):
                view = View(split.frame, Reducer(split.frame))
                watch = _Watch(view, settings)
            painter.objects(split, watch.objects(view, split.background))
            painter.pictures(split, partial(itself, split.frame))  # it draws no background here
        yield split


class _Watch:
    """Learns the noise and the shadows of frames whose background is given."""

    def __init__(self, first: View, settings: Settings) -> None:
        self.reducer, self._sensitivity = first.reducer, settings.sensitivity
        self._detector = Detector(settings, first.reducer)
        self._spread, self._shadows = Spread([], first.picture), ShadowGauge()
        self._recent = deque([first], maxlen=3)
        self._turns = cycle(range(LEARN_EVERY))

    def objects(self, view: View, planes: Planes) -> Objects:
        picture, background, spread = view.picture, self.reducer.picture(planes), self._spread
        if next(self._turns) == 0:
            stirred = np.abs(picture[0] - self._recent[0].picture[0])
            changed = changed_regions(picture, background, spread.levels, stirred)
            spread.add(picture, background, grown(changed, MARGIN) > 0)
            self._shadows.add(picture, background)
        self._recent.append(view)
        expected = Expectation(background, spread.levels, spread.noise, self._shadows.depth)
        return self._detector.objects(view, Comparison(expected, self._sensitivity), ())
