"""Decodes a video's key frames, and the frames between them only around a change."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import av

from vidrpca.media.packets import Streams
from vidrpca.media.read.video.decoding import decode

SHORTEST, LONGEST = 0.45, 5.0
"""Seconds. Nearer key frames are passed over, and the frames between farther ones are decoded."""
BEFORE = 2
"""Groups that are decoded before a key frame that differs: the one in which the change came, and
one more, for an object that was still too faint at the key frame before."""


@dataclass
class _Group:
    """A key frame's packet, and those up to the next."""

    packets: list[av.Packet]
    number: int
    """Of its first picture that can be decoded without earlier packets."""
    is_optional: bool
    key: av.VideoFrame | None = None
    """Decoded, while the rest may be left out."""


class Skimmer:
    def __init__(self, stream: av.VideoStream, fps: float) -> None:
        self.has_changed: Callable[[av.VideoFrame], bool] | None = None
        """Is given each key frame in turn. Until it is set, everything is decoded."""
        self._stream, self._fps = stream, fps
        self._keys = Streams.of(stream, None, is_timed=True).video.codec_context
        self.skipped = 0
        """The frames that were left out just before the picture given last."""

    def pictures(
        self,
        packets: Iterable[av.Packet],
        decoded: Callable[[Iterable[av.Packet]], Iterator[av.VideoFrame]],
    ) -> Iterator[av.VideoFrame]:
        """`decoded` runs the stream's own decoder over some packets, and drains it."""
        following = 0

        def resumed(groups: Iterator[_Group]) -> Iterator[av.Packet]:
            nonlocal following
            for place, group in enumerate(groups):
                if not place:
                    if following:
                        self._stream.codec_context.flush_buffers()
                        self.skipped = max(group.number - following, 0)
                    following = group.number
                yield from group.packets

        for is_whole, groups in groupby(self._judged(packets), lambda group: group.key is None):
            if is_whole:
                for picture in decoded(resumed(groups)):
                    yield picture
                    self.skipped, following = 0, following + 1
                continue
            for group in groups:
                assert group.key is not None
                self.skipped, following = max(group.number - following, 0), group.number + 1
                yield group.key

    def _judged(self, packets: Iterable[av.Packet]) -> Iterator[_Group]:
        undecided: deque[_Group] = deque()
        for group in self._groups(packets):
            group.key = self._quiet_key(group.packets[0])
            undecided.append(group)
            if group.key is not None and group.is_optional:
                if len(undecided) > BEFORE:
                    yield undecided.popleft()
            else:
                yield from _whole(undecided)
        yield from _whole(undecided)  # no key frame tells what the end holds

    def _quiet_key(self, packet: av.Packet) -> av.VideoFrame | None:
        """Its picture, if that is a whole key frame in which nothing has changed."""
        if self.has_changed is None or not packet.is_keyframe:
            return None
        self._keys.flush_buffers()
        pictures = list(decode(self._keys, [packet], threads=1))  # the other decoder counts damage
        if len(pictures) != 1 or pictures[0].is_corrupt or self.has_changed(pictures[0]):
            return None
        return pictures[0]

    def _groups(self, packets: Iterable[av.Packet]) -> Iterator[_Group]:
        group, count = _Group([], 0, is_optional=False), 0
        for packet in packets:
            seconds = len(group.packets) / self._fps
            is_next = packet.is_keyframe and seconds >= SHORTEST
            if is_next or seconds >= LONGEST:
                group.is_optional &= is_next
                yield group
                group = _Group([], count, is_next)
            elif group.packets and (packet.pts or 0) < (group.packets[0].pts or 0):
                group.number += not packet.is_discard  # an open group shows it before its key frame
            group.packets.append(packet)
            group.is_optional &= not packet.is_corrupt
            count += not packet.is_discard
        if group.packets:
            yield group


def _whole(groups: deque[_Group]) -> Iterator[_Group]:
    while groups:
        groups[0].key = None
        yield groups.popleft()
