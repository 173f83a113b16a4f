"""The empty street: sky, buildings, pavements, road and trees."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from tests.support.scenes.canvas import Canvas, affine, blotches
from vidrpca.core.frames import Array

# Wider than the view, so that the camera can move. Beyond this the street is mirrored.
LEFT, TOP, RIGHT, BOTTOM = -80, -20, 400, 200
WIDTH = RIGHT - LEFT
WALL_FOOT, FAR_KERB, NEAR_KERB = 100, 122, 166
WALLS = [(172, 108, 84), (208, 190, 158), (150, 152, 158), (190, 146, 110), (138, 96, 84)]
SIGNS = [(40, 84, 70), (132, 44, 44), (44, 66, 112), (196, 156, 64), (58, 56, 60)]


class Street(NamedTuple):
    picture: Array
    foliage: Array
    """255 in the trees' crowns, fading to 0 around them."""
    to_units: Array
    """The matrix from these pictures' pixels to the street's units."""


@lru_cache(maxsize=8)
def street(seed: int, scale: float) -> Street:
    """The street of this seed, at `scale` pixels to a unit."""
    rng = np.random.default_rng(seed)
    bounds = (LEFT, TOP, RIGHT, BOTTOM)
    canvas = Canvas(bounds, max(scale, min(2 * scale + 1, 5)))  # finer, for smooth edges
    crowns = Canvas(bounds, 1)
    _sky(canvas)
    x = LEFT - rng.uniform(0, 30)
    while x < RIGHT:
        x += _building(canvas, rng, x)
    _ground(canvas, rng)
    for x in np.arange(LEFT + rng.uniform(10, 60), RIGHT, 115):
        _tree(canvas, crowns, rng, x + rng.uniform(-12, 12))
        _lamp_post(canvas, x + 58)
    grain = ((14, 7), 0.03), ((70, 40), 0.018), ((420, 200), 0.028)
    canvas.shade(1 + sum(depth * blotches(rng, cells, canvas.size) for cells, depth in grain))
    size = round(WIDTH * scale), round((BOTTOM - TOP) * scale)
    picture = cv2.resize(canvas.pixels, size, interpolation=cv2.INTER_AREA)
    foliage = cv2.resize(cv2.GaussianBlur(crowns.pixels[..., 3], (0, 0), 2), size)
    to_units = affine(WIDTH / size[0], (BOTTOM - TOP) / size[1], LEFT, TOP)
    return Street(cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB), foliage, to_units)


def _sky(canvas: Canvas) -> None:
    for y in range(TOP, 60, 2):
        canvas.box(LEFT, y, WIDTH, 2, np.array([150, 184, 220]) + y * np.array([1.1, 0.7, 0.25]))


def _building(canvas: Canvas, rng: np.random.Generator, x: float) -> float:
    """Draw a house with a shop, and return its width."""
    bays, floors = int(rng.integers(3, 6)), int(rng.integers(2, 5))
    width, roof = bays * 15 + 6, 62 - floors * 20
    wall = rng.choice(WALLS) * rng.uniform(0.92, 1.08)
    canvas.box(x, roof, width, WALL_FOOT - roof, wall)
    for y in np.arange(roof, WALL_FOOT, 2.5):
        canvas.box(x, y, width, 0.3, wall * rng.uniform(0.84, 0.95))
    canvas.box(x, roof, 0.8, WALL_FOOT - roof, wall * 0.6)
    canvas.box(x - 1, roof - 2, width + 2, 2.5, wall * 0.5 + 95)
    canvas.box(x, roof + 0.5, width, 1.2, wall * 0.6)
    for floor in range(floors):
        for bay in range(bays):
            _window(canvas, rng, x + 6.5 + bay * 15, roof + 5 + floor * 20)
    _shop(canvas, rng, x + 3, width - 6)
    return width


def _window(canvas: Canvas, rng: np.random.Generator, x: float, y: float) -> None:
    glass, frame = np.array([58, 72, 88]) * rng.uniform(0.7, 1.5), (222, 218, 208)
    canvas.box(x - 0.7, y - 0.7, 9.4, 13.4, frame)
    canvas.box(x, y, 8, 12, glass)
    canvas.polygon([(x, y + 9), (x + 8, y + 3), (x + 8, y), (x, y)], glass * 1.3)
    canvas.box(x, y, 8, max(0.4, rng.uniform(-6, 7)), (182, 174, 156))
    canvas.box(x + 3.8, y, 0.4, 12, frame)
    canvas.box(x, y + 4, 8, 0.4, frame)
    canvas.box(x - 1.2, y + 12.7, 10.4, 0.9, (92, 82, 76))


