"""Reads a source that has no future to show: a camera, an address or a pipe."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain

import av

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Frame
from vidrpca.core.options import ReadOptions
from vidrpca.media.read.live.connections import Connection, describe
from vidrpca.media.read.live.feed import AHEAD_SECONDS, Arrival, Feed, Hangup, Outage
from vidrpca.media.read.video.conform import pixel_aspect
from vidrpca.media.read.video.containers import as_fraction
from vidrpca.media.read.video.decoding import MPEG_TIME_BASE, Timing, VideoSource, decode
from vidrpca.media.read.video.tap import Tap

MAX_LAG = 0.4
"""Seconds that a packet may wait before its frame counts as late."""
CATCH_UP_SECONDS = 3.0
"""Seconds of unbroken lateness after which late frames are dropped. A short stall is caught up."""
CLOCK_DRIFT = 2.0
"""Seconds by which a camera's timestamps may fall behind the system's clock."""
SELF_SIZED = ("h264", "hevc", "mjpeg")
"""Codecs whose packets state the picture's size, so that a decoder can follow a change."""
MISSED_SEGMENTS = "some of the stream's segments were gone or refused; the times show the gaps"


class LagGuard:
    """Decides which frames to drop, so that the delay stays bounded under a lasting overload."""

    def __init__(self) -> None:
        self._late_since: float | None = None

    def should_drop(self, arrived: float, now: float) -> bool:
        lag = now - arrived
        if lag <= MAX_LAG / 4:
            self._late_since = None
        if lag <= MAX_LAG:
            return False
        if self._late_since is None:
            self._late_since = now
        return now - self._late_since > CATCH_UP_SECONDS


