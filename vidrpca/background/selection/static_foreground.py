"""Timers for static foreground: when something that has stopped joins the background."""

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.stored import Stored
from vidrpca.imaging.filters import dilate

REST = 0.3
"""Seconds for which a region must be still before the ghost test is run on it."""
LAST_REST = 1 / 30
"""The share of `absorb` that must end in unbroken rest: dense traffic covers a lane for ever."""
LIGHT_SETTLES = 1.0
"""Seconds after a change of light in which what appears may be part of that change."""


class StaticForegroundTimer(Stored):
    STORED = ("_covered_for", "_resting_for", "_came_with_light", "_since_light")

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._covered_for, self._resting_for = np.zeros((2, *shape), np.float32)
        self._came_with_light = np.zeros(shape, bool)
        self._since_light = LIGHT_SETTLES

    def advance(self, seconds: float, covered: Array, at_rest: Array, *, relit: bool) -> None:
        self._since_light = 0.0 if relit else self._since_light + seconds
        if self._since_light < LIGHT_SETTLES:
            self._came_with_light |= self._covered_for == 0
        self._came_with_light &= covered
        if self._came_with_light.any():
            # Someone in dark clothes changes the exposure too, but some part of them moves.
            still = at_rest | (self._covered_for == 0)  # appearing is no movement
            self._came_with_light &= _mostly(covered, self._came_with_light & still)
        elapsed = np.float32(seconds)
        self._resting_for = (self._resting_for + elapsed) * (at_rest & (self._covered_for > 0))
        self._covered_for = (self._covered_for + max(elapsed, np.float32(1e-3))) * covered

    @property
    def resting(self) -> Array:
        return self._resting_for >= REST

    def overdue(self, resting: Array, absorb: float) -> Array:
        """Pixels that have been static for `absorb` seconds."""
        resting = resting & (self._resting_for >= LAST_REST * absorb)
        # A parked object's edges may have come a little later than its middle.
        parked = _with_margin(resting & (self._covered_for > absorb), 6)
        return _with_margin(parked & (self._covered_for > 0.8 * absorb), 3)

    def left_by_light(self, resting: Array) -> Array:
        """Regions that changed with the illumination, and have been static as a whole since."""
        return _with_margin(
            resting & self._came_with_light & (self._resting_for > LIGHT_SETTLES), 3
        )

    def settle(self, where: Array) -> None:
        """Restart the timers of pixels that were absorbed."""
        self._covered_for[where] = 0


def _mostly(covered: Array, where: Array) -> Array:
    """The connected regions of `covered` in nine tenths of which `where` is set."""
    count, found = cv2.connectedComponents(covered.view(np.uint8))
    labels = np.asarray(found, np.int32)
    inside, areas = (np.bincount(labels[part], minlength=count) for part in (where, covered))
    return (inside > 0.9 * areas)[labels]


def _with_margin(region: Array, margin: int) -> Array:
    return dilate(region.view(np.uint8), margin).view(bool) if region.any() else region
