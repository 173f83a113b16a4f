"""Reads a video file, in the decoder's own planes."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain, count, islice
from pathlib import Path

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from vidrpca.core.clocks import time_in_name
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Frame
from vidrpca.core.options import ReadOptions
from vidrpca.core.runlog import ReadLog
from vidrpca.media.read.growth import GrowthWatch
from vidrpca.media.read.source import EXPORT
from vidrpca.media.read.video.conform import pixel_aspect
from vidrpca.media.read.video.containers import (
    creation_time,
    dav_time,
    has_loose_clock,
    is_encrypted,
    is_finished,
    stated_seconds,
    why_undecodable,
)
from vidrpca.media.read.video.cursor import REORDERING, Cursor, SeekPoint
from vidrpca.media.read.video.decoding import Timing, VideoSource, decode
from vidrpca.media.read.video.sampling import sample_ahead
from vidrpca.media.read.video.skimming import Skimmer
from vidrpca.media.read.video.tap import Tap

PROBED_PACKETS = 64
"""The first packets, of all streams, whose timestamps check the stated frame rate."""


class VideoFile(VideoSource):
    """Any file that FFmpeg can decode. The first frame is decoded on opening."""

    def __init__(
        self, path: Path, options: ReadOptions, threads: int, tapped: Sequence[str] = (),
        seek_points: list[SeekPoint] | None = None,
    ) -> None:  # fmt: skip
        """`seek_points` are those that other readers of the file have found; it adds its own."""
        super().__init__(str(path), options)
        self._tap = Tap([self.packets[name] for name in tapped], options.start) if tapped else None
        self._seek_points, self._replayed = seek_points, list(seek_points or ())
        self.files, self._threads = [path], threads
        self._watch = GrowthWatch(path)
        self._cursor = Cursor(path, options.stream)
        self._sampler: Cursor | None = None
        self._skimmer: Skimmer | None = None
        self._start()

    def sample_ahead(self, start: float, seconds: float, count: int) -> list[Frame]:
        if self._sampler is None:
            self._sampler = self._another_cursor(list(self._seek_points or ()))
        end = start + seconds  # past `until` too: what rests in the part may move after it
        scaler = VideoReformatter()
        frames = [
            Frame(self._conformer.planes(picture, scaler), self.format.layout, -1, time)
            for time, picture in sample_ahead(self._sampler, start, end, count, self._threads)
        ]
        self._sampler.rewind()  # frees the second decoder and its pictures
        return sorted(frames, key=lambda frame: frame.time)

    def replay(self, start: float) -> Generator[Frame]:
        options = replace(self.options, start=max(start, 0), end=None, skim=False)
        with VideoFile(self.files[0], options, self._threads, seek_points=self._replayed) as again:
            yield from again

    def seek_points(self) -> list[SeekPoint]:
        """The key frames up to the chosen end, and last, that end. It reads the whole file."""
        points, until = self._replayed, self.options.until
        with closing(self._another_cursor(points)) as cursor:
            last = cursor.seek_point(until)
            times = [time for time, _ in cursor.timed_packets(last) if last.time <= time < until]
        end = last._replace(time=max(times, default=until), number=last.number + len(times))
        return [*(point for point in points if point.time < end.time), end]

    def pass_packets(self, until: float) -> None:
        while self._tap and self._tap.time < until and next(self._packets, None) is not None:
            pass

    def count_losses(self, packets: int, frames: int) -> None:
        """So many `frames` came of the `packets` between two seek points."""
        self._meter.compare(packets, frames)

    def skim(self, has_changed: Callable[[Frame], bool]) -> None:
        scaler, layout, times = VideoReformatter(), self.format.layout, count()
        if self._skimmer:
            self._skimmer.has_changed = lambda picture: has_changed(
                Frame(self._conformer.planes(picture, scaler), layout, -1, next(times))
            )

    def close(self) -> None:
        self._stream = iter(())
        self._cursor.close()
        if self._sampler:
            self._sampler.close()

    def _another_cursor(self, known: list[SeekPoint]) -> Cursor:
        cursor = Cursor(self.files[0], self.options.stream)
        cursor.keep_time(self._fresh_timeline(self._origin), self._timed, known)
        return cursor

    def _begin(self) -> Iterator[Frame]:
        cursor = self._cursor
        packets = cursor.packets()
        head = list(islice(packets, PROBED_PACKETS))
        probed = [p for p in head if p is not None and p.stream_index == cursor.stream.index]
        if any(map(is_encrypted, probed)):
            raise VidrpcaError(f"{self.name}: the video is encrypted; {EXPORT}")
        self._adopt_stream(cursor.container, cursor.stream, probed)
        self.expected_frames = self._count_frames(cursor.stream, stated_seconds(cursor.container))
        codec = cursor.stream.codec_context.codec.canonical_name
        self.encoding = {"container": cursor.container.format.name, "codec": codec}
        self._finished = is_finished(cursor.container, cursor.stream)
        pictures = self._decode(chain(head, packets), from_start=True)
        first = next(pictures, None)
        if first is None:
            cause = why_undecodable(cursor.stream, next(iter(probed), None))
            raise VidrpcaError(f"{self.name}: {cause}")
        self._adopt_format(pixel_aspect(cursor.stream), first)
        self._origin = self._timestamp(first)
        self._first_position = first.time
        cursor.keep_time(self._fresh_timeline(self._origin), self._timed, self._seek_points)
        pictures, first_number = chain([first], pictures), 0
        if self.options.start:
            self.log = ReadLog()  # what comes before the chosen start is no loss
            self._adopt_stream(cursor.container, cursor.stream, probed)
            pictures, first_number = self._seek(self.options.start)
        self._find_clock(cursor.container, first)
        frames = self._frames(self._timings(pictures, first_number), self._first_stamp())
        frame = next(frames, None)
        if frame is None:
            raise self._nothing_in_range()
        assert frame.stamp is not None
        self.first_time, self.first_stamp = frame.time, frame.stamp[0]
        return chain([frame], frames)

    def _seek(self, time: float) -> tuple[Iterator[av.VideoFrame], int]:
        """The pictures from a key frame before that time, and the first one's number."""
        # Where a container counts reordered frames, a key frame may be shown later than it says,
        # and those shown before it cannot be decoded.
        is_counted = bool(self._decoder_delay)
        mark = self._cursor.seek_point(time - is_counted * REORDERING / self.fps)
        pictures = self._decode(self._cursor.packets(mark), from_start=False)
        self._timeline = replace(mark.timeline)
        if not is_counted or (first := next(pictures, None)) is None:
            return pictures, mark.number
        shown = self._timeline.seconds(replace(mark.timeline).place(self._timestamp(first)))
        return chain([first], pictures), mark.number + round((shown - mark.time) * self.fps)

    def _decode(
        self, everything: Iterable[av.Packet | None], from_start: bool
    ) -> Iterator[av.VideoFrame]:
        cursor = self._cursor
        if self._tap:
            tick = self._timeline.time_base if self._timed else None
            everything = self._tap.watch(everything, cursor.container, cursor.stream, tick)
        packets = self._meter.watch(everything, cursor.container, cursor.stream, from_start)
        self._packets = packets
        decoder, failed = cursor.stream.codec_context, self._meter.decoder_failed
        decoded = partial(decode, decoder, threads=self._threads, on_error=failed)
        # Where a container counts reordered frames, a picture's time depends on those before it.
        if self.options.skim and not self._decoder_delay:
            self._skimmer = Skimmer(cursor.stream, self.fps)
            return self._skimmer.pictures(packets, decoded)
        return decoded(packets)

    def _timings(
        self, pictures: Iterable[av.VideoFrame], number: int
    ) -> Iterator[tuple[Timing, av.VideoFrame]]:
        timeline, log = self._timeline, self.log
        for picture in pictures:
            timestamp, skipped = (
                self._timestamp(picture),
                self._skimmer.skipped if self._skimmer else 0,
            )
            if skipped and timeline.latest is not None:
                self._meter.skipped(skipped)
                log.skipped_frames += skipped
                log.longest_skip = max(log.longest_skip, round(skipped / self.fps, 3))
                if timestamp is None:
                    timeline.latest += skipped * timeline.step
            number += skipped
            yield self._timing(picture, number, timestamp)._replace(skipped=skipped), picture
            number += 1

    def _find_clock(self, container: InputContainer, first: av.VideoFrame) -> None:
        self._adopt_pattern(self.files[0])
        if container.format.name == "dhav":
            self._adopt_clock("dav", dav_time(first))
        self._adopt_clock("name", time_in_name(self.files[0].name))
        self._adopt_clock("container", creation_time(container))

    def _when(self, picture: av.VideoFrame, time: float) -> tuple[datetime | None, float | None]:
        clock = dav_time(picture) if self.clock_source == "dav" else self._clock_at(time)
        now, first = picture.time, self._first_position
        return clock, None if now is None or first is None else now - first

    def _is_growing(self) -> bool:
        watch = self._watch
        return self._ended and (watch.has_grown() or (not self._finished and watch.has_writer()))

    def _first_stamp(self) -> float:
        """Outputs keep a late start, unless they are an excerpt or the clock is a broadcast's."""
        arbitrary = has_loose_clock(self._cursor.container)
        if self._origin is None or self.options.start or arbitrary:
            return 0.0
        return self._timeline.seconds(max(self._origin, 0))
