"""Puts the input's sound into a video of its pictures."""

from collections import deque

from vidrpca.core.frames import Frame, Planes
from vidrpca.media.packets import Streams, TimedPacket
from vidrpca.media.write.copying import Target, add_sound, codec_of
from vidrpca.media.write.encoding import VideoWriter
from vidrpca.media.write.track import Writer


class Sound:
    """The input's sound, on its way into one file after another."""

    def __init__(self, packets: deque[TimedPacket]) -> None:
        self._packets, self._waiting = packets, deque[TimedPacket]()
        self._streams: Streams | None = None

    def streams(self) -> Streams | None:
        """A copy of the first packet's, with a decoder that no other thread uses."""
        self._take()
        first = self._streams
        return first and Streams.of(first.video, first.audio, first.is_timed)

    def until(self, time: float) -> list[TimedPacket]:
        self._take()
        due = []
        while self._waiting and self._waiting[0].time < time:
            due.append(self._waiting.popleft())
        return due

    def _take(self) -> None:
        while self._packets:
            packet = self._packets.popleft()
            self._streams = self._streams or packet.streams
            # A camera that was connected again may have another kind of sound.
            if not packet.is_video and _kind(packet.streams) == _kind(self._streams):
                self._waiting.append(packet)


def _kind(streams: Streams) -> object:
    return streams.audio and (codec_of(streams.audio), streams.audio.codec_context.sample_rate)


class WithSound:
    """A writer that takes the sound along. One that cannot hold sound lets it pass."""

    def __init__(self, writer: Writer, sound: Sound, first: Frame) -> None:
        self._writer, self._sound, self._start = writer, sound, first.time
        self._target: Target | None = None
        if isinstance(writer, VideoWriter) and (streams := sound.streams()):
            self._target = add_sound(
                writer.container, streams, writer.origin(first), playable=False
            )

    def write(self, planes: Planes, frame: Frame) -> None:
        self._writer.write(planes, frame)
        for packet in self._sound.until(frame.time + (frame.stamp[1] if frame.stamp else 0)):
            if self._target and packet.time >= self._start - 1e-6:
                self._target.add(packet)

    def close(self) -> None:
        if self._target:
            self._target.finish()
        self._writer.close()
