"""Decides which frames become columns, and when the window is solved."""

from collections.abc import Callable, Sequence

from vidrpca.background.full_size import FullSizeBackground, Placed
from vidrpca.background.initialisation import initial_background
from vidrpca.background.model import BackgroundModel, UpdateResult
from vidrpca.background.moving.recollection import Recollection
from vidrpca.core.frames import Array
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.core.stored import State, Stored
from vidrpca.imaging.analysis_frame import AnalysisFrame

Recall = Callable[[Array], Recollection | None]
"""Takes out of a background what has come to rest since its view was last seen."""

COLUMNS_PER_WINDOW = 4
LONGEST_GAP = 1.0
"""Seconds between columns, whatever the window: at a low frame rate much happens in a frame."""


class UpdateScheduler(Stored):
    """Updates one shot's model, and its full-size background if that is wanted."""

    STORED = (
        "model",
        "detail",
        "_maturity",
        "_since_column",
        "_since_solve",
        "_column_time",
        "_relit",
    )

    def __init__(
        self,
        frames: Sequence[AnalysisFrame],
        settings: Settings,
        log: RunLog,
        full_size: bool,
        earlier: Array | None,
        recall: Recall,
    ) -> None:
        """Initialise from `frames`: the shot's first, and any sampled ahead."""
        self._window = settings.window
        self.downscaler = downscaler = frames[0].downscaler
        first_guess, observed = initial_background(
            [analysed.picture for analysed in frames],
            earlier,
        )
        if recalled := recall(first_guess):
            first_guess = recalled.background
        self.model = BackgroundModel(frames, first_guess, observed, settings, downscaler.scale)
        self.full_size = self.detail = None
        if full_size:
            self.full_size = fine_background(frames, observed, recalled)
        if downscaler.detail_shape != downscaler.shape:
            self.detail = fine_background(frames, observed, recalled, luma=True)
        self._maturity = len(frames) ** 2
        self._since_column = self._since_solve = 0
        self._column_time = frames[0].time
        self._relit = False
        log.windows.append(self.model.refit(frames[0].frame.index))

    def update(
        self,
        analysed: AnalysisFrame,
        absorb: float,
        tracked: Callable[[], Array | None],
        log: RunLog,
    ) -> Array | None:
        """Consider the next frame. If that leads to a solve, return the frame's new background."""
        frames = 1 + analysed.frame.skipped
        self._maturity += frames
        self._since_column += frames
        self._since_solve += frames
        # A young model learns fast: its window starts at two frames and grows.
        window = min(self._window, self._maturity // 2 + 1)
        with log.timing("learn"):
            if not self._column_due(analysed, window):
                return None
            result = self.model.update(analysed, self.model.fit(analysed), absorb, tracked())
            self._since_column, self._column_time = 0, analysed.time
            self._relit = result.relit
            if self._since_solve < window and result.replaced is None and not result.relit:
                return None
            self._update_full_size(analysed, result)
        with log.timing("solve"):
            log.windows.append(self.model.refit(analysed.frame.index))
            self._since_solve = 0
            return self.model.subspace.render(self.model.fit(analysed))

    def state(self) -> State:
        return super().state() | {"full_size": self.full_size and self.full_size.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        if self.full_size:
            self.full_size.restore(state["full_size"])

    def _column_due(self, analysed: AnalysisFrame, window: int) -> bool:
        return (
            self._since_column * COLUMNS_PER_WINDOW >= window
            or abs(analysed.time - self._column_time) >= LONGEST_GAP
            or (self._relit and self._since_column >= 2)
        )

    def _update_full_size(self, analysed: AnalysisFrame, result: UpdateResult) -> None:
        delta = 1 + 2 * self.model.stats(result.background).noise
        for fit, planes in (
            (self.full_size, analysed.frame.planes),
            (self.detail, (analysed.detail,)),
        ):
            if fit is not None:
                if result.replaced is not None:
                    fit.forget(result.replaced)
                fit.add(planes, analysed.pose, result.visible, result.background, delta)


def fine_background(
    frames: Sequence[AnalysisFrame],
    observed: Array,
    recalled: Recollection | None,
    *,
    luma: bool = False,
) -> FullSizeBackground:
    """At the frames' own size or, with `luma`, at that of the detail."""

    def placed(analysed: AnalysisFrame) -> Placed:
        return (analysed.detail,) if luma else analysed.frame.planes, analysed.pose

    fit = FullSizeBackground(frames[0].downscaler, list(map(placed, frames)), observed, luma=luma)
    if recalled:
        sharp = placed(recalled.sharp) if recalled.sharp else None
        fit.paint(recalled.background, recalled.arrivals, sharp)
    return fit
