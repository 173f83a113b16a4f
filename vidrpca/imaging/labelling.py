"""The connected regions of a score's positive part, smoothed, and with their small holes filled.

The picture is read as one line, with a margin of one pixel around it. That line falls into spans,
which lie outside and inside a region in turn. There are far fewer spans than pixels.

OpenCV's filters and contours do the same, but make a whole run on 320×240 video 7% slower.
"""

from typing import NamedTuple

import numpy as np

from vidrpca.core.frames import Array, Box
from vidrpca.core.jit import ZERO, inlined, kernel

LARGEST_HOLE = 0.015
"""The share of the picture up to which a hole in a region is filled."""
CLEAR_SCORE = -0.7
"""A hole stays open if some score in it is lower, as between legs: it shows the background."""
CLOSING = (1, 9)
SMOOTHING = (5, *CLOSING)
"""How many of a square of nine pixels must be set, pass by pass: a median, and then a closing."""
NO_REGION = -1

_NONE, _ALL = np.uint8(0), np.uint8(1)


class Regions(NamedTuple):
    """The regions of one picture. They take little memory, and any of them can be drawn later."""

    shape: tuple[int, ...]
    starts: Array
    """Where each span starts in the line."""
    owners: Array
    """Each span's region, or NO_REGION."""
    bounds: Array
    """(n, 5): each region's left, top, right, bottom and area."""
    peaks: Array
    """Each region's highest score."""

    @classmethod
    def of(cls, score: Array, passes: tuple[int, ...] = SMOOTHING) -> Regions:
        starts = _span_starts(score, np.array(passes, np.uint8)).nonzero()[0]
        return cls(score.shape, starts, *_regions(starts, score))

    def mask(self, chosen: Array) -> Array:
        """uint8: 255 in the regions for which the bool (n,) `chosen` is set, and 0 elsewhere."""
        mask = np.zeros(self.shape, np.uint8)
        _paint(self.starts, self.owners, chosen, mask)
        return mask

    def boxes(self, chosen: Array) -> list[Box]:
        return [Box(x, y, x2 - x, y2 - y) for x, y, x2, y2, _ in self.bounds[chosen].tolist()]


@kernel
def _span_starts(score: Array, passes: Array) -> Array:
    """Marks where each span starts, and the line's end."""
    height, width = score.shape
    stride = width + 2
    size = (height + 2) * stride
    line, other = np.empty(size, np.uint8), np.empty(size, np.uint8)
    for y in range(height):
        row = line[(y + 1) * stride + 1 :]
        for x in range(width):
            row[x] = score[y, x] > 0
    for least in passes:
        _set_margin(line, stride, _ALL)
        middle, lower, target = line[stride:], line[2 * stride :], other[stride + 1 :]
        for i in range(height * stride - 2):
            count = line[i] + line[i + 1] + line[i + 2] + middle[i] + middle[i + 1] + middle[i + 2]
            target[i] = np.uint8(count + lower[i] + lower[i + 1] + lower[i + 2]) >= np.uint8(least)
        line, other = other, line
    _set_margin(line, stride, _NONE)
    starts = np.empty(size + 1, np.bool_)
    for i in range(size - 1):
        starts[i + 1] = line[i] != line[i + 1]
    starts[0] = starts[size] = True
    return starts


@inlined
def _set_margin(line: Array, stride: int, share: int) -> None:
    """To this share, 0 or 1, of the nearest pixel."""
    for start in range(stride, len(line) - stride, stride):
        line[start] = share * line[start + 1]
        line[start + stride - 1] = share * line[start + stride - 2]
    for x in range(stride):
        line[x], line[-1 - x] = share * line[stride + x], share * line[-1 - x - stride]


@kernel(nogil=False)
def _regions(starts: Array, score: Array) -> tuple[Array, Array, Array]:
    """Each span's region; each region's left, top, right, bottom and area; and its peak."""
    count, stride = len(starts) - 1, score.shape[1] + 2
    # Spans that touch form a tree, with the first of them as its root.
    roots, sizes, above = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for span in range(count):
        roots[span] = root = span
        sizes[span] = starts[span + 1] - starts[span]
        corners = span % 2  # regions touch at corners too, and so holes do not
        while starts[above + 1] <= starts[span] - stride - corners:
            above += 1
        other = above + (above + span) % 2
        while other < span and starts[other] < starts[span + 1] - stride + corners:
            other_root = other
            while roots[other_root] != other_root:
                roots[other_root] = roots[roots[other_root]]
                other_root = roots[other_root]
            root, joined = min(root, other_root), max(root, other_root)
            roots[joined] = root
            sizes[root] += sizes[joined] * (joined != root)
            other += 2
    owners, regions = np.empty(count, np.int64), 0
    bounds, peaks = np.empty((count // 2, 5), np.int64), np.empty(count // 2, np.float32)
    for span in range(2, count, 2):
        root = roots[span]
        while roots[root] != root:
            root = roots[root]
        if root and sizes[root] <= LARGEST_HOLE * score.size:
            y, left = starts[span] // stride - 1, starts[span] % stride - 1
            for x in range(left, left + starts[span + 1] - starts[span]):
                sizes[root] += score.size * (score[y, x] < CLEAR_SCORE)  # too large to fill
    for span in range(count):
        y, left = starts[span] // stride - 1, starts[span] % stride - 1
        length = starts[span + 1] - starts[span]
        # The span before a root belongs to what surrounds it.
        owner = owners[min(roots[span], span - 1)] if span else NO_REGION
        if roots[span] == span and span % 2 and owner == NO_REGION:
            owner, regions = regions, regions + 1
            bounds[owner, 0], bounds[owner, 1], bounds[owner, 2] = left, y, left
            bounds[owner, 4], peaks[owner] = 0, ZERO
        elif roots[span] == span and not span % 2 and sizes[span] > LARGEST_HOLE * score.size:
            owner = NO_REGION
        owners[span] = owner
        if owner != NO_REGION:
            bounds[owner, 0] = min(bounds[owner, 0], left)
            bounds[owner, 2], bounds[owner, 3] = max(bounds[owner, 2], left + length), y + 1
            bounds[owner, 4] += length
            peak = peaks[owner]
            for x in range(np.uint64(left), np.uint64(left + length)):
                peak = max(peak, score[y, x])
            peaks[owner] = peak
    return owners, bounds[:regions], peaks[:regions]


@kernel(nogil=False)
def _paint(starts: Array, owners: Array, chosen: Array, mask: Array) -> None:
    stride = mask.shape[1] + 2
    for span in range(len(owners)):
        if owners[span] != NO_REGION and chosen[owners[span]]:
            row = mask[starts[span] // stride - 1, starts[span] % stride - 1 :]
            for x in range(starts[span + 1] - starts[span]):
                row[x] = 255
