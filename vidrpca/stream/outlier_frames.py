"""Frames that are spoilt as a whole (a flash, a glitch, a covered lens), by Outlier Pursuit."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidrpca.background.lowrank.subspace_fit import OUTLIER
from vidrpca.core.frames import Array
from vidrpca.core.runlog import RunLog
from vidrpca.imaging.analysis_frame import View
from vidrpca.solvers import solve

BATCH = 64
CONTEXT = 16
"""Frames on either side of a batch, so that a lasting change at its edge is not an outlier."""
SPOILT_SHARE = 0.15
"""How much more of a frame than usual must be unexplained; less than that is a passing object."""
FLASH = 1.4
"""The factor by which a frame may be brighter or darker than most of its neighbours."""


class OutlierFrames:
    def __init__(self) -> None:
        self._columns: list[Array] = []
        self._indices: list[int] = []
        self._judged = 0

    def add(self, view: View, log: RunLog) -> None:
        self._columns.append(view.samples)
        self._indices.append(view.frame.index)
        if len(self._columns) == self._judged + BATCH + CONTEXT:
            self._judge(len(self._columns) - CONTEXT, log)
            del self._columns[: -2 * CONTEXT], self._indices[: -2 * CONTEXT]
            self._judged = CONTEXT

    def finish(self, log: RunLog) -> None:
        if self._columns:
            self._judge(len(self._columns), log)
        self._columns, self._indices, self._judged = [], [], 0

    def _judge(self, stop: int, log: RunLog) -> None:
        matrix = np.column_stack(self._columns)
        result = solve("outlier-pursuit", matrix, tol=1e-3)
        assert result.outliers is not None
        unexplained = (np.abs(matrix - result.low_rank) > OUTLIER).mean(axis=0)
        spoilt = unexplained > np.median(unexplained) + SPOILT_SHARE
        spoilt &= np.isin(np.arange(len(spoilt)), result.outliers)
        # A black frame lies in every subspace, and a plain flash in the scene's own.
        brightness = np.abs(matrix).mean(axis=0) + 1
        around = sliding_window_view(np.pad(brightness, CONTEXT // 2, "reflect"), CONTEXT + 1)
        spoilt |= np.abs(np.log(brightness / np.median(around, axis=1))) > np.log(FLASH)
        log.outlier_frames += [self._indices[i] for i in range(self._judged, stop) if spoilt[i]]
