"""The description of one video's job and of its outcome. Both pickle; nothing heavy is imported."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.options import EventOptions, Quality, ReadOptions
from vidrpca.core.runlog import ReadLog, RunLog
from vidrpca.core.settings import Settings

Name = str | os.PathLike[str]
"""A path. The string "-" is standard input or output."""


@dataclass(frozen=True)
class Outputs:
    """Where each result goes; None for those that are not wanted. Their folders must exist."""

    background: Name | None = None
    foreground: Name | None = None
    mask: Name | None = None
    denoised: Name | None = None
    preview: Name | None = None
    events: Name | None = None
    report: Name | None = None
    clips: Name | None = None
    digest: Name | None = None
    tracks: Name | None = None
    annotated: Name | None = None
    cutout: Name | None = None
    erased: Name | None = None
    still: Name | None = None
    save_model: Name | None = None

    def named(self) -> dict[str, Name]:
        """The wanted outputs by kind."""
        names = {kind.name: getattr(self, kind.name) for kind in fields(self)}
        return {kind: name for kind, name in names.items() if name is not None}


def check_skimmable(kinds: Iterable[str]) -> None:
    for kind in kinds:
        if kind not in ("events", "clips", "digest", "report", "save_model"):
            raise VidrpcaError(
                f"--skim leaves frames out, so it gives events and clips, and no {kind} output"
            )


@dataclass(frozen=True)
class VideoJob:
    """Split one input."""

    input: Name
    outputs: Outputs = field(default_factory=Outputs)
    settings: Settings = field(default_factory=Settings)
    reading: ReadOptions = field(default_factory=ReadOptions)
    quality: Quality = field(default_factory=Quality)
    roi: tuple[str, ...] = ()
    """Mask images and polygons, which become `settings.roi` once the picture's size is known."""
    overwrite: bool = False
    segment: float | None = None
    """Seconds after which each output starts a new file."""
    threads: int | None = None
    """None uses every core."""
    ignore: tuple[str, ...] = ()
    """Regions that are taken out of `roi`."""
    events: EventOptions = field(default_factory=EventOptions)
    playable: bool = False
    """Whether clips are encoded again where a browser could not play a copy."""
    caption: str | None = None
    """The input's name in the digest; by default its file's."""
    scene: Name | None = None
    model: Name | None = None
    """A picture of the empty scene, or a stored model, to start from."""
    one_pass: bool = False
    """Whether even a long file is split without parts."""
    scheduler: str | None = None
    """The Dask cluster on which a long file's parts run."""
    memory_share: float = 1.0
    """How much of the free memory those parts may take here, as other jobs run beside this one."""

    def __post_init__(self) -> None:
        if self.segment is not None and not 1 <= self.segment < math.inf:
            raise VidrpcaError(f"segment must be at least 1 second, not {self.segment:g}")
        if self.threads is not None and self.threads < 1:
            raise VidrpcaError(f"threads must be at least 1, not {self.threads}")
        if self.reading.skim:
            check_skimmable(self.outputs.named())
        if self.settings.exact and self.outputs.save_model is not None:
            raise VidrpcaError("an exact solve has no model to save")


@dataclass(frozen=True)
class Summary:
    """What a job did."""

    input: str
    """The input's name, without any password."""
    width: int
    height: int
    fps: float
    frames: int
    duration: float
    """Seconds of video."""
    elapsed: float
    """Seconds of wall time."""
    written: list[str]
    """The outputs under their actual names; of segments, each output's last."""
    segments: int
    partial: bool
    """The job was stopped before the end of an input that has one."""
    warnings: list[str]
    """One sentence each, for the user."""
    reading: ReadLog
    log: RunLog
    clock_source: str | None
    """A key of `CLOCK_SOURCES`."""
    parts: int
    """In how many the input was split side by side; 0 if in one pass, which cannot be resumed."""
