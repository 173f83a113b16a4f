"""Writes the events as CSV or JSON, or as lines while they happen."""

import json
from typing import Any, BinaryIO

from vidrpca.core.clocks import iso
from vidrpca.core.frames import Split
from vidrpca.core.options import EventOptions
from vidrpca.detect.events import Event, EventFinder
from vidrpca.media.write.files import write_all

EVENTS_FORMAT = LINES_FORMAT = 1
COLUMNS = (
    *("start", "end", "first_frame", "last_frame", "x", "y", "width", "height"),
    *("start_time", "end_time", "clock"),
)
UNKNOWN_AT_START = dict.fromkeys(("end", "last_frame", "end_time"))


def event_row(event: Event, clock_source: str | None) -> dict[str, Any]:
    """Times are seconds from the start of the input, and boxes are in pixels of the outputs."""
    span = round(event.start, 3), round(event.end, 3), event.first_frame, event.last_frame
    source = clock_source if event.start_time or event.end_time else None
    clock = iso(event.start_time), iso(event.end_time), source
    return dict(zip(COLUMNS, (*span, *map(int, event.box), *clock), strict=True))


class EventTable:
    def __init__(
        self, file: BinaryIO, suffix: str, options: EventOptions, clock: str | None
    ) -> None:
        self._file, self._suffix, self._clock_source = file, suffix, clock
        self._finder, self._events = EventFinder(options), list[Event]()

    def write(self, split: Split) -> None:
        self._events += self._finder.add(split)

    def close(self) -> None:
        rows = [event_row(e, self._clock_source) for e in self._events + self._finder.finish()]
        if self._suffix == ".csv":
            cells = [["" if cell is None else str(cell) for cell in row.values()] for row in rows]
            text = "".join(",".join(line) + "\n" for line in [COLUMNS, *cells])
        else:
            text = json.dumps({"format_version": EVENTS_FORMAT, "events": rows}, indent=1) + "\n"
        write_all(self._file, text.encode())


class EventLines:
    """A line of JSON as each event starts, and one as it ends."""

    def __init__(self, file: BinaryIO, options: EventOptions, clock: str | None) -> None:
        self._file, self._clock_source = file, clock
        self._finder, self._number, self._announced = EventFinder(options), 1, False

    def write(self, split: Split) -> None:
        self._end(self._finder.add(split))
        if self._finder.current:
            self._announce(self._finder.current)

    def close(self) -> None:
        self._end(self._finder.finish())

    def _announce(self, event: Event) -> None:
        if not self._announced:
            self._say("start", event_row(event, self._clock_source) | UNKNOWN_AT_START)
        self._announced = True

    def _end(self, events: list[Event]) -> None:
        for event in events:
            self._announce(event)
            self._say("end", event_row(event, self._clock_source))
            self._number, self._announced = self._number + 1, False

    def _say(self, kind: str, row: dict[str, Any]) -> None:
        line = {"format_version": LINES_FORMAT, "type": kind, "event": self._number} | row
        write_all(self._file, json.dumps(line).encode() + b"\n")
