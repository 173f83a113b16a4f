"""What is known of one shot's scene, and how new frames add to it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidrpca.background.lowrank.basis import WindowSolver
from vidrpca.background.lowrank.columns import Memory
from vidrpca.background.lowrank.lift import lift
from vidrpca.background.lowrank.subspace import Subspace
from vidrpca.background.lowrank.subspace_fit import Light
from vidrpca.background.noise_model import Spread
from vidrpca.background.selection.changes import changed_regions
from vidrpca.background.selection.dynamic_texture import Unrest
from vidrpca.background.selection.ghosts import judge
from vidrpca.background.selection.illumination import Texture
from vidrpca.background.selection.static_foreground import Tenure
from vidrpca.background.shadows import ShadowGauge
from vidrpca.background.statistics import Expectation
from vidrpca.core.frames import Array
from vidrpca.core.runlog import WindowRecord
from vidrpca.core.settings import Settings
from vidrpca.imaging.analysis_frame import View
from vidrpca.imaging.filters import DARK, contrast, distance, grown, local_mean

MARGIN = 3
"""Pixels around a change that are not trusted either."""
RELIT_SHARE = 0.04
"""The share of the picture in a new light from which the window is solved again at once."""
AT_REST = 10.0
"""Grey levels, above the spread, within which a pixel has not changed since the last column."""
LIGHT_STEP = 0.08
"""The change of brightness between two columns that counts as a change of light."""


class Lesson(NamedTuple):
    """What one frame taught."""

    shown: Array
    """Where it showed the scene: bool (h, w)."""
    replaced: Array | None
    """Where it overruled the memory, if anywhere."""
    relit: bool


class _Column(NamedTuple):
    changed: Array
    background: Array
    relit: bool
    stirred: Array


class Scene:
    """Objects are painted out of each column, so that one that stops never becomes a majority.

    The convex solve and the robust lift deal with what that misses, and find the light.
    """

    def __init__(
        self, views: Sequence[View], first_guess: Array, settings: Settings, levels_per_unit: float
    ) -> None:
        self.absorb = settings.absorb or math.inf
        self._solver = WindowSolver(settings, levels_per_unit)
        self._memory = Memory(first_guess.shape)
        self.subspace = Subspace(first_guess[None], self._memory.rows, first_guess)
        self._tenure = Tenure(first_guess.shape[1:], proven=len(views) > 1)
        self._last = views[0]
        self._light: Light | None = None
        self._level = DARK
        if self._survey(views):
            # Objects and noise show properly only once the survey's lights are in the subspace.
            self.refit(views[0].frame.index)
            self._memory = Memory(first_guess.shape)
            self._survey(views)

    def expectation(self, background: Array) -> Expectation:
        return Expectation(background, self._spread.levels, self._spread.noise, self._shadows.depth)

    def light(self, view: View) -> Light:
        """The light of the next frame to learn from."""
        self._light = self.subspace.light(view.samples, self._light)
        return self._light

    def refit(self, first_frame: int) -> WindowRecord:
        """Solve the window on its sampled rows, and lift the solution to every pixel."""
        basis, record = self._solver.basis(*self._memory.take_matrix(), first_frame)
        pictures = self._memory.pictures
        components = lift(pictures.reshape(len(pictures), -1), basis)
        components = components.reshape(-1, *pictures.shape[1:])
        self.subspace = Subspace(components, self._memory.rows, pictures[0])
        return record

    def learn(self, view: View, light: Light) -> Lesson:
        """Make a column of the view, and let it overrule ghosts and what was hidden too long."""
        last, level = self._last, self._level
        column = self._remember(view, light, view.time)
        luma, chroma = self._spread.levels
        calm = AT_REST * contrast(column.background) + 3 * (luma + chroma)
        self._tenure.advance(
            max(view.time - last.time, 0),
            self._covered,
            local_mean(column.stirred, 3) < calm,
            relit=column.relit or abs(self._level / level - 1) > LIGHT_STEP,
        )
        overruled = self._overrule(view.picture, column)
        return Lesson(~self._covered, overruled, column.relit)

    def _overrule(self, picture: Array, column: _Column) -> Array | None:
        resting = column.changed & self._tenure.resting
        if not resting.any():
            return None
        ghosts, glows = judge(picture, column.background, resting)
        ghosts = ghosts | self._tenure.overdue(resting, self.absorb)
        glows = glows | self._tenure.left_by_light(resting)
        if not (overruled := ghosts | glows).any():
            return None
        self._memory.overrule(picture, column.background, ghosts, any_light=True)
        self._memory.overrule(picture, column.background, glows, any_light=False)
        self._tenure.settle(overruled)
        self._covered &= ~overruled
        return overruled

    def _survey(self, views: Sequence[View]) -> bool:
        """Fill the memory from the views, and say whether any had a light that was not known."""
        shape = views[0].picture.shape
        self._light = self.subspace.light(views[0].samples, None)
        lights = [self.light(view) for view in views]
        residuals = [
            view.picture[:, ::3, ::3] - self.subspace.render(light)[:, ::3, ::3]
            for view, light in zip(views, lights, strict=True)
        ]
        self._spread = Spread(residuals, views[0].picture)
        self._shadows, self._unrest = ShadowGauge(), Unrest(shape)
        self._covered = np.zeros(shape[1:], bool)
        # The first view comes last, so that the frames after it follow on from it.
        now = views[0].time
        pairs = reversed(list(zip(views, lights, strict=True)))
        relit = [self._remember(view, light, now).relit for view, light in pairs]
        self._light = lights[0]
        return any(relit)

    def _remember(self, view: View, light: Light, time: float) -> _Column:
        background = self.subspace.render(light)
        self._level = float(np.abs(light.samples).mean()) + DARK
        picture = view.completed(background)
        stirred, self._last = distance(picture, self._last.picture), view
        changed = changed_regions(picture, background, self._spread.levels, stirred)
        self._unrest.excuse(changed, picture, background, stirred)
        covered = disturbed = grown(changed, MARGIN) > 0
        objects, relit = changed > 0, False
        if objects.any():
            texture = Texture(picture, background)
            lit = texture.lit_regions(changed) > 0
            if lit.any():
                relit = bool(np.count_nonzero(lit) > RELIT_SHARE * lit.size)
                # Under a new light, only what was there before is painted out.
                objects &= ~lit | (self._covered & texture.lost())
                covered = grown(objects.view(np.uint8), MARGIN).view(bool)
            if relit:
                background = texture.relit(background)
            elif self._shadows.curious():
                self._shadows.add(picture, background)
        self._covered = covered
        self._memory.add(picture, background, covered, time)
        if not relit:
            self._spread.add(picture, background, disturbed)
        return _Column(objects, background, relit, stirred)
