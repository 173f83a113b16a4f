"""Timers for static foreground: when something that has stopped joins the background."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.imaging.filters import dilate

REST = 0.3
"""Seconds for which a region must be still before the ghost test is run on it."""
CONFIRMATION_SECONDS = 0.7
"""Background that was visible for less is unconfirmed, and yields to whatever stays longer."""
LIGHT_SETTLES = 1.0
"""Seconds after a change of light in which what appears may be part of that change."""
LEAST_PIXELS = 20


class StaticForegroundTimer:
    def __init__(self, shape: tuple[int, ...], *, confirmed: bool) -> None:
        """`confirmed` is whether the background was initialised from more than one frame."""
        self._covered_for, self._resting_for = np.zeros((2, *shape), np.float32)
        self._shown_for = np.full(shape, CONFIRMATION_SECONDS * confirmed, np.float32)
        self._came_with_light = np.zeros(shape, bool)
        self._since_light = LIGHT_SETTLES

    def advance(self, seconds: float, covered: Array, at_rest: Array, *, relit: bool) -> None:
        self._since_light = 0.0 if relit else self._since_light + seconds
        if self._since_light < LIGHT_SETTLES:
            self._came_with_light |= self._covered_for == 0
        elif self._came_with_light.any():
            self._came_with_light &= dilate((~at_rest).view(np.uint8), 3) == 0
        self._came_with_light &= covered
        elapsed = np.float32(seconds)
        self._shown_for += elapsed * ~covered
        self._resting_for = (self._resting_for + elapsed) * (at_rest & (self._covered_for > 0))
        self._covered_for = (self._covered_for + max(elapsed, np.float32(1e-3))) * covered

    @property
    def resting(self) -> Array:
        return self._resting_for >= REST

    def overdue(self, resting: Array, absorb: float) -> Array:
        """Pixels static for `absorb` seconds, or for longer than unconfirmed background was."""
        unconfirmed = resting & (self._shown_for < CONFIRMATION_SECONDS)
        overdue = _with_margin(unconfirmed & (self._resting_for > 3 * self._shown_for), 2)
        if self._covered_for.max() > absorb:
            # A parked object's edges may have come a little later than its middle.
            parked = _with_margin(resting & (self._covered_for > absorb), 6)
            overdue |= parked & (self._covered_for > 0.8 * absorb)
        return overdue

    def left_by_light(self, resting: Array) -> Array:
        """Pixels that changed with the illumination and have been static since. Objects move in."""
        return _with_margin(
            resting & self._came_with_light & (self._resting_for > LIGHT_SETTLES), 3
        )

    def settle(self, where: Array) -> None:
        """Restart the timers of pixels that were absorbed."""
        self._covered_for[where] = 0
        np.maximum(self._shown_for, self._resting_for, out=self._shown_for, where=where)


def _with_margin(region: Array, margin: int) -> Array:
    if np.count_nonzero(region) < LEAST_PIXELS:
        return np.zeros_like(region)
    return dilate(region.view(np.uint8), margin).view(bool)
