"""Stretches of activity, gathered from each frame's boxes."""

from dataclasses import dataclass, replace
from operator import add

from vidrpca.frames import Box, Split

LONGEST_PAUSE = 2.0
"""Seconds without objects after which an event is over."""
SHORTEST = 0.3
"""Seconds with objects below which activity is a flicker."""
LEAST_FRAMES = 2


@dataclass(frozen=True)
class Event:
    """Activity from `start` to `end`, in seconds, all of it inside `box`."""

    start: float
    end: float
    first_frame: int
    last_frame: int
    box: Box


def enclosing(*boxes: Box) -> Box:
    lefts, tops, widths, heights = zip(*boxes, strict=True)
    left, top = min(lefts), min(tops)
    right, bottom = max(map(add, lefts, widths)), max(map(add, tops, heights))
    return Box(left, top, right - left, bottom - top)


class EventFinder:
    def __init__(self) -> None:
        self._events: list[Event] = []
        self._open: Event | None = None
        self._active_frames = 0
        self._active_seconds = 0.0
        self._last_time: float | None = None

    def add(self, split: Split) -> None:
        frame = split.frame
        step = 0.0 if self._last_time is None else frame.time - self._last_time
        duration = frame.stamp[1] if frame.stamp else step
        self._last_time = frame.time
        if self._open is not None and frame.time - self._open.end > LONGEST_PAUSE:
            self._close()
        if not split.boxes:
            return
        end = frame.time + duration
        event = self._open or Event(frame.time, end, frame.index, frame.index, split.boxes[0])
        box = enclosing(event.box, *split.boxes)
        self._open = replace(event, end=end, last_frame=frame.index, box=box)
        self._active_frames += 1
        self._active_seconds += duration

    def finish(self) -> list[Event]:
        """All events so far. One that is still going on ends here."""
        self._close()
        return self._events

    def _close(self) -> None:
        lasted = self._active_frames >= LEAST_FRAMES and self._active_seconds >= SHORTEST
        if self._open is not None and lasted:
            self._events.append(self._open)
        self._open, self._active_frames, self._active_seconds = None, 0, 0.0
