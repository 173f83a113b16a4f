"""Reads a source that has no future to show: a camera, an address or a pipe."""

import threading
import time
from collections.abc import Iterator
from itertools import chain

import av

from vidrpca.errors import VidrpcaError
from vidrpca.frames import Frame
from vidrpca.media.conform import pixel_aspect
from vidrpca.media.decoding import MPEG_TIME_BASE, Moment, VideoSource, decode
from vidrpca.media.feed import Arrival, Connection, Feed, describe
from vidrpca.media.options import ReadOptions

MAX_LAG = 0.4
"""Seconds that a packet may wait before its frame counts as late."""
PATIENCE = 3.0
"""Seconds of unbroken lateness after which late frames are dropped. A short stall is caught up."""
SELF_SIZED = ("h264", "hevc", "mjpeg")
"""Codecs whose packets state the picture's size, so that a decoder can follow a change."""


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
        return now - self._late_since > PATIENCE


class LiveSource(VideoSource):
    """Times run on across a reconnection, with the gap that the clock shows."""

    live = True

    def __init__(self, address: str, options: ReadOptions, stop: threading.Event) -> None:
        super().__init__(describe(address), options)
        self._feed = Feed(address, options.timeout, stop)
        self._arrived = self._opened = time.monotonic()
        self._clocked = self._hung_up = False
        self._late_frames = 0
        self._decoder: av.VideoCodecContext | None = None
        self._start()

    def survey(self, start: float, seconds: float, count: int) -> list[Frame]:
        return []

    def close(self) -> None:
        self._feed.close()

    def unblock(self) -> None:
        self._feed.close()

    def _begin(self) -> Iterator[Frame]:
        connection = self._feed.next()
        if not isinstance(connection, Connection):
            raise VidrpcaError(f"{self.name}: stopped before the first frame")
        self._adopt_timing(connection.container, connection.stream)
        if not connection.endless:
            self.expected_frames = self._count_frames(connection.container, connection.stream)
        elif not self._timed and not self.options.fps:
            self._timed = self._clocked = True  # a camera without timestamps: time of arrival
            self._count_time_in(MPEG_TIME_BASE)
        aspect = pixel_aspect(connection.stream)
        pictures = self._pictures(connection)
        first = next(pictures, None)
        if first is None:
            raise VidrpcaError(
                f"{self.name}: it ended or timed out before a frame could be decoded"
            )
        self._adopt_format(aspect, first[1])
        return self._frames(chain([first], pictures), 0.0)

    def _pictures(self, connection: Connection) -> Iterator[tuple[Moment, av.VideoFrame]]:
        guard, decoded = LagGuard(), 0
        while True:
            units = (connection.stream.time_base or 1) / self._timeline.time_base
            for picture in self._decode(connection):
                timestamp = self._timestamp(picture)
                if timestamp is not None and not self._clocked:
                    timestamp = round(timestamp * units)
                moment = self._moment(picture, decoded + self._feed.dropped, timestamp)
                decoded += 1
                late = connection.endless and guard.should_drop(self._arrived, time.monotonic())
                self._late_frames += late
                self.log.dropped_frames = self._late_frames + self._feed.dropped
                if not late:
                    yield moment, picture
            if not (connection.endless and decoded and self._hung_up):
                return
            self.connected = False
            following = self._feed.next()
            if not isinstance(following, Connection):
                return
            connection, self.connected = following, True
            self.log.reconnections += 1
            self._meter.interrupted()
            self._timeline.resume_after(time.monotonic() - self._arrived)

    def _decode(self, connection: Connection) -> Iterator[av.VideoFrame]:
        """One decoder thread, as each further one would hold a frame back."""
        decoder = self._decoder_for(connection.stream)
        arrivals = self._packets()
        if connection.endless:
            packets: Iterator[av.Packet] = filter(None, arrivals)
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
            if item.packet and self._clocked:
                item.packet.pts = round((item.time - self._opened) / MPEG_TIME_BASE)
                item.packet.dts, item.packet.duration = item.packet.pts, 0
            yield item.packet
        self._hung_up = item is not None
