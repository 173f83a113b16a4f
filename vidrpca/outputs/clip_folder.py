"""The folder of event clips: which clip is being written, its name, and when it gets that name."""

import math
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Split
from vidrpca.core.job import VideoJob
from vidrpca.core.runlog import RunLog
from vidrpca.detect.events import Event, EventFinder
from vidrpca.media.addresses import stem_of
from vidrpca.media.read.source import Source
from vidrpca.media.write.copying import SUFFIXES, muxer_for
from vidrpca.outputs.destinations import Destination
from vidrpca.outputs.events.backlog import Backlog
from vidrpca.outputs.events.clip import CopiedClip, EncodedClip
from vidrpca.outputs.output import writing
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.sinks import SinkMaker
from vidrpca.outputs.staging import InUse, StagedFile

STEP = 0.25
"""Seconds of video between two visits to the file."""
SOUND_LAG = 1.0
"""Seconds by which sound may be stored after its picture."""
FARTHEST_KEY = 60.0
"""Seconds before its lead-in from which a file's clip is still copied."""
STEM_BYTES = 150
TAG = r"(\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d(Z|[+-]\d{4})?|\d{2,}h\d\dm\d\ds)"
OVERFLOW = "key frames are too far apart to be kept in memory; some clips start late or have gaps"


class ClipFolder:
    """An output like any other. A live source's clips get their names one by one."""

    files = 0

    def __init__(
        self, destination: Destination, protection: Protection, sinks: SinkMaker,
        job: VideoJob, source: Source, log: RunLog,
    ) -> None:  # fmt: skip
        self.destination, self._protection, self._sinks = destination, protection, sinks
        self._job, self._source, self._log = job, source, log
        self._stem = os.fsencode(stem_of(job.input))[-STEM_BYTES:].decode(errors="ignore")
        self._finder, self._ended = EventFinder(job.events), deque[Event]()
        self._backlog = Backlog(source.packets["clips"])
        self._clip: CopiedClip | EncodedClip | None = None
        self._staged: list[StagedFile] = []
        self._resume_at, self._visited, self._end = -math.inf, -math.inf, -math.inf
        with writing(destination.label):
            self._is_new = self._claim(destination.path)

    def write(self, split: Split) -> None:
        frame = split.frame
        self._ended += self._finder.add(split)
        self._end = frame.time + (frame.stamp[1] if frame.stamp else 0)
        if frame.time >= self._visited + STEP:
            self._visited = frame.time
            self._advance(frame.time)

    def finish(self) -> None:
        self._ended += self._finder.finish()
        self._advance(math.inf)
        if self._backlog.overflowed and self._log.clips:
            self._sinks.notes[OVERFLOW] = None

    def commit(self, partial: bool = False) -> str:
        with writing(self.destination.label):
            while self._staged:
                try:
                    self._staged[0].commit(partial)
                except InUse as held:
                    self._sinks.notes[str(held)] = None
                del self._staged[0]
        self._is_new = False
        return self.destination.label

    def discard(self) -> None:
        if self._clip:
            with suppress(Exception):
                self._clip.close()
        for staged in self._staged:
            staged.discard()
        if self._is_new:
            with suppress(OSError):
                self.destination.path.rmdir()

    def _claim(self, folder: Path) -> bool:
        """Whether it is new. Names are known late, so any clip of this input is refused."""
        if not folder.parent.is_dir():
            raise VidrpcaError(f"cannot write {folder}: its folder does not exist")
        self._protection.check_folder(folder)
        if not folder.exists():
            folder.mkdir()
            return True
        ours = re.compile(rf"{TAG}_{re.escape(self._stem)}(-\d+)?({'|'.join(SUFFIXES.values())})")
        for path in sorted(folder.iterdir()) if self._source.clock_source != "system" else ():
            if ours.fullmatch(path.name):
                self._protection.check_free(path)
        return False

    def _advance(self, now: float) -> None:
        pad = self._job.events.pad
        self._backlog.fill()
        with writing(self.destination.label):
            while event := self._ended[0] if self._ended else self._finder.current:
                clip = self._clip = self._clip or self._open(event)
                until = min(event.end + pad, now, self._end)
                if clip:
                    clip.advance(self._backlog, until)
                if isinstance(clip, CopiedClip) and clip.is_cut_off:
                    self._close(clip)
                    self._resume_at = self._backlog.start_after(clip.streams)
                elif self._ended and now >= event.end + pad + SOUND_LAG:
                    self._close(clip)
                    self._ended.popleft()
                else:
                    break
        waiting = [*self._ended, *filter(None, [self._finder.current])]
        starts = [self._finder.undecided, *(e.start for e in waiting[bool(self._clip) :])]
        written = [min(waiting[0].end + pad, now) - SOUND_LAG] if self._clip else []
        self._backlog.forget(min([min(starts) - pad, *written]))

    def _open(self, event: Event) -> CopiedClip | EncodedClip | None:
        """None while no key frame has come."""
        source, playable = self._source, self._job.playable
        # An object that was there before may yet last for long enough to be part of it.
        first = min(event.start, self._finder.undecided)
        start = max(first - self._job.events.pad, source.first_time, self._resume_at)
        key, own = self._backlog.key_for(start), self._backlog.key_for(max(start, event.start))
        if key and own and key[1].streams is not own[1].streams:  # a connection was lost between
            key = self._backlog.key_for(self._backlog.start_after(key[1].streams))
        muxer = muxer_for(key[1].streams, playable=playable) if key else None
        is_near = key is not None and start - FARTHEST_KEY <= key[1].time <= event.start + 1e-6
        clip: CopiedClip | EncodedClip
        if key and (source.live or (muxer and is_near)):
            staged = self._stage(event, SUFFIXES[muxer or "mp4"])
            clip = CopiedClip(staged.file, muxer, key, source, playable=playable)
        elif not source.live:
            staged = self._stage(event, ".mp4")
            track_for = self._sinks.input_track
            clip = EncodedClip(staged.file, source.replay(start), track_for, key and key[1])
        else:
            return None
        self._log.clips.append((staged.path.name, clip.origin))
        return clip

    def _close(self, clip: CopiedClip | EncodedClip | None) -> None:
        self._clip = None
        if clip:
            clip.close()
            self._staged[-1].seal()
            if self._source.live:
                self.commit()

    def _stage(self, event: Event, suffix: str) -> StagedFile:
        taken, live = {staged.path for staged in self._staged}, self._source.live
        paths = (self.destination.path / f"{name}{suffix}" for name in self._names(event))
        path = next(p for p in paths if p not in taken and not (live and os.path.lexists(p)))
        self._staged.append(StagedFile(path, self._protection, visible=live))
        return self._staged[-1]

    def _names(self, event: Event) -> Iterator[str]:
        minutes, seconds = divmod(int(event.start), 60)
        tag = f"{minutes // 60:02}h{minutes % 60:02}m{seconds:02}s"
        if event.start_time:
            tag = event.start_time.strftime("%Y-%m-%d_%H-%M-%S%z").replace("+0000", "Z")
        return (f"{tag}_{self._stem}" + f"-{number}" * (number > 1) for number in count(1))
