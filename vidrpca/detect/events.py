"""Stretches of activity, gathered from each frame's objects."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from vidrpca.core.frames import Box, Split
from vidrpca.core.options import EventOptions
from vidrpca.imaging.boxes import enclosing

SHORTEST_BREAK = 2.0
"""Seconds between two frames from which the recording may have been interrupted."""
CLOCK_JUMP = timedelta(seconds=60)
"""The same for their clock times alone, as between a trail camera's bursts."""
FLICKER = 0.5
"""Seconds for which an object may always be unseen, and go on counting towards `min_event`."""


@dataclass(frozen=True)
class Event:
    """Activity from `start` to `end`, in seconds, all of it inside `box`."""

    start: float
    end: float
    first_frame: int
    last_frame: int
    box: Box
    start_time: datetime | None = None
    end_time: datetime | None = None
    position: float | None = field(default=None, compare=False)
    """That of its first frame."""

    def joined(self, later: Event) -> Event:
        first = self if self.start <= later.start else later
        box = enclosing(self.box, later.box)
        end, last_frame, end_time = later.end, later.last_frame, later.end_time
        return replace(first, end=end, last_frame=last_frame, end_time=end_time, box=box)


class _Moment(NamedTuple):
    """A frame whose length is not known yet."""

    number: int
    time: float
    clock: datetime | None
    position: float | None
    boxes: Mapping[int, Box]


@dataclass
class _Visit:
    """One object's time in view."""

    seconds: float = 0.0
    end: float = 0.0
    uncounted: Event | None = None
    """Its frames that are in no event, as it has not lasted for long enough yet."""


class EventFinder:
    """Every frame with an object that lasts is in an event. A frame lasts until the next one.

    Containers differ in the durations that they state, so only the last frame's is used.
    """

    def __init__(self, options: EventOptions | None = None) -> None:
        self._options = options or EventOptions()
        self.current: Event | None = None
        """The event that is under way. Its start may yet move back, but not before `undecided`."""
        self._ended: list[Event] = []
        self._visits: dict[int, _Visit] = {}
        self._last: _Moment | None = None
        self._length: float | None = None
        """That of the frame before the last."""
        self._stated_length = 0.0

    @property
    def undecided(self) -> float:
        """The time from which frames may yet become part of an event."""
        starts = (visit.uncounted.start for visit in self._visits.values() if visit.uncounted)
        return min([*starts, self._last.time if self._last else math.inf])

    def add(self, split: Split) -> list[Event]:
        """The events that have ended."""
        frame, last = split.frame, self._last
        if last is not None:
            step, before = frame.time - last.time, self._length
            is_break = before is not None and step > max(SHORTEST_BREAK, 2 * before)
            self._count(last, before if before and is_break and not frame.skipped else step)
            self._length = step
            if self._clock_jumps(last.clock, frame.clock, step):
                self._visits.clear()
                self._close()
        boxes = split.identities
        if not self._options.min_event:
            boxes = {0: enclosing(*split.boxes)} if split.boxes else {}
        self._last = _Moment(frame.index, frame.time, frame.clock, frame.position, boxes)
        self._stated_length = frame.stamp[1] if frame.stamp else 0.0
        self._expire(frame.time)
        return self._taken()

    def finish(self) -> list[Event]:
        """The rest of the events. One that is still going on ends here."""
        if self._last is not None:
            self._count(self._last, self._stated_length or self._length or 0.0)
        self._close()
        self._last = None
        return self._taken()

    def _count(self, moment: _Moment, length: float) -> None:
        number, time, clock, position, boxes = moment
        end_time = clock + timedelta(seconds=length) if clock and boxes else None
        for id, box in boxes.items():
            visit = self._visits.setdefault(id, _Visit())
            span = Event(time, time + length, number, number, box, clock, end_time, position)
            span = visit.uncounted.joined(span) if visit.uncounted else span
            visit.seconds, visit.end, visit.uncounted = visit.seconds + length, span.end, span
            if visit.seconds >= self._options.min_event - 1e-6:
                if self.current and self._is_apart(self.current, span.start):
                    self._close()
                self.current = self.current.joined(span) if self.current else span
                visit.uncounted = None

    def _expire(self, now: float) -> None:
        patience = max(self._options.event_gap, FLICKER)
        self._visits = {id: v for id, v in self._visits.items() if now - v.end <= patience}
        if self.current and self._is_apart(self.current, self.undecided):
            self._close()

    def _is_apart(self, event: Event, time: float) -> bool:
        return time - event.end > self._options.event_gap + 1e-9

    def _clock_jumps(self, before: datetime | None, after: datetime | None, step: float) -> bool:
        if before is None or after is None:
            return False
        jump = after.replace(tzinfo=None) - before.replace(tzinfo=None) - timedelta(seconds=step)
        return abs(jump) > max(CLOCK_JUMP, timedelta(seconds=self._options.event_gap))

    def _close(self) -> None:
        if self.current is not None:
            self._ended.append(self.current)
            for visit in self._visits.values():  # events never overlap
                if visit.uncounted and visit.uncounted.start < self.current.end:
                    visit.uncounted = None
        self.current = None

    def _taken(self) -> list[Event]:
        ended, self._ended = self._ended, []
        return ended
