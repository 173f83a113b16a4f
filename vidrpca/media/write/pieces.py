"""A video that is encoded in pieces, which are joined without encoding again.

A piece's file is its packets, each after a `HEADER`. They are those that the joined file's own
encoder would have made, so that file is set up as any other.
"""

import io
import struct
from collections.abc import Generator, Iterable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import av

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Frame, Planes
from vidrpca.media.write.encoding import VideoWriter, codec_for
from vidrpca.media.write.files import write_all
from vidrpca.media.write.track import Track

HEADER = struct.Struct("<qqq?I")
"""`pts` and `dts` from the piece's first frame, `duration`, `is_keyframe` and the size."""
SLOW_CODEC_THREADS = 4


def _for_any_machine(muxer: str, track: Track) -> Track:
    """An encoder's bytes depend on its threads."""
    codec = codec_for(muxer, track)
    is_quick = codec == "ffv1" or (codec == "libx264" and track.quality.is_tuned)
    return replace(track, threads=1 if is_quick else SLOW_CODEC_THREADS)


class PieceWriter(VideoWriter):
    def __init__(self, file: BinaryIO, muxer: str, track: Track) -> None:
        super().__init__(io.BytesIO(), muxer, replace(_for_any_machine(muxer, track), rebased=True))
        self._file = file

    def _store(self, packet: av.Packet) -> None:
        header = HEADER.pack(
            packet.pts, packet.dts, packet.duration, packet.is_keyframe, packet.size
        )
        write_all(self._file, header + bytes(packet))


class JoinedWriter(VideoWriter):
    """For each frame it takes the next packet of the `pieces`, in place of a picture."""

    def __init__(self, file: BinaryIO, muxer: str, track: Track, pieces: Iterable[Path]) -> None:
        super().__init__(file, muxer, _for_any_machine(muxer, track))
        self._packets, self._start = _read(pieces), 0
        self._last_dts: int | None = None

    def write(self, planes: Planes, frame: Frame, *, key: bool = False) -> None:
        tick, _ = self._ticks(frame)
        if (packet := next(self._packets, None)) is None:
            raise VidrpcaError("a part has fewer pictures than frames; try --one-pass")
        assert packet.pts is not None and packet.dts is not None
        if not packet.pts:
            self._start = tick
        pts, dts = packet.pts + self._start, packet.dts + self._start
        self._last_dts = dts if self._last_dts is None else max(dts, self._last_dts + 1)
        self._stamped(packet, self._last_dts).pts = max(pts, self._last_dts)
        self._store(packet)

    def close(self) -> None:
        self._packets.close()
        self.container.close()


def _read(pieces: Iterable[Path]) -> Generator[av.Packet]:
    for path in pieces:
        with path.open("rb") as file:
            while header := file.read(HEADER.size):
                *fields, size = HEADER.unpack(header)
                packet = av.Packet(size)
                packet.update(file.read(size))
                packet.pts, packet.dts, packet.duration, packet.is_keyframe = fields
                yield packet
