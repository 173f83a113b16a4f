"""Passes on the packets that are being decoded, and their sound, with the frames' times."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

import av
from av.container import InputContainer

from vidrpca.media.packets import Streams, TimedPacket
from vidrpca.media.read.video.containers import as_fraction, counts_frames
from vidrpca.media.read.video.cursor import REORDERING
from vidrpca.media.read.video.timeline import Timeline

FARTHEST_SOUND = 30.0
"""Seconds from the picture. Sound that is farther has another clock."""


class Tap:
    """The reader's thread fills the `queues`, and one other thread empties each."""

    def __init__(self, queues: list[deque[TimedPacket]], start: float) -> None:
        self._queues, self._start = queues, start
        self._run: _Run | None = None

    @property
    def time(self) -> float:
        """That of the last picture passed on."""
        return self._run.time if self._run else -math.inf

    def watch(
        self, packets: Iterable[av.Packet | None], container: InputContainer,
        stream: av.VideoStream, tick: Fraction | None,
    ) -> Iterator[av.Packet | None]:  # fmt: skip
        """The same packets. `tick` is the unit of the video's timestamps, if those are used."""
        self._run = run = _Run(container, stream, tick)
        for packet in packets:
            if packet is not None:
                run.waiting.append(packet)
                self._pass_on(run)
            yield packet

    def place(self, timeline: Timeline) -> None:
        """Call it when a picture has been placed. The first of a run ties the two clocks."""
        if self._run and self._run.timeline is None:
            self._run.follow(timeline)
            self._pass_on(self._run)

    def _pass_on(self, run: _Run) -> None:
        while run.timeline and run.waiting:
            if (packet := run.timed(run.waiting.popleft(), run.timeline)) is not None:
                for queue in self._queues:
                    if packet.is_video and packet.is_key and 0 < packet.time <= self._start:
                        queue.clear()
                    queue.append(packet)


class _Run:
    """The packets of one connection, or from one seek."""

    def __init__(self, container: InputContainer, video: av.VideoStream, tick: Fraction | None):
        self._tick, self._by_count = tick, counts_frames(container)
        sounds = [
            s for s in container.streams.audio if s.codec_context and s.codec_context.sample_rate
        ]
        audio = sounds[0] if sounds and tick == as_fraction(video.time_base) else None
        self._video, self._audio = video.index, audio.index if audio else None
        self._audio_tick = float(audio.time_base or 0) if audio else 0.0
        self._depth = video.codec_context.reorder_depth
        is_timed = not self._depth or (tick is not None and not self._by_count)
        self._streams = Streams.of(video, audio, is_timed)
        self.waiting: deque[av.Packet] = deque()
        self.timeline: Timeline | None = None
        self.time, self._decode_time, self._sound_end = -math.inf, -math.inf, math.nan

    def follow(self, frames: Timeline) -> None:
        assert frames.latest is not None
        self._units = (self._tick or 1) / frames.time_base
        self._step = frames.seconds(frames.step)
        self.time = frames.seconds(frames.latest)
        self.timeline = replace(frames, latest=frames.latest - frames.step)

    def timed(self, packet: av.Packet, timeline: Timeline) -> TimedPacket | None:
        if packet.stream_index == self._audio:
            return self._timed_sound(packet, timeline)
        has_begun = self._decode_time > -math.inf
        if packet.stream_index != self._video or not (has_begun or packet.is_keyframe):
            return None
        stamp = packet.dts if self._by_count or packet.pts is None else packet.pts
        ticks = None if stamp is None or not self._tick else round(stamp * self._units)
        if ticks is not None and not has_begun:
            timeline.latest = None  # an edit list may start the pictures well after their key frame
        time = self.time = timeline.seconds(timeline.place(ticks, REORDERING))
        decode_time, tick = time, float(self._tick or 0)
        if self._streams.is_timed and self._depth:
            if stamp is not None and packet.dts is not None:
                decode_time = time - (stamp - packet.dts) * tick
            else:
                decode_time = (
                    self._decode_time + self._step if has_begun else time - self._depth * self._step
                )
        self._decode_time = decode_time
        length = (packet.duration or 0) * tick or self._step
        return TimedPacket(
            self._streams, bytes(packet), True, packet.is_keyframe, time, decode_time, length
        )

    def _timed_sound(self, packet: av.Packet, timeline: Timeline) -> TimedPacket | None:
        time, length = self._sound_end, (packet.duration or 0) * self._audio_tick
        if packet.pts is not None:
            time = packet.pts * self._audio_tick + timeline.seconds(timeline.offset or 0)
        self._sound_end = time + length
        if not abs(time - self.time) < FARTHEST_SOUND:
            return None
        return TimedPacket(self._streams, bytes(packet), False, True, time, time, length)
