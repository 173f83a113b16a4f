"""Watches a clip's splits for what the page shows: its timeline, its events and their pictures."""

from array import array
from contextlib import closing
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from vidrpca.batch.plan import SCENE, THUMBNAIL, THUMBNAILS
from vidrpca.core.clocks import iso
from vidrpca.core.frames import Box, Split
from vidrpca.core.options import EventOptions
from vidrpca.detect.events import Event, EventFinder
from vidrpca.media.read.rereading import Rereader
from vidrpca.media.read.source import Source
from vidrpca.media.read.stills.folder import ImageFolder
from vidrpca.media.write.track import value_range
from vidrpca.outputs.events.drawing import PALETTE, Canvas, shown_picture

TIMELINE_STEPS = 100
THUMBNAIL_SIZE, SCENE_SIZE = (320, 180), (800, 800)


class Activity:
    """An observer for `run_video`."""

    def __init__(self, options: EventOptions) -> None:
        self._times, self._coverage = array("d"), array("f")
        self._finder = EventFinder(options)
        self._busiest: Split | None = None
        self._quietest: Split | None = None
        self._telling: Split | None = None
        """The busiest frame that may be in the event under way."""
        self.events: list[Event] = []
        self.pictures: dict[str, bytes] = {}
        """JPEGs, by their names in the clip's folder."""
        self.photos: list[list[Any]] = []
        self._photo_names: dict[int, str] = {}

    def __call__(self, split: Split, source: Source) -> None:
        self._source, frame, finder = source, split.frame, self._finder
        self._times.append(frame.time)
        self._coverage.append(split.coverage)
        self._add(finder.add(split))
        if self._telling and not finder.current and self._telling.frame.time < finder.undecided:
            self._telling = None
        self._busiest, self._telling = _busier(self._busiest, split), _busier(self._telling, split)
        if not self._quietest or split.coverage < self._quietest.coverage:
            self._quietest = split
        if isinstance(source, ImageFolder):
            name = source.image_of(frame.index).name
            self.photos.append([name, iso(frame.clock), len(split.boxes)])
            if split.boxes:
                self._photo_names[frame.index] = name

    def finish(self) -> None:
        assert self._busiest and self._quietest
        self._add(self._finder.finish())
        self.pictures[THUMBNAIL] = self._jpeg(self._busiest, THUMBNAIL_SIZE, self._busiest.boxes)
        self.pictures[SCENE] = self._jpeg(self._quietest, SCENE_SIZE, ())

    @property
    def start(self) -> float:
        return self._times[0]

    def timeline(self, duration: float) -> list[float]:
        """The largest coverage in each of some equal stretches of time."""
        steps = min(TIMELINE_STEPS, len(self._times))
        starts = self.start + np.arange(steps) * duration / steps
        showing = np.searchsorted(self._times, starts + 1e-6, side="right") - 1
        return [round(float(peak), 4) for peak in np.maximum.reduceat(self._coverage, showing)]

    def details(self, event: Event) -> dict[str, Any]:
        """Its clock `time`, its `box` in shares of the picture, its `position` in the input, and
        the names of its `photos`."""
        size = (self._source.format.width, self._source.format.height) * 2
        frames = range(event.first_frame, event.last_frame + 1) if self.photos else ()
        return {
            "time": iso(event.start_time),
            "box": [round(side / whole, 3) for side, whole in zip(event.box, size, strict=True)],
            "position": None if event.position is None else round(event.position, 3),
            "photos": [self._photo_names[i] for i in frames if i in self._photo_names],
        }

    def _add(self, ended: list[Event]) -> None:
        for event in ended:
            assert self._telling
            self.events.append(event)
            picture = self._jpeg(self._telling, THUMBNAIL_SIZE, self._telling.boxes)
            self.pictures[f"{THUMBNAILS}/{len(self.events)}.jpg"] = picture
        if ended and not self._finder.current:
            self._telling = None

    def _jpeg(self, split: Split, size: tuple[int, int], boxes: tuple[Box, ...]) -> bytes:
        format = self._source.format
        with closing(Rereader(self._source)) as pictures:
            frame = replace(split.frame, planes=pictures.planes(split.frame))
        zoom = min(size[0] / format.width, size[1] / format.height)
        shown = value_range([frame]) if format.layout.white is None else (0, 255)
        canvas = Canvas((shown_picture(frame.planes, format, shown, zoom),))
        for box in boxes:
            canvas.box(Box(*(round(side * zoom) for side in box)), PALETTE[0])
        picture = cv2.cvtColor(canvas.planes[0], cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def _busier(first: Split | None, second: Split) -> Split:
    return first if first and first.coverage >= second.coverage else second
