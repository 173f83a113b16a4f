"""Puts an input's own packets into a new file, and says which kind of file can hold them."""

import io
from fractions import Fraction
from functools import lru_cache
from typing import BinaryIO, cast

import av
from av.container import OutputContainer

from vidrpca.media.packets import Streams, TimedPacket

SUFFIXES = {"mp4": ".mp4", "matroska": ".mkv", "avi": ".avi", "nut": ".nut"}
BROWSER_VIDEO, BROWSER_SOUND = {"h264", "vp9", "av1"}, {"aac", "mp3", "opus", "flac"}
BROWSER_PIXELS = {"yuv420p", "yuvj420p"}
MP4_VIDEO, MP4_SOUND = {*BROWSER_VIDEO, "hevc", "mpeg4"}, {*BROWSER_SOUND, "ac3", "eac3", "alac"}
"""MP4 can hold more, but players do not expect it there."""
VIDEO_TICK = Fraction(1, 90_000)
FRAGMENTS = {"movflags": "delay_moov+default_base_moof", "frag_duration": "1000000"}
SOUND_RATE = 48_000


def codec_of(stream: av.VideoStream | av.AudioStream) -> str:
    """The format's name, rather than its decoder's."""
    return stream.codec_context.codec.canonical_name


def browsers_play(video: av.VideoStream) -> bool:
    return codec_of(video) in BROWSER_VIDEO and video.codec_context.pix_fmt in BROWSER_PIXELS


@lru_cache(maxsize=4)
def muxer_for(streams: Streams, *, playable: bool) -> str | None:
    """The most usual kind of file that holds the picture as it is, and if it can, the sound."""
    video, audio = streams.video, streams.audio
    if playable:
        return "mp4" if streams.is_timed and browsers_play(video) else None
    if video.codec_context.pix_fmt == "pal8" or codec_of(video) in ("gif", "apng"):
        return None  # their packets build on more than the last key frame
    if not streams.is_timed:
        return "avi" if _holds("avi", video) else None
    if codec_of(video) in MP4_VIDEO and (audio is None or codec_of(audio) in MP4_SOUND):
        return "mp4"
    is_raw = codec_of(video) == "rawvideo"  # Matroska would lose the kind of its pixels
    return (
        "matroska"
        if not is_raw and _holds("matroska", video)
        else "nut"
        if _holds("nut", video)
        else None
    )


def _holds(muxer: str, stream: av.VideoStream | av.AudioStream) -> bool:
    try:
        with av.open(io.BytesIO(), "w", format=muxer) as container:
            container.add_stream_from_template(stream, opaque=True)
            container.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


class CopiedStream:
    """One stream of a clip whose time 0 is the input's time `origin`."""

    def __init__(
        self, container: OutputContainer, template: av.VideoStream | av.AudioStream,
        origin: float, tick: Fraction,
    ) -> None:  # fmt: skip
        self._container, self._origin, self._tick, self._rate = (
            container,
            origin,
            tick,
            float(1 / tick),
        )
        self._stream = container.add_stream_from_template(template, opaque=True)
        self._stream.time_base = tick
        self._last: int | None = None

    def add(self, timed: TimedPacket) -> None:
        packet = av.Packet(timed.data)
        pts, dts = (round((t - self._origin) * self._rate) for t in (timed.time, timed.decode_time))
        self._last = dts if self._last is None else max(dts, self._last + 1)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, self._tick, timed.is_key
        packet.pts, packet.dts = max(pts, self._last), self._last
        packet.duration = round(timed.length * self._rate)
        self._container.mux(packet)

    def finish(self) -> None:
        pass


class EncodedSound:
    """As AAC, for a file or a player that cannot take it as it is."""

    def __init__(self, container: OutputContainer, template: av.AudioStream, origin: float) -> None:
        self._container, self._origin, self._decoder = container, origin, template.codec_context
        layout = "mono" if self._decoder.channels == 1 else "stereo"
        self._stream = container.add_stream("aac", SOUND_RATE, layout=layout)
        self._decoder.flush_buffers()
        self._end: int | None = None

    def add(self, timed: TimedPacket) -> None:
        try:
            frames = self._decoder.decode(av.Packet(timed.data))
        except av.FFmpegError:
            return  # damage leaves a silence
        for frame in frames:
            start = round((timed.time - self._origin) * frame.sample_rate)
            frame.pts = (
                start
                if self._end is None or start > self._end + frame.sample_rate / 50
                else self._end
            )
            frame.time_base, self._end = Fraction(1, frame.sample_rate), frame.pts + frame.samples
            self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))


def add_sound(
    container: OutputContainer, streams: Streams, origin: float, *, playable: bool
) -> CopiedStream | EncodedSound | None:
    if (audio := streams.audio) is None:
        return None
    if (muxer := container.format.name) == "mp4":
        fits = codec_of(audio) in (BROWSER_SOUND if playable else MP4_SOUND)
    else:
        fits = _holds(muxer, audio)
    if fits:
        return CopiedStream(container, audio, origin, Fraction(1, audio.sample_rate))
    return EncodedSound(container, audio, origin)


def open_copy(
    file: BinaryIO, muxer: str, key: TimedPacket, rate: Fraction, *, streaming: bool
) -> tuple[OutputContainer, CopiedStream]:
    """A file that starts with this key frame. A `streaming` one can be played at any moment."""
    options = {"fflags": "+bitexact"} | (FRAGMENTS if streaming and muxer == "mp4" else {})
    container = cast(OutputContainer, av.open(file, "w", format=muxer, container_options=options))
    tick = 1 / rate if muxer == "avi" else VIDEO_TICK
    return container, CopiedStream(container, key.streams.video, key.time, tick)
