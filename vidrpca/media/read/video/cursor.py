"""Reads a file's packets from any point in time, whatever its index and timestamps are worth."""

import bisect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, dropwhile
from pathlib import Path
from typing import NamedTuple

import av

from vidrpca.media.read.video.containers import (
    GIVE_UP_AFTER,
    counts_frames,
    has_loose_clock,
    open_file,
    read_packets,
    video_stream,
)
from vidrpca.media.read.video.timeline import Timeline

REORDERING = 32
"""Frames by which a packet's timestamp may lag behind an earlier packet's."""
SEEK_POINT_SPACING = 1.0


class SeekPoint(NamedTuple):
    """A key frame that has been passed once, and the state of the reading just before it."""

    time: float
    number: int
    timeline: Timeline
    timestamp: int | None = None
    position: int = -1


class Cursor:
    """One open container. Only key frames that it has seen are sought, so a seek can be checked."""

    def __init__(self, path: Path, choice: int | None) -> None:
        self._path, self._choice = path, choice
        self._file = path.open("rb")
        self._seek_points: list[SeekPoint] = []
        self._timed = self._moved = False
        try:
            self._open()
        except BaseException:
            self._file.close()
            raise

    def keep_time(
        self, timeline: Timeline, timed: bool, known: list[SeekPoint] | None = None
    ) -> None:
        """Set how packets get their times. Needed before `seek_point` and `timed_packets`."""
        self._seek_points, self._timed = [] if known is None else known, timed
        self._seek_points[:1] = [SeekPoint(0.0, 0, timeline)]

    def seek_point(self, time: float) -> SeekPoint:
        """A key frame shortly before a time, or the start of the file."""
        if time > self._seek_points[-1].time + SEEK_POINT_SPACING:
            for packet_time, _ in self.timed_packets(self._seek_points[-1]):
                if packet_time > time:
                    break
        after = bisect.bisect_right(self._seek_points, time, key=lambda mark: mark.time)
        return self._seek_points[max(after - 1, 0)]

    def timed_packets(self, start: SeekPoint) -> Iterator[tuple[float, av.Packet]]:
        """The video's packets with their times, in decoding order."""
        return self._with_times(self.video_packets(start), start)

    def video_packets(self, start: SeekPoint) -> Iterator[av.Packet]:
        return (packet for packet in self.packets(start) if packet and self._is_video(packet))

    def packets(self, start: SeekPoint | None = None) -> Iterator[av.Packet | None]:
        """Move to a seek point or the start, and read as `read_packets`. May renew `stream`."""
        if start is None or start.position < 0:
            return self._from_start()

        def is_early(packet: av.Packet | None) -> bool:
            return not (packet and self._is_video(packet) and (packet.pos or 0) >= start.position)

        with suppress(av.FFmpegError, OSError):
            self._seek(start)
            packets = dropwhile(is_early, read_packets(self.container, GIVE_UP_AFTER))
            first = next(packets, None)
            if first is not None and first.pos == start.position:
                return chain([first], packets)
        return dropwhile(is_early, self._from_start())

    def rewind(self) -> None:
        """Start again, with a new container, stream and decoder."""
        if self._moved:
            self.container.close()
            self._open()
            self._moved = False

    def close(self) -> None:
        self.container.close()
        self._file.close()

    def _open(self) -> None:
        self.container = open_file(self._path, self._file)
        self.stream = video_stream(str(self._path), self.container, self._choice)

    def _from_start(self) -> Iterator[av.Packet | None]:
        self.rewind()
        self._moved = True
        return read_packets(self.container, GIVE_UP_AFTER)

    def _seek(self, mark: SeekPoint) -> None:
        self._moved = True
        if mark.timestamp is None or has_loose_clock(self.container):
            self.container.seek(mark.position, unsupported_byte_offset=True)
        else:
            self.container.seek(mark.timestamp, stream=self.stream)

    def _is_video(self, packet: av.Packet) -> bool:
        return packet.stream_index == self.stream.index

    def _with_times(
        self, packets: Iterable[av.Packet], start: SeekPoint
    ) -> Iterator[tuple[float, av.Packet]]:
        timeline, number = replace(start.timeline), start.number
        by_count = counts_frames(self.container)
        for packet in packets:
            timestamp = packet.dts if by_count or packet.pts is None else packet.pts
            before = replace(timeline) if packet.is_keyframe else timeline
            time = timeline.seconds(timeline.place(timestamp if self._timed else None, REORDERING))
            newest = self._seek_points[-1]
            is_far = time >= newest.time + SEEK_POINT_SPACING
            if is_far and packet.is_keyframe and packet.pos is not None:
                self._seek_points.append(SeekPoint(time, number, before, timestamp, packet.pos))
            elif time < newest.time and number > newest.number > start.number:
                # In an open GOP, frames shown before the key frame are stored after it.
                self._seek_points[-1] = newest._replace(number=number)
            yield time, packet
            number += not packet.is_discard and time >= start.time
