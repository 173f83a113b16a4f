"""What can happen to the light, the weather and the camera. Effects apply in the order given."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from tests.support.scenes.canvas import VIEW_HEIGHT, VIEW_WIDTH, affine, blotches
from vidrpca.core.frames import Array


class Effect:
    """The places where an effect can act. Pictures are uint8 RGB, never changed in place."""

    def street(self, seed: int, time: float) -> int:
        """Which street the camera sees."""
        return seed

    def aim(self, view: Array, time: float) -> Array:
        """The matrix that moves the street's units about the picture's centre."""
        return view

    def scenery(self, picture: Array, foliage: Array, time: float) -> Array:
        """The empty street, before the actors are drawn."""
        return picture

    def expose(self, picture: Array, time: float) -> Array:
        """Applied alike to the picture and to the true background."""
        return picture

    def overlay(self, picture: Array, time: float) -> Array:
        """Applied to the picture alone."""
        return picture

    def mark(self, mask: Array, time: float) -> None:
        """Add to the true mask any objects that `overlay` draws."""


@dataclass(frozen=True)
class Lamps(Effect):
    """The light is multiplied by `gain` from `start` to `end`, everywhere or in a soft pool."""

    start: float
    end: float = math.inf
    gain: float = 0.6
    part: tuple[float, float] | None = None
    """The pool's left and right edge, as shares of the width."""

    def expose(self, picture: Array, time: float) -> Array:
        if not self.start <= time < self.end:
            return picture
        if self.part is None:
            return cv2.convertScaleAbs(picture, alpha=self.gain)
        return _lit(picture, _pool(picture.shape, *self.part, 1.0, self.gain))


@dataclass(frozen=True)
class Dusk(Effect):
    """Daylight fades to a blue `gain` of itself between `start` and `end`."""

    start: float
    end: float
    gain: float = 0.35

    def expose(self, picture: Array, time: float) -> Array:
        gains = (self.gain * np.array([0.9, 0.97, 1.2])) ** _progress(time, self.start, self.end)
        return cv2.transform(picture, np.diag(gains))


@dataclass(frozen=True)
class AutoExposure(Effect):
    """The camera's gain settles on a new value every few seconds, within a third of a second."""

    every: float = 3.0
    swing: float = 0.25

    def expose(self, picture: Array, time: float) -> Array:
        step, since = divmod(time, self.every)
        old, new = (1 + self.swing * math.sin(2.4 * max(n, 0)) for n in (step - 1, step))
        return cv2.convertScaleAbs(picture, alpha=old + (new - old) * _progress(since, 0, 0.3))


@dataclass(frozen=True)
class Infrared(Effect):
    """Night mode: grey, lit from the camera, with pale leaves and dyes of other brightness."""

    start: float
    end: float = math.inf

    def expose(self, picture: Array, time: float) -> Array:
        if not self.start <= time < self.end:
            return picture
        reflectance = cv2.transform(picture, np.array([[0.3, 1.4, -1.1, 40.0]] * 3))
        return _lit(reflectance, _pool(picture.shape, 0.1, 0.9, 0.6, 1.1))


@dataclass(frozen=True)
class Wind(Effect):
    """The trees' crowns sway and flutter, by about `strength` 180ths of the picture's height."""

    strength: float = 1.5

    def scenery(self, picture: Array, foliage: Array, time: float) -> Array:
        height, width = foliage.shape
        grid, flutter = _flutter((width, height))
        gust = math.sin(1.9 * time) + 0.5 * math.sin(4.3 * time + 1)
        shift = cv2.addWeighted(
            flutter[0], 0.5 * math.sin(7.1 * time), flutter[1], 0.5 * math.cos(9.7 * time), 0
        )
        shift[..., 0] += gust
        reach = self.strength * height / VIEW_HEIGHT / 255
        shift = cv2.multiply(shift, cv2.merge([foliage] * 2), scale=reach, dtype=cv2.CV_32F)
        return cv2.remap(
            picture, grid + shift, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )


