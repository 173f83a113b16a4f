"""Opens video containers safely, and says why one cannot be opened."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any, BinaryIO, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from vidrpca.core.errors import VidrpcaError, check_memory
from vidrpca.core.options import DEFAULT_FPS
from vidrpca.media.formats import check_size
from vidrpca.media.read.source import EXPORT, VIDEO_NAME, as_rate, check_choice
from vidrpca.media.read.video.timeline import agree

TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
"""FFmpeg draws these text files as video."""
GUESSED_FORMATS = {"cdg"}
"""They have no signature, and FFmpeg takes files that are mostly zeros for them."""
PLAYLIST_MARKS = (b"#EXTM3U", b"ffconcat", b"v=0", b"<?xml", b"<MPD", b"[playlist]")
MP4_BOXES = (b"ftyp", b"mdat", b"moov", b"wide", b"free")
MATROSKA_MARK = b"\x1a\x45\xdf\xa3"
FIRST_YEAR = 1990
READ_SIZE = 1 << 18
GIVE_UP_AFTER = 1000
"""Demuxer errors in a row."""


def open_stream(file: BinaryIO, format: str | None = None, **options: str) -> InputContainer:
    """A container that reads this file object and can open nothing else, whatever it holds."""
    return av.open(
        file,
        "r",
        format=format,
        container_options={"protocol_whitelist": "none"} | options,
        buffer_size=READ_SIZE,
    )


def open_file(path: Path, file: BinaryIO) -> InputContainer:
    """Like `open_stream`, from the file's start, with the cause of a failure named."""
    file.seek(0)
    head = file.read(64)
    if not head:
        raise VidrpcaError(f"{path}: the file is empty")
    if head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(PLAYLIST_MARKS):
        raise VidrpcaError(f"{path}: not a video but a playlist or other text; name the video")
    file.seek(0)
    try:
        return open_stream(file)
    except (av.FFmpegError, OSError) as error:
        raise VidrpcaError(f"{path}: {_diagnose(path, head)}") from error


def _diagnose(path: Path, head: bytes) -> str:
    """Only a file that claims to be a video is called damaged."""
    named_otherwise = bool(path.suffix) and not VIDEO_NAME.fullmatch(path.name)
    if head[4:8] in MP4_BOXES and not (named_otherwise and b"mif1" in head):  # HEIF has no moov
        return "the MP4's index (moov) is missing or damaged, as in a truncated recording"
    if head.startswith((MATROSKA_MARK, b"GIF8")) or head[8:12] == b"AVI ":
        return "the file's header is truncated or damaged"
    if named_otherwise:
        return f"not a video in a format that vidrpca reads ({path.suffix}); {EXPORT}"
    return f"not a video in a format that vidrpca reads, or its start is lost; {EXPORT}"


def video_streams(name: str, container: InputContainer) -> list[av.VideoStream]:
    """All but cover art. There is at least one."""
    if container.format.name in TEXT_FORMATS:
        raise VidrpcaError(f"{name}: not a video but text")
    if container.format.name in GUESSED_FORMATS:
        raise VidrpcaError(f"{name}: not a video in a format that vidrpca reads; {EXPORT}")
    videos = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not videos:
        raise VidrpcaError(f"{name}: there is no video stream in it")
    return videos


def video_stream(name: str, container: InputContainer, choice: int | None) -> av.VideoStream:
    """The video stream with this number, or by default the largest."""
    videos = video_streams(name, container)
    check_choice(name, "stream", choice, len(videos))
    stream = max(videos, key=pixels) if choice is None else videos[choice]
    if stream.codec_context is None:
        raise VidrpcaError(f"{name}: its video codec is unknown or unsupported; {EXPORT}")
    check_size(name, stream.codec_context.width, stream.codec_context.height)
    return stream


def pixels(stream: av.VideoStream) -> int:
    """In a frame; -1 if there is no decoder for it."""
    decoder = stream.codec_context
    return -1 if decoder is None else decoder.width * decoder.height


