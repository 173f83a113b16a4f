"""Finds the objects of one view after another, against whatever background it is given."""

from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import islice

from vidrpca.core.frames import Array
from vidrpca.core.settings import Settings
from vidrpca.detect.objects import Context, ObjectFinder, Objects
from vidrpca.detect.scoring import Comparison
from vidrpca.imaging.analysis_frame import View
from vidrpca.imaging.downscaling import Reducer
from vidrpca.imaging.warps import warped


class Detector:
    def __init__(self, settings: Settings, reducer: Reducer) -> None:
        self._finder = ObjectFinder(settings, reducer.shape, reducer.frame_shape)
        self._recent: deque[View] = deque(maxlen=3)

    def objects(self, view: View, comparison: Comparison | None, coming: Iterable[View]) -> Objects:
        """`coming` are the next views, as far as they are known."""
        self._recent.append(view)
        if comparison is None:
            return self._finder.nothing
        expected = comparison.expected
        votes = comparison.evidence(partial(view.completed, expected.background))
        if votes is None:
            return self._finder.skip()
        votes = warped(votes, view.pose, votes.shape, back=True)
        context = Context(view.picture, expected, partial(self._lumas, coming), view.pose is None)
        return self._finder.find(votes, context)

    def _lumas(self, coming: Iterable[View]) -> list[Array]:
        views = [*self._recent, *islice(coming, 1 if len(self._recent) > 1 else 2)]
        return [view.picture[0] for view in views[-3:]]
