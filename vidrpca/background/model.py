"""One shot's background model, and its selective update."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidrpca.background.lowrank.basis import WindowSolver
from vidrpca.background.lowrank.columns import ColumnBuffer
from vidrpca.background.lowrank.lift import lift
from vidrpca.background.lowrank.subspace import Subspace
from vidrpca.background.lowrank.subspace_fit import SubspaceFit
from vidrpca.background.selection.changes import with_margin
from vidrpca.background.selection.dynamic_texture import DynamicTexture
from vidrpca.background.selection.ghosts import ghost_test
from vidrpca.background.selection.illumination import TextureComparison, inpainting
from vidrpca.background.selection.static_foreground import StaticForegroundTimer
from vidrpca.background.shadows import shadows_are_due
from vidrpca.background.statistics import BackgroundStats, ResidualModel
from vidrpca.core.frames import Array
from vidrpca.core.runlog import WindowRecord
from vidrpca.core.settings import Settings
from vidrpca.core.stored import State, Stored
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.filters import DARK, contrast, distance, local_mean

RELIT_SHARE = 0.04
"""A change of illumination over this share of the picture brings the next solve forward."""
AT_REST = 10.0
"""A pixel is static if it moved by less since the last column: grey levels above its noise."""
LIGHT_STEP = 0.08
"""The change of brightness between two columns that counts as a change of light."""


class UpdateResult(NamedTuple):
    """What an update did."""

    visible: Array
    """Where the frame showed the background: bool (h, w)."""
    replaced: Array | None
    """Where a ghost or a static object was replaced in the columns, if anywhere."""
    relit: bool
    background: Array


class _Column(NamedTuple):
    changed: Array
    background: Array
    relit: bool
    frame_difference: Array


class BackgroundModel(Stored):
    """The columns of D, their subspace, and the statistics of the residual.

    Objects are replaced by the background in each column, so that one that stops never becomes a
    majority. The convex solve and the robust lift reject what that misses.
    """

    STORED = (
        "_solver",
        "_columns",
        "subspace",
        "_timer",
        "_residuals",
        "_dynamic",
        "_covered",
        "_with_objects",
        "_level",
        "_last_picture",
        "_last_time",
    )

    def __init__(
        self,
        frames: Sequence[AnalysisFrame],
        first_guess: Array,
        observed: Array,
        settings: Settings,
        levels_per_unit: float,
    ) -> None:
        self._solver = WindowSolver(settings, levels_per_unit)
        self._sensitivity = settings.sensitivity
        self._columns = ColumnBuffer(first_guess.shape)
        self.subspace = Subspace(first_guess[None], self._columns.rows, first_guess)
        self._timer = StaticForegroundTimer(first_guess.shape[1:])
        self._last_picture, self._last_time = frames[0].picture, frames[0].time
        self._fit: SubspaceFit | None = None
        self._level = DARK
        if self._fill_from(frames, observed):
            # Objects and noise show properly only once these illuminations are in the subspace.
            self.refit(frames[0].frame.index)
            self._columns = ColumnBuffer(first_guess.shape)
            self._fill_from(frames, observed)

    def stats(self, background: Array) -> BackgroundStats:
        return self._residuals.stats(background)

    def fit(self, analysed: AnalysisFrame) -> SubspaceFit:
        """The fit of the next frame to learn from, started from the last one's."""
        self._fit = self.subspace.fit(analysed.samples, self._fit)
        return self._fit

    def refit(self, first_frame: int) -> WindowRecord:
        """Solve the window on its sampled rows, and lift the solution to every pixel."""
        basis, record = self._solver.basis(*self._columns.take_matrix(), first_frame)
        pictures = self._columns.pictures
        components = lift(pictures.reshape(len(pictures), -1), basis)
        components = components.reshape(-1, *pictures.shape[1:])
        self.subspace = Subspace(components, self._columns.rows, pictures[0])
        return record

    def update(
        self, analysed: AnalysisFrame, fit: SubspaceFit, absorb: float, tracked: Array | None
    ) -> UpdateResult:
        """Add the frame as a column. Absorb ghosts, and what is static for `absorb` seconds.

        `tracked` is where small objects are known to be, however faint they are.
        """
        last_time, level = self._last_time, self._level
        column = self._add_column(analysed, fit, analysed.time, tracked)
        luma, chroma = self.stats(column.background).deviation
        calm = AT_REST * contrast(column.background) + 3 * (luma + chroma)
        self._timer.advance(
            max(analysed.time - last_time, 0),
            self._covered,
            local_mean(column.frame_difference, 3) < calm,
            relit=column.relit or abs(self._level / level - 1) > LIGHT_STEP,
        )
        absorbed = self._absorb_static(analysed.picture, column, absorb)
        return UpdateResult(~self._covered, absorbed, column.relit, column.background)

    def state(self) -> State:
        assert self._fit is not None
        return super().state() | {"fit": self._fit._asdict()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._fit = self.subspace.stored_fit(state["fit"])

    def _absorb_static(self, picture: Array, column: _Column, absorb: float) -> Array | None:
        resting = column.changed & self._timer.resting
        if not resting.any():
            return None
        ghosts, lighting_errors, _ = ghost_test(picture, column.background, resting)
        ghosts = ghosts | self._timer.overdue(resting, absorb)
        lighting_errors = lighting_errors | self._timer.left_by_light(resting)
        if not (absorbed := ghosts | lighting_errors).any():
            return None
        self._columns.overwrite(picture, column.background, ghosts, any_light=True)
        self._columns.overwrite(picture, column.background, lighting_errors, any_light=False)
        self._timer.settle(absorbed)
        self._covered &= ~absorbed
        return absorbed

    def _fill_from(self, frames: Sequence[AnalysisFrame], observed: Array) -> bool:
        """Fill the columns, and say whether any frame's illumination lay outside the subspace."""
        shape = frames[0].picture.shape
        self._fit = self.subspace.fit(frames[0].samples, None)
        fits = [self.fit(analysed) for analysed in frames]
        residuals = [
            analysed.picture[:, ::3, ::3] - self.subspace.render(fit)[:, ::3, ::3]
            for analysed, fit in zip(frames, fits, strict=True)
        ]
        self._residuals = ResidualModel(residuals, frames[0].picture, self._sensitivity, observed)
        self._dynamic, self._with_objects = DynamicTexture(shape), 0
        self._covered = np.zeros(shape[1:], bool)
        # The first frame comes last, so that the frames after it follow on from it.
        now = frames[0].time
        pairs = reversed(list(zip(frames, fits, strict=True)))
        relit = [self._add_column(analysed, fit, now).relit for analysed, fit in pairs]
        self._fit = fits[0]
        return any(relit)

    def _add_column(
        self, analysed: AnalysisFrame, fit: SubspaceFit, time: float, tracked: Array | None = None
    ) -> _Column:
        background = self.subspace.render(fit)
        self._level = float(np.abs(fit.samples).mean()) + DARK
        picture = analysed.completed(background)
        frame_difference = distance(picture, self._last_picture)
        self._last_picture, self._last_time = analysed.picture, analysed.time
        changed = self._residuals.changes(picture, background, frame_difference)
        self._dynamic.suppress(changed, picture, background, frame_difference)
        covered, objects = with_margin(changed), changed > 0
        relit = shadows = False
        if objects.any():
            texture = TextureComparison(picture, background)
            lit = texture.lit_regions(changed) > 0
            if lit.any():
                relit = bool(np.count_nonzero(lit) > RELIT_SHARE * lit.size)
                # Under a new illumination, only what hides the texture is replaced.
                objects &= ~lit | texture.lost()
                covered = with_margin(objects.view(np.uint8))
            if relit:
                background = texture.relit(background)
            else:
                self._with_objects += 1
                shadows = shadows_are_due(self._with_objects)
        if tracked is not None and not relit:
            changed, objects, covered = (
                changed | tracked,
                objects | (tracked > 0),
                covered | (tracked > 0),
            )
        if (known := analysed.known_objects()) is not None:  # it is never absorbed either
            changed, objects, covered = (
                changed | known,
                objects & (known == 0),
                covered | (known > 0),
            )
        self._covered = covered
        self._columns.add(picture, inpainting(background, picture, covered), covered, time)
        if not relit:
            self._residuals.update(picture, background, changed, shadows=shadows)
        return _Column(objects, background, relit, frame_difference)
