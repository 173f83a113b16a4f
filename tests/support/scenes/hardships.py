"""Effects that make objects hard to find: tiny ones, dense ones, a plain wall and headlights."""

from dataclasses import dataclass

import cv2
import numpy as np

from tests.support.scenes.actors import Car
from tests.support.scenes.canvas import VIEW_HEIGHT, VIEW_WIDTH
from tests.support.scenes.effects import Effect
from vidrpca.core.frames import Array


@dataclass(frozen=True)
class Specks(Effect):
    """Squares that cross the road, and come round again. Lengths are in the picture's pixels."""

    side: int = 3
    speed: float = 10.0
    """Pixels a second."""
    change: int = 80
    """Grey levels that they add to the road."""
    count: int = 1
    spacing: int = 0
    """From each to the next. They are then unlike in brightness, as distant cars are."""
    start: float = 0.0
    row: float = 0.73
    """A share of the picture's height."""

    def overlay(self, picture: Array, time: float) -> Array:
        result = picture.astype(np.int16)
        for k, area in enumerate(self._areas(picture.shape, time)):
            result[area] += round(self.change * (1, -0.6, 0.5, 1.4, -0.8)[k % 5])
        return result.clip(0, 255).astype(np.uint8)

    def mark(self, mask: Array, time: float) -> None:
        for area in self._areas(mask.shape, time):
            mask[area] = 255

    def _areas(self, shape: tuple[int, ...], time: float) -> list[tuple[slice, slice]]:
        top, first = round(self.row * shape[0]), shape[1] // 8 + self.speed * (time - self.start)
        lefts = [round(first + k * self.spacing) % shape[1] for k in range(self.count)]
        return [
            np.s_[top : top + self.side, x : x + self.side] for x in lefts * (time >= self.start)
        ]


@dataclass(frozen=True)
class PlainWall(Effect):
    """A wall with no texture hides the street. A patterned board sways before it."""

    def scenery(self, picture: Array, foliage: Array, time: float) -> Array:
        return np.full_like(picture, 215)

    def overlay(self, picture: Array, time: float) -> Array:
        result, area = picture.copy(), self._area(picture.shape, time)
        pattern = np.random.default_rng(0).integers(20, 150, (24, 12, 3), np.uint8)
        result[area] = cv2.resize(pattern, result[area].shape[1::-1])
        return result

    def mark(self, mask: Array, time: float) -> None:
        mask[self._area(mask.shape, time)] = 255

    def _area(self, shape: tuple[int, ...], time: float) -> tuple[slice, slice]:
        left = round(shape[1] * (0.4 + 0.35 * np.sin(0.6 * time)))
        return np.s_[shape[0] // 8 : -shape[0] // 8, left : left + shape[1] // 5]


@dataclass(frozen=True)
class Headlights(Effect):
    """Night, in which each car has a lamp that throws a wide pool of warm light ahead of it."""

    cars: tuple[Car, ...]
    gain: float = 0.3

    def expose(self, picture: Array, time: float) -> Array:
        return cv2.convertScaleAbs(picture, alpha=self.gain)

    def overlay(self, picture: Array, time: float) -> Array:
        y, x = np.ogrid[
            0 : VIEW_HEIGHT : picture.shape[0] * 1j, 0 : VIEW_WIDTH : picture.shape[1] * 1j
        ]
        light = np.zeros(picture.shape[:2])
        for car in self.cars:
            ahead, centre = (
                np.sign(car.velocity),
                car.at * VIEW_WIDTH + car.velocity * (time - car.time),
            )
            lamp = centre + 0.85 * ahead * car.REACH * car.size
            light += 255 * (np.hypot(x - lamp, y - car.ground + 10) < 3)
            light += 50 * np.exp(
                -(((x - lamp - 40 * ahead) / 40) ** 2) - ((y - car.ground) / 20) ** 2
            )
        return (picture + light[..., None] * (1, 0.85, 0.5)).clip(0, 255).astype(np.uint8)
