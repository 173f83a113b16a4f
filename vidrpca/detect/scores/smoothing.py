"""Edge-aware smoothing of the scores, so that they fill an object and stop at its outline."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import NEXT, Scalar, float32s, inlined, kernel
from vidrpca.detect.scores.tiles import TILE

STEP_FLOOR, STEP_DEVIATIONS = float32s(4.0, 1.6)
"""The step between neighbours, in grey levels and deviations, at which their weight halves."""
FLOW = np.float32(0.975)
"""The weight of a neighbour across no edge."""


@inlined
def _flow(
    picture: Array, background: Array, y: Scalar, x: Scalar, y0: Scalar, x0: Scalar, room: Scalar
) -> Scalar:
    """The weight between two pixels. Only an edge that the background lacks lowers it."""
    step = picture[0, y, x] - picture[0, y0, x0]
    step = min(abs(step), abs(step - background[0, y, x] + background[0, y0, x0]))
    step += abs(picture[1, y, x] - picture[1, y0, x0]) + abs(picture[2, y, x] - picture[2, y0, x0])
    return FLOW * room / (room + step * step)


@kernel
def edge_aware_smooth(
    picture: Array, background: Array, deviation: Array, runs: Array, floors: Scalar, scores: Array
) -> None:
    """Smooth `scores` in place by a recursive (domain-transform) filter: right, left, down, up."""
    height, width = np.uint64(scores.shape[0]), np.uint64(scores.shape[1])
    across = np.empty((TILE, scores.shape[1]), np.float32)
    down = np.empty((scores.shape[0] + 1, scores.shape[1]), np.float32)
    for run in range(len(runs)):
        top, bottom, left, right = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        for y in range(top, bottom):
            up = max(y, NEXT) - NEXT
            for x in range(left, right):
                room = (STEP_FLOOR * floors + STEP_DEVIATIONS * deviation[0, y, x]) ** 2
                across[y - top, x] = _flow(picture, background, y, x, y, x - NEXT, room)
                down[y, x] = _flow(picture, background, y, x, up, x, room)
        for x in range(left, right):
            down[bottom, x] = 0  # unless a run below follows
        for x in range(max(left, NEXT + NEXT), right):
            for y in range(top, bottom):
                scores[y, x] += across[y - top, x] * (scores[y, x - NEXT] - scores[y, x])
        for back in range(left + NEXT, right):
            x = left + right - back
            for y in range(top, bottom):
                scores[y, x - NEXT] += across[y - top, x] * (scores[y, x] - scores[y, x - NEXT])
        for y in range(max(top, NEXT), bottom):
            for x in range(left, right):
                scores[y, x] += down[y, x] * (scores[y - NEXT, x] - scores[y, x])
    for run in range(len(runs) - 1, -1, -1):
        top, bottom = runs[run, 0], min(runs[run, 1], height - NEXT)
        for back in range(top, bottom):
            y = top + bottom - back
            for x in range(runs[run, 2], runs[run, 3]):
                scores[y - NEXT, x] += down[y, x] * (scores[y, x] - scores[y - NEXT, x])
    for y in range(height if width > 2 else NEXT - NEXT):
        scores[y, 0], scores[y, -1] = scores[y, 1], scores[y, -2]
