"""One event's clip, written as the input is read: copied if it can be, and else encoded."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import BinaryIO

from vidrpca.core.frames import Frame, Planes
from vidrpca.media.formats import PictureFormat
from vidrpca.media.packets import TimedPacket
from vidrpca.media.read.source import Source
from vidrpca.media.write.copying import Target, add_sound, open_copy
from vidrpca.media.write.encoding import VideoWriter
from vidrpca.media.write.track import Track
from vidrpca.outputs.events.backlog import Backlog


class _Reader:
    """Hands one of the backlog's two streams, in order, to its place in a clip."""

    def __init__(
        self,
        target: Target,
        key: TimedPacket,
        origin: float,
        *,
        is_video: bool,
        number: int = 0,
    ) -> None:
        self.target, self._streams, self._origin = target, key.streams, origin
        self._is_video, self._number = is_video, number
        self.is_cut_off = False
        """Whether the source has been connected again, and so may have another format."""

    def advance(self, backlog: Backlog, until: float) -> None:
        for number, packet in backlog.since(self._number):
            if packet.is_video == self._is_video and packet.time >= self._origin - 1e-6:
                if packet.decode_time >= until - 1e-6:
                    return
                if packet.streams is not self._streams:
                    self.is_cut_off = True
                    return
                self.target.add(packet)
            self._number = number + 1


class CopiedClip:
    def __init__(
        self,
        file: BinaryIO,
        muxer: str | None,
        start: tuple[int, TimedPacket],
        source: Source,
        *,
        playable: bool,
    ) -> None:
        number, key = start
        self.streams, self.origin = key.streams, key.time
        """`origin` is the input's time at the clip's first frame."""
        self._container, video = open_copy(file, muxer, key, source.rate, streaming=source.live)
        self._readers = [_Reader(video, key, key.time, is_video=True, number=number)]
        if sound := add_sound(self._container, key.streams, key.time, playable=playable):
            self._readers.append(_Reader(sound, key, key.time, is_video=False))

    @property
    def is_cut_off(self) -> bool:
        return self._readers[0].is_cut_off

    def advance(self, backlog: Backlog, until: float) -> None:
        for reader in self._readers:
            reader.advance(backlog, until)

    def close(self) -> None:
        for reader in self._readers:
            reader.target.finish()
        self._container.close()


class EncodedClip:
    """H.264 in MP4, from frames that are read again."""

    def __init__(
        self,
        file: BinaryIO,
        frames: Generator[Frame],
        track_for: Callable[[Frame], Track],
        key: TimedPacket | None,
    ) -> None:
        self._frames, self._next = frames, next(frames, None)
        assert self._next is not None
        self.origin, track = self._next.time, track_for(self._next)
        self._format = _even(track.format)
        self._writer = VideoWriter(file, "mp4", replace(track, format=self._format, rebased=True))
        self._sound: _Reader | None = None
        if key and (
            sound := add_sound(self._writer.container, key.streams, self.origin, playable=True)
        ):
            self._sound = _Reader(sound, key, self.origin, is_video=False)

    def advance(self, backlog: Backlog, until: float) -> None:
        while self._next is not None and self._next.time < until - 1e-6:
            self._writer.write(_cropped(self._next.planes, self._format), self._next)
            self._next = next(self._frames, None)
        if self._sound:
            self._sound.advance(backlog, until)

    def close(self) -> None:
        with closing(self._frames):
            if self._sound:
                self._sound.target.finish()
            self._writer.close()


def _even(format: PictureFormat) -> PictureFormat:
    """Without an odd last row or column, which would need a kind of H.264 that few players take."""
    width, height = (side - side % 2 or side for side in (format.width, format.height))
    return replace(format, width=width, height=height)


def _cropped(planes: Planes, format: PictureFormat) -> Planes:
    across, down = {"420": (2, 2), "422": (2, 1), "444": (1, 1)}[format.chroma]
    chroma = (p[: -(-format.height // down), : -(-format.width // across)] for p in planes[1:])
    return planes[0][: format.height, : format.width], *chroma
