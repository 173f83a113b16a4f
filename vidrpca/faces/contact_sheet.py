"""Lays out pictures before and after a change, for judging at a glance."""

import math

import cv2
import numpy as np

from vidrpca.core.frames import Array

TILE_HEIGHT = 96
GAP = 6
PAPER = 235


def contact_sheet(before: Array, after: Array, white: int) -> Array:
    """A grid of uint8 pairs, left before and right after, from two stacks of grey or RGB images."""
    count, height, width = before.shape[:3]
    shrink = min(1, TILE_HEIGHT / max(height, width / 2))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    across, down = 2 * size[0] + GAP, size[1] + GAP
    columns = min(count, math.ceil(math.sqrt(1.4 * count * down / across)))
    shape = math.ceil(count / columns) * down + GAP, columns * across + GAP, *before.shape[3:]
    sheet = np.full(shape, PAPER, np.uint8)
    for place, pair in enumerate(zip(before, after, strict=True)):
        tiles = np.hstack([cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in pair])
        top, left = GAP + place // columns * down, GAP + place % columns * across
        sheet[top : top + size[1], left : left + 2 * size[0]] = tiles // (white // 255)
    return sheet
