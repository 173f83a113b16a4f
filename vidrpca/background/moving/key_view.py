"""A key frame's background: the robust low-rank fit of its neighbours, with missing entries.

This is panoramic robust PCA (Moore, Gao and Nadakuditi, 2017), on the key frame's own canvas. The
convex solve of the sampled rows gives each column's light, and the lift is then a median.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidrpca.background.lowrank.basis import WindowSolver
from vidrpca.background.moving.relighting import CLIPPED
from vidrpca.background.moving.window import Neighbour
from vidrpca.core.frames import Array
from vidrpca.core.runlog import RunLog
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.downscaling import luma_rows
from vidrpca.imaging.filters import DARK, contrast, dilate, disc, local_mean, resize
from vidrpca.imaging.median import MedianOver
from vidrpca.imaging.mesh import pixel_map, remapped
from vidrpca.imaging.packing import COVERED, SEEN, flagged, unpacked

LOCAL_SHARE, WIDE_SHARE = 0.35, 0.5
"""The parts of the deviation: the columns' spread at a pixel, which a slow object inflates, and
their median spread far around it, which only parallax, water and noise do."""
PLANAR = 0.7
"""With a smaller share of the tracked points on the warp, the spread is more likely parallax."""
LEAST_DEVIATION, LONE_DEVIATION = 2.0, 25.0
"""Grey levels added everywhere, and where one column is all that is known."""
BLUR = np.float32(0.055)
"""The share of an edge's height that is added, since motion blur comes and goes."""
NEAR, SPARE = 12, 2
"""Under an object, columns within so many ticks ahead are left out, if so many others remain."""
ENOUGH = 3
"""Columns, for a median that an object in one of them cannot sway."""
CALM = 1.3
"""They disagree where their deviation is over so many times the usual one."""
MISFIT, MOST_MISFIT = 16.0, 1 / 3
"""A residual in grey levels, and the share of the picture that may have more."""


class KeyView(NamedTuple):
    background: Array
    """(3, h, w)."""
    known: Array
    sure: Array
    """bool (h, w): where any column shows it, and where enough agree for it to be remembered."""
    deviation: Array
    """(2, h, w), as in `BackgroundStats`."""
    columns: Array
    """The neighbours, warped: packed pictures, in their own light."""
    gains: Array
    """What brings each of them into the key frame's light."""

    def fits(self) -> bool:
        """False if the key frame and the other columns all disagree. A lorry hides only some."""
        own, floors = self.columns[-1, ::4, ::4], contrast(self.background)
        apart = np.abs(own[..., 0] - self.background[0, ::4, ::4])[own[..., 3] == SEEN]
        differing = np.count_nonzero(apart > MISFIT * floors) > MOST_MISFIT * len(apart)
        return not (differing and np.median(self.deviation[0, ::8, ::8]) > MISFIT * floors / 2)


def key_view(
    analysed: AnalysisFrame, neighbours: Sequence[Neighbour], overlay: Array | None,
    objects: Array | None, solver: WindowSolver, log: RunLog,
) -> KeyView:  # fmt: skip
    """The last of the `neighbours` is the key frame itself.

    `overlay` is uint8 (h, w): 255 on what is fixed to the picture. `objects` are those of the
    frame before, on the canvas.
    """
    columns = np.empty((len(neighbours), *analysed.pixels.shape), np.uint8)
    for column, neighbour in zip(columns, neighbours, strict=True):
        pixels, place = neighbour.pixels, pixel_map(neighbour.points, analysed.shape)
        remapped(pixels if overlay is None else flagged(pixels, overlay, 0), place, out=column)
    luma, blue, red, flags = planes = np.empty((4, *columns.shape[:3]), np.uint8)
    cv2.split(columns.reshape(-1, *columns.shape[2:]), [p.reshape(-1, p.shape[2]) for p in planes])
    observed = flags == SEEN
    gains = _gains(luma, observed, analysed, solver, log)
    for plane, gain in zip(luma, gains, strict=True):
        lit = cv2.addWeighted(plane, gain, plane, 0, DARK * (gain - 1))
        cv2.max(
            lit, cv2.min(luma[-1], cv2.threshold(plane, CLIPPED, 0, cv2.THRESH_TOZERO)[1]), plane
        )
    # What was always covered may have been taken for an object. What is hardly known is as seen.
    own, observed[-1] = observed[-1].copy(), False
    observed |= (flags == COVERED) & ~observed.any(axis=0)
    if objects is not None:
        # A slow object is still there in the near columns.
        near = np.array([0 < neighbour.ahead < NEAR for neighbour in neighbours])
        spare = observed[~near].sum(axis=0, dtype=np.uint8) >= SPARE
        observed[near] &= ~(spare & (objects > 0))
    others = observed.sum(axis=0, dtype=np.uint8)
    observed[-1] = others < 1 + own
    median = MedianOver(observed)
    medians = [median(channel).astype(np.uint8) for channel in (luma, blue, red)]
    for i in range(len(columns)):
        cv2.absdiff(luma[i], medians[0], luma[i])
        cv2.add(cv2.absdiff(blue[i], medians[1]), cv2.absdiff(red[i], medians[2]), blue[i])
    known = (others > 0) | own
    background = unpacked(cv2.merge([*medians, known * np.uint8(SEEN)]), analysed.raw)
    counts = (others + observed[-1]).astype(np.float32)
    floor = (LEAST_DEVIATION + LONE_DEVIATION / counts**2) * contrast(background)
    parallax = max(PLANAR / analysed.step.agreed, 1) if analysed.step else 1
    deviation = np.stack([_deviation(median(sizes), parallax) + floor for sizes in (luma, blue)])
    spread = deviation.sum(axis=0)
    doubtful = (spread > CALM * np.median(spread[::8, ::8])).view(np.uint8)
    sure = (counts >= ENOUGH) & (dilate(doubtful, 4) == 0)
    deviation[0] += BLUR * cv2.morphologyEx(medians[0], cv2.MORPH_GRADIENT, disc(1))
    return KeyView(background, known, sure, deviation, columns, gains)


def _gains(
    luma: Array, observed: Array, analysed: AnalysisFrame, solver: WindowSolver, log: RunLog
) -> Array:
    """What brings each column into the light of the last."""
    rows = analysed.downscaler.rows[: luma_rows(analysed.shape)][::4]
    matrix, seen = (a.reshape(len(a), -1)[:, rows].T for a in (luma, observed))
    matrix, seen = matrix[seen[:, -1]], seen[seen[:, -1]]
    if len(matrix) < len(luma):
        return np.ones(len(luma))
    low_rank, record = solver.low_rank(matrix + np.float32(DARK), seen, analysed.frame.index)
    log.windows.append(record)
    # L shrinks a column that is mostly out of view, so each is compared as it was seen.
    ratios = np.where(seen, low_rank[:, -1:] / (matrix + DARK), np.nan)
    gains = np.array(
        [np.median(r[s]) if s.any() else 1 for r, s in zip(ratios.T, seen.T, strict=True)]
    )
    return gains / max(gains[-1], 1e-3)


def _deviation(spread: Array, parallax: float) -> Array:
    spread = local_mean(spread, 5)
    wide = cv2.medianBlur(cv2.convertScaleAbs(spread[::8, ::8]), 9).astype(np.float32)
    return min(LOCAL_SHARE * parallax, WIDE_SHARE) * spread + resize(
        WIDE_SHARE * wide, spread.shape
    )