def _shop(canvas: Canvas, rng: np.random.Generator, x: float, width: float) -> None:
    paint = rng.choice(SIGNS)
    canvas.box(x, 64, width, WALL_FOOT - 64, paint)
    for letter in np.arange(x + width * 0.25, x + width * 0.72, 3.2):
        canvas.box(letter, 66, rng.uniform(1.2, 2.4), 3, (226, 218, 196))
    canvas.box(x + 2, 72, width - 18, 22, (84, 96, 104))
    for shelf in (82, 93):
        for item in np.arange(x + 4, x + width - 21, 4.5):
            tall = rng.uniform(2.5, 7)
            canvas.box(item, shelf - tall, 3, tall, rng.uniform(90, 150) + rng.uniform(-30, 30, 3))
        canvas.box(x + 2, shelf, width - 18, 0.7, (150, 146, 136))
    canvas.box(x + width - 13, 72, 11, WALL_FOOT - 72, paint * 0.65)
    canvas.box(x + width - 11, 74, 7, 14, (104, 120, 130))
    canvas.box(x, 70.5, width, 1.5, paint * 0.45)


def _ground(canvas: Canvas, rng: np.random.Generator) -> None:
    canvas.box(LEFT, WALL_FOOT, WIDTH, BOTTOM - WALL_FOOT, (136, 132, 124))
    for top, bottom, slab in ((WALL_FOOT, FAR_KERB, 5.5), (NEAR_KERB, BOTTOM, 8.5)):
        for row, y in enumerate(np.arange(top, bottom, slab)):
            for x in np.arange(LEFT - row % 2 * slab, RIGHT, 2 * slab):
                stone = np.array([172, 166, 154]) * rng.uniform(0.94, 1.05)
                canvas.box(x, y, 2 * slab - 0.7, slab - 0.6, stone)
    canvas.box(LEFT, WALL_FOOT, WIDTH, 1, (96, 92, 88))
    canvas.box(LEFT, FAR_KERB, WIDTH, NEAR_KERB - FAR_KERB, (100, 101, 105))
    for _ in range(7):
        patch = rng.uniform((LEFT, FAR_KERB + 4, 12, 3), (RIGHT, NEAR_KERB - 10, 44, 8))
        canvas.box(*patch, np.array([100, 101, 105]) * rng.uniform(0.9, 1.08))
    for y in (FAR_KERB - 1, NEAR_KERB - 1):
        canvas.box(LEFT, y, WIDTH, 1.6, (196, 192, 184))
    canvas.box(LEFT, FAR_KERB + 0.6, WIDTH, 1.6, (74, 73, 72))
    for x in range(LEFT, RIGHT, 36):
        canvas.box(x, 144, 18, 1.2, (214, 212, 200))
    canvas.oval(rng.uniform(40, 280), 155, 7, 2.2, (72, 70, 70))


def _tree(canvas: Canvas, crowns: Canvas, rng: np.random.Generator, x: float) -> None:
    bark, y, radius = (78, 62, 48), rng.uniform(40, 48), rng.uniform(19, 24)
    canvas.oval(x, 105, 6, 1.6, (84, 72, 58))
    canvas.limb((x, 104), (x + 1, y), 1.6, bark)
    for side in (-1, 1):
        canvas.limb((x + 0.5, y + 30), (x + side * 10, y + 6), 0.8, bark)
    crowns.oval(x, y, radius + 4, radius + 4, (0, 0, 0))
    leaves = 420
    for leaf in range(leaves):
        angle, reach = rng.uniform(0, 2 * np.pi), radius * np.sqrt(rng.uniform())
        dx, dy = reach * np.cos(angle), reach * np.sin(angle)
        nearness = leaf / leaves
        light = 0.55 + 0.5 * nearness - 0.2 * (dx + dy) / radius + rng.uniform(-0.15, 0.15)
        size = 3.4 - 2.3 * nearness
        canvas.oval(x + dx, y + dy, size, size * 0.7, np.array([82, 122, 54]) * light)


def _lamp_post(canvas: Canvas, x: float) -> None:
    iron = (48, 52, 54)
    canvas.limb((x, 104), (x, 48), 0.6, iron)
    canvas.limb((x, 104), (x, 96), 1.1, iron)
    canvas.polygon([(x - 1.5, 48), (x + 1.5, 48), (x + 2.6, 42), (x - 2.6, 42)], (226, 222, 196))
    canvas.polygon([(x - 3.4, 42), (x + 3.4, 42), (x, 39)], iron)
