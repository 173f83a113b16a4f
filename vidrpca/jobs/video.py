"""Runs one video's job: decoding, computing and encoding overlap, and end cleanly together."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vidrpca.frames import Split
from vidrpca.jobs.destinations import destinations, layers_of, protect
from vidrpca.jobs.job import Summary, VideoJob
from vidrpca.jobs.output import Output, Segments, writing
from vidrpca.jobs.pipeline import Pipeline, channel_for, new_separator, settings_for
from vidrpca.jobs.report import report_text, run_warnings
from vidrpca.jobs.runtime import available_cores, library_threads, on_first_compile
from vidrpca.jobs.sinks import SinkMaker
from vidrpca.jobs.threads import Consumer, Task
from vidrpca.media.source import Source
from vidrpca.media.sources import open_source
from vidrpca.media.writers.staging import StagedFile, write_all
from vidrpca.runlog import RunLog

if TYPE_CHECKING:
    from vidrpca.stream.separator import Separator

WRITE_BEHIND_BYTES = 32 << 20
POLL_SECONDS = 0.05
GRACE_SECONDS = 0.5
"""After a stop, how long a solve or a blocked pipe is waited for before it is left behind."""

Progress = Callable[[int, int | None], None]
"""Gets the frames done and the frames expected, several times a second, on the caller's thread."""


def make_separator(job: VideoJob) -> "Separator":
    """A separator for `run_video`. Given to several jobs, it carries the background on."""
    settings = job.settings
    if job.roi:
        with open_source(job.input, threads=1, **vars(job.reading)) as source:
            settings = settings_for(source, settings, job.roi)
    return new_separator(settings, *layers_of(job))


def run_video(
    job: VideoJob,
    *,
    separator: "Separator | None" = None,
    progress: Progress | None = None,
    observer: Callable[[Split, Source], None] | None = None,
    stop: threading.Event | None = None,
    on_compile: Callable[[], None] = lambda: None,
) -> Summary:
    """Split the job's input into its outputs, or raise and leave no trace of them.

    `observer` sees every split, in order, on the computing thread. Setting `stop` ends the job
    within two seconds and keeps the frames so far. `on_compile` is called if kernels are compiled.
    """
    started, stop = time.perf_counter(), stop or threading.Event()
    destinations(job)  # a bad name is refused before a camera is contacted
    threads = job.threads or available_cores()
    source = open_source(job.input, threads=min(threads, 8), stop=stop, **vars(job.reading))
    with ExitStack() as on_failure:
        try:
            run = _Run(job, source, threads, stop, on_failure)
        except BaseException:
            source.close()
            raise
        with library_threads(job.settings, threads):
            run.work(separator, progress, observer, on_compile)
        summary = run.commit(started)
        on_failure.pop_all()
    return summary


