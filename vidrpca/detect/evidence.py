"""How strongly each pixel speaks for an object: below 0 against, above 0 for."""

from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.detect.pictures import DARK, kernel, local_mean
from vidrpca.frames import Array

# Each difference from the background counts in units of its tolerance: a floor in grey levels,
# plus a share of what the difference grows with, plus a multiple of the pixel's own spread.
LUMA_FLOOR, LUMA_SHARE, LUMA_SPREADS = np.float32([9.0, 0.1, 2.1])
COLOUR_FLOOR, COLOUR_SHARE, COLOUR_SPREADS = np.float32([9.0, 0.09, 4.0])
EDGE_FLOOR, EDGE_SHARE, EDGE_SPREADS = np.float32([31.0, 0.4, 5.0])
STEP_FLOOR, STEP_SPREADS = np.float32([4.0, 1.6])
"""The tolerance of a step between neighbours, beyond which evidence hardly flows across it."""
FLOW = np.float32(0.97)
"""The share of its evidence that a pixel takes from a neighbour on the same surface."""
CERTAIN = np.float32(1.8)
"""No pixel counts for more, so that a strong object does not spill over its outline."""
ANY_CHANGE = np.float32(0.56)
"""What a change of luma counts even where a shadow could explain it."""
KEPT_EDGE = np.float32(1.4)
"""What an edge of the scene that is still visible counts against an object."""
BLUR = np.float32(0.15)
"""The share of the residual's slope that is put down to a blurred outline nearby."""
BLEED = np.float32(0.2)
"""The same for chroma, which cameras keep at a lower resolution."""
PENUMBRA = np.float32(0.19)
"""How much of a shadow's depth its own rim may show as an edge."""
DOUBT = np.float32(1.1)

QUIET = 2.5
"""The spread of luma, in grey levels, beyond which noise is smoothed away first."""
DAYLIGHT = 110.0
"""The mean luma from which the floors apply in full; a darker scene has less contrast."""


class Expectation(NamedTuple):
    """What a frame is compared with."""

    background: Array
    spread: Array
    """(2, h, w): the mean size of the residual in luma and in chroma, when nothing is there."""
    noise: float
    """The spread of luma in the picture's calm parts."""
    shadow: float
    """The share of the light that a shadow may take."""


def contrast(background: Array) -> np.float32:
    return np.float32(min(max(background[0, ::8, ::8].mean() / DAYLIGHT, 0.3), 1.0))


def evidence(picture: Array, expected: Expectation, sensitivity: float) -> Array:
    """Each pixel's evidence, shared with the pixels that lie on the same surface."""
    background, spread = expected.background, expected.spread
    if expected.noise > QUIET:
        side = 3 if expected.noise < 5 * QUIET else 5
        picture, background = (
            np.stack([local_mean(channel, side) for channel in p]) for p in (picture, background)
        )
        spread = spread * np.float32(max(QUIET / expected.noise, 1 / side))
    floors, shadow = contrast(background), np.float32(expected.shadow)
    votes = _votes(picture, background, spread, floors, shadow, np.float32(sensitivity))
    across, down = _flows(picture, background, spread, floors)
    votes = cv2.transpose(_flow_down(cv2.transpose(votes), cv2.transpose(across)))
    return _flow_down(votes, down)


