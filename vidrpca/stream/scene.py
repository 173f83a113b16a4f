"""What is known of one shot's scene, and how new frames add to it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.detect.evidence import change, find
from vidrpca.detect.pictures import disc, distance, grown, local_mean, stretched
from vidrpca.frames import Array
from vidrpca.runlog import WindowRecord
from vidrpca.settings import Settings
from vidrpca.stream.basis import WindowSolver
from vidrpca.stream.founding import empty_scene
from vidrpca.stream.ghosts import find_ghosts
from vidrpca.stream.lift import lift
from vidrpca.stream.memory import Memory
from vidrpca.stream.registration import unseen
from vidrpca.stream.relight import log_gain, nearest_in_light, relit
from vidrpca.stream.shots import View
from vidrpca.stream.subspace import Light, Subspace

RELIT_SHARE = 0.04
SPREAD_SIGHTINGS = 40
STILL_FOR = 0.5


class Lesson(NamedTuple):
    """Where one frame showed the scene, and where it replaced what was known: bool (h, w)."""

    shown: Array
    replaced: Array | None


class Scene:
    def __init__(self, views: Sequence[View], settings: Settings, levels_per_unit: float) -> None:
        self._settings = settings
        self._solver = WindowSolver(settings, levels_per_unit)
        shape = views[0].picture.shape
        self._memory = Memory(shape)
        first_guess, self.founding_weights = empty_scene([view.picture for view in views])
        self.subspace = Subspace(first_guess[None], self._memory.rows, first_guess)
        self._light: Light | None = None
        self._covered_for = np.zeros(shape[1:], np.float32)
        self._still_for = np.zeros(shape[1:], np.float32)
        self._last: View | None = None
        residuals = []
        for view in views:
            r = (view.picture - self.subspace.render(self.subspace.light(view.picture, None)))[:, ::2, ::2]
            residuals.append(r)
        residuals = np.stack(residuals)
        def quartile(r):
            r = np.abs(r); r[:, 1] += r[:, 2]
            return np.sort(np.moveaxis(r[:, :2], 0, -1).copy(), axis=-1)[..., len(r) // 4]
        low = np.minimum(quartile(residuals), quartile(np.diff(residuals, axis=0))) if len(views) > 3 else np.ones_like(r[:2])
        self._spread = np.stack([stretched(2.2 * cv2.medianBlur(np.ascontiguousarray(c), 5), shape) for c in low])
        self.spread = self._spread
        self._sightings = np.full(shape[1:], 2, np.float32)
        for view in views:
            self._remember(view, self.subspace.light(view.picture, None), views[0].frame.time)
        self._light = self.subspace.light(views[0].picture, None)
        self._smooth()

    def light(self, view: View) -> Light:
        self._light = self.subspace.light(view.picture, self._light)
        return self._light

    def refit(self, first_frame: int) -> WindowRecord:
        basis, record = self._solver.basis(*self._memory.take_matrix(), first_frame)
        pictures = self._memory.pictures
        components = lift(pictures.reshape(len(pictures), -1), basis)
        self.subspace = Subspace(components.reshape(-1, *pictures.shape[1:]), self._memory.rows, pictures[0])
        self._smooth()
        return record

    def _smooth(self):
        self.spread = np.stack([local_mean(c, 3) for c in self._spread])

    def learn(self, view: View, light: Light) -> Lesson:
        covered, background = self._remember(view, light, view.frame.time)
        last, self._last = self._last, view
        if last is None:
            return Lesson(~covered, None)
        elapsed = view.frame.time - last.frame.time
        still = local_mean(distance(view.picture, last.picture), 3) < 10 + 3 * (self.spread[0] + self.spread[1])
        self._still_for = (self._still_for + elapsed) * still
        self._covered_for = (self._covered_for + elapsed) * covered
        resting = (self._changed & (self._still_for >= STILL_FOR)).view(np.uint8)
        resting = cv2.morphologyEx(resting, cv2.MORPH_CLOSE, disc(2))
        resting = cv2.morphologyEx(resting, cv2.MORPH_OPEN, disc(1))
        replaced = find_ghosts(view.picture, background, resting).view(bool)
        replaced = replaced | (still & (self._covered_for > self._settings.absorb))
        if not replaced.any():
            return Lesson(~covered, None)
        replaced = grown(replaced.view(np.uint8), 1).view(bool)
        self._covered_for[replaced] = 0
        pictures = self._memory.pictures
        level = background[0, ::8, ::8].mean() + 1
        gains = (pictures[:, 0, ::8, ::8].mean(axis=(1, 2)) + 1) / level
        pictures[:, :, replaced] = gains[:, None, None] * view.picture[:, replaced]
        self._memory.resample()
        return Lesson(~covered | replaced, replaced)

    def _remember(self, view: View, light: Light, time: float) -> tuple[Array, Array]:
        picture, background = view.picture, self.subspace.render(light)
        if view.pose is not None:
            picture = np.where(unseen(view.pose, picture.shape), background, picture)
        changed = change(picture, background, self.spread) > 1
        expected = background
        if np.count_nonzero(changed) > RELIT_SHARE * changed.size:
            gain = log_gain(picture, background)
            other = relit(background, gain)
            left = change(picture, other, self.spread) > 1
            explained = np.count_nonzero(changed) - np.count_nonzero(left)
            if explained > max(RELIT_SHARE * changed.size, 0.4 * np.count_nonzero(changed)):
                expected, background = nearest_in_light(picture, background, gain), other
                changed = change(picture, expected, self.spread) > 1
        found = find(picture, expected, self.spread)
        self._changed = found.view(bool)
        covered = grown(found, 3).view(bool)
        self._memory.add(np.where(covered, background, picture), time)
        r = np.abs(picture - expected)
        r[1] += r[2]
        self._sightings = np.minimum(self._sightings + ~covered, SPREAD_SIGHTINGS)
        self._spread = self._spread + (r[:2] - self._spread) * (~covered / self._sightings)
        return covered, background
