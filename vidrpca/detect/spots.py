"""Small or faint objects: the band-passed residual of luma, in units of its own noise.

The noise is the larger of two: what that pixel has shown over time, and what its surroundings show
now (a constant false alarm rate), which covers gusts, key frames and changes of light.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import ONE, ZERO, float32s, kernel
from vidrpca.imaging.filters import between_rows, dilate, local_mean, resize, widened
from vidrpca.imaging.median import lower_quartile

DEVIATIONS = 5.5
"""Median absolute residuals at which a pixel's score turns positive."""
FLOOR = 2.5
"""Grey levels that it takes at least: a codec makes steps that no quiet stretch shows."""
JITTER = 0.3
"""Pixels by which an edge of the background may seem to move."""
GRID = 8
"""Analysed pixels between the samples from which the surroundings are measured."""
HISTORY = 40
"""Updates over which the noise is remembered."""
CALM = 0.5
"""Grey levels by which a place's noise may exceed the picture's, and it still be calm."""
EXTENT = 1.0
HALF = 1.9

_QUARTILE_TO_MEDIAN = 2.1  # of the size of a normal variable


class Spots(NamedTuple):
    scores: Array
    picture: Array
    background: Array
    sway: Array
    """How restless each place is, from 0 to 1, on a coarse grid."""


class SpotScorer:
    """Works on float32 luma at the size of the detail, in any units."""

    def __init__(self, shape: tuple[int, int], zoom: float, sensitivity: float) -> None:
        """`zoom` is that size over the analysis size."""
        self._step, self._sensitivity = max(min(round(GRID * zoom), *shape), 1), sensitivity
        self._quartile, self._noise, self._slack, self._residual, self._scores = np.zeros(
            (5, *shape), np.float32
        )
        self._background: Array | None = None
        self._sway, self._level = np.zeros((1, 1), np.float32), 1.0
        self.updates = 0

    def score(self, picture: Array, background: Array, level: float) -> Spots | None:
        """None if no score is positive. `level` is one grey level in the pictures' units."""
        if background is not self._background:
            self._background, self._level = background, level
            _edge_slack(background, *float32s(FLOOR * level, JITTER), self._slack)
        residual, start = self._residual, self._step // 2
        _smooth_difference(picture, background, residual)
        samples = residual[start :: self._step, start :: self._step]
        broad = local_mean(cv2.medianBlur(samples, 5), 3)
        spread = local_mean(cv2.medianBlur(np.abs(samples - broad), 5), 3)
        self._broad, self._spread = widened(broad, residual), widened(spread, residual)
        found = _score(
            residual, self._broad, self._spread, self._noise, self._slack,
            *float32s(DEVIATIONS, self._sensitivity * EXTENT, HALF), self._scores,
        )  # fmt: skip
        return Spots(self._scores, picture, background, self._sway) if found else None

    def sizes(self) -> Array:
        """Those of the last band-passed residual."""
        return cv2.absdiff(self._residual, resize(self._broad, self._residual.shape))

    def start(self, sizes: Sequence[Array]) -> None:
        """Take the noise from these. An opening removes the trails of slow objects."""
        square = np.ones((4 * self._step + 1,) * 2, np.uint8)
        noise = local_mean(lower_quartile(sizes), 5)
        cv2.morphologyEx(noise, cv2.MORPH_OPEN, square, self._quartile)
        self.updates = len(sizes)
        self._publish()

    def learn(self, ignored: Array) -> None:
        """Move the noise towards the last residual's, but where the uint8 `ignored` is set."""
        self.updates += 1
        rate = np.float32(1 / min(self.updates, HISTORY))
        _follow_quartile(self.sizes(), self._spread, ignored, rate, self._quartile)
        self._publish()

    def _publish(self) -> None:
        local_mean(self._quartile, 5, self._noise)
        self._noise *= _QUARTILE_TO_MEDIAN
        step = self._step // 2 + 1
        coarse = dilate(self._noise[::step, ::step], 1)
        sample = np.sort(coarse[::3, ::3], axis=None)
        calm = sample[len(sample) // 4] + np.float32(CALM * self._level)
        self._sway = np.clip(coarse / calm - 1, 0, 1)


@kernel
def _smooth_difference(picture: Array, background: Array, result: Array) -> None:
    """By the 3 × 3 binomial filter."""
    height, width = picture.shape
    sums = np.empty(width + 2, np.float32)
    for y in range(height):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            outer = picture[up, x] - background[up, x] + picture[down, x] - background[down, x]
            sums[x + 1] = outer + np.float32(2) * (picture[y, x] - background[y, x])
        sums[0], sums[-1] = sums[1], sums[-2]
        for x in range(width):
            result[y, x] = (sums[x] + sums[x + 1] + sums[x + 1] + sums[x + 2]) * np.float32(1 / 16)


@kernel
def _edge_slack(background: Array, floor: float, jitter: float, slack: Array) -> None:
    height, width = background.shape
    for y in range(height):
        above, below = background[max(y - 1, 0)], background[min(y + 1, height - 1)]
        row, target = background[y], slack[y]
        for x in range(width - 2):
            slope = abs(row[x + 2] - row[x]) + abs(below[x + 1] - above[x + 1])
            target[x + 1] = floor + jitter * np.float32(0.5) * slope
        target[0], target[-1] = max(target[1], floor), max(target[-2], floor)


@kernel
def _score(
    residual: Array, broad: Array, spread: Array, noise: Array, slack: Array,
    deviations: float, sensitivity: float, half: float, scores: Array,
) -> bool:  # fmt: skip
    """Fill `scores`, and say whether any is positive."""
    (height, width), found = residual.shape, False
    for y in range(height):
        upper, lower, share = between_rows(broad, y, height)
        around, count = between_rows(spread, y, height)[0], np.int32(0)
        for x in range(width):
            size = abs(residual[y, x] - upper[x] - share * (lower[x] - upper[x]))
            tolerance = (deviations * max(noise[y, x], around[x])) ** 2 + slack[y, x] ** 2
            scores[y, x] = score = sensitivity * size / np.sqrt(tolerance) - ONE
            count += np.int32(score > 0)
        # Smoothing gave each spot a skirt. Its outline is where it falls to half its height.
        for x in range(width if count else 0):
            if scores[y, x] > 0:
                level = upper[x] + share * (lower[x] - upper[x])
                own, highest, found = residual[y, x] - level, ZERO, True
                for row in range(max(y - 1, 0), min(y + 2, height)):
                    for column in range(max(x - 1, 0), min(x + 2, width)):
                        highest = max(highest, (residual[row, column] - level) * own)
                scores[y, x] *= highest < half * own * own
    return found


@kernel
def _follow_quartile(
    sizes: Array, spread: Array, ignored: Array, rate: float, noise: Array
) -> None:
    """Steps down are three times as long as steps up, which balances at the lower quartile."""
    for y in range(len(sizes)):
        around = between_rows(spread, y, len(sizes))[0]
        for x in range(sizes.shape[1]):
            step = rate * np.float32(ignored[y, x] == 0) * max(noise[y, x], around[x])
            noise[y, x] += min(max(sizes[y, x] - noise[y, x], -step), step / np.float32(3))
