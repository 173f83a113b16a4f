"""Grey levels for measurements, such as thermal or float frames, which have no fixed white."""

import numpy as np

from vidrpca.frames import Array

DARKEST, BRIGHTEST = 40.0, 200.0
"""The grey levels given to the ends of the range that one frame shows."""
FARTHEST = 500.0
"""Grey levels by which a later frame's median may lie from the middle of that range."""


class Range:
    """Makes a narrow band of values as visible as a wide one."""

    def __init__(self, plane: Array) -> None:
        low, high = (float(value) for value in np.percentile(plane, (0.5, 99.5)))
        span = high - low or float(np.ptp(plane))
        self.scale = (BRIGHTEST - DARKEST) / (span or max(abs(high), 1.0))
        self.origin = low - DARKEST / self.scale
        self._widest = BRIGHTEST if span else 1e-3  # a blank frame's range suits no picture

    def suits(self, levels: Array) -> bool:
        """Judges a frame by samples of its luma. An object over less than half has no say."""
        low, middle, high = np.sort(levels)[np.arange(1, 4) * len(levels) // 4].tolist()
        near = abs(middle - (DARKEST + BRIGHTEST) / 2) < FARTHEST
        return near and min(middle - low, high - middle) <= self._widest
