"""What an object looks like: its box without its shadow, its colour, and a small template."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, inlined, kernel

SIDE = 12
"""A template has so many samples each way: three channels, each times a fourth, their weight."""
SHADE, TINT = (0.45, 1.0), 5.0
"""A shadow leaves such a share of the light, and the colour within so many grey levels of that."""
THIN = 0.25
"""The share of an object's height up to which a shadow-like margin is cut from its box."""
UNLIKE = 50.0
"""Grey levels at which a sample no longer matches at all."""
REACH = 4
"""Analysed pixels around the expected place in which a template is looked for."""


@inlined
def _is_shade(picture: Array, background: Array, y: int, x: int) -> bool:
    share = (picture[0, y, x] + 1) / (abs(background[0, y, x]) + 1)
    tint = abs(picture[1, y, x] - share * background[1, y, x])
    tint += abs(picture[2, y, x] - share * background[2, y, x])
    return SHADE[0] < share < SHADE[1] and tint < TINT


@kernel(nogil=False)
def describe(sightings: Array, mask: Array, picture: Array, background: Array) -> Array:
    """Fill in each one's colour, cut its shadow from its box, and give the mask without shade."""
    unshaded = np.zeros_like(mask)
    for n in range(len(sightings)):
        one = sightings[n]
        left, top, right, bottom = (
            int(one.box[0]),
            int(one.box[1]),
            int(one.box[2]),
            int(one.box[3]),
        )
        solid, count = np.zeros(right - left), np.zeros(right - left)
        for y in range(top, bottom):
            for x in range(left, right):
                if mask[y, x]:
                    count[x - left] += 1
                    unshaded[y, x] = not _is_shade(picture, background, y, x)
                    solid[x - left] += unshaded[y, x]
        first, last, most = 0, right - left - 1, THIN * (bottom - top)
        while first < last and count[first] < most and 3 * solid[first] <= count[first]:
            first += 1
        while first < last and count[last] < most and 3 * solid[last] <= count[last]:
            last -= 1
        if first == last:
            first, last = 0, right - left - 1
        one.box[0], one.box[2], area = left + first, left + last + 1, 0
        for y in range(top, bottom):
            for x in range(left + first, left + last + 1):
                area += mask[y, x] > 0
                for channel in range(3 if mask[y, x] else 0):
                    one.colour[channel] += picture[channel, y, x]
        for channel in range(3):
            one.colour[channel] /= max(area, 1)
    return unshaded


@inlined
def _sample(box: Array, axis: int, number: int, step: int, limit: int) -> int:
    """A sample's column or row; -1 outside the picture."""
    place = box[axis] + (box[axis + 2] - box[axis]) * (number + 0.5) / SIDE + step
    return int(place) if 0 <= place < limit else -1


@inlined
def learn(template: Array, box: Array, mask: Array, picture: Array, rate: float) -> None:
    for j in range(SIDE):
        y = _sample(box, 1, j, 0, mask.shape[0])
        for i in range(SIDE):
            x, sample = _sample(box, 0, i, 0, mask.shape[1]), template[j, i]
            weight = 1.0 if min(x, y) >= 0 and mask[y, x] else 0.0
            for channel in range(3):
                sample[channel] += rate * (weight * picture[channel, y, x] - sample[channel])
            sample[3] += rate * (weight - sample[3])


@inlined
def search(template: Array, box: Array, mask: Array, picture: Array) -> tuple[Scalar, int, int]:
    """The share of the template that is in sight near a box, and the step to where it is."""
    best, best_x, best_y = 0.0, 0, 0
    for dy in range(-REACH // 2, REACH // 2 + 1):
        for dx in range(-REACH, REACH + 1):
            found, total = 0.0, 1e-6
            for j in range(SIDE):
                y = _sample(box, 1, j, dy, mask.shape[0])
                for i in range(SIDE):
                    x, sample = _sample(box, 0, i, dx, mask.shape[1]), template[j, i]
                    total += sample[3] ** 2
                    if sample[3] > 0.2 and min(x, y) >= 0 and mask[y, x]:
                        apart = abs(sample[0] / sample[3] - picture[0, y, x])
                        for channel in range(1, 3):
                            apart += 2 * abs(sample[channel] / sample[3] - picture[channel, y, x])
                        found += sample[3] ** 2 * max(1 - apart / UNLIKE, 0.0)
            share = found / total - 0.01 * np.hypot(dx, dy)
            if share > best:
                best, best_x, best_y = share, dx, dy
    return best, best_x, best_y
