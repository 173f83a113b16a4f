"""A worker's job: split a sequence of clips, and record each one."""

from dataclasses import replace
from typing import TYPE_CHECKING

from vidrpca.batch import records
from vidrpca.batch.plan import (
    CLIPS,
    THUMBNAILS,
    Batch,
    Clip,
    ClipSequence,
    Result,
)
from vidrpca.batch.splitting.activity import Activity
from vidrpca.batch.splitting.models import Models
from vidrpca.core.errors import VidrpcaError, explain_failure
from vidrpca.core.job import Outputs, Summary, VideoJob
from vidrpca.jobs.run import make_separator, run_video
from vidrpca.media.formats import PictureFormat
from vidrpca.media.read.opening import is_live, open_source
from vidrpca.media.read.source import Source
from vidrpca.outputs.small_files import write_file
from vidrpca.workers.orders import COMPILING, Progress, Reply, Send

if TYPE_CHECKING:
    from vidrpca.stream.separator import Separator


def split_sequence(batch: Batch, sequence: ClipSequence, send: Send) -> None:
    """Send one reply for each clip, in order."""
    camera = _Camera(batch, Models(batch, sequence), send)
    for clip in sequence:
        try:
            send(Reply(clip, camera.result(clip)))
        except Exception as error:
            send(Reply(clip, error=explain_failure(error).removeprefix(f"{clip.path}: ")))


class _Camera:
    """Carries the background from clip to clip.

    A later run takes it from a stored model. Finished clips after the last of those are read again,
    without writing, but only once a later clip turns out to need them.
    """

    def __init__(self, batch: Batch, models: Models, send: Send) -> None:
        self._batch, self._models, self._send = batch, models, send
        self._carried: tuple[PictureFormat, Separator] | None = None
        self._unread: list[Clip] = []

    def result(self, clip: Clip) -> Result:
        if not self._batch.mark.exists():
            raise VidrpcaError(f"the worker does not see the output folder {self._batch.out}")
        if result := records.finished(self._batch, clip):
            self._unread.append(clip)
            return result
        source = self._probe(clip)
        earlier = records.begin(self._batch, clip)
        self._skip_to_model()
        while self._unread:
            unread = self._unread.pop(0)
            self._run(unread, self._probe(unread).format, None)
        activity = Activity(self._batch.template.events)
        summary = self._run(clip, source.format, activity)
        if self._carried:
            self._models.save(clip, self._carried[1])
        return self._record(clip, source, summary, activity, earlier)

    def _skip_to_model(self) -> None:
        for place, clip in reversed(list(enumerate(self._unread))):
            if prior := self._models.after(clip):
                self._carried = (
                    self._probe(clip).format,
                    make_separator(self._batch.job(clip), prior),
                )
                del self._unread[: place + 1]
                return

    def _probe(self, clip: Clip) -> Source:
        """It is closed. Opening first spares a bad file a folder, and the background any harm."""
        if is_live(clip.path):
            raise VidrpcaError("a batch takes files, not pipes or devices")
        with open_source(clip.path, threads=1, **vars(self._batch.template.reading)) as source:
            return source

    def _run(self, clip: Clip, format: PictureFormat, activity: Activity | None) -> Summary:
        job: VideoJob = self._batch.job(clip)
        carried, self._carried = self._carried, None  # a failure midway leaves it unusable
        separator = carried[1] if carried and carried[0] == format else None
        if self._batch.continuous and not separator:
            separator = make_separator(job)

        def progress(done: int, total: int | None) -> None:
            self._send(Progress(clip.name, min(done / total, 1) if total else 0))

        summary = run_video(
            job if activity else replace(job, outputs=Outputs()),
            separator=separator,
            progress=progress,
            observer=activity,
            on_compile=lambda: self._send(COMPILING),
            on_notice=self._send,
        )
        self._carried = (format, separator) if separator else None
        return summary

    def _record(
        self, clip: Clip, source: Source, summary: Summary, activity: Activity,
        earlier: Result | None,
    ) -> Result:  # fmt: skip
        folder, losses, log = self._batch.out / clip.name, summary.reading, summary.log
        activity.finish()
        if activity.events:
            (folder / THUMBNAILS).mkdir(exist_ok=True)
        for name, picture in activity.pictures.items():
            write_file(folder / name, picture, durable=False)
        details = [activity.details(event) for event in activity.events]
        if earlier and len(earlier.details) == len(details):  # its other outputs still count
            details = [old | new for old, new in zip(earlier.details, details, strict=True)]
        for event, (name, start) in zip(details, log.clips, strict=False):
            event |= {"clip": name, "clip_start": round(start, 4)}
        for event, start in zip(details, log.digest_starts, strict=False):
            event["digest_start"] = start
        names = [*self._batch.files(clip).values(), *activity.pictures]
        names += [f"{CLIPS}/{name}" for name, _ in log.clips]
        result = Result(
            start=activity.start,
            duration=round(summary.duration, 3),
            events=[[round(event.start, 3), round(event.end, 3)] for event in activity.events],
            timeline=activity.timeline(summary.duration),
            damaged=bool(losses.lost_frames or losses.damaged_frames or losses.truncated),
            warnings=summary.warnings,
            files=(earlier.files if earlier else {})
            | {name: records.extent(folder / name) or 0 for name in names},
            details=details,
            clock=summary.clock_source,
            size=[round(side / source.options.scale) for side in (summary.width, summary.height)],
            video=source.encoding,
            photos=activity.photos,
        )
        records.save(self._batch, clip, result)
        return result
