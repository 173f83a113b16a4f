"""Objects for the exact mode, found against its L as they are against any background."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from vidrpca.detect.evidence import Comparison
from vidrpca.detect.pictures import grown
from vidrpca.detect.regions import changed_regions
from vidrpca.detect.shadows import ShadowGauge
from vidrpca.detect.tolerances import Expectation
from vidrpca.frames import Array, Split
from vidrpca.runlog import RunLog
from vidrpca.settings import Settings
from vidrpca.stream.detector import Detector
from vidrpca.stream.painter import Painter
from vidrpca.stream.reduction import Reducer
from vidrpca.stream.spread import Spread
from vidrpca.stream.view import View

LEARN_EVERY = 8


def with_objects(
    splits: Iterable[Split], settings: Settings, painter: Painter, log: RunLog
) -> Iterator[Split]:
    lumas: deque[Array] = deque(maxlen=3)
    shadows = ShadowGauge()
    for count, split in enumerate(splits):
        assert split.background is not None
        with log.timing("detect"):
            if count == 0:
                reducer = Reducer(split.frame)
                detector = Detector(settings, reducer)
            view, background = View(split.frame, reducer), reducer.picture(split.background)
            picture = view.picture
            if count == 0:
                spread = Spread([], picture)
            if count % LEARN_EVERY == 0:
                stirred = np.abs(picture[0] - (lumas[0] if lumas else picture[0]))
                changed = grown(changed_regions(picture, background, spread.levels, stirred), 3)
                spread.add(picture, background, changed > 0)
                shadows.add(picture, background)
            lumas.append(picture[0])
            expected = Expectation(background, spread.levels, spread.noise, shadows.depth)
            comparison = Comparison(expected, settings.sensitivity)
            painter.objects(split, detector.objects(view, comparison, ()))
        yield split
