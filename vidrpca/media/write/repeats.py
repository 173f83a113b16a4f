"""Repeats a picture in a stream without running the encoder.

x264 spends nearly as long on a picture that has not changed as on one that has, and a background
seldom changes. Its answer is always the same: a P frame that skips every block. That frame is made
once and sent again, and the frames that follow are renumbered to make room for it. This holds for a
stream with one reference frame, no B-frames, one slice a picture and no delay in the encoder.
"""

from typing import Self

import av

from vidrpca.media.planes import plane_views

P_SLICE = 0x00000001_41_9A00
"""A start code, a reference slice, then first block 0, type P and parameter set 0 as 1 00110 1."""
HEADER_BYTES = 7
NUMBER_SHIFT, NUMBERS = 5, 16
"""The four bits of `frame_num` come next."""
MID_GREY = 128


class Repeater:
    """For a codec whose frames all stand alone. Every packet must pass through `passed`."""

    def passed(self, packet: av.Packet) -> av.Packet | None:
        """What to store for the encoder's packet. None asks for a key frame in its place."""
        self._last = packet
        return packet

    def repeat(self) -> av.Packet:
        """A frame that shows the one before it again. It may be a packet that was used before."""
        return self._last


class H264Repeater(Repeater):
    def __init__(self, skip_frame: bytes) -> None:
        self._skip_frames = [_renumbered(skip_frame, 1, number) for number in range(NUMBERS)]
        self._number = 0

    @classmethod
    def learn(cls, twin: av.VideoCodecContext) -> Self | None:
        """From a spare encoder with the stream's settings; None if they do not allow repeats."""
        flat = av.VideoFrame(twin.width, twin.height, str(twin.pix_fmt))
        for plane in plane_views(flat):
            plane[:] = MID_GREY  # predicted without error, so nothing is left to code
        for flat.pts in range(2):
            packets = [bytes(packet) for packet in twin.encode(flat)]
        if len(packets) != 1 or _number(packets[0]) != 1 or packets[0].count(b"\0\0\1") != 1:
            return None
        return cls(packets[0])

    def passed(self, packet: av.Packet) -> av.Packet | None:
        if packet.is_keyframe:
            self._number = 0
            return packet
        frame = bytes(packet)
        if (number := _number(frame)) is None:
            return None  # not the plain P frame that can be renumbered
        self._number = (self._number + 1) % NUMBERS
        return packet if number == self._number else _renumbered(frame, number, self._number)

    def repeat(self) -> av.Packet:
        self._number = (self._number + 1) % NUMBERS
        return self._skip_frames[self._number]


def _renumbered(frame: bytes, old: int, number: int) -> av.Packet:
    header = int.from_bytes(frame[:HEADER_BYTES]) ^ (old ^ number) << NUMBER_SHIFT
    packet = av.Packet(len(frame))  # FFmpeg needs padding, which a packet around bytes would lack
    packet.update(header.to_bytes(HEADER_BYTES) + frame[HEADER_BYTES:])
    return packet


def _number(frame: bytes) -> int | None:
    """A P frame's `frame_num`; None for anything else."""
    number = (int.from_bytes(frame[:HEADER_BYTES]) ^ P_SLICE) >> NUMBER_SHIFT
    return number if number < NUMBERS else None
