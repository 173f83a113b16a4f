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
from vidrpca.core.stored import State, Stored
from vidrpca.detect.scores.surroundings import level_and_spread
from vidrpca.imaging.filters import between_rows, dilate, local_mean, resize
from vidrpca.imaging.median import lower_quartile

DEVIATIONS = 5.5
"""Median absolute residuals at which a pixel's score turns positive."""
FLOOR = 2.5
"""Grey levels that it takes at least: a codec makes steps that no quiet stretch shows."""
JITTER = 0.45
"""Pixels by which an edge of the background may seem to move."""
GRID = 8
"""Analysed pixels between the samples from which the surroundings are measured."""
HISTORY = 40
"""Updates over which the noise is remembered."""
CALM = 0.4
"""Grey levels by which a place's noise may exceed the picture's, and it still be calm."""

_SKIRT = np.float32(1.7)  # a smoothed pixel is twice as high as its neighbours
_QUARTILE_TO_MEDIAN = 2.1  # of the size of a normal variable


class Spots(NamedTuple):
    scores: Array
    picture: Array
    background: Array
    sway: Array
    """How restless each place is, from 0 to 1, on a coarse grid."""


class SpotScorer(Stored):
    """Works on luma at the size of the detail, in any units. Backgrounds are float32."""

    STORED = ("_quartile", "_level", "updates")

    def __init__(self, shape: tuple[int, int], zoom: float, sensitivity: float) -> None:
        """`zoom` is that size over the analysis size."""
        self._step, self._sensitivity = max(min(round(GRID * zoom), *shape), 1), sensitivity
        self._quartile, self._noise, self._tolerance, self._residual, self._scores = np.zeros(
            (5, *shape), np.float32
        )
        self._marked = np.zeros(shape[0], bool)
        """The rows of the scores that are not all 0."""
        self._background: Array | None = None
        self._sway, self._level = np.zeros((1, 1), np.float32), 1.0
        self.updates = 0

    def score(self, picture: Array, background: Array, level: float) -> Spots | None:
        """None if no score is positive. `level` is one grey level in the pictures' units."""
        if background is not self._background:
            self._background, self._level = background, level
            _tolerances(
                background,
                self._noise,
                *float32s(FLOOR * level, JITTER, DEVIATIONS),
                self._tolerance,
            )
        broad, self._spread = level_and_spread(picture, background, self._step)
        found = _score(
            picture, background, broad, self._spread, self._tolerance,
            *float32s(DEVIATIONS, self._sensitivity),
            self._residual, self._scores, self._marked,
        )  # fmt: skip
        return Spots(self._scores, picture, background, self._sway) if found else None

    def sizes(self) -> Array:
        """Those of the last band-passed residual, at every second pixel: it is smooth."""
        return np.abs(self._residual[::2, ::2])

    def start(self, sizes: Sequence[Array]) -> None:
        """Take the noise from these. An opening removes the trails of slow objects."""
        square = np.ones((2 * self._step + 1,) * 2, np.uint8)
        noise = cv2.morphologyEx(local_mean(lower_quartile(sizes), 3), cv2.MORPH_OPEN, square)
        self._quartile = resize(noise, self._residual.shape)
        self.updates = len(sizes)
        self._publish()

    def learn(self, ignored: Array) -> None:
        """Move the noise towards the last residual's, but where the uint8 `ignored` is set."""
        self.updates += 1
        rate = np.float32(1 / min(self.updates, HISTORY))
        _follow_quartile(self._residual, self._spread, ignored, rate, self._quartile)
        self._publish()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._publish()

    def _publish(self) -> None:
        local_mean(self._quartile, 5, self._noise)
        self._noise *= _QUARTILE_TO_MEDIAN
        self._background = None
        step = self._step // 2 + 1
        coarse = dilate(self._noise[::step, ::step], 1)
        sample = np.sort(coarse[::3, ::3], axis=None)
        calm = sample[len(sample) // 4] + np.float32(CALM * self._level)
        self._sway = np.clip(coarse / calm - 1, 0, 1)


@kernel(nogil=False)
def _tolerances(
    background: Array, noise: Array, floor: float, jitter: float, deviations: float, result: Array
) -> None:
    height, width = background.shape
    for y in range(height):
        above, below = background[max(y - 1, 0)], background[min(y + 1, height - 1)]
        row, own, target = background[y], noise[y], result[y]
        for x in range(width - 2):
            slope = abs(row[x + 2] - row[x]) + abs(below[x + 1] - above[x + 1])
            slack = floor + jitter * np.float32(0.5) * slope
            target[x + 1] = np.sqrt(slack * slack + (deviations * own[x + 1]) ** 2)
        target[0], target[-1] = max(target[1], floor), max(target[-2], floor)


@kernel
def _score(
    picture: Array, background: Array, broad: Array, spread: Array, tolerance: Array,
    deviations: float, sensitivity: float,
    residual: Array, scores: Array, marked: Array,
) -> bool:  # fmt: skip
    """Fill `residual` and the positive `scores`, and say whether there are any. Others are 0."""
    (height, width), found = residual.shape, False
    sums, differences = np.empty(width + 2, np.float32), np.empty((3, width), np.float32)
    over = np.zeros(-(-width // 8) * 8, np.uint8)
    for ahead in range(-1, height + 1):
        if ahead + 1 < height:
            now, then, target = (
                picture[ahead + 1],
                background[ahead + 1],
                differences[(ahead + 1) % 3],
            )
            for x in range(width):
                target[x] = np.float32(now[x]) - then[x]
        if 0 <= ahead < height:
            up, down = (
                differences[max(ahead - 1, 0) % 3],
                differences[min(ahead + 1, height - 1) % 3],
            )
            middle, target = differences[ahead % 3], residual[ahead]
            for x in range(width):
                sums[x + 1] = up[x] + middle[x] + middle[x] + down[x]
            sums[0], sums[-1] = sums[1], sums[-2]
            upper, lower, share = between_rows(broad, ahead, height)
            for x in range(width):
                smooth = (sums[x] + sums[x + 1] + sums[x + 1] + sums[x + 2]) * np.float32(1 / 16)
                target[x] = smooth - upper[x] - share * (lower[x] - upper[x])
        if ahead < 1:
            continue
        y = ahead - 1
        for x in range(width if marked[y] else 0):
            scores[y, x] = 0
        around, marked[y] = between_rows(spread, y, height)[0], False
        sizes, room = residual[y], tolerance[y]
        for x in range(width):
            over[x] = sensitivity * abs(sizes[x]) > max(room[x], deviations * around[x])
        for word, any_over in enumerate(over.view(np.uint64)):
            for i in range(8 * word, min(8 * word + 8, width) if any_over else 0):
                own = residual[y, i]
                score = sensitivity * abs(own) / max(tolerance[y, i], deviations * around[i]) - ONE
                if score > 0:
                    # Smoothing gave each spot a skirt. Its outline is at half its height.
                    highest = ZERO
                    for row in range(max(y - 1, 0), min(y + 2, height)):
                        for column in range(max(i - 1, 0), min(i + 2, width)):
                            highest = max(highest, residual[row, column] * own)
                    scores[y, i], marked[y], found = (
                        score * (highest < _SKIRT * own * own),
                        True,
                        True,
                    )
    return found


@kernel
def _follow_quartile(
    residual: Array, spread: Array, ignored: Array, rate: float, noise: Array
) -> None:
    """Steps down are three times as long as steps up, which balances at the lower quartile."""
    for y in range(len(residual)):
        around = between_rows(spread, y, len(residual))[0]
        for x in range(residual.shape[1]):
            step = rate * np.float32(ignored[y, x] == 0) * max(noise[y, x], around[x])
            noise[y, x] += min(max(abs(residual[y, x]) - noise[y, x], -step), step / np.float32(3))
