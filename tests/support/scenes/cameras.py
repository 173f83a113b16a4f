"""Cameras that keep moving, and what their lenses and shutters do to the picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from tests.support.scenes.actors import Actor
from tests.support.scenes.canvas import VIEW_WIDTH, Canvas, affine
from tests.support.scenes.effects import Effect
from vidrpca.core.frames import Array


@dataclass(frozen=True)
class Patrol(Effect):
    """Turns right by `by` widths in `seconds`, rests for `dwell`, and comes back, over and over."""

    by: float = 1.3
    seconds: float = 5.0
    dwell: float = 0.0

    def aim(self, view: Array, time: float) -> Array:
        leg, since = divmod(time, self.seconds + self.dwell)
        share = max(since - self.dwell, 0) / self.seconds
        return affine(x=-self.by * VIEW_WIDTH * (1 - share if leg % 2 else share)) @ view


@dataclass(frozen=True)
class Sway(Effect):
    """Held in the hand: wanders by about `strength` of the width, and rolls."""

    strength: float = 0.025

    def aim(self, view: Array, time: float) -> Array:
        rates = np.array([[1.3, 3.1], [0.9, 2.3], [1.1, 2.7]])
        x, y, roll = self.strength * np.sin(rates * time + rates**2) @ (0.8, 0.3)
        cos, sin = math.cos(roll), math.sin(roll)
        return np.array([[cos, -sin, x * VIEW_WIDTH], [sin, cos, y * 200], [0, 0, 1]]) @ view


@dataclass(frozen=True)
class Follow(Effect):
    """Keeps an actor in the middle of the picture."""

    actor: Actor

    def aim(self, view: Array, time: float) -> Array:
        return affine(x=VIEW_WIDTH / 2 - self.actor.position(time)[0]) @ view


@dataclass(frozen=True)
class Switcher(Effect):
    """A recorder that shows this street and another one in turn, for `seconds` each."""

    seconds: float = 4.0

    def street(self, seed: int, time: float) -> int:
        return seed + 1000 * int(time // self.seconds % 2)

    def aim(self, view: Array, time: float) -> Array:
        return affine(1.15, 1.15, 400, -14) @ view if time // self.seconds % 2 else view


@dataclass(frozen=True)
class MotionBlur(Effect):
    """Smears the picture sideways over a share of its width, from `start` to `end`."""

    start: float
    end: float
    length: float = 0.012

    def expose(self, picture: Array, time: float) -> Array:
        side = 1 + 2 * round(self.length * picture.shape[1] / 2)
        return cv2.blur(picture, (side, 1)) if self.start <= time < self.end else picture


@dataclass(frozen=True)
class Lens(Effect):
    """Radial distortion and vignetting. The true mask is not bent: use it with no actors."""

    bend: float = 0.12

    def expose(self, picture: Array, time: float) -> Array:
        height, width = picture.shape[:2]
        y, x = (np.mgrid[:height, :width] - np.reshape([height, width], (2, 1, 1)) / 2).astype("f")
        radii = (x * x + y * y) / np.float32((width**2 + height**2) / 4)
        scale = 1 + self.bend * (radii - 1)
        bent = cv2.remap(picture, x * scale + width / 2, y * scale + height / 2, cv2.INTER_LINEAR)
        return cv2.multiply(bent, cv2.merge([1 - 2 * self.bend * radii] * 3), dtype=cv2.CV_8U)


@dataclass(frozen=True)
class Drive(Effect):
    """From `start` to `end`, the view from a car: the street's houses line both sides."""

    start: float
    end: float
    speed: float = 12.0
    """Metres a second."""

    def scenery(self, picture: Array, foliage: Array, time: float) -> Array:
        height, width = foliage.shape
        y, x = np.mgrid[:height, :width] - np.reshape([height * 0.6, width / 2], (2, 1, 1)) + 0.25
        y, x = y / (0.8 * width), x / (0.8 * width)
        to_wall, to_road = 4 / np.abs(x), np.where(y > 0, 1.3 / np.abs(y), np.inf)
        depth = np.minimum(to_wall, to_road)
        driven = self.speed * (min(max(time, self.start), self.end) - self.start)
        along = (depth + driven + 9 * (x > 0)) % 36 * width / 18
        up = np.where(to_wall < to_road, 0.56 + (y * depth - 1.3) / 10, 0.8 + x * depth / 25)
        maps = (np.float32(m) for m in (along, up.clip(0, 1) * (height - 1)))
        view = cv2.remap(picture, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        view[(up < 0) | (depth > 80)] = 160, 190, 222
        return view


class Parcel(Actor):
    """Is put down within a frame, at `time`."""

    SPEED, STRIDE, REACH, HEIGHT, GROUND = 1e5, 1, 7, 10, (116, 172)

    @classmethod
    def draw(cls, canvas: Canvas, look: int, phase: float) -> None:
        canvas.box(-6, -9, 12, 9, (150, 96, 40))
        canvas.box(-0.8, -9, 1.6, 9, (220, 200, 150))
