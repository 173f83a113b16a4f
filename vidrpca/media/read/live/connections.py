"""Opens a live source, and says as far as it can whether it is a camera or a recording."""

import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import av
from av.container import InputContainer

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.options import ReadOptions
from vidrpca.media.addresses import PIPE, SCHEMES, is_address, redact, split_address
from vidrpca.media.read.video.containers import (
    GIVE_UP_AFTER,
    open_stream,
    read_packets,
    stated_seconds,
    video_stream,
)

if TYPE_CHECKING:
    from vidrpca.media.read.live.hls import Playlist
    from vidrpca.media.read.live.web import Client

QUICK_START = {"analyzeduration": "1000000"}
PROTOCOLS = {"protocol_whitelist": "httpproxy,tcp,tls,udp,rtp,rtmp,rtmps"}
RTSP_OPTIONS = {"rtsp_flags": "prefer_tcp"}  # UDP loses packets in the bursts that key frames make
TLS_PORTS = {"rtsps": 322, "rtmps": 443}
PLAYLIST_MARK = b"#EXTM3U"
ESCAPES = "write % @ / ? # in a password as %25 %40 %2F %3F %23"

Kind = Literal["camera", "recording", "unknown"]
"""A camera is connected again when it ends. A web server's answer may be either."""


@dataclass
class Connection:
    """It is closed by whoever reads its last packet."""

    container: InputContainer
    stream: av.VideoStream
    kind: Kind
    patient: bool
    """Whether the source can be kept waiting, so that no frame need be dropped."""
    seconds: float
    """Its stated length, or 0."""
    began: float
    """When it was asked for, on the monotonic clock."""
    file: Any = None
    continues: bool = False
    """Whether its timestamps follow on from those of the connection before."""
    packets: Iterator[av.Packet | None] = field(init=False)

    def __post_init__(self) -> None:
        self.packets = read_packets(self.container, GIVE_UP_AFTER if self.file else 1)

    @cached_property
    def opening(self) -> tuple[int | None, bytes] | None:
        """The first video packet. A recording starts with the same one every time."""
        self.packets, ahead = tee(self.packets)
        video = (p for p in ahead if p is not None and p.stream_index == self.stream.index)
        return next(((packet.pts, bytes(packet)) for packet in video), None)

    @property
    def broken(self) -> bool:
        """Whether a download failed before its end."""
        return getattr(self.file, "broken", False)

    def close(self) -> None:
        self.container.close()
        if self.file:
            self.file.close()


def describe(address: str) -> str:
    """A live source's name in messages."""
    return "standard input" if address == PIPE else redact(address)


