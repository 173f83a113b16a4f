"""Receives a live source's packets on a thread of its own, and connects again after a loss."""

import queue
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
from av.container import InputContainer

from vidrpca.errors import VidrpcaError
from vidrpca.media.addresses import PIPE, SCHEMES, is_address, redact
from vidrpca.media.containers import (
    GIVE_UP_AFTER,
    open_container,
    open_stream,
    read_packets,
    video_stream,
)

NETWORK_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,udp,rtp,rtmp,rtmps,crypto",
    "rtsp_flags": "prefer_tcp",  # UDP loses packets in the bursts that key frames make
    "allowed_media_types": "video",
    "analyzeduration": "1000000",
}
BACKLOG_BYTES = 32 << 20
BACKLOG_PACKETS = 1000
PATIENT_BACKLOG_PACKETS = 16
RETRY_SECONDS = (0.25, 0.5, 1.0, 2.0)
"""The waits between attempts to connect again; the last repeats for as long as it takes."""
POLL_SECONDS = 0.05


@dataclass
class Connection:
    """It is closed by whoever reads its last packet."""

    container: InputContainer
    stream: av.VideoStream
    endless: bool
    """A camera, which waits for nobody, as against a pipe or a file on a server."""
    file: BinaryIO | None = None

    def close(self) -> None:
        self.container.close()
        if self.file:
            self.file.close()


class Arrival(NamedTuple):
    """A packet, or None for a failed read, and when it came on the monotonic clock."""

    packet: av.Packet | None
    time: float


class Hangup:
    """The end of a connection's packets."""


def describe(address: str) -> str:
    """A live source's name in messages."""
    return "standard input" if address == PIPE else redact(address)


class Feed:
    """Gives a `Connection`, its `Arrival`s and a `Hangup`, then the same again if it is endless.

    Packets wait here still compressed, so a backlog costs little memory.
    """

    def __init__(self, address: str, timeout: float, stop: threading.Event) -> None:
        self._address, self._timeout, self._stop = address, timeout, stop
        self._name = describe(address)
        self._closed = threading.Event()
        self._queue: queue.SimpleQueue[Connection | Arrival | Hangup | BaseException]
        self._queue = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0
        self.dropped = 0
        """Packets for which there was no room."""
        threading.Thread(target=self._run, name="vidrpca-feed", daemon=True).start()

    def next(self) -> Connection | Arrival | Hangup | None:
        """Waits for the next item; None once the feed is stopped or closed."""
        while not (self._stop.is_set() or self._closed.is_set()):
            try:
                item = self._queue.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(item, BaseException):
                raise item
            if isinstance(item, Arrival) and item.packet:
                self._bytes_out += item.packet.size
            return item
        return None

    def close(self) -> None:
        """The thread may be inside a read; it ends when that does."""
        self._closed.set()

    def _run(self) -> None:
        try:
            connection: Connection | None = self._connect()
            endless = bool(connection and connection.endless)
            while connection:
                connection.endless = endless
                self._queue.put(connection)
                self._receive(connection)
                if self._closed.is_set():
                    return connection.close()
                self._queue.put(Hangup())
                connection = self._reconnect() if endless else None
        except BaseException as error:
            self._queue.put(error)

    def _receive(self, connection: Connection) -> None:
        needs_key = connection.endless
        started = False
        for packet in read_packets(connection.container, GIVE_UP_AFTER if connection.file else 1):
            if self._closed.is_set():
                return
            if not connection.endless:
                self._wait_for_room()
            elif packet is None or packet.stream_index != connection.stream.index:
                continue
            else:
                needs_key = self._is_full() or (needs_key and not packet.is_keyframe)
                if needs_key:
                    self.dropped += started
                    continue
            started = True
            self._bytes_in += packet.size if packet else 0
            self._queue.put(Arrival(packet, time.monotonic()))

    def _is_full(self, packets: int = BACKLOG_PACKETS) -> bool:
        return self._queue.qsize() >= packets or self._bytes_in - self._bytes_out > BACKLOG_BYTES

    def _wait_for_room(self) -> None:
        while self._is_full(PATIENT_BACKLOG_PACKETS) and not self._closed.wait(0.002):
            pass

    def _reconnect(self) -> Connection | None:
        attempt = 0
        while not self._closed.wait(RETRY_SECONDS[min(attempt, len(RETRY_SECONDS) - 1)]):
            try:
                return self._connect()
            except VidrpcaError:
                attempt += 1
        return None

    def _connect(self) -> Connection:
        began = time.monotonic()
        try:
            if is_address(self._address):
                return self._open_address()
            if self._address != PIPE and Path(self._address).is_char_device():
                return self._open_camera()
            return self._open_pipe()
        except (av.FFmpegError, OSError) as error:
            # RTSP reports a timeout as invalid data, so the clock decides.
            if is_address(self._address) and time.monotonic() - began >= self._timeout:
                cause = f"timed out after {self._timeout:g} s"
            elif isinstance(error, av.error.InvalidDataError | EOFError):
                cause = "empty, or not a video stream"
            else:
                cause = f"cannot be opened: {error.strerror}"
        raise VidrpcaError(f"{self._name}: {cause}")  # unchained: FFmpeg's quotes the password

    def _open_address(self) -> Connection:
        scheme, rest = self._address.split("://", 1)
        if scheme.lower() not in SCHEMES:
            raise VidrpcaError(f"{self._name}: an address must start with {', '.join(SCHEMES)}")
        container = open_container(
            f"{scheme.lower()}://{rest}", container_options=NETWORK_OPTIONS, timeout=self._timeout
        )
        has_length = container.duration or (container.format.name != "hls" and container.size)
        return self._connection(container, endless=not has_length)

    def _open_camera(self) -> Connection:
        if sys.platform != "linux":
            raise VidrpcaError(f"{self._name}: camera devices work on Linux only; pipe it in")
        device = str(Path(self._address).absolute())
        container = open_container(device, format="v4l2", timeout=self._timeout)
        return self._connection(container, endless=True)

    def _open_pipe(self) -> Connection:
        piped = self._address == PIPE
        # Unbuffered, so that a read gives what has come and holds no lock at exit.
        file = open(0 if piped else self._address, "rb", 0, closefd=not piped)  # noqa: SIM115
        if file.isatty():
            raise VidrpcaError("standard input is a terminal: pipe a video into it")
        return self._connection(open_stream(file), endless=False, file=file)

    def _connection(
        self, container: InputContainer, endless: bool, file: BinaryIO | None = None
    ) -> Connection:
        try:
            return Connection(container, video_stream(self._name, container), endless, file)
        except VidrpcaError:
            container.close()
            raise
