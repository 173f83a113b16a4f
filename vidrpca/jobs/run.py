"""Runs one video's job: decoding, computing and encoding overlap, and end cleanly together."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Split
from vidrpca.core.job import Summary, VideoJob
from vidrpca.core.machine import MemoryGuard, available_cores
from vidrpca.core.runlog import RunLog
from vidrpca.jobs.parts.cuts import cut_into_parts
from vidrpca.jobs.parts.joining import Joiner
from vidrpca.jobs.parts.store import PieceStore, clear_parts
from vidrpca.jobs.pipeline import (
    Pipeline,
    new_separator,
    settings_for,
    still_split,
)
from vidrpca.jobs.priors import prior_for
from vidrpca.jobs.recorder import GRACE_SECONDS, Recorder
from vidrpca.jobs.roi import parse_regions
from vidrpca.jobs.runtime import library_threads, watching_kernels
from vidrpca.jobs.threads import Task
from vidrpca.media.read.opening import open_source
from vidrpca.media.read.source import Source
from vidrpca.outputs.destinations import destinations, layers_of
from vidrpca.outputs.report import report_text, run_warnings
from vidrpca.stream.prior import Prior
from vidrpca.workers.orders import Notice

if TYPE_CHECKING:
    from vidrpca.stream.separator import Separator

POLL_SECONDS = 0.05
RESUMABLE = "run the same command again to carry on"


class Stopped(VidrpcaError):
    """The job was stopped before it had a frame to keep."""

    def __init__(self, message: str = "interrupted before the first frame; nothing was written"):
        super().__init__(message)


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class _Callbacks:
    progress: Callable[[int, int | None], None]
    observer: Callable[[Split, Source], None]
    on_compile: Callable[[], None]
    on_connection: Callable[[bool], None]
    on_notice: Callable[[Notice], None]


def make_separator(job: VideoJob, prior: Prior | None = None) -> Separator:
    """A separator for `run_video`. Given to several jobs, it carries the background on."""
    settings = job.settings
    if job.roi or job.ignore:
        with open_source(job.input, threads=1, **vars(job.reading)) as source:
            settings = settings_for(source, settings, parse_regions(job.roi, job.ignore))
    return new_separator(settings, *layers_of(job), prior)


def run_video(
    job: VideoJob,
    *,
    separator: Separator | None = None,
    stop: threading.Event | None = None,
    progress: Callable[[int, int | None], None] | None = None,
    observer: Callable[[Split, Source], None] | None = None,
    on_compile: Callable[[], None] = _ignore,
    on_connection: Callable[[bool], None] = _ignore,
    on_notice: Callable[[Notice], None] = _ignore,
) -> Summary:
    """Split the job's input into its outputs, or raise and give no output its name.

    Setting `stop` ends the job within two seconds and keeps the frames so far. `progress` gets the
    frames done and expected, on the caller's thread. `observer` sees every split, on the computing
    thread. `on_compile` is called if kernels are compiled, and `on_connection` when a camera goes
    (False) or comes back (True). `on_notice` hears of a long file's parts, on any thread; their
    splits have no pictures.
    """
    started, stop = time.perf_counter(), stop or threading.Event()
    destinations(job)  # a bad name is refused before a camera is contacted
    threads = job.threads or available_cores()
    source = _open(job, threads, stop)
    try:
        run = _Run(job, source, threads, stop)
    except BaseException:
        source.close()
        raise
    with closing(run):
        callbacks = _Callbacks(
            progress or _ignore, observer or _ignore, on_compile, on_connection, on_notice
        )
        run.work(separator, callbacks)
        return run.commit(started)


def _open(job: VideoJob, threads: int, stop: threading.Event) -> Source:
    """On a thread, as a camera, a far start or a huge folder may take long."""
    options = vars(job.reading) | {"tapped": list(job.outputs.named().keys() & {"clips", "erased"})}
    task = Task("open", lambda: open_source(job.input, threads=threads, stop=stop, **options))
    while task.is_alive() and not stop.is_set():
        task.join(POLL_SECONDS)
    if stop.is_set():
        raise Stopped
    return task.result()


class _Run:
    """The caller's thread only supervises, so it can always answer a stop or an error."""

    def __init__(self, job: VideoJob, source: Source, threads: int, stop: threading.Event) -> None:
        self._job, self._source, self._threads, self._stop = job, source, threads, stop
        self._settings = settings_for(source, job.settings, parse_regions(job.roi, job.ignore))
        self._prior = prior_for(job.scene, job.model, self._settings, source.format)
        self._log = RunLog()
        self._recorder = Recorder(job, source, self._log, threads)
        self._joiner: Joiner | None = None
        self._complete = False

    def work(self, separator: Separator | None, callbacks: _Callbacks) -> None:
        if self._job.outputs.named().keys() == {"still"} and self._sample_still(callbacks):
            return
        if separator is None and (joiner := self._start_parts(callbacks)):
            task = Task("join", lambda: self._join(joiner, callbacks))
        else:
            pipeline = Pipeline(self._source, self._settings, self._log, self._threads > 1)
            if separator is None:
                pipeline.prefetch_samples()
            task = Task("compute", lambda: self._compute(pipeline, separator, callbacks))
        try:
            self._supervise(task, callbacks)
        finally:
            self._source.unblock()
            self._recorder.halt(patient=lambda: self._complete and not self._stop.is_set())
        self._recorder.check()

    def commit(self, started: float) -> Summary:
        source, recorder = self._source, self._recorder
        if not recorder.frames and self._stop.is_set():
            raise Stopped(f"interrupted; {RESUMABLE}") if self._joiner else Stopped()
        has_end = not source.live or source.expected_frames is not None
        partial = has_end and not self._complete
        warnings = run_warnings(source, self._settings, self._log)  # before outputs join a folder
        summary = Summary(
            input=source.name,
            width=source.format.width,
            height=source.format.height,
            fps=source.fps,
            frames=recorder.frames,
            duration=recorder.duration,
            written=recorder.commit(partial),
            segments=recorder.segments,
            elapsed=time.perf_counter() - started,
            partial=partial,
            warnings=[*warnings, *recorder.notes],
            reading=source.log,
            log=self._log,
            clock_source=source.clock_source,
            parts=self._joiner.parts if self._joiner else 0,
        )
        if self._job.outputs.report is not None:
            text = report_text(self._job, self._settings, self._threads, summary)
            summary.written.append(recorder.commit_report(text, partial))
        if not partial:
            clear_parts(self._job)
        return summary

    def close(self) -> None:
        if self._joiner:
            self._joiner.close()
        self._recorder.discard()

    def _start_parts(self, callbacks: _Callbacks) -> Joiner | None:
        """None if the job is done in one pass."""
        job, source = self._job, self._source
        with self._log.timing("cut"):
            self._supervise(task := Task("cut", lambda: cut_into_parts(job, source)), callbacks)
        if self._stop.is_set() and not source.live:
            raise Stopped
        if parts := task.result():
            store = PieceStore.claim(job, self._settings, parts)
            self._joiner = Joiner(store, parts, source, callbacks.on_notice)
            self._recorder.write_videos_with(self._joiner.open_video, encodes=False)
        elif job.scheduler:
            self._log.notes.append("the cluster was not used: this job is not split in parts")
        return self._joiner

    def _join(self, joiner: Joiner, callbacks: _Callbacks) -> None:
        with closing(self._source):
            for split in joiner.splits(self._log):
                if self._stop.is_set() or not self._recorder.put(split):
                    return
                callbacks.observer(split, self._source)
            self._complete = joiner.is_complete
        self._log.seconds["join"] = time.thread_time()  # most of its wall time is waiting

    def _sample_still(self, callbacks: _Callbacks) -> bool:
        """False if the clip has to be split."""
        if self._job.scene or self._job.model:
            return False

        def sample() -> Split | None:
            with (
                library_threads(self._settings, self._threads),
                watching_kernels(callbacks.on_compile),
            ):
                return still_split(self._source, self._settings)

        self._supervise(task := Task("compute", sample), callbacks)
        if self._stop.is_set():
            raise Stopped
        if split := task.result():
            self._recorder.put(split)
            self._complete = True
            self._recorder.halt(patient=lambda: True)
            self._recorder.check()
            self._source.close()
        return self._complete

    def _supervise(self, task: Task[Any], callbacks: _Callbacks) -> None:
        source, connected, memory = self._source, True, MemoryGuard()
        while task.is_alive() and not self._stop.is_set():
            task.join(POLL_SECONDS)
            self._recorder.check()
            memory.check()
            if self._joiner:
                callbacks.progress(self._joiner.done, self._joiner.total)
            else:
                callbacks.progress(self._recorder.frames, source.expected_frames)
            if source.connected != connected:
                callbacks.on_connection(connected := not connected)
        task.join(GRACE_SECONDS)  # a live source ends by itself, with the frames held back
        task.check()

    def _compute(
        self, pipeline: Pipeline, separator: Separator | None, callbacks: _Callbacks
    ) -> None:
        source, stop = self._source, self._stop
        # Only the thread that first limits the BLAS may do so again, as the solver has to.
        libraries = library_threads(self._settings, self._threads)
        with closing(pipeline), libraries, watching_kernels(callbacks.on_compile, self._threads):
            separator = separator or new_separator(
                self._settings, *layers_of(self._job), self._prior
            )
            saver = self._recorder.model
            for split in pipeline.splits(separator):
                if (stop.is_set() and not source.live) or not self._recorder.put(split):
                    break
                callbacks.observer(split, source)
                if saver:
                    saver.see(split.frame.time, separator)
            else:
                self._complete = not (source.live and stop.is_set())
            if saver:
                saver.finish(separator)