class LiveSource(VideoSource):
    """Times run on across a reconnection, with the gap that the clock shows."""

    live = True

    def __init__(
        self, address: str, options: ReadOptions, stop: threading.Event, tapped: Sequence[str] = ()
    ) -> None:
        super().__init__(describe(address), options)
        self._tap = Tap([self.packets[name] for name in tapped], options.start) if tapped else None
        self._feed = Feed(address, options, stop, sound=bool(tapped))
        self._epoch = -math.inf
        """The system's time at a camera's time 0."""
        self._arrived = self._opened = time.monotonic()
        self._arrived_at = time.time()
        self._clocked = self._hung_up = False
        self._late_frames = 0
        self._decoder: av.VideoCodecContext | None = None
        self._start()

    def sample_ahead(self, start: float, seconds: float, count: int) -> list[Frame]:
        return []

    def warnings(self) -> list[str]:
        return super().warnings() + [MISSED_SEGMENTS] * self._feed.has_gaps

    def close(self) -> None:
        self._feed.close()

    def unblock(self) -> None:
        self._feed.close()

    def _begin(self) -> Iterator[Frame]:
        connection = self._feed.next()
        if not isinstance(connection, Connection):
            raise VidrpcaError(f"{self.name}: stopped before the first frame")
        self._adopt_stream(connection.container, connection.stream, ())
        if connection.kind == "recording" or connection.seconds:
            self.expected_frames = self._count_frames(connection.stream, connection.seconds)
        if not (self._timed or self.options.fps) and _is_filming(connection):
            self._timed = self._clocked = True  # a camera without timestamps: time of arrival
            self._count_time_in(MPEG_TIME_BASE)
        if not self.clock_source and _is_filming(connection) and not connection.patient:
            self.clock_source = "system"
        needs_seeking = _needs_seeking(connection)
        aspect = pixel_aspect(connection.stream)
        pictures = self._pictures(connection)
        first = next(pictures, None)
        if first is None:
            cause = "it ended or timed out before a frame could be decoded"
            raise VidrpcaError(f"{self.name}: {needs_seeking or cause}")
        self._adopt_format(aspect, first[1])
        return self._frames(chain([first], pictures), 0.0)

    def _pictures(self, connection: Connection) -> Iterator[tuple[Timing, av.VideoFrame]]:
        guard, decoded = LagGuard(), 0
        while True:
            units = (connection.stream.time_base or 1) / self._timeline.time_base
            for picture in self._decode(connection):
                timestamp = self._timestamp(picture)
                if timestamp is not None and not self._clocked:
                    timestamp = round(timestamp * units)
                timing = self._timing(picture, decoded + self._feed.dropped, timestamp)
                decoded += 1
                late = not connection.patient and guard.should_drop(self._arrived, time.monotonic())
                self._late_frames += late
                self.log.dropped_frames = self._late_frames + self._feed.dropped
                if not late:
                    yield timing, picture
            following = self._following(connection) if decoded and self._hung_up else None
            if following is None:
                return
            connection = following

    def _when(self, picture: av.VideoFrame, time: float) -> tuple[datetime | None, float | None]:
        if self.clock_source != "system":
            return super()._when(picture, time)
        # The frame that was delayed least tells best, until the two clocks drift apart.
        if not 0 <= self._arrived_at - time - self._epoch <= CLOCK_DRIFT:
            self._epoch = self._arrived_at - time
        return datetime.fromtimestamp(self._epoch + time, UTC).astimezone(), None

    def _following(self, last: Connection) -> Connection | None:
        while isinstance(item := self._feed.next(), Outage):
            self.connected = False
        if not isinstance(item, Connection):
            if self._feed.complete:
                self.log.truncated |= last.broken
            else:
                self._meter.abandoned()
            return None
        self.connected = True
        self.log.reconnections += 1
        self._meter.abandoned()
        self._meter.interrupted()
        if not item.continues:
            # The monotonic clock stands still while the machine sleeps.
            gap = max(time.monotonic() - self._arrived, time.time() - self._arrived_at)
            self._timeline.resume_after(gap)
        return item

    def _decode(self, connection: Connection) -> Iterator[av.VideoFrame]:
        """One decoder thread, as each further one would hold a frame back."""
        decoder = self._decoder_for(connection.stream)
        arrivals = self._packets()
        if self._tap:
            tick = MPEG_TIME_BASE if self._clocked else as_fraction(connection.stream.time_base)
            arrivals = self._tap.watch(
                arrivals, connection.container, connection.stream, tick if self._timed else None
            )
        if connection.kind == "camera":
            video = connection.stream.index
            packets: Iterator[av.Packet] = (p for p in arrivals if p and p.stream_index == video)
        else:
            packets = self._meter.watch(arrivals, connection.container, connection.stream)
        yield from decode(decoder, packets, 1, self._meter.decoder_failed)
        if self._hung_up:
            connection.close()
        else:
            self._meter.abandoned()

    def _decoder_for(self, stream: av.VideoStream) -> av.VideoCodecContext:
        """The old one if it fits: a second pool of pictures would add to the memory for good."""
        old, new = self._decoder, stream.codec_context
        if (
            old
            and (old.name, old.extradata) == (new.name, new.extradata)
            and new.name in SELF_SIZED
        ):
            old.flush_buffers()
            return old
        self._decoder = new
        return new

    def _packets(self) -> Iterator[av.Packet | None]:
        while isinstance(item := self._feed.next(), Arrival):
            self._arrived = item.time
            self._arrived_at = time.time() - (time.monotonic() - item.time)
            if item.packet and self._clocked:
                item.packet.pts = round((item.time - self._opened) / MPEG_TIME_BASE)
                item.packet.dts, item.packet.duration = item.packet.pts, 0
            yield item.packet
        self._hung_up = isinstance(item, Hangup)


def _is_filming(connection: Connection) -> bool:
    """Where the server does not say, a recording soon shows by its pace."""
    deadline = time.monotonic() + AHEAD_SECONDS * (connection.kind == "unknown")
    while not connection.patient and time.monotonic() < deadline:
        time.sleep(0.01)
    return connection.kind == "camera" or not connection.patient


def _needs_seeking(connection: Connection) -> str | None:
    """What to say if an MP4 with an index gives no frame."""
    file = connection.file
    if "mp4" not in connection.container.format.name or not file or file.seekable():
        return None
    if not connection.stream.frames:
        return None
    lack = (
        "the server does not support Range requests" if hasattr(file, "url") else "this is a pipe"
    )
    return f"this MP4's index is at its end, and {lack}; save it as a file first"
