"""One video of all events. Every digest has the same format, so that they can be joined."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import cv2
import numpy as np

from vidrpca.core.clocks import shown_time
from vidrpca.core.frames import Array, Box, Frame, Split
from vidrpca.core.options import DEFAULT_FPS, EventOptions
from vidrpca.detect.events import Event, EventFinder
from vidrpca.media.formats import PictureFormat
from vidrpca.media.read.rereading import Rereader
from vidrpca.media.write.encoding import VideoWriter
from vidrpca.media.write.track import Track
from vidrpca.outputs.events.drawing import Canvas, colour_of, shown_picture

FORMAT = PictureFormat(1280, 720, "rgb")
TRACK = Track(FORMAT, Fraction(DEFAULT_FPS), Fraction(1, 90_000))
PAUSE = 1.0
"""Seconds of a pause within an event that are shown, and the longest that a frame is."""
PHOTO_SECONDS = 0.5
JOINED_TAGS = {"comment": "A digest of events, by vidrpca batch"}


class _Held(NamedTuple):
    """A frame that may yet turn out to be in an event."""

    time: float
    length: float
    picture: Callable[[], Array]


class Digest:
    """Each event starts with a key frame, at a time that is added to `starts`."""

    def __init__(
        self, writer: VideoWriter, source: Track, name: str, options: EventOptions,
        starts: list[float], pictures: Rereader, *, photos: bool,
    ) -> None:  # fmt: skip
        self._writer, self._source, self._name = writer, source, name
        self._finder, self._starts, self._pictures = EventFinder(options), starts, pictures
        self._waits, self._shortest = options.min_event > 0, PHOTO_SECONDS * photos
        self._held: deque[_Held] = deque()
        self._time, self._last_seen, self._is_begun = 0.0, -np.inf, False

    def write(self, split: Split) -> None:
        frame = split.frame
        self._show(self._finder.add(split))
        while self._held and self._held[0].time < self._undecided():
            self._held.popleft()
        if split.boxes:
            self._last_seen = frame.time
        if frame.time - self._last_seen <= PAUSE * (not self._shortest):
            length = min(frame.stamp[1] if frame.stamp else 0, PAUSE)
            self._held.append(_Held(frame.time, max(length, self._shortest), self._kept(split)))

    def close(self) -> None:
        self._show(self._finder.finish())
        if not self._time:
            write_no_events(self._writer)
        self._pictures.close()
        self._writer.close()

    def _undecided(self) -> float:
        current = self._finder.current
        return min(self._finder.undecided, current.end if current else np.inf)

    def _show(self, ended: list[Event]) -> None:
        for event in ended:
            self._write(event)
            self._is_begun = False
        if self._finder.current:
            self._write(self._finder.current)

    def _write(self, event: Event) -> None:
        while self._held and self._held[0].time < event.end - 1e-6:
            time, length, picture = self._held.popleft()
            if time >= event.start:
                if not self._is_begun:
                    self._starts.append(self._time)
                frame = Frame((), FORMAT.layout, 0, self._time, (self._time, length))
                self._writer.write((picture(),), frame, key=not self._is_begun)
                self._time, self._is_begun = self._time + length, True

    def _kept(self, split: Split) -> Callable[[], Array]:
        """Frames that wait for `min_event` may be many, and are compressed."""
        if not self._waits or (self._finder.current and len(self._held) < DEFAULT_FPS):
            return lambda: self._drawn(split)
        jpeg = cv2.imencode(".jpg", self._drawn(split))[1]
        return lambda: np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))

    def _drawn(self, split: Split) -> Array:
        format, frame = self._source.format, split.frame
        zoom = min(FORMAT.width / format.width, FORMAT.height / format.height)
        picture = shown_picture(
            self._pictures.planes(frame), format, self._source.shown_range, zoom
        )
        across, down = FORMAT.width - picture.shape[1], FORMAT.height - picture.shape[0]
        left, top = across // 2, down // 2
        if across or down:
            picture = cv2.copyMakeBorder(
                picture, top, down - top, left, across - left, cv2.BORDER_CONSTANT
            )
        canvas = Canvas((picture,))
        for id, box in split.identities.items():
            x, y, width, height = (round(side * zoom) for side in box)
            canvas.box(Box(x + left, y + top, width, height), colour_of(id))
        canvas.text(f"{self._name}   {shown_time(frame.clock, frame.time)}", (0, FORMAT.height))
        return picture


def digest_writer(file: BinaryIO, muxer: str, *, streaming: bool = False) -> VideoWriter:
    return VideoWriter(file, muxer, replace(TRACK, streaming=streaming))


def write_no_events(writer: VideoWriter) -> None:
    """A video with no frame would not open."""
    canvas = Canvas((np.zeros((FORMAT.height, FORMAT.width, 3), np.uint8),))
    canvas.text("No events", (FORMAT.width / 2 - 60, FORMAT.height / 2))
    writer.write(canvas.planes, Frame((), FORMAT.layout, 0, 0, (0, PAUSE)))


def join_digests(file: BinaryIO, parts: Sequence[tuple[Path, float, float]]) -> None:
    """Copy stretches of digests, each from an event's start to the next one's, into one MP4."""
    if not parts:
        writer = digest_writer(file, "mp4")
        writer.container.metadata.update(JOINED_TAGS)
        write_no_events(writer)
        writer.close()
        return
    tick = 0
    with av.open(file, "w", format="mp4", container_options={"fflags": "+bitexact"}) as joined:
        joined.metadata.update(JOINED_TAGS)
        for path, start, end in parts:
            with path.open("rb") as part, av.open(part, "r") as container:
                stream = container.streams.video[0]
                if not joined.streams:
                    joined.add_stream_from_template(stream)
                first = round(start / TRACK.time_base)
                container.seek(first + 1, stream=stream)
                for packet in container.demux(stream):
                    if packet.pts is None or packet.pts + 1 >= end / TRACK.time_base:
                        break
                    packet.stream, packet.pts, packet.dts = joined.streams.video[0], tick, tick
                    tick += packet.duration or 1
                    joined.mux(packet)
