"""The frames around the one in hand, chained by the scene's motion from each to the next."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from vidrpca.camera.odometry import step_to
from vidrpca.core.frames import Array, Planes
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.mesh import Step, mesh

DISTANCES = (4, 8, 14, 22, 32, 45)
"""How far the columns lie from the key frame on either side, in ticks."""
TICK = 0.04
"""Seconds. Frames are one tick apart or more for each of these, and for each PACE pixels of pan."""
PACE = 4.0
"""Near frames serve a fast pan: far ones are out of view. A slow subject needs far ones."""
MOST_MARGIN = 0.12
"""The share of the picture by which a key frame's canvas may reach beyond it."""


class Link(NamedTuple):
    """A frame of the past."""

    pixels: Array
    """Packed, with its objects flagged."""
    planes: Planes | None
    step: Step | None
    """From the link before it."""
    ticks: float
    """Likewise."""
    weight: int = 1
    """The number of columns that it is worth."""


class Neighbour(NamedTuple):
    pixels: Array
    planes: Planes | None
    points: Array
    """Where the mesh of the key frame's canvas lies in it."""
    ahead: float = 0.0
    """The ticks by which it lies in the future, where its objects are not known yet."""


def ticks_between(previous: AnalysisFrame, analysed: AnalysisFrame) -> float:
    """At most the nearest column's distance, so that a slow camera has as many columns."""
    pan = analysed.step.length / PACE if analysed.step else 0
    return min(max((analysed.time - previous.time) / TICK, pan, 0.25), DISTANCES[0])


class Window:
    def __init__(self) -> None:
        self._past: deque[Link] = deque()

    def add(self, link: Link) -> None:
        """The past ends at a link with no step, and at the farthest column."""
        if link.step is None:
            self._past.clear()
        self._past.append(link)
        while sum(kept.ticks for kept in self._past) - self._past[0].ticks > DISTANCES[-1]:
            self._past.popleft()

    def neighbours(
        self, analysed: AnalysisFrame, ticks: float, future: Iterable[AnalysisFrame], points: Array
    ) -> list[Neighbour]:
        """The columns for the frame that follows the last link by `ticks`, with its `points`."""
        sides = self._backwards(analysed, ticks, points), _forwards(analysed, future, points)
        return [neighbour for side in sides for neighbour in _spaced(list(side))]

    def recent(self, analysed: AnalysisFrame, ticks: float) -> tuple[Neighbour, float] | None:
        """The frame a little nearer than the nearest column, with its distance."""
        found = None
        for found in self._backwards(analysed, ticks, mesh(analysed.shape)):
            if found[1] >= DISTANCES[0] - 1.5:
                break
        return found and found[:2]

    def _backwards(
        self, analysed: AnalysisFrame, ticks: float, points: Array
    ) -> Iterator[tuple[Neighbour, float, int]]:
        step, distance = analysed.step, ticks
        for link in reversed(self._past):
            if step is None:
                return
            points = step.backward(points)
            yield Neighbour(link.pixels, link.planes, points), distance, link.weight
            step, distance = link.step, distance + link.ticks


def canvas_for(analysed: AnalysisFrame, future: Iterable[AnalysisFrame], ticks: float) -> Array:
    """The frame's view, stretched to take in the next `ticks`: 3 × 3, onto the frame."""
    grid, size = mesh(analysed.shape), np.array(analysed.shape[::-1])
    before = after = np.zeros(2)
    for neighbour, distance, _ in _forwards(analysed, future, grid):
        if distance >= ticks:
            break
        moves = neighbour.points - grid
        before = np.maximum(before, (moves[:, 0, 0].max(), moves[0, :, 1].max()))
        after = np.maximum(after, (-moves[:, -1, 0].min(), -moves[-1, :, 1].min()))
    before, after = np.minimum((before, after), MOST_MARGIN * size)
    (wide, high), (left, top) = 1 + (before + after) / size, -before
    return np.array([[wide, 0, left], [0, high, top], [0, 0, 1]])


def _forwards(
    analysed: AnalysisFrame, future: Iterable[AnalysisFrame], points: Array
) -> Iterator[tuple[Neighbour, float, int]]:
    distance = 0.0
    for previous, later in pairwise(chain([analysed], future)):
        if distance >= DISTANCES[-1] or (step := step_to(later, previous)) is None:
            return
        points, distance = step.forward(points), distance + ticks_between(previous, later)
        yield Neighbour(later.pixels, later.frame.planes, points, distance), distance, 1


def _spaced(frames: list[tuple[Neighbour, float, int]]) -> list[Neighbour]:
    """The first frame beyond each of the DISTANCES, which shrink to fit a very short chain."""
    if not frames:
        return []
    distances = np.array([distance for _, distance, _ in frames])
    wanted = np.array(DISTANCES) * min(distances[-1] / DISTANCES[2], 1) - 1e-6
    chosen = {*np.searchsorted(distances, wanted).tolist()}
    return [
        neighbour
        for i, (neighbour, _, weight) in enumerate(frames)
        for _ in range(weight if weight > 1 or i in chosen else 0)
    ]
