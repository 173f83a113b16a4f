"""Lets evidence flow along a surface, so that it fills an object and stops at its outline."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import NEXT, Scalar, inlined, kernel, singles
from vidrpca.detect.tiles import TILE

STEP_FLOOR, STEP_SPREADS = singles(4.0, 1.6)
"""The tolerance of a step between neighbours, beyond which evidence hardly flows across it."""
FLOW = np.float32(0.975)
"""The share of its evidence that a pixel takes from a neighbour on the same surface."""


@inlined
def _flow(
    picture: Array, background: Array, y: Scalar, x: Scalar, y0: Scalar, x0: Scalar, room: Scalar
) -> Scalar:
    """An outline is an edge of the frame that the scene does not have."""
    step = picture[0, y, x] - picture[0, y0, x0]
    step = min(abs(step), abs(step - background[0, y, x] + background[0, y0, x0]))
    step += abs(picture[1, y, x] - picture[1, y0, x0]) + abs(picture[2, y, x] - picture[2, y0, x0])
    return FLOW * room / (room + step * step)


@kernel
def share(
    picture: Array, background: Array, spread: Array, runs: Array, floors: Scalar, votes: Array
) -> None:
    """A recursive edge-preserving filter: right, left, down and up."""
    height, width = np.uint64(votes.shape[0]), np.uint64(votes.shape[1])
    across = np.empty((TILE, votes.shape[1]), np.float32)
    down = np.empty((votes.shape[0] + 1, votes.shape[1]), np.float32)
    for run in range(len(runs)):
        top, bottom, left, right = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        for y in range(top, bottom):
            up = max(y, NEXT) - NEXT
            for x in range(left, right):
                room = (STEP_FLOOR * floors + STEP_SPREADS * spread[0, y, x]) ** 2
                across[y - top, x] = _flow(picture, background, y, x, y, x - NEXT, room)
                down[y, x] = _flow(picture, background, y, x, up, x, room)
        for x in range(left, right):
            down[bottom, x] = 0  # unless a run below follows
        for x in range(max(left, NEXT + NEXT), right):
            for y in range(top, bottom):
                votes[y, x] += across[y - top, x] * (votes[y, x - NEXT] - votes[y, x])
        for back in range(left + NEXT, right):
            x = left + right - back
            for y in range(top, bottom):
                votes[y, x - NEXT] += across[y - top, x] * (votes[y, x] - votes[y, x - NEXT])
        for y in range(max(top, NEXT), bottom):
            for x in range(left, right):
                votes[y, x] += down[y, x] * (votes[y - NEXT, x] - votes[y, x])
    for run in range(len(runs) - 1, -1, -1):
        top, bottom = runs[run, 0], min(runs[run, 1], height - NEXT)
        for back in range(top, bottom):
            y = top + bottom - back
            for x in range(runs[run, 2], runs[run, 3]):
                votes[y - NEXT, x] += down[y, x] * (votes[y, x] - votes[y - NEXT, x])
    for y in range(height if width > 2 else NEXT - NEXT):
        votes[y, 0], votes[y, -1] = votes[y, 1], votes[y, -2]
