"""The frames around a piece, which are analysed too so that no border shows.

A part starts with a warm-up: samples of the minutes before it, from which the model learns the
scene and how long each parked object has stood. A lead-in of all frames then starts the tracks.
"""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count, groupby, takewhile

from vidrpca.background.initial_frames import in_first_view
from vidrpca.core.frames import Frame
from vidrpca.jobs.parts.cuts import SETTLING, Piece, lengthened
from vidrpca.jobs.pipeline import Pipeline
from vidrpca.media.read.source import NothingInRange, Source

LEAD_IN, FOLLOWING = 8.0, 2.5
"""Seconds."""
SAMPLES = 24
"""In each stretch of the warm-up that is as long as `SETTLING`."""
SPREAD = 0.6
"""The share of a stretch that the first samples must cover, or else all of it is decoded."""
SAME_VIEW = 0.75
"""The share of the samples that must show one view. The others are left out."""


class WithOverlap:
    """A `FrameSource`: the pipeline's frames, after those that lead up to them."""

    def __init__(
        self, pipeline: Pipeline, source: Source, piece: Piece, *, warm_up: bool, lead_in: bool
    ) -> None:
        self._pipeline, self._source, self._piece = pipeline, source, piece
        self.fps, self._warms_up = source.fps, warm_up
        self._lead_in = max(piece.start - lead_in * lengthened(LEAD_IN, self.fps), piece.earliest)
        self._first_samples: list[Frame] = []

    def __iter__(self) -> Iterator[Frame]:
        if self._warms_up:
            yield from self._warm_up()
        if self._lead_in < self._piece.start:
            yield from self._between(self._lead_in, self._piece.start)
        yield from self._pipeline

    def sample_ahead(self, start: float, seconds: float, count: int) -> list[Frame]:
        """The first background must not know what is parked later."""
        first, self._first_samples = self._first_samples, []
        if first and start == first[0].time:
            return first
        return self._pipeline.sample_ahead(start, seconds, count)

    def following(self) -> Generator[Frame]:
        if (end := self._piece.end) is not None:
            yield from self._between(end, end + lengthened(FOLLOWING, self.fps))

    def _between(self, start: float, end: float) -> Generator[Frame]:
        with suppress(NothingInRange), closing(self._source.replay(start)) as frames:
            yield from takewhile(lambda frame: frame.time < end, frames)

    def _warm_up(self) -> Iterator[Frame]:
        """Samples cannot follow a camera, so the lead-in starts as soon as the view changes."""
        span, last = lengthened(SETTLING, self.fps), list[Frame]()
        for start in takewhile(lambda t: t < self._lead_in, count(self._piece.earliest, span)):
            share = min((self._lead_in - start) / span, 1)
            samples = self._source.sample_ahead(start, share * span, round(share * SAMPLES))
            if not last:
                samples = self._well_spread(samples, start, span)
            if not samples:
                continue
            kept = [analysed.frame for analysed in in_first_view([*last, *samples])][len(last) :]
            if len(kept) < SAME_VIEW * len(samples):
                self._lead_in = start
                return
            self._first_samples = [] if last else kept
            for frame in kept:
                skipped = round((frame.time - last[0].time) * self.fps) - 1 if last else 0
                last = [frame]
                yield replace(frame, stamp=None, skipped=max(skipped, 0))

    def _well_spread(self, samples: list[Frame], start: float, span: float) -> list[Frame]:
        """Samples near a few key frames repeat the same cars, which would stay as ghosts."""

        def slot(frame: Frame) -> int:
            return int((frame.time - start) / span * SAMPLES)

        if len(set(map(slot, samples))) >= SPREAD * SAMPLES:
            return samples
        frames = self._between(start, min(start + span, self._lead_in))
        return [next(group) for _, group in groupby(frames, slot)]
