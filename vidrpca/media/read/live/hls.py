"""Reads an HLS playlist's segments as one stream, each of them once."""

import io
import threading
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

import m3u8

from vidrpca.media.read.live.web import Client, FetchError, Refused

LIVE_EDGE = 3
"""A live stream is joined this many segments before its end, as RFC 8216 asks."""
PLAYLIST_BYTES, SEGMENT_BYTES = 32 << 20, 1 << 30
STALLED_SEGMENTS = 1.5
"""Target durations that a new segment may take, before the timeout starts to count."""
POLL_SECONDS = 1.0


class Playlist:
    """Remembers its place from one connection to the next."""

    def __init__(self, client: Client, closed: threading.Event) -> None:
        self._client, self._closed = client, closed
        self._next: int | None = None
        """The sequence number of the next segment to fetch."""
        self._key: tuple[str, bytes] | None = None
        self.finished = self.has_gaps = False

    @property
    def seconds(self) -> float:
        """The length of a recording; 0 while the stream goes on."""
        return sum(s.duration or 0 for s in self._list.segments) * self._list.is_endlist

    def open(self) -> SegmentReader:
        self._load(self._client.address)
        if self._list.is_variant:
            best = max(self._list.playlists, key=_quality)
            self._load(urljoin(self._url, best.uri))
        numbers, known = self._numbers(), self._next
        continues = known is not None and numbers.start <= known <= numbers.stop
        if known is not None and known == numbers.stop and not self._list.is_endlist:
            raise FetchError("its playlist has no new segment")
        if not continues:
            is_live = not self._list.is_endlist
            self._next = max(numbers.stop - LIVE_EDGE, numbers.start) if is_live else numbers.start
        self.finished = self._list.is_endlist and self._next == numbers.stop
        return SegmentReader(self._chunks(), continues)

    def _load(self, url: str) -> None:
        text, self._url = self._client.fetch(url, PLAYLIST_BYTES)
        try:
            self._list: Any = m3u8.loads(text.decode("utf-8-sig", "replace"))
        except Exception:  # the parser fails in any way on text that it does not expect
            raise Refused("its playlist is malformed") from None

    def _numbers(self) -> range:
        first = self._list.media_sequence or 0
        return range(first, first + len(self._list.segments))

    def _chunks(self) -> Iterator[bytes]:
        """Ends early where the initialisation section changes, which needs a new demuxer."""
        section = None
        try:
            while place := self._wait():
                number, segment = place
                init = segment.init_section
                wanted = (init.uri, init.byterange) if init else ()
                if section not in (None, wanted):
                    return
                if section is None and init:
                    yield self._fetch(init.uri, init.byterange and _span([init.byterange]))
                section = wanted
                try:
                    data = self._content(number, segment)
                except Refused:
                    data, self.has_gaps = b"", True
                self._next = number + 1
                yield data
        except FetchError:
            self.finished = self._list.is_endlist
            raise

    def _wait(self) -> tuple[int, Any] | None:
        """The next segment, once it is listed."""
        patience = self._client.timeout + STALLED_SEGMENTS * (self._list.target_duration or 0)
        deadline = time.monotonic() + patience
        assert self._next is not None
        while self._next >= (numbers := self._numbers()).stop:
            self.finished = self._list.is_endlist
            restarted = self._next > numbers.stop + 1  # a cache may be one segment behind
            if self.finished or restarted or self._closed.is_set():
                return None
            if time.monotonic() > deadline:
                raise FetchError(f"timed out after {patience:g} s without a new segment")
            self._load(self._url)
            if self._next >= self._numbers().stop and not self._list.is_endlist:
                self._closed.wait(min(POLL_SECONDS, (self._list.target_duration or 1) / 4))
        self.has_gaps |= self._next < numbers.start
        number = max(self._next, numbers.start)
        return number, self._list.segments[number - numbers.start]

    def _content(self, number: int, segment: Any) -> bytes:
        span = None
        if segment.byterange:
            listed = self._list.segments[: number - self._numbers().start + 1]
            span = _span([other.byterange for other in listed if other.byterange])
        data, key = self._fetch(segment.uri, span), segment.key
        if key is None or key.method == "NONE":
            return data
        if key.method != "AES-128":
            raise FetchError(f"its {key.method} encryption cannot be read")
        if self._key is None or self._key[0] != key.uri:
            self._key = key.uri, self._fetch(key.uri, None)
        return _decrypted(data, self._key[1], key.iv or hex(number))

    def _fetch(self, uri: str, span: str | None) -> bytes:
        return self._client.fetch(urljoin(self._url, uri), SEGMENT_BYTES, span)[0]


class SegmentReader(io.RawIOBase):
    """A failure reads as the end, as in a `RemoteFile`."""

    def __init__(self, chunks: Iterator[bytes], continues: bool) -> None:
        """`continues` is whether it starts where the last reader ended."""
        self._chunks, self.continues, self.broken = chunks, continues, False
        self._chunk = io.BytesIO(next(chunks, b""))  # the first failure is the user's to see

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        try:
            while not (data := self._chunk.read(size)):
                self._chunk = io.BytesIO(next(self._chunks))
        except StopIteration:
            pass
        except FetchError:
            self.broken = True
        return data


def _quality(variant: Any) -> tuple[int, int]:
    width, height = variant.stream_info.resolution or (0, 0)
    return width * height, variant.stream_info.bandwidth or 0


def _span(byteranges: list[str]) -> str:
    """The last of some "length@start" as an HTTP range. With no start, one follows the last."""
    end = 0
    for byterange in byteranges:
        length, _, offset = byterange.partition("@")
        start = int(offset or end)
        end = start + int(length)
    return f"{start}-{end - 1}"


def _decrypted(data: bytes, key: bytes, vector: str) -> bytes:
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    try:
        cipher = Cipher(algorithms.AES(key), modes.CBC(int(vector, 16).to_bytes(16)))
    except ValueError, OverflowError:
        raise FetchError("its encryption key is not valid") from None
    plain = cipher.decryptor().update(data)
    return plain[: -plain[-1]] if plain else plain
