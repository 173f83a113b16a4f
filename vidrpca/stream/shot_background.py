"""One shot's background: learnt from frames ahead, and fitted to each frame as it is scored."""

import operator
from functools import partial

from vidrpca.background.cache import BackgroundCache
from vidrpca.background.lowrank.subspace_fit import SubspaceFit
from vidrpca.background.scheduler import Recall, UpdateScheduler
from vidrpca.core.frames import Array
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings
from vidrpca.core.stored import State, Stored
from vidrpca.detect.objects import Reference
from vidrpca.detect.scores.scoring import PixelScorer
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.stream.renderer import Background

MAX_OUTLIER_RATIO = 0.35
"""An unregistered frame whose fit has more outliers than this is given no objects."""


class ShotBackground(Stored):
    STORED = ("scheduler",)

    def __init__(
        self,
        frames: list[AnalysisFrame],
        settings: Settings,
        log: RunLog,
        *,
        full_size: bool,
        earlier: Array | None,
        recall: Recall,
    ) -> None:
        """Initialise from `frames`, and from an `earlier` background of this shot, if any."""
        self.scheduler = UpdateScheduler(frames, settings, log, full_size, earlier, recall)
        self._sensitivity = settings.sensitivity
        self._scorer: PixelScorer | None = None
        self._fit: SubspaceFit = self.scheduler.model.subspace.fit(frames[0].samples, None)
        self._cache = BackgroundCache(self.scheduler, self._fit)

    @property
    def picture(self) -> Array:
        """The small background of the frame fitted last."""
        return self._cache.picture

    def state(self) -> State:
        shown = self._cache.fit
        if not self._cache.is_valid_for(self.scheduler, shown):
            shown = self.scheduler.model.subspace.fit(shown.samples, shown)
        return super().state() | {"fit": self._fit._asdict(), "shown": shown._asdict()}

    def restore(self, state: State) -> None:
        super().restore(state)
        subspace = self.scheduler.model.subspace
        self._fit = subspace.stored_fit(state["fit"])
        self._cache = BackgroundCache(self.scheduler, subspace.stored_fit(state["shown"]))

    def round(self) -> None:
        """Become what `restore` would give, so that a stored model gives the same pictures."""
        if self.scheduler.full_size:
            self.scheduler.full_size.round()
            self._cache.forget_planes()

    def fit(self, analysed: AnalysisFrame) -> tuple[Reference | None, Background]:
        """The reference is None where the frame is too unlike the background to be compared."""
        scheduler = self.scheduler
        fit = scheduler.model.subspace.fit(analysed.samples, self._fit)
        if not analysed.registered and fit.outlier_ratio > MAX_OUTLIER_RATIO:
            return None, partial(self._cache.planes, analysed)
        if not self._cache.is_valid_for(scheduler, fit):
            self._cache = BackgroundCache(scheduler, fit)
        self._fit, stats, scorer = fit, scheduler.model.stats(self.picture), self._scorer
        if scorer is None or not all(map(operator.is_, stats, scorer.stats, strict=True)):
            scorer = self._scorer = PixelScorer(stats, self._sensitivity)
        return Reference(scorer, self._cache.detail), partial(self._cache.planes, analysed)
