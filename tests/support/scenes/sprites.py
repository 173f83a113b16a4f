"""Actors as small cached pictures, and putting them into a frame."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from tests.support.scenes.actors import POSES, Actor
from tests.support.scenes.canvas import Canvas, affine, blotches, warp
from vidrpca.core.frames import Array

SHADOW_LEAN, SHADOW_RISE = 0.55, 0.16
"""How far the shadow reaches to the right and towards the camera, for each unit of height."""


class Sprite(NamedTuple):
    body: Array
    """RGBA, with the colours multiplied by the opacity."""
    shadow: Array
    to_units: Array


class Placed(NamedTuple):
    """A sprite resampled to the part of a frame that it touches."""

    region: tuple[slice, slice]
    body: Array
    shadow: Array

    def paint(self, picture: Array, shadow_depth: float) -> None:
        light = cv2.convertScaleAbs(self.shadow, alpha=-shadow_depth, beta=255)
        through = cv2.multiply(light, ~self.body[..., 3], scale=1 / 255)
        behind = cv2.multiply(picture[self.region], cv2.merge([through] * 3), scale=1 / 255)
        picture[self.region] = cv2.add(behind, cv2.cvtColor(self.body, cv2.COLOR_RGBA2RGB))

    def mark(self, mask: Array) -> None:
        mask[self.region][self.body[..., 3] > 127] = 255


def place(actor: Actor, time: float, view: Array, size: tuple[int, int]) -> Placed | None:
    """The actor as a camera sees it, or None when it is out of the picture."""
    x, y = actor.position(time)
    to_frame = view @ affine(actor.size, actor.size, x, y)
    left, top, right, bottom = _bounds(type(actor))
    corners = to_frame[:2] @ [[left, right, left, right], [top, top, bottom, bottom], [1] * 4]
    x0, y0 = (max(0, math.floor(low)) for low in corners.min(axis=1))
    x1, y1 = (min(end, math.ceil(high)) for end, high in zip(size, corners.max(1), strict=True))
    if x0 >= x1 or y0 >= y1:
        return None
    scale = math.ceil(4 * actor.size * view[1, 1]) / 4
    sprite = _sprite(type(actor), actor.look, actor.leftward, actor.pose(time), scale)
    matrix = affine(x=-x0, y=-y0) @ to_frame @ sprite.to_units
    body, shadow = (warp(a, matrix, (x1 - x0, y1 - y0), cv2.BORDER_CONSTANT) for a in sprite[:2])
    return Placed((slice(y0, y1), slice(x0, x1)), body, shadow)


def _bounds(kind: type[Actor]) -> tuple[float, float, float, float]:
    half = kind.REACH + SHADOW_LEAN * kind.HEIGHT + 4
    return -half, -kind.HEIGHT - 1, half, SHADOW_RISE * kind.HEIGHT + 4


@lru_cache(maxsize=512)
def _sprite(kind: type[Actor], look: int, leftward: bool, pose: int, scale: float) -> Sprite:
    left, top, right, bottom = bounds = _bounds(kind)
    canvas = Canvas(bounds, max(scale, min(4 * scale, 8)))
    kind.draw(canvas, look, 2 * math.pi * pose / POSES)
    canvas.shade(1 + 0.05 * blotches(np.random.default_rng(look), (30, 20), canvas.size))
    size = round((right - left) * scale), round((bottom - top) * scale)
    body = cv2.resize(canvas.pixels, size, interpolation=cv2.INTER_AREA)
    if leftward:
        body = cv2.flip(body, 1)
    to_units = affine((right - left) / size[0], (bottom - top) / size[1], left, top)
    cast = np.array([[1, -SHADOW_LEAN, 0], [0, -SHADOW_RISE, -1], [0, 0, 1]])
    to_shadow = np.linalg.inv(to_units) @ cast @ to_units
    shadow = warp(body[..., 3], to_shadow, size, cv2.BORDER_CONSTANT)
    return Sprite(body, cv2.GaussianBlur(shadow, (0, 0), 0.7 * scale), to_units)
