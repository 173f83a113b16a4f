"""Receives a live source's packets on a thread of its own, and connects again after a loss."""

import math
import queue
import threading
import time
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import av

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.options import DEFAULT_FPS, ReadOptions
from vidrpca.media.read.live.connections import Connection, Connector

BACKLOG_BYTES = 32 << 20
BACKLOG_PACKETS = 1000
PATIENT_BACKLOG_PACKETS = 16
RETRY_SECONDS = (0.25, 0.5, 1.0, 2.0)
"""The waits between attempts to connect again; the last repeats for as long as it takes."""
POLL_SECONDS = 0.05
AHEAD_FACTOR, AHEAD_SECONDS = 2, 1.0
"""Video that comes this much faster than it plays, and this far ahead, is not being filmed now."""
LONGEST_STEP = 10.0
"""Seconds between two packets, beyond which their clock has jumped."""


class Arrival(NamedTuple):
    """A packet, or None for a failed read, and when it came on the monotonic clock."""

    packet: av.Packet | None
    time: float


class Hangup:
    """The end of a connection's packets."""


class Outage:
    """The source has gone, and is being waited for."""


Item = Connection | Arrival | Hangup | Outage


class Feed:
    """Gives a `Connection`, its `Arrival`s and a `Hangup`, and the same again while there is more.

    Packets wait here still compressed, so a backlog costs little memory.
    """

    def __init__(
        self, address: str, options: ReadOptions, stop: threading.Event, *, sound: bool = False
    ) -> None:
        self._stop, self._closed, self._sound = stop, threading.Event(), sound
        self._connector = Connector(address, options, self._closed, sound=sound)
        self._queue: queue.SimpleQueue[Item | BaseException | None] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0
        self.dropped = 0
        """Packets for which there was no room."""
        self.complete = False
        """Whether the source came to an end of its own."""
        threading.Thread(target=self._run, name="vidrpca-feed", daemon=True).start()

    @property
    def has_gaps(self) -> bool:
        """Whether segments of a playlist were missed."""
        return bool(self._connector.playlist and self._connector.playlist.has_gaps)

    def next(self) -> Item | None:
        """Waits for the next item; None at the end, and once the feed is stopped or closed."""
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
            connection: Connection | None = self._connector.connect()
            while connection:
                opening = connection.opening if connection.kind == "unknown" else None
                self._queue.put(connection)
                is_ahead = self._receive(connection)
                if self._closed.is_set():
                    return connection.close()
                is_over = self._is_over(connection)
                connection.patient = True  # all that is left of it has come
                self._queue.put(Hangup())
                connection = None if is_over else self._reconnect(opening, is_ahead)
            self.complete = True
            self._queue.put(None)
        except BaseException as error:
            self._queue.put(error)
        finally:
            self._connector.close()

    def _is_over(self, connection: Connection) -> bool:
        if self._connector.playlist:
            return self._connector.playlist.finished
        is_whole = connection.kind == "unknown" and connection.file.has_length
        return connection.kind == "recording" or (is_whole and not connection.broken)

    def _receive(self, connection: Connection) -> bool:
        """Returns whether the video came faster than a camera could send it."""
        is_paced = connection.kind == "unknown" and not connection.patient
        pace = _Pace(connection.began)
        room = PATIENT_BACKLOG_PACKETS if connection.patient else BACKLOG_PACKETS
        needs_key, started, is_ahead = not connection.patient, False, False
        for packet in connection.packets:
            if self._closed.is_set():
                break
            is_video = packet is not None and packet.stream_index == connection.stream.index
            if connection.kind == "unknown" and packet is not None and is_video:
                is_ahead = pace.is_ahead(packet)
                connection.patient = is_ahead or not is_paced
            if connection.patient:
                pace.began += self._wait_for_room(room)
            elif packet is None or not is_video:
                if packet is None or needs_key or not self._sound or self._is_full(room):
                    continue
            else:
                needs_key = self._is_full(room) or (needs_key and not packet.is_keyframe)
                if needs_key:
                    self.dropped += started
                    continue
            started = True
            self._bytes_in += packet.size if packet else 0
            self._queue.put(Arrival(packet, time.monotonic()))
        return is_ahead

    def _is_full(self, packets: int) -> bool:
        return self._queue.qsize() >= packets or self._bytes_in - self._bytes_out > BACKLOG_BYTES

    def _wait_for_room(self, packets: int) -> float:
        """Returns the seconds that it took."""
        began = time.monotonic()
        while self._is_full(packets) and not self._closed.wait(0.002):
            pass
        return time.monotonic() - began

    def _reconnect(self, opening: object, was_ahead: bool) -> Connection | None:
        """None if it proves a recording. `opening` is given where that is still in doubt."""
        for attempt in count():
            if attempt == (opening is not None):  # one in doubt is first tried without a word
                self._queue.put(Outage())
            if self._closed.wait(RETRY_SECONDS[min(attempt, len(RETRY_SECONDS) - 1)]):
                break
            with suppress(VidrpcaError):
                connection = self._connector.connect()
                if opening is not None and connection.opening == opening:
                    connection.close()
                    break
                connection.kind = "camera"
                connection.patient = self._connector.playlist is not None
                return connection
            playlist = self._connector.playlist
            if (opening is not None and was_ahead) or (playlist and playlist.finished):
                break
        return None


class _Pace:
    """Compares the video that has come with the time that was spent waiting for it."""

    def __init__(self, began: float) -> None:
        self.began = began
        self._seconds, self._last = 0.0, math.inf

    def is_ahead(self, packet: av.Packet) -> bool:
        now = math.nan if packet.dts is None else packet.dts * float(packet.time_base or 0)
        step, self._last = now - self._last, now
        self._seconds += step if 0 < step <= LONGEST_STEP else 1 / DEFAULT_FPS
        return self._seconds > AHEAD_FACTOR * (time.monotonic() - self.began) + AHEAD_SECONDS
