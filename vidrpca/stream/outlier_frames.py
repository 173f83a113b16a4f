"""Finds whole outlier frames (a flash, a glitch, a covered lens) by Outlier Pursuit."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidrpca.background.lowrank.subspace_fit import TUKEY_CUTOFF
from vidrpca.core.frames import Array
from vidrpca.core.runlog import RunLog
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.solvers import solve

BATCH = 64
CONTEXT = 16
"""Frames on either side of a batch, so that a lasting change at its edge is not an outlier."""
EXCESS_OUTLIER_RATIO = 0.15
"""How much more of a frame than usual must be unexplained; less than that is a passing object."""
FLASH = 1.4
"""The factor by which a frame may be brighter or darker than most of its neighbours."""


class OutlierFrames:
    def __init__(self) -> None:
        self._columns: list[Array] = []
        self._indices: list[int] = []
        self._classified = 0

    def add(self, analysed: AnalysisFrame, log: RunLog) -> None:
        self._columns.append(analysed.samples)
        self._indices.append(analysed.frame.index)
        if len(self._columns) == self._classified + BATCH + CONTEXT:
            self._classify(len(self._columns) - CONTEXT, log)
            del self._columns[: -2 * CONTEXT], self._indices[: -2 * CONTEXT]
            self._classified = CONTEXT

    def finish(self, log: RunLog) -> None:
        if self._columns:
            self._classify(len(self._columns), log)
        self._columns, self._indices, self._classified = [], [], 0

    def _classify(self, stop: int, log: RunLog) -> None:
        matrix = np.column_stack(self._columns)
        result = solve("outlier-pursuit", matrix, tol=1e-3)
        assert result.outliers is not None
        unexplained = (np.abs(matrix - result.low_rank) > TUKEY_CUTOFF).mean(axis=0)
        is_outlier = unexplained > np.median(unexplained) + EXCESS_OUTLIER_RATIO
        is_outlier &= np.isin(np.arange(len(is_outlier)), result.outliers)
        # A black frame lies in every subspace, and a plain flash in the scene's own.
        brightness = np.abs(matrix).mean(axis=0) + 1
        around = sliding_window_view(np.pad(brightness, CONTEXT // 2, "reflect"), CONTEXT + 1)
        is_outlier |= np.abs(np.log(brightness / np.median(around, axis=1))) > np.log(FLASH)
        log.outlier_frames += [
            self._indices[i] for i in range(self._classified, stop) if is_outlier[i]
        ]