class Connector:
    """Connects to one source, as often as it is asked to."""

    def __init__(
        self, address: str, options: ReadOptions, closed: threading.Event, *, sound: bool = False
    ) -> None:
        self._media = {"allowed_media_types": "video+audio" if sound else "video"}
        self._address, self._options, self._closed = address, options, closed
        self._name = describe(address)
        self._client: Client | None = None
        self.playlist: Playlist | None = None

    def connect(self) -> Connection:
        self._began, timeout = time.monotonic(), self._options.timeout
        try:
            if is_address(self._address):
                return self._open_address()
            if self._address != PIPE and Path(self._address).is_char_device():
                return self._open_camera()
            return self._open_pipe()
        except (av.FFmpegError, OSError) as error:
            # RTSP reports a timeout as invalid data, so the clock decides.
            if is_address(self._address) and time.monotonic() - self._began >= timeout:
                cause = f"timed out after {timeout:g} s"
            elif isinstance(error, av.error.InvalidDataError | EOFError):
                cause = "empty, or not a video stream"
            else:
                cause = self._why_untrusted() or f"cannot be opened: {error.strerror}"
        raise VidrpcaError(f"{self._name}: {cause}")  # unchained: FFmpeg's quotes the password

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _open_address(self) -> Connection:
        scheme, rest = self._address.split("://", 1)
        if (scheme := scheme.lower()) not in SCHEMES:
            raise VidrpcaError(f"{self._name}: an address must start with {', '.join(SCHEMES)}")
        if not _has_host(self._address):
            raise VidrpcaError(f"{self._name}: no valid host and port in it; {ESCAPES}")
        if scheme.startswith("http"):
            from vidrpca.media.read.live.web import FetchError

            try:
                return self._open_web()
            except FetchError as error:
                raise VidrpcaError(f"{self._name}: {error}") from None
        options = PROTOCOLS | QUICK_START
        if scheme.startswith("rtsp"):  # either may redirect to the other
            options |= RTSP_OPTIONS | self._media | self._tls_options()
        elif scheme in TLS_PORTS:
            options |= self._tls_options()
        container = av.open(
            f"{scheme}://{rest}", "r", container_options=options, timeout=self._options.timeout
        )
        return self._connection(container, "recording" if container.duration else "camera")

    def _open_web(self) -> Connection:
        from vidrpca.media.read.live.web import Client, RemoteFile

        self._client = self._client or Client(self._address, self._options)
        if self.playlist is None:
            file: Any = RemoteFile(self._client)
            if not file.head.removeprefix(b"\xef\xbb\xbf").startswith(PLAYLIST_MARK):
                return self._open_response(file)
            from vidrpca.media.read.live.hls import Playlist

            file.close()
            self.playlist = Playlist(self._client, self._closed)
        file = self.playlist.open()
        connection = self._connection(open_stream(file, **QUICK_START), "camera", file)
        connection.patient, connection.continues = True, file.continues
        connection.seconds = self.playlist.seconds
        return connection

    def _open_response(self, file: Any) -> Connection:
        container = open_stream(file, "mpjpeg" if file.is_multipart else None, **QUICK_START)
        kind: Kind = "unknown"
        # A camera may state any length, so that proves nothing.
        if file.is_multipart or (container.format.name == "mpjpeg" and not file.has_length):
            kind = "camera"
        elif file.seekable() or (container.duration and not _is_fragmented(container)):
            kind = "recording"
        connection = self._connection(container, kind, file)
        connection.patient |= kind == "unknown" and file.has_length
        return connection

    def _open_camera(self) -> Connection:
        if sys.platform != "linux":
            raise VidrpcaError(f"{self._name}: camera devices work on Linux only; pipe it in")
        device = str(Path(self._address).absolute())
        container = av.open(device, "r", format="v4l2", timeout=self._options.timeout)
        return self._connection(container, "camera")

    def _open_pipe(self) -> Connection:
        piped = self._address == PIPE
        # Unbuffered, so that a read gives what has come and holds no lock at exit.
        file = open(0 if piped else self._address, "rb", 0, closefd=not piped)  # noqa: SIM115
        if file.isatty():
            raise VidrpcaError("standard input is a terminal: pipe a video into it")
        return self._connection(open_stream(file), "recording", file)

    def _connection(self, container: InputContainer, kind: Kind, file: Any = None) -> Connection:
        try:
            stream = video_stream(self._name, container, self._options.stream)
        except VidrpcaError:
            container.close()
            raise
        is_recording = kind == "recording"
        seconds = stated_seconds(container) * is_recording
        return Connection(container, stream, kind, is_recording, seconds, self._began, file)

    def _tls_options(self) -> dict[str, str]:
        from vidrpca.media.read.live.certificates import ca_bundle

        bundle = ca_bundle(self._options)
        return {"tls_verify": "1", "ca_file": bundle} if bundle else {"tls_verify": "0"}

    def _why_untrusted(self) -> str | None:
        from vidrpca.media.read.live.certificates import ca_bundle, why_untrusted

        parts = split_address(self._address if is_address(self._address) else "")
        if parts.scheme not in TLS_PORTS or not (bundle := ca_bundle(self._options)):
            return None
        port = parts.port or TLS_PORTS[parts.scheme]
        return why_untrusted(parts.hostname or "", port, bundle, self._options.timeout)


def _has_host(address: str) -> bool:
    try:
        parts = split_address(address)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_fragmented(container: InputContainer) -> bool:
    """FFmpeg gives such an MP4 the duration of the fragments that it has read so far."""
    return "mp4" in container.format.name and not any(s.frames for s in container.streams)
