"""The one path from an open source to its splits, for files, live sources, batches and the API."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import SAMPLE_FRAMES, SAMPLE_SECONDS, WHOLE_INPUT, Frame, Layer, Split
from vidrpca.core.runlog import RunLog
from vidrpca.core.settings import Settings, stretch_for
from vidrpca.jobs.roi import Region, region_mask
from vidrpca.jobs.threads import Channel, Producer, Task
from vidrpca.media.read.source import Source
from vidrpca.stream.prior import Prior

if TYPE_CHECKING:
    from vidrpca.stream.separator import Separator


READ_AHEAD_BYTES = 96 << 20
"""Enough to keep a second core decoding through the start-up."""
BATCH_BYTES = 2 << 20
MOST_QUEUED = 1024
LIVE_LOG_ENTRIES = 1000


def overlapped_frames(settings: Settings) -> int:
    """A GPU leaves the cores free to decode the next window and encode the last."""
    return settings.window if settings.exact and settings.device != "cpu" else 0


def channel_for[Item](source: Source, budget: int, least: int) -> Channel[Item]:
    """Holds about `budget` bytes of frames, or `least` frames. A live one is passed on at once."""
    size = source.format.frame_bytes
    if source.live:
        return Channel(capacity=2, batch=1)
    capacity = min(max(budget // size, 2, least), MOST_QUEUED)
    return Channel(capacity, batch=max(min(BATCH_BYTES // size, capacity // 4), 1))


def settings_for(source: Source, settings: Settings, regions: Sequence[Region]) -> Settings:
    """The settings, completed by what is known once the source is open."""
    if settings.device != "cpu":
        from vidrpca.solvers.devices.choice import open_device

        open_device(settings.device)  # a missing GPU is refused before the work starts
    if regions:
        format = source.format
        mask = region_mask(regions, format.width, format.height, source.options.scale)
        settings = replace(settings, roi=mask)
    return replace(
        settings, live=settings.live or source.live, absorb=settings.absorb_at(source.fps)
    )


def new_separator(
    settings: Settings,
    layers: Collection[Layer],
    unrounded: Collection[Layer] = (),
    prior: Prior | None = None,
) -> Separator:
    """Imports Numba, which takes long enough to be worth overlapping with decoding."""
    from vidrpca.stream.separator import Separator

    return Separator(settings, layers, unrounded=unrounded, prior=prior)


def still_split(source: Source, settings: Settings) -> Split | None:
    """One split whose background serves the whole clip, if sampling shows a single view."""
    if settings.live or settings.exact or not source.expected_frames:
        return None
    task = Task(
        "sample", lambda: source.sample_ahead(source.first_time, WHOLE_INPUT, SAMPLE_FRAMES)
    )
    from vidrpca.stream.sampled_still import sampled_still

    samples = task.result()
    planes = sampled_still(samples) if samples else None
    return Split(samples[0], background=planes) if planes else None


class Pipeline:
    """Takes over a source, and starts to decode it at once if `threaded`."""

    def __init__(self, source: Source, settings: Settings, log: RunLog, threaded: bool) -> None:
        self._source, self._settings, self._log = source, settings, log
        if source.options.skim:
            _skim(source, settings)
        self._frames: Iterator[Frame] | Producer[Frame] = self._timed_frames()
        self._threaded = threaded
        self._prefetched: tuple[tuple[float, float, int], Task[list[Frame]]] | None = None
        if threaded:
            channel: Channel[Frame] = channel_for(
                source, READ_AHEAD_BYTES, overlapped_frames(settings)
            )
            self._frames = Producer("decode", self._frames, channel)

    def prefetch_samples(self) -> None:
        """Start sampling the frames that a new separator initialises from, during start-up."""
        if self._threaded and not (self._settings.live or self._settings.exact):
            span = (self._source.first_time, stretch_for(SAMPLE_SECONDS, self.fps), SAMPLE_FRAMES)
            self._prefetched = span, Task("sample", lambda: self._source.sample_ahead(*span))

    def splits(self, separator: Separator) -> Generator[Split]:
        splits = separator.run(self, self._log, threaded=self._threaded)
        with closing(splits):  # type: ignore[type-var]
            for split in splits:
                yield split
                if self._source.live:
                    _forget_old_entries(self._log)

    def close(self) -> None:
        self._source.unblock()
        if isinstance(self._frames, Producer):
            self._frames.close()
        if self._prefetched:
            self._prefetched[1].join()
        self._source.close()

    # The separator reads the source through the next three.

    @property
    def fps(self) -> float:
        return self._source.fps

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._frames)

    def sample_ahead(self, start: float, seconds: float, count: int) -> list[Frame]:
        if self._prefetched:
            (span, task), self._prefetched = self._prefetched, None
            frames = task.result()
            if span == (start, seconds, count):
                return frames
        return self._source.sample_ahead(start, seconds, count)

    def _timed_frames(self) -> Iterator[Frame]:
        frames = iter(self._source)
        while True:
            with self._log.timing("decode"):
                frame = next(frames, None)
            if frame is None:
                return
            yield frame


def _skim(source: Source, settings: Settings) -> None:
    if settings.exact:
        raise VidrpcaError("an exact solve needs every frame, and cannot skim")
    from vidrpca.stream.comparison import ChangeProbe

    source.skim(ChangeProbe(settings))


def _forget_old_entries(log: RunLog) -> None:
    """A camera may run for weeks."""
    for entries in vars(log).values():
        if isinstance(entries, list):
            del entries[:-LIVE_LOG_ENTRIES]
