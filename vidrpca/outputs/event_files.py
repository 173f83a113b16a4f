"""Writes the stretches of activity as CSV or JSON."""

import json
from typing import BinaryIO

from vidrpca.core.frames import Split
from vidrpca.media.write.files import write_all

EVENTS_FORMAT = 1
EVENT_SUFFIXES = (".csv", ".json")
COLUMNS = ("start", "end", "first_frame", "last_frame", "x", "y", "width", "height")


class EventsSink:
    """Times are seconds from the start of the input, and boxes are in pixels of the outputs."""

    def __init__(self, file: BinaryIO, suffix: str) -> None:
        from vidrpca.detect.events import EventFinder

        self._file, self._suffix = file, suffix
        self._finder = EventFinder()

    def write(self, split: Split) -> None:
        self._finder.add(split)

    def close(self) -> None:
        rows = [
            (round(e.start, 3), round(e.end, 3), e.first_frame, e.last_frame, *map(int, e.box))
            for e in self._finder.finish()
        ]
        if self._suffix == ".csv":
            text = "".join(",".join(map(str, row)) + "\n" for row in [COLUMNS, *rows])
        else:
            events = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
            text = json.dumps({"format_version": EVENTS_FORMAT, "events": events}, indent=1) + "\n"
        write_all(self._file, text.encode())
