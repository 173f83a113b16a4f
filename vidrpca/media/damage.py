"""Works out how much of a video is missing. FFmpeg passes over most damage without a word."""

from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

from vidrpca.media.source import ReadLog

SUSPICION = 32
"""For so many frames after a fault, a gap in time is a loss and not a variable frame rate."""
MATROSKA_OVERHEAD = 256
"""More bytes than this between two packets were skipped by the demuxer."""


class DamageMeter:
    """Counts into a `ReadLog`. A loss seen both as an error and as a gap in time counts once."""

    def __init__(self, log: ReadLog, fps: float) -> None:
        self._log, self._fps = log, fps
        self._errors = self._skipped = self._cut_off = self._suspicion = 0
        self._unfinished = False
        self._next_time: float | None = None

    def decoder_failed(self) -> None:
        self._errors += 1
        self._suspicion = SUSPICION
        self._update()

    def delivered(self, picture: av.VideoFrame, time: float, duration: float) -> None:
        if picture.is_corrupt:
            self._log.damaged_frames += 1
            self._suspicion = SUSPICION
        if self._suspicion and self._next_time is not None:
            self._skipped += max(0, round((time - self._next_time) * self._fps))
            self._suspicion -= 1
            self._update()
        self._next_time = time + duration

    def watch(
        self,
        packets: Iterable[av.Packet | None],
        container: InputContainer,
        stream: av.VideoStream,
    ) -> Iterator[av.Packet]:
        """The video's packets. The others help to tell whether the container was read whole."""
        format = container.format.name
        read_to: int | None = None
        last_packets: dict[int, av.Packet] = {}
        unfinished = False
        for packet in packets:
            unfinished = packet is None or packet.is_corrupt
            if unfinished:
                self._suspicion = SUSPICION
            if packet is None:
                continue
            if "matroska" in format and packet.pos is not None:
                if read_to is not None and packet.pos - read_to > MATROSKA_OVERHEAD:
                    self._suspicion = SUSPICION
                read_to = max(read_to or 0, packet.pos) + packet.size
            latest = last_packets.get(packet.stream_index)
            if latest is None or _end_tick(packet) >= _end_tick(latest):
                last_packets[packet.stream_index] = packet
            if packet.stream_index == stream.index:
                yield packet
        self._cut_off = self._frames_cut_off(container, stream, last_packets)
        self._unfinished = unfinished

    def interrupted(self) -> None:
        """The gap before the next picture is counted elsewhere."""
        self._next_time = None

    def abandoned(self) -> None:
        """The reading was stopped, so an early end is no loss."""
        self._unfinished, self._cut_off = False, 0

    def ended(self) -> None:
        """The last picture was wanted, so what is missing after it is a loss."""
        self._log.truncated = self._unfinished or self._cut_off > 0
        self._log.lost_frames += self._cut_off

    def _frames_cut_off(
        self, container: InputContainer, stream: av.VideoStream, last: dict[int, av.Packet]
    ) -> int:
        """How far the packets fall short of what the header promises, where it can be trusted."""
        ends = {index: float(_end_tick(p) * p.time_base) for index, p in last.items()}
        format, time_base = container.format.name, stream.time_base
        if stream.index not in ends or not time_base:
            return 0
        reached, slack = ends[stream.index], 1
        if "mp4" in format and stream.duration:
            promised = float(((stream.start_time or 0) + stream.duration) * time_base)
            slack = stream.codec_context.reorder_depth + 1
        elif format == "avi":
            promised = float(stream.frames * time_base)
        elif format in ("matroska,webm", "flv") and container.duration:
            promised, reached, slack = container.duration / av.time_base, max(ends.values()), 2
        else:
            return 0
        missing = round((promised - reached) * self._fps)
        return missing if missing > slack else 0

    def _update(self) -> None:
        self._log.lost_frames = max(self._errors, self._skipped)


def _end_tick(packet: av.Packet) -> int:
    return (packet.pts or packet.dts or 0) + (packet.duration or 0)
