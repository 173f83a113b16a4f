"""The models that a continuous batch keeps, each beside the clip after which it was saved."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vidrpca.batch.plan import Batch, Clip, ClipSequence
from vidrpca.core.errors import VidrpcaError
from vidrpca.media.model_file import model_bytes, read_model
from vidrpca.outputs.destinations import layers_of
from vidrpca.outputs.small_files import write_file
from vidrpca.stream.prior import Prior

if TYPE_CHECKING:
    from vidrpca.stream.separator import Separator

MODEL = "model.zip"
INTERVAL = 60.0
"""Seconds of work between saves, and so the most that is done again after a kill."""
KEPT = 2
"""A recorder's last clip is often still growing, so the model before it is needed too."""


class Models:
    def __init__(self, batch: Batch, sequence: ClipSequence) -> None:
        self._batch, self._sequence, self._saved = batch, sequence, time.monotonic()

    def after(self, clip: Clip) -> Prior | None:
        """None unless one was saved after this very clip, with all that this run's outputs need."""
        with suppress(VidrpcaError):
            model = read_model(self._path(clip))
            if model.get("clip") == clip.key and set(self._layers(clip)) <= set(model["layers"]):
                return Prior("the stored model", model=model)
        return None

    def save(self, clip: Clip, separator: Separator) -> None:
        """If that is due."""
        is_due = clip in self._sequence[-KEPT:] or time.monotonic() > self._saved + INTERVAL
        if not (self._batch.continuous and is_due and (model := separator.state())):
            return
        origin = {"clip": clip.key, "layers": self._layers(clip)}
        write_file(self._path(clip), model_bytes(model | origin), durable=False)
        self._saved = time.monotonic()
        for old in self._sequence[: self._sequence.index(clip) + 1][:-KEPT]:
            self._path(old).unlink(missing_ok=True)

    def _layers(self, clip: Clip) -> list[str]:
        return sorted(layers_of(self._batch.job(clip))[0])

    def _path(self, clip: Clip) -> Path:
        return self._batch.out / clip.name / MODEL
