"""The look ahead in a video file: a few frames over a long span, for the least decoding."""

import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

import av

from vidrpca.media.read.source import spread
from vidrpca.media.read.video.cursor import Cursor
from vidrpca.media.read.video.decoding import decode

ENOUGH_KEYS = 1 / 3
"""Key frames alone will do if they fall into this share of the span's parts."""
WHOLE_GROUPS, LEAST_OPENING = 1.5, 0.2
"""With fewer, but well spread, key frames, about so many groups' worth of frames are decoded."""


class _Entry(NamedTuple):
    """A packet in the span; `place` counts packets in decoding order."""

    time: float
    place: int
    group: int
    """The place of the key frame that it depends on."""


def sample_ahead(
    cursor: Cursor, start: float, end: float, count: int, threads: int
) -> Iterator[tuple[float, av.VideoFrame]]:
    """At most `count` times and pictures from `start` until `end`, in no set order."""
    mark = cursor.seek_point(start)
    entries = sorted(e for e in _scan(cursor.timed_packets(mark), end) if e.time >= start)
    if not entries or count < 1:
        return
    wanted = {entry.place: entry for entry in _choose(entries, count)}
    packets = cursor.video_packets(mark)
    decoder = cursor.stream.codec_context
    for picture in decode(decoder, _needed(decoder, packets, wanted), threads):
        if picture.pts in wanted and not picture.is_corrupt:
            yield wanted.pop(picture.pts).time, picture


def _scan(packets: Iterable[tuple[float, av.Packet]], end: float) -> Iterator[_Entry]:
    group = 0
    for place, (time, packet) in enumerate(takewhile(lambda item: item[0] < end, packets)):
        if packet.is_keyframe:
            group = place
        if not packet.is_discard:
            yield _Entry(time, place, group)


def _choose(entries: list[_Entry], count: int) -> list[_Entry]:
    """One key frame in each part of the span that has any, or else frames between them too."""
    first, span = entries[0].time, entries[-1].time - entries[0].time
    keys: dict[int, _Entry] = {}
    for entry in entries:
        if entry.place == entry.group:
            keys.setdefault(int((entry.time - first) / (span or 1) * (count - 1)), entry)
    parts = min(count, len(entries))
    edges = [-1, *keys, count]
    widest_gap = max(b - a for a, b in pairwise(edges))
    if len(keys) >= ENOUGH_KEYS * parts and widest_gap <= max(count / 4, 2):
        return list(keys.values())
    if widest_gap <= count / 3:
        entries = _openings(entries, max(WHOLE_GROUPS / len(keys), LEAST_OPENING))
    anchors = _anchors(entries)
    pool = anchors if len(anchors) >= count else entries
    times = [entry.time for entry in pool]
    picks = (bisect.bisect_left(times, entries[i].time) for i in spread(len(entries), count))
    return [pool[min(pick, len(pool) - 1)] for pick in picks]


def _openings(entries: list[_Entry], share: float) -> list[_Entry]:
    """The first part of each key frame's group, which can be decoded without the rest."""
    sizes = Counter(entry.group for entry in entries)
    starts = {entry.group: entry.place for entry in sorted(entries, key=lambda e: -e.place)}
    return [e for e in entries if e.place - starts[e.group] < share * sizes[e.group]]


def _anchors(entries: list[_Entry]) -> list[_Entry]:
    """Frames that are decoded before all later ones: I and P frames, which are decoded anyway."""
    anchors: list[_Entry] = []
    for entry in reversed(entries):
        if not anchors or entry.place < anchors[-1].place:
            anchors.append(entry)
    return anchors[::-1]


def _needed(
    decoder: av.VideoCodecContext,
    packets: Iterable[av.Packet],
    wanted: dict[int, _Entry],
) -> Iterator[av.Packet]:
    """Each group's packets up to its last wanted one, less those that nothing refers to."""
    last_wanted = {entry.group: place for place, entry in sorted(wanted.items())}
    places, final = set(wanted), max(wanted)
    group = 0
    for place, packet in enumerate(packets):
        if place > final:
            return
        if packet.is_keyframe:
            group = place
        if place <= last_wanted.get(group, -1):
            decoder.skip_frame = "DEFAULT" if place in places else "NONREF"
            packet.pts = place  # comes back on the picture
            yield packet
