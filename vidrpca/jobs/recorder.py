"""All the outputs of one job. They get the same frames, and their names only when all are whole."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from vidrpca.core.frames import Split
from vidrpca.core.job import VideoJob
from vidrpca.core.runlog import RunLog
from vidrpca.jobs.model_saver import ModelSaver
from vidrpca.jobs.pipeline import channel_for, overlapped_frames
from vidrpca.jobs.threads import Consumer
from vidrpca.media.read.source import Source
from vidrpca.media.write.files import write_all
from vidrpca.outputs.clip_folder import ClipFolder
from vidrpca.outputs.destinations import destinations
from vidrpca.outputs.output import Output, Segments, writing
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.sinks import OpenVideo, SinkMaker
from vidrpca.outputs.staging import StagedFile
from vidrpca.outputs.stills import StillFiles

WRITE_BEHIND_BYTES = 32 << 20
GRACE_SECONDS = 0.4
"""After a stop, how long a solve or a blocked pipe is waited for before it is left behind."""


class Recorder:
    """One thread calls `put`; another may call `halt`, and then `commit` or `discard`."""

    def __init__(self, job: VideoJob, source: Source, log: RunLog, threads: int) -> None:
        self._source, self._log, self._threads = source, log, threads
        self._behind = overlapped_frames(job.settings)
        self._sinks = SinkMaker(job, source, log, threads)
        self._outputs: list[Output | ClipFolder | StillFiles] = []
        self._report: StagedFile | None = None
        self.model: ModelSaver | None = None
        try:
            self._stage(job)
            self._consumers = {output: self._consumer(output) for output in self._outputs}
        except BaseException:
            self.discard()
            raise
        self._gate, self._halted = threading.Lock(), False
        self._first_time = 0.0
        self.frames, self.duration = 0, 0.0

    @property
    def notes(self) -> list[str]:
        return list(self._sinks.notes)

    @property
    def segments(self) -> int:
        return max((output.files for output in self._outputs), default=0)

    def write_videos_with(self, open_video: OpenVideo, *, encodes: bool) -> None:
        """Call it before the first split. What only copies packets is quicker without threads."""
        self._sinks.open_video = open_video
        if not encodes:
            self._threads, self._sinks.is_threaded = 1, False
            for consumer in self._consumers.values():
                consumer.finish()
            self._consumers = {output: self._consumer(output) for output in self._outputs}

    def put(self, split: Split) -> bool:
        """Pass a split to every output. False once halted."""
        with self._gate:
            if self._halted:
                return False
            for consumer in self._consumers.values():
                consumer.put(split)
            frame = split.frame
            if not self.frames:
                self._first_time = frame.time
            self.frames += 1 + frame.skipped
            self.duration = frame.time - self._first_time + (frame.stamp[1] if frame.stamp else 0)
            return True

    def check(self) -> None:
        """Raise the error of any writing thread."""
        for consumer in self._consumers.values():
            consumer.check()

    def halt(self, patient: Callable[[], bool]) -> None:
        """Take no more splits, and write those that are queued.

        The reader of a pipe may never read again, so it is waited for only while `patient()`.
        """
        self._halted = True
        for output, consumer in self._consumers.items():
            while output.destination.form == "pipe" and not consumer.finish(GRACE_SECONDS):
                if not patient():
                    self._outputs.remove(output)
                    break
        with self._gate:
            for output in self._outputs:
                self._consumers[output].finish()

    def commit(self, partial: bool) -> list[str]:
        """The outputs' names."""
        for output in self._outputs:
            output.finish()
        names = [name for output in self._outputs if (name := output.commit(partial))]
        return names + (self.model.commit(partial) if self.model else [])

    def commit_report(self, text: str, partial: bool) -> str:
        report = self._report
        assert report is not None
        with writing(str(report.path)):
            write_all(report.file, text.encode())
            report.seal()
            return str(report.commit(partial))

    def discard(self) -> None:
        """Clear away whatever has not been committed."""
        for output in self._outputs:
            output.discard()
        if self._report:
            self._report.discard()

    def _stage(self, job: VideoJob) -> None:
        source = self._source
        regions = map(Path, filter(os.path.exists, job.roi + job.ignore))
        inputs = [*source.files, *regions, *([Path(job.scene)] if job.scene else [])]
        protection = Protection(job.overwrite, inputs + ([Path(job.model)] if job.model else []))
        segments = Segments(job.segment, job.reading.start, source.live) if job.segment else None
        for destination in destinations(job):
            if destination.form == "report":
                with writing(destination.label):
                    self._report = StagedFile(destination.path, protection)
            elif destination.form == "save_model":
                # Naming one file as both asks for it to be brought up to date.
                is_loaded = (
                    bool(job.model)
                    and Path(job.model or "").resolve() == destination.path.resolve()
                )
                self.model = ModelSaver(
                    destination, Protection(job.overwrite or is_loaded, inputs), segments
                )
            elif destination.form == "still":
                self._outputs.append(
                    StillFiles(destination, protection, source.format, self._sinks.notes)
                )
            elif destination.form == "clips":
                folder = ClipFolder(destination, protection, self._sinks, job, source, self._log)
                self._outputs.append(folder)
            else:
                self._outputs.append(Output(destination, protection, self._sinks, segments))
        self._sinks.prepare([output.destination for output in self._outputs])

    def _consumer(self, output: Output | ClipFolder | StillFiles) -> Consumer[Split]:
        stage, form = f"write {output.destination.kind}", output.destination.form

        def write(split: Split) -> None:
            with self._log.timing(stage):
                output.write(split)

        if form == "pipe" or (self._threads > 1 and form != "events"):
            return Consumer(
                stage, write, channel_for(self._source, WRITE_BEHIND_BYTES, self._behind)
            )
        return Consumer(stage, write, None)