@dataclass(frozen=True)
class Rain(Effect):
    """Bright streaks, new in each frame."""

    drops: int = 120

    def overlay(self, picture: Array, time: float) -> Array:
        height, width = picture.shape[:2]
        rng = np.random.default_rng(round(time * 1000))
        tops = rng.uniform(-0.05, 1, (self.drops, 2))
        falls = rng.uniform(0.03, 0.07, (self.drops, 1)) * (0.12, 1)
        streaks = (np.stack([tops, tops + falls], axis=1) * (width, height)).astype(np.int32)
        wet = picture.copy()
        cv2.polylines(wet, list(streaks), False, (225, 230, 236), max(1, height // 360))
        return cv2.addWeighted(picture, 0.72, wet, 0.28, 0)


@dataclass(frozen=True)
class Clock(Effect):
    """A recorder's clock, burnt into the top left corner. Put it last, so that it stays white."""

    start: float = 17 * 3600 + 59 * 60 + 55
    """Seconds after midnight."""

    def expose(self, picture: Array, time: float) -> Array:
        minutes, seconds = divmod(int(self.start + time), 60)
        text = f"CAM 1  {minutes // 60 % 24:02}:{minutes % 60:02}:{seconds:02}"
        unit = picture.shape[0] / VIEW_HEIGHT
        stamped = picture.copy()
        for offset, level in ((0.8, 0), (0, 255)):
            corner = round((6 + offset) * unit), round((13 + offset) * unit)
            font = cv2.FONT_HERSHEY_SIMPLEX
            cv2.putText(stamped, text, corner, font, 0.36 * unit, [level] * 3, math.ceil(unit / 2))
        return stamped


@dataclass(frozen=True)
class Shake(Effect):
    """The mount trembles and rolls, by about `strength` 180ths of the picture's height."""

    strength: float = 1.5

    def aim(self, view: Array, time: float) -> Array:
        rates = np.array([[5.3, 13.1, 29.0], [7.7, 17.9, 23.3], [4.1, 11.3, 19.7]])
        x, y, roll = self.strength * np.sin(rates * time + rates**2) @ (0.7, 0.5, 0.3)
        cos, sin = math.cos(roll / 600), math.sin(roll / 600)
        return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]]) @ view


@dataclass(frozen=True)
class Pan(Effect):
    """The camera turns right by a share of the width, and stays there."""

    start: float
    end: float
    by: float = 0.25

    def aim(self, view: Array, time: float) -> Array:
        return affine(x=-self.by * VIEW_WIDTH * _progress(time, self.start, self.end)) @ view


@dataclass(frozen=True)
class Zoom(Effect):
    """The camera zooms in by a factor, and stays there."""

    start: float
    end: float
    by: float = 1.4

    def aim(self, view: Array, time: float) -> Array:
        factor = self.by ** _progress(time, self.start, self.end)
        return affine(factor, factor) @ view


@dataclass(frozen=True)
class Cut(Effect):
    """From this time on, the camera shows another street, a little closer."""

    time: float

    def street(self, seed: int, time: float) -> int:
        return seed + 1000 * (time >= self.time)

    def aim(self, view: Array, time: float) -> Array:
        return affine(1.15, 1.15, 0, -14) @ view if time >= self.time else view


def _progress(time: float, start: float, end: float) -> float:
    """0 up to `start`, 1 from `end` on, and linear between."""
    return 1.0 if time >= end else 0.0 if time <= start else (time - start) / (end - start)


def _lit(picture: Array, gains: Array) -> Array:
    return cv2.multiply(picture, gains, dtype=cv2.CV_8U)


@lru_cache(maxsize=8)
def _pool(
    shape: tuple[int, ...], left: float, right: float, outside: float, inside: float
) -> Array:
    """Gains for a rounded pool of light with a soft rim."""
    y, x = np.ogrid[0 : 1 : shape[0] * 1j, 0 : 1 : shape[1] * 1j]  # type: ignore[misc]
    distance = np.hypot((2 * x - left - right) / (right - left), (y - 0.6) / 0.9)
    share = np.clip((1.15 - distance) / 0.3, 0, 1)
    return cv2.merge([(outside + (inside - outside) * share).astype(np.float32)] * 3)


@lru_cache(maxsize=2)
def _flutter(size: tuple[int, int]) -> tuple[Array, list[Array]]:
    """Each pixel's own position, and two fields of small displacements."""
    rng = np.random.default_rng(0)
    grid = np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in size)))
    return grid, [cv2.merge([blotches(rng, (48, 27), size) for _ in "xy"]) for _ in range(2)]
