"""An input's compressed packets, on their way from its reader to a clip."""

import io
from dataclasses import dataclass
from typing import NamedTuple

import av


@dataclass(frozen=True, eq=False)
class Streams:
    """What a connection's packets hold. These streams outlive its container."""

    video: av.VideoStream
    audio: av.AudioStream | None
    is_timed: bool
    """Whether the packets say when to show them. If not, only their order of decoding is known."""

    @classmethod
    def of(cls, video: av.VideoStream, audio: av.AudioStream | None, is_timed: bool) -> Streams:
        holder = av.open(io.BytesIO(), "w", format="null")
        sound = holder.add_stream_from_template(audio, opaque=True) if audio else None
        return cls(holder.add_stream_from_template(video, opaque=True), sound, is_timed)


class TimedPacket(NamedTuple):
    """Times are seconds from the start of the input, as a frame's are."""

    streams: Streams
    data: bytes
    is_video: bool
    is_key: bool
    time: float
    decode_time: float
    length: float