@kernel
def _votes(
    picture: Array, background: Array, spread: Array, floors: float, shadow: float, gain: float
) -> Array:
    _, height, width = picture.shape
    votes = np.empty((height, width), np.float32)
    zero, one, dark = np.float32(0), np.float32(1), np.float32(DARK)
    for y in range(height):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        votes[y, 0] = -one
        for left in range(width - 2):
            x = left + 1
            now, then, unrest = picture[0, y, x], background[0, y, x], spread[0, y, x]
            change, lit = now - then, max(then, zero) + dark
            size = abs(change)
            light = min(max(now + dark, zero) / lit, np.float32(1.3))
            now_x = picture[0, y, x + 1] - picture[0, y, left]
            now_y = picture[0, down, x] - picture[0, up, x]
            then_x = background[0, y, x + 1] - background[0, y, left]
            then_y = background[0, down, x] - background[0, up, x]
            blur = BLUR * (abs(now_x - then_x) + abs(now_y - then_y))

            per_level = gain / (
                LUMA_FLOOR * floors + LUMA_SHARE * abs(then) + LUMA_SPREADS * unrest
            )
            luma = max(max(change, -change - shadow * lit) - blur, zero) * per_level
            any_change = min(max(size - blur, zero) * per_level, one)

            colour = _off(picture[1, y, x], background[1, y, x], light)
            colour += _off(picture[2, y, x], background[2, y, x], light)
            bleed = _slope(picture, background, 1, y, up, down, left)
            bleed += _slope(picture, background, 2, y, up, down, left)
            colour = max(colour - BLEED * bleed, zero)
            colour /= COLOUR_FLOOR * floors + COLOUR_SHARE * size + COLOUR_SPREADS * spread[1, y, x]

            scene_edge = abs(then_x) + abs(then_y)
            new_edge = abs(now_x - light * then_x) + abs(now_y - light * then_y)
            shaded = np.float32((change < 2 * one) & (-change < shadow * lit))
            rim = shaded * PENUMBRA * shadow * lit
            edge = new_edge / (
                EDGE_FLOOR * floors + EDGE_SHARE * scene_edge + EDGE_SPREADS * unrest + rim
            )
            scene_edge *= light
            kept = max(scene_edge - new_edge - new_edge, zero) / (scene_edge + np.float32(4))

            novelty = np.sqrt(luma * luma + gain * gain * (colour * colour + edge * edge))
            votes[y, x] = min(novelty, CERTAIN) + ANY_CHANGE * any_change - KEPT_EDGE * kept - DOUBT
        votes[y, 0] = votes[y, min(1, max(width - 2, 0))]
        votes[y, width - 1] = votes[y, max(width - 2, 0)]
    return votes


@kernel
def _slope(
    picture: Array, background: Array, c: int, y: int, up: int, down: int, left: int
) -> float:
    x = left + 1
    across = (
        picture[c, y, x + 1]
        - picture[c, y, left]
        - background[c, y, x + 1]
        + background[c, y, left]
    )
    along = picture[c, down, x] - picture[c, up, x] - background[c, down, x] + background[c, up, x]
    return abs(across) + abs(along)


@kernel
def _off(now: float, then: float, light: float) -> float:
    """A change of chroma, whether or not the camera scales chroma with the light."""
    return min(abs(now - then), abs(now - light * then))


@kernel
def _flows(picture: Array, background: Array, spread: Array, floors: float) -> tuple[Array, Array]:
    """How freely evidence flows from each pixel to the one on its right, and the one below."""
    _, height, width = picture.shape
    flows = np.zeros((2, height * width), np.float32)
    now, then = picture.reshape(3, -1), background.reshape(3, -1)
    unrest = spread.reshape(2, -1)[0]
    for axis, offset in enumerate((1, width)):
        luma, blue, red, scene = now[0, offset:], now[1, offset:], now[2, offset:], then[0, offset:]
        for i in range(len(luma)):
            # An outline is an edge of the frame that the scene does not have.
            step = luma[i] - now[0, i]
            step = min(abs(step), abs(step - scene[i] + then[0, i]))
            step += abs(blue[i] - now[1, i]) + abs(red[i] - now[2, i])
            room = (STEP_FLOOR * floors + STEP_SPREADS * unrest[i]) ** 2
            flows[axis, i] = FLOW * room / (room + step * step)
    return flows[0].reshape(height, width), flows[1].reshape(height, width)


@kernel
def _flow_down(votes: Array, flows: Array) -> Array:
    """A recursive edge-preserving filter along the columns, there and back, in place."""
    height, width = votes.shape
    for y in range(1, height):
        row, other, flow = votes[y], votes[y - 1], flows[y - 1]
        for x in range(width):
            row[x] += flow[x] * (other[x] - row[x])
    for y in range(height - 2, -1, -1):
        row, other, flow = votes[y], votes[y + 1], flows[y]
        for x in range(width):
            row[x] += flow[x] * (other[x] - row[x])
    return votes
