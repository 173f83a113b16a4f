"""Watches a clip's splits for its timeline and its thumbnail."""

from array import array

import cv2
import numpy as np

from vidrpca.core.frames import Split
from vidrpca.media.formats import to_picture
from vidrpca.media.read.source import Source

TIMELINE_STEPS = 100
THUMBNAIL_SIZE = (320, 180)
BOX_COLOUR = (0, 214, 255)


class Activity:
    """An observer for `run_video`."""

    def __init__(self) -> None:
        self._times, self._coverage = array("d"), array("f")
        self._busiest: tuple[Split, Source] | None = None

    def __call__(self, split: Split, source: Source) -> None:
        self._times.append(split.frame.time)
        self._coverage.append(split.coverage)
        if not self._busiest or split.coverage > self._busiest[0].coverage:
            self._busiest = split, source

    @property
    def start(self) -> float:
        return self._times[0]

    def timeline(self, duration: float) -> list[float]:
        """The largest coverage in each of some equal stretches of time."""
        steps = min(TIMELINE_STEPS, len(self._times))
        starts = self.start + np.arange(steps) * duration / steps
        showing = np.searchsorted(self._times, starts + 1e-6, side="right") - 1
        return [round(float(peak), 4) for peak in np.maximum.reduceat(self._coverage, showing)]

    def thumbnail(self) -> bytes:
        """A JPEG of the frame in which objects cover the most, with their boxes."""
        assert self._busiest
        split, source = self._busiest
        picture = to_picture(split.frame.planes, source.format)
        if picture.dtype != np.uint8:
            picture = cv2.normalize(picture, picture, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        full = np.array(picture.shape[1::-1])
        shrink = min(THUMBNAIL_SIZE / full)
        small = cv2.resize(
            picture, np.ceil(full * shrink).astype(int), interpolation=cv2.INTER_AREA
        )
        small = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR if small.ndim == 2 else cv2.COLOR_RGB2BGR)
        for box in split.boxes:
            cv2.rectangle(small, [round(side * shrink) for side in box], BOX_COLOUR, 2)
        return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()