class _Run:
    """The caller's thread only supervises, so it can always answer a stop or an error."""

    def __init__(
        self,
        job: VideoJob,
        source: Source,
        threads: int,
        stop: threading.Event,
        on_failure: ExitStack,
    ) -> None:
        self._job, self._source, self._threads, self._stop = job, source, threads, stop
        self._settings = settings_for(source, job.settings, job.roi)
        self._log = RunLog()
        self._frames, self._span = 0, (0.0, 0.0)
        self._complete = False
        self._halted = False
        self._handing_over = threading.Lock()
        self._sinks = SinkMaker(job, source, threads)
        self._outputs: list[Output] = []
        self._consumers: list[Consumer[Split]] = []
        self._report: StagedFile | None = None
        self._stage(on_failure)

    def _stage(self, on_failure: ExitStack) -> None:
        job, source = self._job, self._source
        inputs = [*source.files, *(Path(name) for name in job.roi if os.path.exists(name))]  # noqa: PTH110
        segments = Segments(job.segment, job.reading.start, source.live) if job.segment else None
        for destination in destinations(job):
            if destination.form == "report":
                with writing(destination.label):
                    protect(inputs, destination.path)
                    self._report = StagedFile(destination.path, job.overwrite)
                on_failure.callback(self._report.discard)
            else:
                self._outputs.append(Output(destination, job, inputs, self._sinks, segments))
                on_failure.callback(self._discard, self._outputs[-1])
        self._sinks.prepare([output.destination for output in self._outputs])

    def work(
        self,
        separator: "Separator | None",
        progress: Progress | None,
        observer: Callable[[Split, Source], None] | None,
        on_compile: Callable[[], None],
    ) -> None:
        pipeline = Pipeline(self._source, self._log, threaded=self._threads > 1)
        if separator is None:
            pipeline.anticipate(self._settings)
        self._consumers = [self._consumer(output) for output in self._outputs]
        task = Task("compute", partial(self._compute, pipeline, separator, observer, on_compile))
        try:
            while task.is_alive() and not self._stop.is_set():
                task.join(POLL_SECONDS)
                for consumer in self._consumers:
                    consumer.check()
                if progress:
                    progress(self._frames, self._source.expected_frames)
            task.join(GRACE_SECONDS)  # a live source ends by itself, with the frames held back
            task.check()
        finally:
            self._halt()
        for consumer in self._consumers:
            consumer.check()

    def commit(self, started: float) -> Summary:
        """Give the outputs their names, once all of them are whole."""
        has_end = not self._source.live or self._source.expected_frames is not None
        is_partial = has_end and not self._complete
        for output in self._outputs:
            with self._log.timing(f"write {output.destination.kind}"):
                output.finish()
        names = [output.commit(is_partial) for output in self._outputs]
        summary = self._summary([name for name in names if name], is_partial, started)
        if report := self._report:
            text = report_text(self._job, self._settings, self._threads, summary)
            with writing(str(report.path)):
                write_all(report.file, text.encode())
                report.seal()
                summary.written.append(str(report.commit(is_partial)))
        return summary

    def _consumer(self, output: Output) -> Consumer[Split]:
        stage = f"write {output.destination.kind}"

        def write(split: Split) -> None:
            with self._log.timing(stage):
                output.write(split)

        form = output.destination.form
        threaded = form == "pipe" or (self._threads > 1 and form != "events")
        if not threaded:
            return Consumer(stage, write, None)
        return Consumer(stage, write, channel_for(self._source, WRITE_BEHIND_BYTES))

    def _compute(
        self,
        pipeline: Pipeline,
        separator: "Separator | None",
        observer: Callable[[Split, Source], None] | None,
        on_compile: Callable[[], None],
    ) -> None:
        with closing(pipeline), on_first_compile(on_compile):
            separator = separator or new_separator(self._settings, *layers_of(self._job))
            for split in pipeline.splits(separator):
                if not self._hand_over(split):
                    return
                if observer:
                    observer(split, self._source)
            self._complete = not (self._source.live and self._stop.is_set())

    def _hand_over(self, split: Split) -> bool:
        with self._handing_over:
            if self._halted or (self._stop.is_set() and not self._source.live):
                return False
            for consumer in self._consumers:
                consumer.put(split)
            frame = split.frame
            first = self._span[0] if self._frames else frame.time
            self._span = (first, frame.time + float(frame.stamp[1] if frame.stamp else 0))
            self._frames += 1
            return True

    def _halt(self) -> None:
        """Let no more splits through, and wait until no thread is using an output."""
        self._halted = True
        self._source.unblock()
        pairs = list(zip(self._outputs, self._consumers, strict=True))
        for output, consumer in pairs:
            if output.destination.form == "pipe" and not self._drain_pipe(consumer):
                self._outputs.remove(output)
        with self._handing_over:
            for output, consumer in pairs:
                if output in self._outputs:
                    consumer.finish()

    def _drain_pipe(self, consumer: Consumer[Split]) -> bool:
        """The program at its other end may never read again; after a stop it is not waited for."""
        while not consumer.finish(GRACE_SECONDS):
            if self._stop.is_set() or not self._complete:
                return False
        return True

    def _discard(self, output: Output) -> None:
        if output in self._outputs:
            output.discard()

    def _summary(self, written: list[str], is_partial: bool, started: float) -> Summary:
        source = self._source
        return Summary(
            input=source.name,
            width=source.format.width,
            height=source.format.height,
            fps=source.fps,
            frames=self._frames,
            duration=self._span[1] - self._span[0],
            elapsed=time.perf_counter() - started,
            written=written,
            segments=max((output.files for output in self._outputs), default=0),
            partial=is_partial,
            warnings=[*run_warnings(source, self._log), *self._sinks.notes],
            reading=source.log,
            log=self._log,
        )
