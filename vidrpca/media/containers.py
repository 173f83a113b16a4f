"""Opens video containers safely, and says why one cannot be opened."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from vidrpca.errors import VidrpcaError
from vidrpca.media.options import DEFAULT_FPS
from vidrpca.media.pictures import check_size

TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}
"""FFmpeg draws these text files as video."""
PLAYLIST_MARKS = (b"#EXTM3U", b"ffconcat", b"v=0", b"<?xml", b"<MPD", b"[playlist]")
MP4_BOXES = (b"ftyp", b"mdat", b"moov", b"wide", b"free")
MATROSKA_MARK = b"\x1a\x45\xdf\xa3"
READ_SIZE = 1 << 18
GIVE_UP_AFTER = 1000
"""Demuxer errors in a row."""


def open_container(target: str | BinaryIO, **options: Any) -> InputContainer:
    """`av.open` for reading. Recorders write tags in any encoding, which PyAV 18 must be told."""
    if int(av.__version__.partition(".")[0]) < 19:
        options["metadata_errors"] = "replace"
    container: InputContainer = av.open(target, "r", **options)
    return container


def open_stream(file: BinaryIO) -> InputContainer:
    """A container that reads this file object and can open nothing else, whatever it holds."""
    return open_container(
        file, container_options={"protocol_whitelist": "none"}, buffer_size=READ_SIZE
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
        raise VidrpcaError(f"{path}: {_diagnose(head)}") from error


def _diagnose(head: bytes) -> str:
    if head[4:8] in MP4_BOXES:
        return "the MP4's index (moov) is missing or damaged, as in a truncated recording"
    if head.startswith((MATROSKA_MARK, b"RIFF", b"GIF8")):
        return "the file's header is truncated or damaged"
    return "not a video, or damaged beyond recognition"


def video_stream(name: str, container: InputContainer) -> av.VideoStream:
    """The main video stream: the largest that is not cover art."""
    if container.format.name in TEXT_FORMATS:
        raise VidrpcaError(f"{name}: not a video but text")
    videos = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not videos:
        raise VidrpcaError(f"{name}: there is no video stream in it")
    decodable = [stream for stream in videos if stream.codec_context is not None]
    if not decodable:
        raise VidrpcaError(f"{name}: its video codec is unknown or unsupported")
    stream = max(decodable, key=lambda stream: stream.width * stream.height)
    check_size(name, stream.width, stream.height)
    return stream


def has_timestamps(container: InputContainer) -> bool:
    """Raw streams and multipart JPEG have none, although FFmpeg may make some up."""
    return Flags.no_timestamps not in _flags(container) and container.format.name != "mpjpeg"


def has_loose_clock(container: InputContainer) -> bool:
    """Whether timestamps may start anywhere and jump, as in MPEG-TS, or are missing."""
    return bool(_flags(container) & (Flags.ts_discont | Flags.no_timestamps))


def counts_frames(container: InputContainer) -> bool:
    """AVI stores only the order of decoding; FFmpeg's presentation times are guesses."""
    return container.format.name == "avi"


def _flags(container: InputContainer) -> Flags:
    known = Flags.ts_discont | Flags.no_timestamps
    return Flags(container.format.flags & cast(int, known.value))


def as_fraction(ratio: Any) -> Fraction:
    """One of PyAV's ratios, whose type depends on its version; 0 for one that is not set."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def frame_rate(stream: av.VideoStream, timed: bool) -> Fraction:
    """The mean rate misleads on raw streams, and the guessed one on a variable rate."""
    rates = [stream.average_rate, stream.guessed_rate]
    for rate in rates if timed else reversed(rates):
        if rate and 0.001 <= rate <= 10_000:
            return as_fraction(rate).limit_denominator(1001)
    return Fraction(DEFAULT_FPS)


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
        except (av.FFmpegError, OSError):
            failures += 1
            yield None
