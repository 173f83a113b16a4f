"""Encodes pictures as a video with the input's timing and colours."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.codec.context import ThreadType
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from vidrpca.core.frames import Array, Frame, Planes
from vidrpca.core.options import X264_CRF
from vidrpca.media.formats import ColourTags, PictureFormat
from vidrpca.media.planes import plane_views
from vidrpca.media.write.repeats import H264Repeater, Repeater
from vidrpca.media.write.track import LastResult, Track, stretch

MUXERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".ts": "mpegts",
}
PIPE_MUXER = "matroska"
PRORES = ("prores_aw", "prores_ks")
"""FFmpeg's faster encoder, and the one that takes an odd width."""
KEY_FRAME_SECONDS = 10
AVI_SKIPPED_FRAMES = 60_000
MPEG_GAP_SECONDS = 6 * 3600
"""About what 31 bits hold at 90 kHz."""
BT709 = ColourTags(1, 1, 1, full_range=False)
FRAGMENTS = {"movflags": "empty_moov+default_base_moof+skip_trailer", "frag_duration": "1000000"}
CLUSTERS = {"cluster_time_limit": "100"}
STREAMING_OPTIONS = {"mp4": FRAGMENTS, "mov": FRAGMENTS, "matroska": CLUSTERS, "webm": CLUSTERS}
ACCURATE = Interpolation.BILINEAR | Interpolation.ACCURATE_RND


def codec_for(muxer: str, track: Track) -> str:
    if track.lossless and muxer in ("matroska", "avi"):
        return "ffv1"
    if muxer == "mov" and (track.format.alpha or track.quality.prores):
        return PRORES[track.format.width % 2]
    return "libvpx-vp9" if muxer == "webm" else "libx264"


def stored_format(format: PictureFormat, codec: str, bits: int) -> PictureFormat:
    """4:2:0, which every player takes. H.264 holds an odd size only in 4:4:4."""
    if codec == "ffv1":
        return format
    odd = codec == "libx264" and (format.width % 2 or format.height % 2)
    colour = BT709 if format.space in ("rgb", "bgr") else format.colour
    if codec in PRORES:  # editors take it for limited range, whatever it says
        colour, is_full = colour._replace(full_range=False), format.alpha or format.width % 2
        return replace(
            format, space="yuv", bits=10, chroma="444" if is_full else "422", colour=colour
        )
    bits = 8 if codec == "libvpx-vp9" else bits
    return replace(format, space="yuv", bits=bits, chroma="444" if odd else "420", colour=colour)