def is_encrypted(packet: av.Packet) -> bool:
    """A decoder would make noise of it."""
    return any(data.data_type == "encryption_info" for data in packet.iter_sidedata())


def why_undecodable(stream: av.VideoStream, first: av.Packet | None) -> str:
    """The cause, for a video that gave no picture."""
    if first is None:
        return "it holds no frames"
    codec = stream.codec_context.name
    if codec == "webp" and b"ANIM" in bytes(first)[:4096]:
        return f"the installed PyAV cannot decode an animated WebP; {EXPORT}"
    return f"no frame can be decoded: its {codec} video is damaged, or of an unsupported variant"


def has_timestamps(container: InputContainer) -> bool:
    """Raw streams and multipart JPEG have none, although FFmpeg may make some up."""
    return Flags.no_timestamps not in _flags(container) and container.format.name != "mpjpeg"


def has_loose_clock(container: InputContainer) -> bool:
    """Whether timestamps may start anywhere and jump, as in MPEG-TS, or are missing."""
    return bool(_flags(container) & (Flags.ts_discont | Flags.no_timestamps))


def is_finished(container: InputContainer, stream: av.VideoStream) -> bool:
    """Whether the header has what a writer puts there last: a count of frames, or a duration."""
    return stream.frames > 0 or ("matroska" in container.format.name and bool(container.duration))


def stated_seconds(container: InputContainer) -> float:
    """0 if there is no duration."""
    return (container.duration or 0) / av.time_base


def creation_time(container: InputContainer) -> datetime | None:
    """Apple's tag has the zone. A device whose clock was never set counts from 1904 or 1970."""
    for tag in "com.apple.quicktime.creationdate", "creation_time":
        with suppress(KeyError, ValueError):
            if (time := datetime.fromisoformat(container.metadata[tag])).year >= FIRST_YEAR:
                return time
    return None


def dav_time(picture: av.VideoFrame) -> datetime | None:
    """FFmpeg makes a DAV's timestamps of its dates, which are local, as if they were UTC."""
    return datetime(1970, 1, 1) + timedelta(seconds=picture.time) if picture.time else None


def counts_frames(container: InputContainer) -> bool:
    """AVI stores only the order of decoding; FFmpeg's presentation times are guesses."""
    return container.format.name == "avi"


def _flags(container: InputContainer) -> Flags:
    known = Flags.ts_discont | Flags.no_timestamps
    return Flags(container.format.flags & cast(int, known.value))


def as_fraction(ratio: Any) -> Fraction:
    """One of PyAV's ratios, whose type depends on its version; 0 for one that is not set."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def frame_rate(stream: av.VideoStream, timed: bool, first: Sequence[av.Packet]) -> Fraction:
    """The stated rate, unless the timestamps of the `first` packets belie it and their durations.

    The mean rate misleads on raw streams, and the guessed one on a variable rate.
    """
    rates = [as_fraction(stream.average_rate), as_fraction(stream.guessed_rate)]
    credible = (rate for rate in (rates if timed else rates[::-1]) if 0.001 <= rate <= 10_000)
    stated = next(credible, Fraction(DEFAULT_FPS)).limit_denominator(1001)
    steps = [b - a for a, b in pairwise(sorted({p.pts for p in first if p.pts is not None}))]
    if not (timed and steps):
        return stated
    step, tick = median_low(steps), as_fraction(stream.time_base)
    if agree(step, median_low(p.duration or 0 for p in first)) or agree(step, 1 / (stated * tick)):
        return stated
    usual = [other for other in steps if agree(step, other)]
    return as_rate(float(len(usual) / (sum(usual) * tick)))


def read_packets(container: InputContainer, attempts: int) -> Iterator[av.Packet | None]:
    """Packets of all streams, and None for each read that failed, until `attempts` in a row do."""
    failures = 0
    while failures < attempts:
        try:
            for packet in container.demux():
                if packet.size:
                    failures = 0
                    yield packet
            return
        except IndexError:  # PyAV's closing flush trips over a stream that appeared midway
            return
        except av.FFmpegError, OSError:
            check_memory()
            failures += 1
            yield None
