"""When a shot's scene learns from a frame, and when its window is solved."""

from collections.abc import Sequence

import numpy as np

from vidrpca.background.full_size import Plate
from vidrpca.background.initialisation import empty_scene
from vidrpca.background.model import Lesson, Scene
from vidrpca.core.frames import Array
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.imaging.analysis_frame import View

COLUMNS_PER_WINDOW = 4
LONGEST_GAP = 1.0
"""Seconds between columns, whatever the window: at a low frame rate much happens in a frame."""
SURPRISE = 0.06
"""A rise in the unexplained share of the picture that calls for a column at once."""


class Learner:
    """Keeps one shot's scene up to date, and its full-size plate where one is drawn."""

    def __init__(self, views: Sequence[View], settings: Settings, log: RunLog, plate: bool) -> None:
        """`views` are the shot's first frame and what is known of its future."""
        self._window, reducer = settings.window, views[0].reducer
        first_guess, weights = empty_scene([view.picture for view in views])
        self.scene = Scene(views, first_guess, settings, reducer.scale)
        self.plate = Plate(reducer, views[0].frame.planes) if plate else None
        if self.plate is not None:
            for view, weight in zip(views, weights * np.float32(len(views) / 2), strict=True):
                self.plate.add(view.frame.planes, view.pose, weight)
        self._experience = len(views) ** 2
        self._since_column = self._since_solve = 0
        self._column_time = views[0].time
        self._misfit = 1.0
        self._relit = False
        log.windows.append(self.scene.refit(views[0].frame.index))

    def study(self, view: View, log: RunLog) -> Array | None:
        """Consider the next frame. If that leads to a solve, return the frame's new background."""
        self._experience += 1
        self._since_column += 1
        self._since_solve += 1
        # A scene that has seen little learns fast: its window starts at two frames and grows.
        window = min(self._window, self._experience // 2 + 1)
        with log.timing("learn"):
            light = self.scene.light(view)
            if not self._column_due(view, light.misfit, window):
                return None
            lesson = self.scene.learn(view, light)
            self._since_column, self._column_time, self._misfit = 0, view.time, light.misfit
            self._relit = lesson.relit
            if self._since_solve < window and lesson.replaced is None and not lesson.relit:
                return None
            self._update_plate(view, lesson)
        with log.timing("solve"):
            log.windows.append(self.scene.refit(view.frame.index))
            self._since_solve = 0
            light = self.scene.light(view)
            self._misfit = light.misfit
            return self.scene.subspace.render(light)

    def _column_due(self, view: View, misfit: float, window: int) -> bool:
        self._misfit = min(self._misfit, misfit)
        return (
            self._since_column * COLUMNS_PER_WINDOW >= window
            or abs(view.time - self._column_time) >= LONGEST_GAP
            or misfit > self._misfit + SURPRISE
            or (self._relit and self._since_column >= 2)
        )

    def _update_plate(self, view: View, lesson: Lesson) -> None:
        if self.plate is None:
            return
        if lesson.replaced is not None:
            self.plate.forget(lesson.replaced)
        self.plate.add(view.frame.planes, view.pose, lesson.shown.astype(np.float32))
