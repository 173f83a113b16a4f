"""Gets the pictures of frames that were split elsewhere, and came back without them."""

from collections.abc import Generator

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Frame, Planes
from vidrpca.media.read.source import Source

FARTHEST = 4.0
"""Seconds that are decoded on the way to a frame, rather than sought over."""


class Rereader:
    """It is quick for frames in order. Close it after use; it may then be used again."""

    def __init__(self, source: Source) -> None:
        self._source, self._time = source, 0.0
        self._frames: Generator[Frame] | None = None

    def planes(self, frame: Frame) -> Planes:
        if frame.planes:
            return frame.planes
        if self._frames is None or not self._time < frame.time < self._time + FARTHEST:
            self.close()
            self._frames = self._source.replay(frame.time)
        for again in self._frames:
            if again.time >= frame.time:
                self._time = again.time
                return again.planes
        raise VidrpcaError(f"{self._source.name}: it has changed since it was read")

    def close(self) -> None:
        if self._frames:
            self._frames.close()
        self._frames = None
