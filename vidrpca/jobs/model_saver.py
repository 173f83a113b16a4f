"""Saves a job's model: at the end of each segment, and at the end."""

from pathlib import Path
from typing import TYPE_CHECKING

from vidrpca.core.stored import State
from vidrpca.jobs.threads import Task
from vidrpca.media.model_file import model_bytes
from vidrpca.outputs.destinations import Destination
from vidrpca.outputs.output import Segments, check_parent, writing
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.small_files import write_file
from vidrpca.outputs.staging import StagedFile, partial_name

if TYPE_CHECKING:
    from vidrpca.stream.separator import Separator


class ModelSaver:
    """The computing thread calls `see` and `finish`, and another may then `commit`."""

    def __init__(
        self, destination: Destination, protection: Protection, segments: Segments | None
    ) -> None:
        self._path, self._segments, self._number = destination.path, segments, 0
        self._saving: Task[None] | None = None
        self._model: State | None = None
        with writing(destination.label):
            check_parent(destination)
            StagedFile(self._path, protection).discard()  # refused now, if at all

    def see(self, time: float, separator: Separator) -> None:
        if self._segments and (number := self._segments.number(time)) > self._number:
            self._number = number
            if not (self._saving and self._saving.is_alive()):  # else the disk is too slow
                self._wait()
                model = separator.state()
                self._saving = Task("save", lambda: _save(self._path, model))

    def finish(self, separator: Separator) -> None:
        self._model = separator.state()

    def commit(self, partial: bool) -> list[str]:
        self._wait()
        path = partial_name(self._path) if partial else self._path
        _save(path, self._model)
        return [str(path)] if self._model else []

    def _wait(self) -> None:
        if self._saving:
            self._saving.result()


def _save(path: Path, model: State | None) -> None:
    if model:
        write_file(path, model_bytes(model))
