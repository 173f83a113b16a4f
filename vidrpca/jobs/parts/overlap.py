"""The frames around a piece, which are analysed too so that no border shows.

A part starts with a warm-up: samples of the minutes before it, from which the model learns the
scene and how long each parked object has stood. A lead-in of all frames then starts the tracks.
"""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count, takewhile

from vidrpca.core.frames import Frame
from vidrpca.jobs.parts.cuts import SETTLING, Piece, lengthened
from vidrpca.jobs.pipeline import Pipeline
from vidrpca.media.read.source import NothingInRange, Source

LEAD_IN, FOLLOWING = 8.0, 2.5
"""Seconds."""
SAMPLES = 24
"""In each stretch of the warm-up that is as long as `SETTLING`."""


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
        span, last = lengthened(SETTLING, self.fps), None
        for start in takewhile(lambda t: t < self._lead_in, count(self._piece.earliest, span)):
            share = min((self._lead_in - start) / span, 1)
            samples = self._source.sample_ahead(start, share * span, round(share * SAMPLES))
            if last is None:
                self._first_samples = samples
            for frame in samples:
                if last is None or frame.time > last:
                    skipped = 0 if last is None else round((frame.time - last) * self.fps) - 1
                    last = frame.time
                    yield replace(frame, skipped=max(skipped, 0))
