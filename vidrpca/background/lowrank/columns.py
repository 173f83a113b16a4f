"""The columns of D: a few dozen analysis pictures from the surrounding minutes."""

import cv2
import numpy as np

from vidrpca.core.frames import SAMPLE_FRAMES, Array
from vidrpca.core.stored import State, Stored, checked
from vidrpca.imaging.downscaling import sampled_rows
from vidrpca.imaging.filters import DARK, dilate, replaced

COLUMNS = SAMPLE_FRAMES
LONGEST_STAY = 300.0
"""Seconds after which a column goes, however unlike the others it is."""
KEPT_RECENT = 10
"""The newest columns always stay, since the frames around them have yet to be rendered."""
SAME_LIGHT = 0.12


class ColumnBuffer(Stored):
    """Pictures in fixed slots, so that a solve can start from the last one's columns."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.rows = sampled_rows(*shape[1:])
        self._slots = np.empty((COLUMNS, *shape), np.float32)
        self._samples = np.empty((COLUMNS, len(self.rows)), np.float32)
        self._times: list[float] = []
        self._order: list[int] = []
        self._unsolved: set[int] = set()

    @property
    def pictures(self) -> Array:
        return self._slots[: len(self._times)]

    def add(self, picture: Array, background: Array, covered: Array, time: float) -> None:
        """Keep the picture, with the background in the place of what is covered."""
        slot = len(self._times)
        if slot < COLUMNS:
            self._times.append(time)
        else:
            slot = self._most_redundant(time)
            self._order.remove(slot)
        self._samples[slot] = replaced(picture, background, covered, self._slots[slot]).take(
            self.rows
        )
        self._times[slot] = time
        self._order.append(slot)
        self._unsolved.add(slot)

    def overwrite(
        self, picture: Array, background: Array, where: Array, *, any_light: bool
    ) -> None:
        """Write the picture's pixels at `where` into the columns, each scaled by its own gain.

        The gain is measured against `background`, around the region. Without `any_light`, only
        columns with a gain near 1 are changed.
        """
        if not where.any():
            return
        around = np.nonzero((dilate(where.view(np.uint8), 4) > where) | where.all())
        rows, columns = np.nonzero(where)
        part, level = picture[:, rows, columns], abs(background[0][around].mean()) + DARK
        for slot, column in enumerate(self.pictures):
            gain = (abs(column[0][around].mean()) + DARK) / level
            if any_light or abs(gain - 1) < SAME_LIGHT:
                column[:, rows, columns] = gain * part
                self._samples[slot] = column.ravel()[self.rows]

    def take_matrix(self) -> tuple[Array, Array]:
        """The sampled rows of all columns, and each column's index when last taken, or -1."""
        count = len(self._times)
        earlier = np.array([-1 if slot in self._unsolved else slot for slot in range(count)])
        self._unsolved.clear()
        return np.ascontiguousarray(self._samples[:count].T), earlier

    def state(self) -> State:
        return {
            "pictures": self.pictures.copy(),
            "times": list(self._times),
            "order": list(self._order),
            "unsolved": sorted(self._unsolved),
        }

    def restore(self, state: State) -> None:
        self._times, self._order = list(map(float, state["times"])), list(map(int, state["order"]))
        self._unsolved, count = set(state["unsolved"]), len(self._times)
        if not count or sorted(self._order) != list(range(count)):
            raise ValueError("the columns have no order")
        self.pictures[:] = checked(state["pictures"], np.float32, self.pictures.shape)
        self._samples[:count] = self.pictures.reshape(count, -1)[:, self.rows]

    def _most_redundant(self, now: float) -> int:
        """The column to drop: an old one that is close to another. Rare illuminations stay."""
        candidates = self._order[:-KEPT_RECENT]
        ages = np.maximum(now - np.array(self._times)[candidates], 0)
        if ages.max() > LONGEST_STAY:
            return candidates[int(ages.argmax())]
        samples = self._samples[:, ::8].copy()
        # A column's nearest is itself.
        sums, _ = cv2.batchDistance(samples[candidates], samples, -1, normType=cv2.NORM_L1, K=2)
        apart = sums[:, 1] / samples.shape[1]
        return candidates[int(np.argmin((apart + 1) / np.sqrt(ages + 1)))]
