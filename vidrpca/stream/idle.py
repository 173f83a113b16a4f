"""Finds the frames of an idle scene that need not be analysed.

A small or faint object must be seen in `STRIDE` frames to count, so one frame in `STRIDE` shows
whether the others can hold any. A large one counts at once, and shows in a few rows of pixels.
"""

from collections import deque
from collections.abc import Iterable
from itertools import islice

import cv2

from vidrpca.background.scheduler import LONGEST_GAP
from vidrpca.core.frames import Frame
from vidrpca.imaging.analysis_frame import AnalysisFrame

STRIDE = 4
ROWS_APART = 3
"""Analysed pixels between the rows that are compared. Nothing thinner counts in fewer frames."""
HISTORY = 16
"""Frames, and strides, over which the idle share and the rows' noise are followed."""
IDLE_SHARE = 0.6
"""With fewer of the latest frames idle, every frame is registered and may be learnt from."""
MARGIN, FLOOR = 1.5, 3.0
"""The largest change in the rows that is noise: so many times the usual, and grey levels."""


class IdleFrames:
    def __init__(self) -> None:
        self._share, self._ahead = 0.0, 0
        self._changes: deque[float] = deque(maxlen=HISTORY)

    def note(self, is_idle: bool) -> None:
        """Whether the detector is idle after the frame that it scored last."""
        self._share += (is_idle - self._share) / HISTORY

    def takes(self, frame: Frame, last: AnalysisFrame | None, coming: Iterable[Frame]) -> bool:
        """Ask for every frame in turn. `last` is the one before, if the camera is at rest."""
        if self._ahead:
            self._ahead -= 1
            return self._ahead > 0
        if last is None or self._share < IDLE_SHARE:
            return False
        frames = [frame, *islice(coming, STRIDE - 1)]
        if len(frames) < STRIDE or frames[-1].time - last.frame.time > LONGEST_GAP:
            return False
        change = max(_change(later, last) for later in frames)
        self._changes.append(change)
        usual = sorted(self._changes)[len(self._changes) // 4]
        if 2 * len(self._changes) < HISTORY or change > MARGIN * usual + FLOOR:
            return False
        self._ahead = STRIDE - 1
        return True


def _change(frame: Frame, last: AnalysisFrame) -> float:
    """The largest, in some rows of each plane."""
    largest = 0.0
    for now, then in zip(frame.planes, last.frame.planes, strict=True):
        step = max(ROWS_APART * len(now) // last.shape[0], 1)
        largest = max(largest, cv2.norm(now[::step], then[::step], cv2.NORM_INF))
    return largest * last.downscaler.scale
