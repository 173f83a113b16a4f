"""One output's life: staged, written, perhaps in segments, and then committed or discarded."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Split
from vidrpca.outputs.destinations import Destination
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.sinks import Sink, SinkMaker, Staged
from vidrpca.outputs.small_files import relative_or_absolute
from vidrpca.outputs.staging import InUse, StagedFile, StagedFolder, StandardOutput


@contextmanager
def writing(label: str) -> Iterator[None]:
    """Turn a failed write into one line."""
    try:
        yield
    except BrokenPipeError as error:
        raise VidrpcaError(f"cannot write {label}: the pipe was closed by its reader") from error
    except (OSError, av.FFmpegError) as error:
        raise VidrpcaError(f"cannot write {label}: {error.strerror or error}") from error


def check_parent(destination: Destination) -> None:
    if not destination.path.parent.is_dir():
        raise VidrpcaError(f"cannot write {destination.label}: its folder does not exist")


class Segments:
    """Which segment a frame belongs to, and what that segment's files are called."""

    def __init__(self, seconds: float, start: float, live: bool) -> None:
        self._seconds, self._start = seconds, start
        self._began = time.time() if live else None

    def number(self, frame_time: float) -> int:
        return int((frame_time - self._start) / self._seconds + 1e-9)

    def name(self, path: Path, number: int) -> Path:
        """A camera's segments carry their start in UTC, so a restart never meets an old name."""
        if self._began is None:
            tag = f"{number:05}"
        else:
            tag = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(self._began + number * self._seconds))
        return path.with_name(f"{path.stem}-{tag}{path.suffix}")

    def existing(self, path: Path) -> list[Path]:
        """Files that a later segment might replace."""
        if self._began is not None:
            return []
        pattern = re.compile(rf"{re.escape(path.stem)}-[0-9]{{5,}}{re.escape(path.suffix)}")
        return sorted(other for other in path.parent.iterdir() if pattern.fullmatch(other.name))


class Output:
    """Staging starts at once, so that a name that cannot be written is refused before the work."""

    def __init__(
        self,
        destination: Destination,
        protection: Protection,
        sinks: SinkMaker,
        segments: Segments | None,
    ) -> None:
        self.destination, self._sinks = destination, sinks
        self._segments = segments = None if destination.form == "pipe" else segments
        self._protection = protection
        self._sink: Sink | None = None
        self._number = 0
        self.files = 0
        """How many were committed."""
        with writing(destination.label):
            check_parent(destination)
            for old in segments.existing(destination.path) if segments else ():
                protection.check_free(old)
            self._staged = self._stage()

    def write(self, split: Split) -> None:
        with writing(self.destination.label):
            if (
                self._segments
                and (number := self._segments.number(split.frame.time)) > self._number
            ):
                self.finish()
                self.commit()
                self._number = number
                self._staged = self._stage()
            if self._sink is None:
                self._sink = self._sinks.open(self.destination, self._staged, split.frame)
            self._sink.write(split)

    def finish(self) -> None:
        """Complete the file, still under its staged name."""
        if self._sink:
            with writing(self.destination.label):
                self._sink.close()
                self._staged.seal()

    def commit(self, partial: bool = False) -> str | None:
        """The name that the finished file now has; None if it had no frame."""
        if self._sink is None:
            self.discard()
            return None
        with writing(self.destination.label):
            try:
                path = self._staged.commit(partial)
            except InUse as held:
                path = held.path
                self._sinks.notes[str(held)] = None
        self._sink = None
        self.files += 1
        if path is None:
            return self.destination.label
        is_resolved = path.is_absolute() and not self.destination.path.is_absolute()
        return relative_or_absolute(path) if is_resolved else os.fspath(path)

    def discard(self) -> None:
        if self._sink:
            with suppress(Exception):  # else it would be closed when collected, and complain
                self._sink.close()
            self._sink = None
        self._staged.discard()

    def _stage(self) -> Staged:
        form, path = self.destination.form, self.destination.path
        if form == "pipe":
            return StandardOutput(is_text=self.destination.kind == "events")
        if self._segments:
            path = self._segments.name(path, self._number)
        stage = StagedFolder if form == "folder" else StagedFile
        return stage(path, self._protection, visible=self._sinks.streaming and form != "events")
