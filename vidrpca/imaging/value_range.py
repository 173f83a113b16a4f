"""Grey levels for measurements, such as thermal or float frames, which have no fixed white."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.stored import State, Stored

DARKEST, BRIGHTEST = 40.0, 200.0
"""The grey levels given to the ends of the range that one frame shows."""
MARGIN = 300.0
"""Grey levels on either side, within which later frames still count as in that range."""
LEAST_SHARE = 0.1
"""Of a frame, in range. The rest may be a hot object close to the lens."""


class ValueRange(Stored):
    """Makes a narrow band of values as visible as a wide one."""

    STORED = ("scale", "origin")

    def __init__(self, plane: Array) -> None:
        low, high = (float(value) for value in np.percentile(plane, (0.5, 99.5)))
        span = high - low or float(np.ptp(plane))
        self.scale = (BRIGHTEST - DARKEST) / (span or max(abs(high), 1.0))
        self.origin = low - DARKEST / self.scale
        # A blank frame's range is a guess, and suits only what is blank in the same way.
        self._bounds = (
            (DARKEST - MARGIN, BRIGHTEST + MARGIN) if span else (DARKEST - 1e-3, DARKEST + 1e-3)
        )

    def state(self) -> State:
        return super().state() | {"bounds": list(self._bounds)}

    def restore(self, state: State) -> None:
        super().restore(state)
        low, high = map(float, state["bounds"])
        self._bounds = low, high

    def suits(self, levels: Array) -> bool:
        """Judges a frame by samples of its luma."""
        low, high = self._bounds
        return bool(np.count_nonzero((low < levels) & (levels < high)) >= LEAST_SHARE * len(levels))
