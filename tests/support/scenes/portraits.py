"""A modelled face under many lights: python -m tests.support.scenes.portraits DIR"""

import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tests.support.scenes.canvas import affine, blotches, warp
from vidrpca.core.frames import Array

LIGHTS = list(product((-70, -50, -35, -20, -8, 8, 20, 35, 50, 70), (-30, -10, 10, 30, 50)))
"""Azimuth and elevation, in degrees."""
AMBIENT = 0.08


class Photo(NamedTuple):
    azimuth: int
    elevation: int
    picture: Array
    """uint8, with cast shadows, highlights and noise."""
    matte: Array
    """The same without them, as floats."""
    shadow: Array
    """True where the light is blocked on its way to a surface that faces it."""


def photographs(
    person: int = 1, size: tuple[int, int] = (84, 96), colour: bool = False
) -> list[Photo]:
    """One person under each of the `LIGHTS`. Pictures are grey, or RGB when `colour` is set."""
    rng = np.random.default_rng(person)
    depth, albedo, gloss = _head(rng, size)
    if not colour:
        albedo = albedo.mean(axis=2, keepdims=True)
    down, across = np.gradient(depth)
    normals = _unit(np.dstack([-across, -down, np.ones_like(depth)]))
    photos = []
    for azimuth, elevation in LIGHTS:
        turn, rise = np.radians([azimuth, elevation])
        light = np.array([np.sin(turn) * np.cos(rise), -np.sin(rise), np.cos(turn) * np.cos(rise)])
        facing = np.maximum(normals @ light, 0)
        shine = gloss * np.maximum(normals @ _unit(light + np.array([0, 0, 1])), 0) ** 150
        reaches = 1 - _blocked(depth, light)
        matte = albedo * (AMBIENT + facing)[..., None]
        picture = albedo * (AMBIENT + facing * reaches)[..., None] + (shine * reaches)[..., None]
        picture = (picture + rng.normal(0, 1, picture.shape)).round().clip(0, 255).astype(np.uint8)
        shadow = (reaches < 0.5) & (facing > 0)
        photos.append(Photo(azimuth, elevation, picture.squeeze(), matte.squeeze(), shadow))
    return photos


def displaced(
    pictures: Sequence[Array], pixels: float, degrees: float, seed: int = 0
) -> tuple[list[Array], Array]:
    """Each picture moved at random by up to so much, and the 2×3 matrices that moved them."""
    rng, (height, width) = np.random.default_rng(seed), pictures[0].shape[:2]
    centre = (width - 1) / 2, (height - 1) / 2
    angles = rng.uniform(-degrees, degrees, len(pictures))
    moves = np.array([cv2.getRotationMatrix2D(centre, angle, 1) for angle in angles])
    moves[:, :, 2] += rng.uniform(-pixels, pixels, (len(pictures), 2))
    options = {"dsize": (width, height), "borderMode": cv2.BORDER_REPLICATE}
    return [cv2.warpAffine(*pair, **options) for pair in zip(pictures, moves, strict=True)], moves


def misalignment(transforms: Array, moves: Array, shape: tuple[int, ...]) -> Array:
    """Each picture's mean distance in pixels, over nine points, from where most put them."""
    shares = 0.1, 0.5, 0.9
    points = np.array([[x * shape[1], y * shape[0], 1] for x in shares for y in shares]).T
    places = transforms[:, :, :2] @ (moves @ points) + transforms[:, :, 2:]
    return np.linalg.norm(places - np.median(places, axis=0), axis=1).mean(axis=1)


def write_subject(folder: Path, photos: list[Photo], suffix: str = ".png") -> list[Path]:
    """Save photos under names that hold the light's direction, as Yale B's do."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for azimuth, elevation, picture, *_ in photos:
        paths.append(folder / f"{folder.name}_P00A{azimuth:+04}E{elevation:+03}{suffix}")
        cv2.imwrite(str(paths[-1]), picture[..., ::-1] if picture.ndim == 3 else picture)
    return paths


def _head(rng: np.random.Generator, size: tuple[int, int]) -> tuple[Array, Array, Array]:
    """Depth in pixels, RGB albedo and the strength of highlights."""
    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(-1.15, 1.15, size[1]))
    eyes, brows, nose, mouth = np.array([0.42, -0.62, 0.17, 0.6]) + rng.uniform(-0.06, 0.06, 4)

    def pair(at_x: float, at_y: float, across: float, down: float, edge: float = 1) -> Array:
        """A bump on each side of the middle, with a sharper rim for a higher `edge`."""
        return np.exp(-((((abs(x) - at_x) / across) ** 2 + ((y - at_y) / down) ** 2) ** edge))

    depth = 0.9 * np.sqrt(1 - (x / 1.5) ** 2 - (y / 1.9) ** 2)
    depth += 0.27 * pair(0, nose - 0.03, 0.13, 0.15) + 0.16 * pair(0, nose - 0.3, 0.1, 0.3)
    depth += 0.09 * pair(0.17, nose + 0.04, 0.08, 0.08) + 0.05 * pair(0.55, 0.1, 0.3, 0.25)
    depth += 0.06 * pair(eyes, brows, 0.35, 0.1) - 0.17 * pair(eyes, -0.37, 0.28, 0.17)
    depth += 0.08 * pair(eyes, -0.37, 0.16, 0.09) + 0.08 * pair(0, 1.02, 0.3, 0.16)
    depth += 0.06 * (pair(0, mouth - 0.06, 0.3, 0.06) + pair(0, mouth + 0.08, 0.26, 0.06))

    albedo = np.ones((*x.shape, 1)) * (220, 172, 144) * rng.uniform(0.8, 1)
    albedo *= 1 + 0.03 * (blotches(rng, (7, 8), size) + blotches(rng, (50, 56), size))[..., None]
    eye = pair(eyes, -0.37, 0.17, 0.065, 4)
    for where, paint in (
        (pair(eyes, brows + 0.9 * (abs(x) - eyes) ** 2, 0.26, 0.045, 2), (70, 52, 42)),
        (pair(eyes, -0.385, 0.195, 0.08, 4), (80, 58, 50)),
        (eye, (226, 222, 218)),
        (eye * pair(eyes, -0.375, 0.072, 0.072, 5), (74, 62, 48)),
        (pair(eyes, -0.375, 0.03, 0.03, 3), (16, 14, 14)),
        (pair(0.1, nose + 0.11, 0.05, 0.03, 2), (70, 44, 40)),
        (pair(0, mouth + 0.01, 0.32, 0.1, 3), (176, 108, 102)),
        (pair(0, mouth - 0.25 * x**2 + 0.01, 0.35, 0.016, 2), (80, 44, 42)),
    ):
        albedo += where[..., None] * (paint - albedo)
    gloss = 30 + 60 * pair(0, nose - 0.1, 0.15, 0.3) + 120 * eye
    return (depth * size[0] / 2).astype(np.float32), albedo, gloss


def _blocked(depth: Array, light: Array) -> Array:
    """How much of the light is stopped, found by stepping from every pixel towards it."""
    sideways = np.hypot(*light[:2])
    step_x, step_y, climb = light / sideways
    above = np.zeros_like(depth)
    for step in range(2, len(depth) // 2):
        shift = affine(x=-step * step_x, y=-step * step_y)
        ahead = warp(depth, shift, depth.shape[::-1], cv2.BORDER_CONSTANT)
        above = np.maximum(above, ahead - depth - step * climb)
    return np.minimum(above * 100 / len(depth), 1)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


if __name__ == "__main__":
    write_subject(Path(sys.argv[1]), photographs(size=(168, 192)))
