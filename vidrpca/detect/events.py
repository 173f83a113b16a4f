"""Stretches of activity, gathered from each frame's boxes."""

from dataclasses import dataclass, replace

from vidrpca.core.frames import Box, Split
from vidrpca.imaging.boxes import enclosing

LONGEST_PAUSE = 2.0
"""Seconds without objects after which an event is over."""


@dataclass(frozen=True)
class Event:
    """Activity from `start` to `end`, in seconds, all of it inside `box`."""

    start: float
    end: float
    first_frame: int
    last_frame: int
    box: Box


class EventFinder:
    """Every frame with an object is in an event. A frame lasts until the next one's timestamp.

    Containers differ in the durations that they state, so only the last frame's is used.
    """

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._open: Event | None = None
        self._last: tuple[int, float, tuple[Box, ...]] | None = None
        """The index, time and boxes of the frame whose length is not known yet."""
        self._length: float | None = None
        """That of the frame before it."""
        self._stated_length = 0.0

    def add(self, split: Split) -> None:
        frame = split.frame
        if self._last is not None:
            step, before = frame.time - self._last[1], self._length
            is_break = before is not None and step > max(LONGEST_PAUSE, 2 * before)
            self._add_last(before if before and is_break else step)
            self._length = step
        self._last = frame.index, frame.time, split.boxes
        self._stated_length = frame.stamp[1] if frame.stamp else 0.0

    def finish(self) -> list[Event]:
        """All events so far. One that is still going on ends here."""
        if self._last is not None:
            self._add_last(self._stated_length or self._length or 0.0)
        self._close()
        self._last = None
        return self._events

    def _add_last(self, length: float) -> None:
        assert self._last is not None
        index, time, boxes = self._last
        if self._open is not None and time - self._open.end > LONGEST_PAUSE:
            self._close()
        if boxes:
            event = self._open or Event(time, time, index, index, boxes[0])
            box = enclosing(event.box, *boxes)
            self._open = replace(event, end=time + length, last_frame=index, box=box)

    def _close(self) -> None:
        if self._open is not None:
            self._events.append(self._open)
        self._open = None
