"""The input's latest packets, from which a clip can start in the past."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import islice

from vidrpca.media.packets import Streams, TimedPacket

MOST_BYTES = 1 << 30


class Backlog:
    """Packets are numbered from 0, and keep their numbers."""

    def __init__(self, arriving: deque[TimedPacket]) -> None:
        self._arriving, self._packets = arriving, deque[TimedPacket]()
        self._keys: deque[tuple[int, TimedPacket]] = deque()
        self._first = self._bytes = 0
        self.overflowed = False

    def fill(self) -> None:
        while self._arriving:
            packet = self._arriving.popleft()
            if packet.is_video and packet.is_key:
                self._keys.append((self._first + len(self._packets), packet))
            self._packets.append(packet)
            self._bytes += len(packet.data)

    def key_for(self, time: float) -> tuple[int, TimedPacket] | None:
        """The last key frame up to a time, or else the first that there is."""
        earlier = [key for key in self._keys if key[1].time <= time + 1e-6]
        return earlier[-1] if earlier else next(iter(self._keys), None)

    def start_after(self, streams: Streams) -> float:
        """The time of the first key frame that follows all packets of these streams."""
        last = max((n for n, packet in self.since(0) if packet.streams is streams), default=-1)
        return next((key.time for number, key in self._keys if number > last), math.inf)

    def since(self, number: int) -> Iterator[tuple[int, TimedPacket]]:
        start = max(number, self._first)
        return enumerate(islice(self._packets, start - self._first, None), start)

    def forget(self, time: float) -> None:
        """Keep what a clip from this time on needs. Sound may be stored ahead of its picture."""
        number, key = self.key_for(time) or (self._first, None)
        while self._packets:
            packet = self._packets[0]
            is_needed = self._first >= number or bool(
                key and not packet.is_video and packet.time >= key.time
            )
            if is_needed and self._bytes <= MOST_BYTES:
                break
            self.overflowed |= is_needed
            self._first += 1
            self._bytes -= len(self._packets.popleft().data)
        while self._keys and self._keys[0][0] < self._first:
            self._keys.popleft()
