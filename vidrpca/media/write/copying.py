"""Puts an input's own packets into a new file, and says which kind of file can hold them."""

import io
from fractions import Fraction
from functools import lru_cache
from typing import Any, BinaryIO

import av
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.video.frame import PictureType

from vidrpca.core.options import Quality
from vidrpca.media.packets import Streams, TimedPacket

SUFFIXES = {"mp4": ".mp4", "matroska": ".mkv", "mov": ".mov", "avi": ".avi"}
BROWSER_VIDEO, BROWSER_SOUND = {"h264", "vp9", "av1"}, {"aac", "mp3", "opus", "flac"}
BROWSER_PIXELS = {"yuv420p", "yuvj420p"}
MP4_VIDEO, MP4_SOUND = {*BROWSER_VIDEO, "hevc", "mpeg4"}, {*BROWSER_SOUND, "ac3", "eac3", "alac"}
"""MP4 can hold more, but players do not expect it there."""
NEVER_COPIED = ("gif", "apng", "rawvideo")
"""Their packets mean nothing outside their own file."""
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
    if video.codec_context.pix_fmt == "pal8" or codec_of(video) in NEVER_COPIED:
        return None
    if not streams.is_timed:
        return "avi" if _holds("avi", video) else None
    if codec_of(video) in MP4_VIDEO and (audio is None or codec_of(audio) in MP4_SOUND):
        return "mp4"
    fitting = [muxer for muxer in ("matroska", "mov") if _holds(muxer, video)]
    with_sound = [muxer for muxer in fitting if audio is None or _holds(muxer, audio)]
    return next(iter(with_sound + fitting), None)


def _holds(muxer: str, stream: av.VideoStream | av.AudioStream) -> bool:
    try:
        with av.open(io.BytesIO(), "w", format=muxer) as container:
            container.add_stream_from_template(stream, opaque=True)
            container.start_encoding()
    except av.FFmpegError, ValueError:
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
        # A fragmented MP4 does not take AAC out of a broadcast's framing by itself.
        is_framed = codec_of(template) == "aac" and not template.codec_context.extradata
        self._filter = BitStreamFilterContext("aac_adtstoasc", template) if is_framed else None

    def add(self, timed: TimedPacket) -> None:
        packet = av.Packet(timed.data)
        pts, dts = (round((t - self._origin) * self._rate) for t in (timed.time, timed.decode_time))
        self._last = dts if self._last is None else max(dts, self._last + 1)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, self._tick, timed.is_key
        packet.pts, packet.dts = max(pts, self._last), self._last
        packet.duration = round(timed.length * self._rate)
        self._container.mux(self._filtered(packet))

    def finish(self) -> None:
        pass

    def _filtered(self, packet: av.Packet) -> list[av.Packet]:
        try:
            packets = self._filter.filter(packet) if self._filter else [packet]
        except av.FFmpegError:
            return []  # damage leaves a silence
        for packet in packets:
            packet.stream = self._stream
        return packets


class EncodedPicture:
    """As H.264, for a live source whose packets cannot be copied, such as a webcam's raw ones."""

    def __init__(
        self, container: OutputContainer, template: av.VideoStream, origin: float, rate: Fraction
    ) -> None:
        self._container, self._origin, self._decoder = container, origin, template.codec_context
        options = Quality().x264_options(still=False) | {"tune": "zerolatency"}
        self._stream = container.add_stream("libx264", rate, options)
        encoder = self._stream.codec_context
        encoder.width, encoder.height = self._decoder.width & ~1, self._decoder.height & ~1
        encoder.pix_fmt, encoder.time_base = "yuv420p", VIDEO_TICK
        self._decoder.flush_buffers()

    def add(self, timed: TimedPacket) -> None:
        for picture in _decoded(self._decoder, timed):
            picture.pts, picture.time_base = (
                round((timed.time - self._origin) / VIDEO_TICK),
                VIDEO_TICK,
            )
            picture.pict_type = PictureType.NONE
            self._container.mux(self._stream.encode(picture))

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))


def _decoded(decoder: Any, timed: TimedPacket) -> Any:
    """Damage leaves a gap."""
    try:
        return decoder.decode(av.Packet(timed.data))
    except av.FFmpegError:
        return []


class EncodedSound:
    """As AAC, or in WebM as Opus, for a file or a player that cannot take it as it is."""

    def __init__(self, container: OutputContainer, template: av.AudioStream, origin: float) -> None:
        self._container, self._origin, self._decoder = container, origin, template.codec_context
        layout = "mono" if self._decoder.channels == 1 else "stereo"
        codec = "libopus" if container.format.name == "webm" else "aac"
        self._stream: Any = container.add_stream(codec, SOUND_RATE, layout=layout)
        self._decoder.flush_buffers()
        self._end: int | None = None

    def add(self, timed: TimedPacket) -> None:
        for frame in _decoded(self._decoder, timed):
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


Target = CopiedStream | EncodedPicture | EncodedSound


def add_sound(
    container: OutputContainer, streams: Streams, origin: float, *, playable: bool
) -> Target | None:
    if (audio := streams.audio) is None:
        return None
    if (muxer := container.format.name) == "mp4":
        fits = codec_of(audio) in (BROWSER_SOUND if playable else MP4_SOUND)
    else:
        fits = _holds(muxer, audio)
    if fits:
        return CopiedStream(container, audio, origin, Fraction(1, audio.codec_context.sample_rate))
    return EncodedSound(container, audio, origin)


def open_copy(
    file: BinaryIO, muxer: str | None, key: TimedPacket, rate: Fraction, *, streaming: bool
) -> tuple[OutputContainer, Target]:
    """A file that starts with this key frame; with no `muxer`, an MP4 that is encoded.

    A `streaming` one can be played at any moment.
    """
    fragments = FRAGMENTS if streaming and muxer in (None, "mp4", "mov") else {}
    options = {"fflags": "+bitexact"} | fragments
    container = av.open(file, "w", format=muxer or "mp4", container_options=options)
    if muxer is None:
        return container, EncodedPicture(container, key.streams.video, key.time, rate)
    tick = 1 / rate if muxer == "avi" else VIDEO_TICK
    return container, CopiedStream(container, key.streams.video, key.time, tick)
