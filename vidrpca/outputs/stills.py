"""The empty scene as pictures, one for each view."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Split
from vidrpca.media.formats import PictureFormat, rounded, to_deep_picture
from vidrpca.media.write.files import write_all
from vidrpca.media.write.track import stretch
from vidrpca.outputs.destinations import Destination
from vidrpca.outputs.output import check_parent, writing
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.staging import StagedFile

if TYPE_CHECKING:
    from vidrpca.background.mosaic import Mosaics

FULL = "the camera shows more than fits in memory; parts of the empty scene are left out"


class EmptyScenes:
    """Takes a clip's splits, and gives grey or RGB pictures with the input's own depth."""

    def __init__(self, format: PictureFormat) -> None:
        self._format = format
        self._mosaics: Mosaics | None = None

    @property
    def notes(self) -> list[str]:
        return [FULL] if self._mosaics and self._mosaics.is_full else []

    def add(self, split: Split) -> None:
        from vidrpca.background.mosaic import Mosaics

        assert split.background is not None
        self._mosaics = self._mosaics or Mosaics(split.frame)
        self._mosaics.add(split.background, split.frame.time)

    def pictures(self) -> list[Array]:
        bits = self._format.bits
        dtype = np.uint8 if bits == 8 else np.float32 if bits == 32 else np.uint16
        convert = partial(to_deep_picture, format=self._format)
        return [rounded(p, dtype) for p in self._mosaics.pictures(convert)] if self._mosaics else []


class StillFiles:
    """An output like any other. Further views are `NAME-2.png` and so on."""

    files = 0

    def __init__(
        self, destination: Destination, protection: Protection, format: PictureFormat,
        notes: dict[str, None],
    ) -> None:  # fmt: skip
        self.destination, self._protection, self._notes = destination, protection, notes
        self._scenes, self._format, path = EmptyScenes(format), format, destination.path
        numbered = re.compile(rf"{re.escape(path.stem)}-[0-9]{{1,3}}{re.escape(path.suffix)}")
        with writing(destination.label):
            check_parent(destination)
            for other in filter(lambda p: numbered.fullmatch(p.name), path.parent.iterdir()):
                protection.check_free(other)
            self._staged = [StagedFile(path, protection)]
        self._count = 0

    def write(self, split: Split) -> None:
        self._scenes.add(split)

    def finish(self) -> None:
        path = self.destination.path
        with writing(self.destination.label):
            for picture in self._scenes.pictures():
                self._count += 1
                if self._count > 1:
                    name = path.with_name(f"{path.stem}-{self._count}{path.suffix}")
                    self._staged.append(StagedFile(name, self._protection))
                write_all(self._staged[-1].file, self._encoded(picture, path))
                self._staged[-1].seal()
        self._notes |= dict.fromkeys(self._scenes.notes)

    def commit(self, partial: bool = False) -> str | None:
        with writing(self.destination.label):
            names = [str(staged.commit(partial)) for staged in self._staged[: self._count]]
        if len(names) > 1:
            note = f"the input has {len(names)} views, in {names[0]} (the longest) to {names[-1]}"
            self._notes[note] = None
        return names[0] if names else None

    def discard(self) -> None:
        for staged in self._staged:
            staged.discard()

    def _encoded(self, picture: Array, path: Path) -> bytes:
        suffix = path.suffix.lower()
        is_jpeg = suffix in (".jpg", ".jpeg")
        if (is_jpeg and picture.dtype != np.uint8) or (
            suffix == ".png" and picture.dtype.kind == "f"
        ):
            low, high = 0.0, 65535.0
            if self._format.layout.white is None:
                low, high = self._format.shown or (
                    float(picture.min()),
                    float(picture.max()) + 1e-30,
                )
                self._notes[f"{path} shows values {low:.6g} to {high:.6g}; .tif keeps them"] = None
            picture = stretch(picture, (low, high), np.uint8 if is_jpeg else np.uint16)
        if picture.ndim == 3:
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        is_done, data = cv2.imencode(suffix, picture)
        if not is_done:
            raise VidrpcaError(f"cannot write {path}: the picture is too large for its format")
        return data.tobytes()
