"""When a shot's scene learns from a frame, and when its window is solved."""

from collections.abc import Sequence

import numpy as np

from vidrpca.runlog import RunLog
from vidrpca.settings import Settings
from vidrpca.stream.plate import Plate
from vidrpca.stream.reduction import Reducer
from vidrpca.stream.scene import Scene
from vidrpca.stream.shots import View

COLUMNS_PER_WINDOW = 4
LONGEST_GAP = 1.0
"""Seconds between columns, whatever the window: at a low frame rate much happens in a frame."""
SURPRISE = 0.06
"""A rise in the unexplained share of the picture that calls for a column at once."""


class Learner:
    """Keeps one shot's scene, and its full-size plate where one is wanted, up to date."""

    def __init__(
        self, views: Sequence[View], settings: Settings, reducer: Reducer, log: RunLog, plate: bool
    ) -> None:
        self._window = settings.window
        self.scene = Scene(views, settings, reducer.scale)
        self.plate = Plate(reducer, views[0].frame.planes) if plate else None
        if self.plate is not None:
            for view, weights in zip(views, self.scene.founding_weights, strict=True):
                self.plate.add(view.frame.planes, view.pose, weights * np.float32(len(views) / 4))
        del self.scene.founding_weights
        self._experience = len(views) * len(views) // 4
        self._since_column = self._since_solve = 0
        self._column_time = views[0].frame.time
        self._misfit = 1.0
        self._urgent = 0
        self._solve(views[0], log)

    def study(self, view: View, log: RunLog) -> bool:
        """Consider the next frame, and say whether the subspace changed."""
        with log.timing("learn"):
            light = self.scene.light(view)
            self._experience += 1
            self._since_column += 1
            self._since_solve += 1
            # A young scene learns fast: the window starts at a few frames and grows.
            window = min(self._window, self._experience // 2 + 2)
            surprised = light.misfit > self._misfit + SURPRISE
            self._misfit = min(self._misfit, light.misfit)
            due = self._since_column * COLUMNS_PER_WINDOW >= window
            due |= abs(view.frame.time - self._column_time) >= LONGEST_GAP
            if not (due or surprised or self._urgent):
                return False
            lesson = self.scene.learn(view, light)
            self._since_column, self._column_time, self._misfit = 0, view.frame.time, light.misfit
            self._urgent = max(self._urgent - 1, 0)
            solve = self._since_solve >= window or lesson.replaced is not None
            if self.plate is not None and solve:
                if lesson.replaced is not None:
                    self.plate.forget(lesson.replaced)
                self.plate.add(view.frame.planes, view.pose, lesson.shown.astype(np.float32))
        if solve:
            self._solve(view, log)
        return solve

    def _solve(self, view: View, log: RunLog) -> None:
        with log.timing("solve"):
            log.windows.append(self.scene.refit(view.frame.index))
        self._since_solve = 0
