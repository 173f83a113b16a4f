"""From packets to frames: the steps that video files and live sources share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from vidrpca.core.errors import VidrpcaError, check_memory
from vidrpca.core.frames import Frame
from vidrpca.media.formats import MAX_PIXELS
from vidrpca.media.read.source import Source, as_rate, unchosen
from vidrpca.media.read.video.conform import Conformer
from vidrpca.media.read.video.containers import (
    as_fraction,
    counts_frames,
    frame_rate,
    has_timestamps,
    video_streams,
)
from vidrpca.media.read.video.damage import DamageMeter
from vidrpca.media.read.video.deinterlace import deinterlaced
from vidrpca.media.read.video.tap import Tap
from vidrpca.media.read.video.timeline import Timeline, agree

FINEST_TIME_BASE = Fraction(1, 120_000)
MPEG_TIME_BASE = Fraction(1, 90_000)
PADDED_MAX_PIXELS = MAX_PIXELS + MAX_PIXELS // 8
THREAD_PIXELS = 250_000
"""A smaller share of a picture takes less time than handing it to another thread."""


class Timing(NamedTuple):
    """Where a picture belongs: its number, and its start and length in seconds."""

    number: int
    time: float
    length: float
    clock: datetime | None
    position: float | None
    skipped: int = 0


def decode(
    decoder: av.VideoCodecContext,
    packets: Iterable[av.Packet],
    threads: int,
    on_error: Callable[[], None] = lambda: None,
) -> Iterator[av.VideoFrame]:
    """Every picture that can be decoded, carrying on past damage."""
    if not decoder.is_open:
        decoder.thread_type = av.codec.context.ThreadType.AUTO
        decoder.thread_count = min(threads, 1 + decoder.width * decoder.height // THREAD_PIXELS)
        decoder.options = {"max_pixels": str(PADDED_MAX_PIXELS)}
    for packet in chain(_without_torn_end(packets, on_error), [None]):
        try:
            yield from decoder.decode(packet)
        except av.FFmpegError:
            check_memory()
            on_error()


def _without_torn_end(
    packets: Iterable[av.Packet], on_error: Callable[[], None]
) -> Iterator[av.Packet]:
    """A threaded decoder would fail on it while flushing, and PyAV then drops what it still has."""
    torn: list[av.Packet] = []
    for packet in packets:
        yield from torn
        torn = [packet] if packet.is_corrupt else []
        if not torn:
            yield packet
    if torn:
        on_error()


def _label(stream: av.VideoStream) -> str:
    decoder = stream.codec_context
    return "unknown codec" if decoder is None else f"video of {decoder.width}x{decoder.height}"


class VideoSource(Source):
    """A source whose frames come from a decoder."""

    _tap: Tap | None = None
    _ended = False
    """Whether the input's last picture was wanted."""

    def __iter__(self) -> Iterator[Frame]:
        return self._stream

    @abstractmethod
    def _begin(self) -> Iterator[Frame]:
        """Decode far enough to learn the timing and the format, and give all the frames."""

    def _start(self) -> None:
        try:
            self._stream = self._begin()
        except BaseException:
            self.close()
            raise

    def _adopt_stream(
        self, container: InputContainer, stream: av.VideoStream, first: Sequence[av.Packet]
    ) -> None:
        """Take the timing from the stream and its `first` packets, as far as they are known."""
        videos = video_streams(self.name, container)
        if self.options.stream is None and len(videos) > 1:
            taken = [video.index for video in videos].index(stream.index)
            self.log.note(unchosen("stream", list(map(_label, videos)), taken))
        timed, fps = has_timestamps(container) and bool(stream.time_base), self.options.fps
        self.rate = as_rate(fps) if fps else frame_rate(stream, timed, first)
        self._timed = timed and not fps
        self._last_stated: tuple[float, float] | None = None
        self._count_time_in(as_fraction(stream.time_base) if self._timed else 1 / self.rate)
        delay = stream.codec_context.reorder_depth
        self._decoder_delay = delay if counts_frames(container) else None
        self._meter = DamageMeter(self.log, self.fps)

    def _count_time_in(self, tick: Fraction) -> None:
        self.time_base = tick if tick >= FINEST_TIME_BASE else MPEG_TIME_BASE
        self._timeline = Timeline(tick, 1 / (self.rate * tick))

    def _adopt_format(self, aspect: float, first: av.VideoFrame) -> None:
        self._conformer = Conformer(self.name, first, aspect, self.options.scale)
        self.format = self._conformer.format

    def _timestamp(self, picture: av.VideoFrame) -> int | None:
        if not self._timed:
            return None
        if self._decoder_delay is None:
            return picture.best_effort_timestamp
        return None if picture.dts is None else picture.dts - self._decoder_delay

    def _timing(self, picture: av.VideoFrame, number: int, timestamp: int | None) -> Timing:
        timeline = self._timeline
        time = timeline.seconds(timeline.place(timestamp))
        # A stated duration counts only if the last one ended where this frame starts.
        last, stated = self._last_stated, timeline.seconds(picture.duration)
        credible = self._timed and stated > 0 and (last is None or agree(time - last[0], last[1]))
        length = stated if credible else timeline.seconds(timeline.step)
        self._last_stated = time, stated
        self._meter.delivered(picture, time, length)
        if self._tap:
            self._tap.place(timeline)
        return Timing(number, time, length, *self._when(picture, time))

    def _when(self, picture: av.VideoFrame, time: float) -> tuple[datetime | None, float | None]:
        """A frame's `clock` and `position`."""
        return self._clock_at(time), None

    def _frames(
        self, pictures: Iterable[tuple[Timing, av.VideoFrame]], first_stamp: float
    ) -> Iterator[Frame]:
        """The pictures in the chosen range as frames, whose stamps count from `first_stamp`."""
        scaler, first_time = VideoReformatter(), None
        try:
            for (number, time, length, clock, position, skipped), picture in deinterlaced(
                self._noted(pictures)
            ):
                if time < self.options.start:
                    continue
                if time >= self.options.until:
                    return
                if first_time is None:
                    first_time = time
                stamp = (time - first_time + first_stamp, length)
                planes = self._conformer.planes(picture, scaler)
                yield Frame(
                    planes, self.format.layout, number, time, stamp, clock, position, skipped
                )
        except av.FFmpegError as error:
            message = f"{self.name}: its pictures cannot be converted: {error.strerror}"
            raise VidrpcaError(message) from error
        self._meter.ended()
        self._ended = True

    def _noted(
        self, pictures: Iterable[tuple[Timing, av.VideoFrame]]
    ) -> Iterator[tuple[Timing, av.VideoFrame]]:
        for timing, picture in pictures:
            if (picture.width, picture.height) != self._conformer.stored_size:
                self.log.note("the picture's size changes midway; it was scaled to the first size")
            if picture.interlaced_frame:
                self.log.note("the input is interlaced; the outputs are deinterlaced")
            yield timing, picture

    def _fresh_timeline(self, origin: int | None) -> Timeline:
        """A timeline that places the timestamp `origin` at 0."""
        return replace(self._timeline, offset=None if origin is None else -origin, latest=None)

    def _count_frames(self, stream: av.VideoStream, seconds: float) -> int | None:
        total = stream.frames or round(seconds * self.fps * self._timed)
        if total <= 0:
            return None
        if self.options.end is not None:
            total = min(total, self._frames_before(self.options.end))
        return max(total - self._frames_before(self.options.start), 1)
