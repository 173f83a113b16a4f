"""The description of a batch and of each clip's outcome. All of it pickles; imports are light."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from vidrpca.core.job import Outputs, VideoJob
from vidrpca.workers.orders import Reply

PICTURES = ("background", "foreground", "mask", "denoised", "preview", "annotated")
FORMATS = ("mp4", "mov", "mkv", "webm", "png", "tif", "npy")
EVENTS, THUMBNAIL, SCENE = "events.csv", "thumbnail.jpg", "scene.jpg"
CLIPS, THUMBNAILS, DIGEST = "clips", "thumbnails", "digest.mp4"
MARK = ".vidrpca-batch.json"
PHOTOS = "(photos)"
"""Ends the name of a folder's photos, which are one clip."""


@dataclass(frozen=True)
class Clip:
    name: str
    """The path from the inputs' common folder, with forward slashes; also its results' folder."""
    path: Path
    """Absolute."""
    size: int
    modified: int
    """Nanoseconds."""
    key: str = ""
    """A digest of all that the results depend on."""
    first_keys: tuple[str, ...] = ()
    """What a record of format 1 would hold for the same results."""

    @property
    def is_photos(self) -> bool:
        return self.name.rpartition("/")[2] == PHOTOS

    @property
    def stamp(self) -> str:
        """Changes when the file does."""
        return f"{self.size} {self.modified}"


@dataclass(frozen=True)
class Batch:
    """What is done to every clip."""

    RUNNER: ClassVar[str] = "vidrpca.batch.splitting.sequence"

    out: Path
    """Absolute."""
    template: VideoJob = field(default_factory=lambda: VideoJob(""))
    """Each clip's job, but for its input and outputs."""
    kinds: tuple[str, ...] = ("background", "foreground", "clips")
    """Fields of `Outputs`. Events and thumbnails are always written."""
    format: str = "mp4"
    continuous: bool = False
    digest: Path | None = None
    """Where the clips' digests are joined."""

    @property
    def mark(self) -> Path:
        """It says that the results under `out` are a batch's, and may be replaced."""
        return self.out / MARK

    def files(self, clip: Clip) -> dict[str, str]:
        """The name of each output in a clip's folder."""
        suffixes = dict.fromkeys(PICTURES, "" if self.format == "png" else f".{self.format}")
        if self.format in ("mp4", "mov", "webm"):
            suffixes["mask"] = ".mkv"  # the only video that keeps it exactly
        suffixes |= {"report": ".json", "tracks": ".csv", "clips": ""}
        kinds = [kind for kind in self.kinds if not (kind == "clips" and clip.is_photos)]
        files = {kind: kind + suffixes[kind] for kind in kinds} | {"events": EVENTS}
        return files | ({"digest": DIGEST} if self.digest else {})

    def job(self, clip: Clip) -> VideoJob:
        paths = {kind: self.out / clip.name / name for kind, name in self.files(clip).items()}
        return replace(
            self.template,
            input=clip.path,
            outputs=Outputs(**paths),
            overwrite=True,
            playable=True,
            caption=clip.name,
        )


@dataclass(frozen=True)
class Result:
    """What a finished clip showed. Times are seconds from the start of the input."""

    start: float
    duration: float
    events: list[list[float]]
    """The start and the end of each."""
    timeline: list[float]
    """The largest share of the picture that objects cover, in equal stretches of time."""
    damaged: bool
    warnings: list[str]
    files: dict[str, int]
    """Each output's size in bytes, or a folder's number of frames."""
    details: list[dict[str, Any]] = field(default_factory=list)
    """For each event: see `Activity.details`. Records before format 3 have none, nor the rest."""
    clock: str | None = None
    """Where the clock times come from."""
    size: list[int] | None = None
    """The upright input's width and height, before `--scale`."""
    video: dict[str, str] | None = None
    """The input's `container` and `codec`, by FFmpeg's names."""
    photos: list[list[Any]] = field(default_factory=list)
    """Each photo's name, clock time and number of objects."""

    @property
    def activity(self) -> float:
        """The share of the time that lies within events."""
        active = sum(end - start for start, end in self.events)
        return min(1.0, active / self.duration) if active else 0.0


class Outcome(Reply[Clip, Result]):
    @property
    def message(self) -> str:
        return "; ".join(self.result.warnings) if self.result else self.error

    @property
    def status(self) -> Literal["ok", "damaged", "failed", "pending"]:
        if self.result:
            return "damaged" if self.result.damaged else "ok"
        return "failed" if self.error else "pending"


ClipSequence = list[Clip]
"""Clips that are split in order with one background: a folder's, or a clip alone."""
