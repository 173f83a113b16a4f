"""Connected regions of a score, and the generous one that keeps changes out of the background."""

from collections.abc import Callable

import cv2
import numpy as np

from vidrpca.detect.pictures import disc, grown, kernel, shrunk
from vidrpca.detect.tolerances import contrast
from vidrpca.frames import Array, Box

LARGEST_HOLE = 0.015
"""The share of the picture up to which a hole in a region is filled."""
SWAY = 3
"""Pixels by which leaves move."""
SWAY_SLACK = (8.0, 4.0, 4.0)
LARGEST_SWAY = 0.03
STIRRING = 6.0


def solid_regions(
    score: Array, least_area: float, keep: Callable[[Box, float, float], bool]
) -> tuple[Array, list[Box]]:
    """The mask (0 or 255) of the regions whose score is positive, and their boxes.

    `keep` judges each region by its box, its area and the highest score in its box.
    """
    mask = (score > 0).view(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    boxes: list[Box] = []
    if not width:
        return mask, boxes
    left, top = max(left - 3, 0), max(top - 3, 0)
    area = slice(top, top + height + 6), slice(left, left + width + 6)
    rough = cv2.morphologyEx(cv2.medianBlur(mask[area], 3), cv2.MORPH_CLOSE, disc(1))
    outlines, tree = cv2.findContours(
        rough, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
    )
    drawn, kept = [], set()
    # A region is listed before its holes.
    for i, (outline, parent) in enumerate(
        zip(outlines, tree[0, :, 3].tolist() if outlines else (), strict=True)
    ):
        size = cv2.contourArea(outline)
        if parent < 0:
            box = Box(*cv2.boundingRect(outline))
            size += (box.width + box.height) - 1  # an outline runs through its pixels' centres
            if size >= least_area and keep(box, size, cv2.minMaxLoc(score[inside(box)])[1]):
                kept.add(i)
                boxes.append(box)
                drawn.append(outline)
        elif parent in kept and size > LARGEST_HOLE * mask.size:
            drawn.append(outline)
    mask[area] = 0
    return cv2.drawContours(mask, drawn, -1, 255, cv2.FILLED), boxes


def is_sway(picture: Array, background: Array, box: Box, where: Array) -> bool:
    """Whether the box shows, `where` that is positive, nothing but the scene a little displaced."""
    if box.width * box.height > LARGEST_SWAY * where.size:
        return False
    area = inside(box, SWAY)
    new = np.zeros(where[area].shape, bool)
    for now, then, slack in zip(picture, background, SWAY_SLACK, strict=True):
        now, then = now[area], then[area]
        new |= np.maximum(now - grown(then, SWAY), shrunk(then, SWAY) - now) > slack
    changed = where[area] > 0
    return bool(np.count_nonzero(new & changed) < 0.3 * np.count_nonzero(changed))


def inside(box: Box, margin: int = 0) -> tuple[slice, slice]:
    return (
        slice(max(box.y - margin, 0), box.y + box.height + margin),
        slice(max(box.x - margin, 0), box.x + box.width + margin),
    )


def changed_regions(picture: Array, background: Array, spread: Array, stirred: Array) -> Array:
    """Objects with their shadows, and light. `stirred` is how far each pixel has lately moved."""
    excess = (
        cv2.GaussianBlur(_excess(picture, background, spread, contrast(background)), (5, 5), 0) - 1
    )

    def keep(box: Box, area: float, peak: float) -> bool:
        if peak < 0.8:
            return False
        moving = cv2.mean(stirred[inside(box)])[0] > STIRRING
        return not (moving and is_sway(picture, background, box, excess))

    return solid_regions(excess, 4, keep)[0]


@kernel
def _excess(picture: Array, background: Array, spread: Array, floors: float) -> Array:
    excess = np.empty(picture.shape[1:], np.float32)
    luma_floor, colour_floor = np.float32(8 * floors), np.float32(6 * floors)
    share, spreads = np.float32(0.05), np.float32(3)
    for y in range(picture.shape[1]):
        for x in range(picture.shape[2]):
            then = background[0, y, x]
            luma = abs(picture[0, y, x] - then)
            colour = abs(picture[1, y, x] - background[1, y, x])
            colour += abs(picture[2, y, x] - background[2, y, x])
            excess[y, x] = luma / (
                luma_floor + share * abs(then) + spreads * spread[0, y, x]
            ) + colour / (colour_floor + spreads * spread[1, y, x])
    return excess
