"""The hidden folder in which finished pieces wait to be joined, from one run to the next."""

import hashlib
import json
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from vidrpca import __version__
from vidrpca.core.errors import VidrpcaError
from vidrpca.core.job import Outputs, VideoJob
from vidrpca.core.settings import Settings
from vidrpca.core.stored import State
from vidrpca.jobs.parts.cuts import Part, Piece, is_encoded_in_pieces
from vidrpca.media.model_file import model_bytes, read_model
from vidrpca.outputs.destinations import destinations, layers_of
from vidrpca.outputs.output import writing
from vidrpca.outputs.small_files import write_file
from vidrpca.outputs.staging import hidden_name

PARTS_FORMAT = 1


@dataclass(frozen=True)
class PieceStore:
    job: VideoJob
    """With its regions in its settings."""
    folder: Path
    """Absolute. Its name is a digest of all that the pieces depend on."""

    @classmethod
    def claim(cls, job: VideoJob, settings: Settings, parts: list[Part]) -> Self:
        """Take on the pieces of an earlier run of this job, or clear away those of any other."""
        job = replace(job, settings=settings, roi=(), ignore=())
        store = cls(job, _home(job) / _key(job, parts))
        if not store.mark.exists():
            clear_parts(job)
            with writing(destinations(job)[0].label):
                store.folder.parent.mkdir()
                store.folder.mkdir()
                store.mark.write_text(json.dumps({"format_version": PARTS_FORMAT}))
        return store

    @property
    def mark(self) -> Path:
        return self.folder / "parts.json"

    def videos(self, piece: Piece) -> dict[str, Path]:
        """By kind. The suffix says which kind of file the packets are for."""
        outputs = filter(is_encoded_in_pieces, destinations(self.job))
        return {o.kind: self.folder / f"{piece.name}.{o.kind}{o.path.suffix}" for o in outputs}

    def job_for(self, piece: Piece) -> VideoJob:
        end = self.job.reading.end if piece.end is None else piece.end
        return replace(
            self.job,
            input=piece.path,
            outputs=Outputs(**self.videos(piece)),
            reading=replace(self.job.reading, start=piece.start, end=end),
            overwrite=True,
        )

    def record(self, piece: Piece) -> dict[str, Any] | None:
        """None unless the piece is finished and whole."""
        with suppress(OSError, ValueError):
            record: dict[str, Any] = json.loads(self._path(piece, "json").read_bytes())
            if record["sizes"] == self._sizes(piece):
                return record
        return None

    def save(self, piece: Piece, record: dict[str, Any], model: State | None) -> None:
        """The record comes last, and vouches for the videos. A lost model can be learnt again."""
        if model:
            write_file(self._path(piece, "zip"), model_bytes(model, compact=False), durable=False)
        text = json.dumps(record | {"sizes": self._sizes(piece)}, default=lambda n: n.item())
        write_file(self._path(piece, "json"), text.encode())

    def model(self, piece: Piece) -> State | None:
        """That at its end."""
        with suppress(VidrpcaError):
            return read_model(self._path(piece, "zip"))
        return None

    def drop_model(self, piece: Piece) -> None:
        self._path(piece, "zip").unlink(missing_ok=True)

    def remove(self) -> None:
        """Another run may have its own folder beside it by now."""
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            self.folder.parent.rmdir()

    def _path(self, piece: Piece, suffix: str) -> Path:
        return self.folder / f"{piece.name}.{suffix}"

    def _sizes(self, piece: Piece) -> list[int]:
        return [path.stat().st_size for path in self.videos(piece).values()]


@dataclass(frozen=True)
class PartsOrder:
    """For workers, who may get parts of several files."""

    RUNNER: ClassVar[str] = "vidrpca.jobs.parts.splitting"

    stores: dict[Path, PieceStore]
    """By their pieces' `path`."""
    threads: int

    @property
    def mark(self) -> Path:
        return next(iter(self.stores.values())).mark


def clear_parts(job: VideoJob) -> None:
    if job.outputs.named():
        shutil.rmtree(_home(job), ignore_errors=True)


def needs_masks(job: VideoJob) -> bool:
    """Whether each object's own pixels are written."""
    return Path(job.outputs.tracks or "").suffix.lower() == ".json"


def _home(job: VideoJob) -> Path:
    """Beside the first file, or in the folder of clips, whose parent may be read-only."""
    first = min(destinations(job), key=lambda output: output.form == "clips")
    path = first.path.absolute() / "clips" if first.form == "clips" else first.path.absolute()
    return hidden_name(path).with_suffix(".parts")


def _key(job: VideoJob, parts: list[Part]) -> str:
    path, roi = parts[0][0].path, job.settings.roi
    status, videos = path.stat(), filter(is_encoded_in_pieces, destinations(job))
    facts = (
        (PARTS_FORMAT, __version__, path, status.st_size, status.st_mtime_ns),
        [[piece.start for piece in part] for part in parts],
        (replace(job.settings, roi=None), job.reading, job.quality),
        (sorted(layers_of(job)[0]), [(o.kind, o.path.suffix) for o in videos], needs_masks(job)),
    )
    pixels = b"" if roi is None else roi.tobytes()
    return hashlib.sha256(ascii(facts).encode() + pixels).hexdigest()[:32]
