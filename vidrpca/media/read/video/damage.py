"""Works out how much of a video is missing. FFmpeg passes over most damage without a word."""

import re
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

from vidrpca.core.runlog import ReadLog

FRAMES_AFTER_FAULT = 32
"""For so many frames after a fault, a gap in time is a loss and not a variable frame rate."""
MATROSKA_OVERHEAD = 256
"""More bytes than this between two packets were skipped by the demuxer."""
TS_PACKET_SIZES = (188, 192, 204)
GIF_FRAME = re.compile(rb"!\xf9\x04....\0,", re.DOTALL)
ONE_PICTURE_A_PACKET = ("h264", "hevc")
"""Unless they are interlaced. Their decoders skip a picture whose references are gone."""


class DamageMeter:
    """Counts into a `ReadLog`. A loss that shows in several ways counts once."""

    def __init__(self, log: ReadLog, fps: float) -> None:
        self._log, self._fps = log, fps
        self._errors = self._skipped = self._cut_off = self._after_fault = self._undecoded = 0
        self._countable = self._unfinished = self._from_start = False
        self._next_time: float | None = None

    def decoder_failed(self) -> None:
        self._errors += 1
        self._after_fault = FRAMES_AFTER_FAULT
        self._update()

    def delivered(self, picture: av.VideoFrame, time: float, duration: float) -> None:
        self._undecoded -= 1
        self._countable &= not picture.interlaced_frame
        if picture.is_corrupt:
            self._log.damaged_frames += 1
            self._after_fault = FRAMES_AFTER_FAULT
        if self._after_fault and self._next_time is not None:
            self._skipped += max(0, round((time - self._next_time) * self._fps))
            self._after_fault -= 1
            self._update()
        self._next_time = time + duration

    def interrupted(self) -> None:
        """The gap before the next picture is counted elsewhere."""
        self._next_time = None

    def skipped(self, frames: int) -> None:
        """So many were left out on purpose."""
        self._undecoded -= frames
        self.interrupted()

    def abandoned(self) -> None:
        """The reading was stopped, so an early end is no loss."""
        self._unfinished, self._countable, self._cut_off = False, False, 0

    def ended(self) -> None:
        """The last picture was wanted, so what is missing after it is a loss."""
        log = self._log
        log.truncated |= self._unfinished or self._cut_off > 0
        self.compare(self._undecoded * self._from_start, 0)
        log.lost_frames += self._cut_off

    def compare(self, packets: int, pictures: int) -> None:
        self._log.lost_frames = max(self._log.lost_frames, (packets - pictures) * self._countable)

    def watch(
        self,
        packets: Iterable[av.Packet | None],
        container: InputContainer,
        stream: av.VideoStream,
        from_start: bool = True,
    ) -> Iterator[av.Packet]:
        """The video's packets. The others help to tell whether the container was read whole."""
        self._countable = stream.codec_context.name in ONE_PICTURE_A_PACKET
        self._from_start = from_start
        is_matroska = "matroska" in container.format.name
        is_avi = container.format.name == "avi"  # whose presentation times are guesses
        read_to: int | None = None
        latest: dict[int, av.Packet] = {}
        packet = None
        for packet in packets:
            if packet is None or packet.is_corrupt:
                self._after_fault = FRAMES_AFTER_FAULT
            if packet is None:
                continue
            if is_matroska and packet.pos is not None:
                if read_to is not None and packet.pos - read_to > MATROSKA_OVERHEAD:
                    self._after_fault = FRAMES_AFTER_FAULT
                read_to = max(read_to or 0, packet.pos) + packet.size
            if is_avi or _end_tick(packet) >= _end_tick(latest.get(packet.stream_index, packet)):
                latest[packet.stream_index] = packet
            if packet.stream_index == stream.index:
                self._undecoded += not packet.is_discard
                yield packet
        self._unfinished = _breaks_off(container, packet, read_to)
        self._cut_off = _frames_cut_off(container, stream, latest, self._fps)

    def _update(self) -> None:
        self._log.lost_frames = max(self._errors, self._skipped)


def _breaks_off(container: InputContainer, last: av.Packet | None, read_to: int | None) -> bool:
    """Whether the data end where the format does not let them. `read_to` is for Matroska."""
    if last is None or last.is_corrupt:
        return True
    if read_to is not None and not container.duration:  # unfinished, so no index follows
        return (container.size or 0) - read_to > MATROSKA_OVERHEAD
    if container.format.name == "mpegts" and (size := container.size):
        return all(size % packet_size for packet_size in TS_PACKET_SIZES)
    return container.format.name == "gif" and b";" not in bytes(last)[-16:]


def _frames_cut_off(
    container: InputContainer, stream: av.VideoStream, latest: dict[int, av.Packet], fps: float
) -> int:
    """How far the packets fall short of what the header promises, where it can be trusted."""
    ends = {index: float(_end_tick(packet) * packet.time_base) for index, packet in latest.items()}
    format, time_base = container.format.name, stream.time_base
    if stream.index not in ends or not time_base:
        return 0
    if format == "gif":  # once the parser has lost its way, all the rest comes as one packet
        return max(len(GIF_FRAME.findall(bytes(latest[stream.index]))) - 1, 0)
    reached, slack = ends[stream.index], 0
    if "mp4" in format and stream.duration:
        promised = float(((stream.start_time or 0) + stream.duration) * time_base)
        slack = stream.codec_context.reorder_depth + 1
    elif format == "avi":
        promised = float(stream.frames * time_base)
        reached = float((latest[stream.index].dts or 0) * time_base) + 1 / fps
    elif format in ("matroska,webm", "flv") and container.duration:
        promised, reached = container.duration / av.time_base, max(ends.values())
        slack = 0 if "DURATION" in stream.metadata and len(container.streams) == 1 else 2
    else:
        return 0
    missing = int((promised - reached) * fps + 0.25)
    return missing if missing > slack else 0


def _end_tick(packet: av.Packet) -> int:
    return (packet.pts or packet.dts or 0) + (packet.duration or 0)