class VideoWriter:
    """Planes that are already in the stored format reach the encoder without a copy."""

    def __init__(self, file: BinaryIO, muxer: str, track: Track) -> None:
        self._track, codec = track, codec_for(muxer, track)
        self._stored = stored_format(track.format, codec, track.quality.bits)
        self._time_base = 1 / track.rate if muxer == "avi" else track.time_base  # AVI counts frames
        self._rebased = track.rebased or muxer == "avi"
        options = {"fflags": "+bitexact"}  # no random identifiers: the same run, the same bytes
        if track.streaming:
            options |= STREAMING_OPTIONS.get(muxer, {}) | {"flush_packets": "1"}
        self.container = av.open(file, "w", format=muxer, container_options=options)
        """Other streams may join it before the first picture."""
        self._stream = cast(av.VideoStream, self.container.add_stream(codec, track.rate))
        self._stream.time_base = self._configured(self._stream.codec_context).time_base
        is_intra = codec == "ffv1" or (codec in PRORES and track.threads == 1)
        self._repeater = Repeater() if is_intra else None
        is_plain = codec == "libx264" and track.quality.is_tuned and self._stored.bits == 8
        if is_plain and track.threads == 1:
            twin = av.CodecContext.create("libx264", "w")
            self._repeater = H264Repeater.learn(self._configured(twin))
        self._shown: av.VideoFrame | None = None
        self._scaler = VideoReformatter()
        self._picture = LastResult(self._to_stored)
        self._origin: float | None = None
        self._tick_rate = float(1 / self._time_base)
        self._last_tick = -1
        self._longest_gap = _longest_gap(muxer, self._time_base)
        self._last_key: int | None = None
        self._key_ticks = int(KEY_FRAME_SECONDS / self._time_base)
        self._durations: dict[int, int] = {}

    def write(self, planes: Planes, frame: Frame, *, key: bool = False) -> None:
        picture, before = self._picture(planes), self._shown
        tick, duration = self._ticks(frame)
        self._shown, self._durations[tick] = picture, duration
        self._last_key = None if key else self._last_key
        is_key = self._key_is_due(tick, duration)
        if picture is before and not is_key and self._repeater:
            self._mux([self._stamped(self._repeater.repeat(), tick)])
            return
        if not self._encode(picture, tick, is_key):
            self._encode(picture, tick, is_key=True)

    def origin(self, first: Frame) -> float:
        """The input's time at this file's time 0."""
        assert first.stamp is not None
        return first.time - (0.0 if self._rebased else first.stamp[0])

    def close(self) -> None:
        self._mux(self._stream.encode(None))
        self.container.close()

    def _encode(self, picture: av.VideoFrame, tick: int, is_key: bool) -> bool:
        """False if nothing was stored, because the repeater cannot use the encoder's answer."""
        picture.pts, picture.time_base = tick, self._time_base
        picture.pict_type = PictureType.I if is_key else PictureType.NONE
        for packet in self._stream.encode(picture):
            if self._repeater is None:
                self._mux([packet])
            elif (passed := self._repeater.passed(packet)) is None:
                return False
            else:
                self._mux([self._stamped(passed, tick)])
        return True

    def _configured(self, encoder: av.VideoCodecContext) -> av.VideoCodecContext:
        stored, track = self._stored, self._track
        encoder.options = _options(encoder.name, track, stored)
        encoder.width, encoder.height = stored.width, stored.height
        encoder.pix_fmt = stored.pixel_format
        encoder.time_base, encoder.framerate = self._time_base, track.rate
        # Threads that take a frame each delay the packets, which a repeater cannot allow.
        encoder.thread_type = ThreadType.SLICE if encoder.name == "ffv1" else ThreadType.AUTO
        encoder.thread_count = track.threads
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = stored.colour[:3]
        encoder.color_range = _range(stored)
        encoder.gop_size = max(round(track.rate * KEY_FRAME_SECONDS), 2)
        return encoder

    def _stamped(self, packet: av.Packet, tick: int) -> av.Packet:
        packet.stream, packet.time_base = self._stream, self._time_base
        packet.pts = packet.dts = tick
        return packet

    def _ticks(self, frame: Frame) -> tuple[int, int]:
        assert frame.stamp is not None
        start, length = frame.stamp
        if self._origin is None:
            self._origin = start if self._rebased else 0.0
        tick = round((start - self._origin) * self._tick_rate)
        if self._last_tick >= 0 and (excess := tick - self._last_tick - self._longest_gap) > 0:
            self._origin += excess / self._tick_rate
            tick -= excess
        self._last_tick = max(tick, self._last_tick + 1)
        return self._last_tick, min(max(round(length * self._tick_rate), 1), self._longest_gap)

    def _key_is_due(self, tick: int, duration: int) -> bool:
        """By the clock, as a count of frames means nothing at a variable rate."""
        if self._last_key is not None and tick + duration - self._last_key <= self._key_ticks:
            return False
        self._last_key = tick
        return True

    def _mux(self, packets: Iterable[av.Packet]) -> None:
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts or 0, 0)  # encoders do not pass it on
            self._store(packet)

    def _store(self, packet: av.Packet) -> None:
        self.container.mux(packet)

    @cached_property
    def _no_chroma(self) -> Array:
        stored = self._stored
        step = 2 if stored.chroma == "420" else 1
        return np.full((-(-stored.height // step), -(-stored.width // step)), 128, np.uint8)

    def _to_stored(self, planes: Planes) -> av.VideoFrame:
        format, stored = self._track.format, self._stored
        if format.layout.white is None:
            is_deep = stored.bits > 8
            planes = (
                stretch(planes[0], self._track.shown_range, np.uint16 if is_deep else np.uint8),
            )
            format = replace(format, bits=16 if is_deep else 8)
        if format.space == "grey" and stored.space == "yuv" and stored.bits == 8:
            planes, format = (planes[0], self._no_chroma, self._no_chroma), stored
        picture = _wrap(planes, format)
        if (format.pixel_format, _range(format)) == (stored.pixel_format, _range(stored)):
            return picture
        picture.color_range = _range(format)
        return self._scaler.reformat(
            picture,
            format=stored.pixel_format,
            dst_colorspace=None if format.space == "yuv" else Colorspace.ITU709,
            dst_color_range=_range(stored),
            interpolation=ACCURATE,
            threads=1,
        )


def _longest_gap(muxer: str, time_base: Fraction) -> int:
    """The most ticks between two frames that the container can hold. An outage may be longer."""
    if muxer == "avi":
        return AVI_SKIPPED_FRAMES
    if muxer in ("mp4", "mov", "mpegts"):
        return max(int(MPEG_GAP_SECONDS / time_base), 1)
    return sys.maxsize


def _options(codec: str, track: Track, stored: PictureFormat) -> dict[str, Any]:
    quality = track.quality
    if codec in PRORES:
        return {"profile": "4" if stored.chroma == "444" else "3"}  # 4444, and 422 HQ
    if codec == "libx264":
        return quality.x264_options(still=track.still) | (
            {"tune": "zerolatency"} if track.streaming else {}
        )
    if codec == "libvpx-vp9":
        speed = {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}
        return speed | {"crf": str(round(quality.crf or X264_CRF)), "b": "0"}
    return {"g": "1"}  # a mask that can be sought to any frame


def _range(format: PictureFormat) -> ColorRange:
    return ColorRange.JPEG if format.colour.full_range else ColorRange.MPEG


def _wrap(planes: Planes, format: PictureFormat) -> av.VideoFrame:
    if format.space in ("rgb", "bgr"):
        return av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(planes[0]), format.pixel_format)
    even = not (format.width % 2 or format.height % 2)
    if (
        even
        and not format.alpha
        and all(plane.flags.writeable and plane.strides[1] == plane.itemsize for plane in planes)
    ):
        return av.VideoFrame.from_dlpack(planes, format.pixel_format)
    picture = av.VideoFrame(format.width, format.height, format.pixel_format)
    for view, plane in zip(plane_views(picture), planes, strict=True):
        view[:] = plane
    return picture
