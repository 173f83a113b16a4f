"""Decides from its name what kind of file an output is, and refuses names that would do harm."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast, get_args

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Layer
from vidrpca.core.job import Name, VideoJob
from vidrpca.core.settings import Settings
from vidrpca.media.addresses import PIPE, is_address, redact
from vidrpca.media.write.encoding import MUXERS

Form = Literal[
    "pipe",
    "video",
    "folder",
    "npy",
    "tiff",
    "events",
    "tracks",
    "clips",
    "report",
    "still",
    "save_model",
]
TABLE_SUFFIXES = {"events": (".csv", ".json"), "tracks": (".csv", ".txt", ".json")}
STILL_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
ALPHA_SUFFIXES = (".mov", ".webm")
DIGEST_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm")
MADE_OF: dict[str, set[Layer]] = {
    "preview": {"background", "foreground"},
    "digest": {"identities"},
    "annotated": {"identities"},
    "tracks": {"objects"},
    "cutout": {"background", "mask"},
    "erased": {"background", "traces"},
    "still": {"background"},
    "save_model": {"model"},
}
PICTURE_FORMS: dict[str, Form] = {
    **dict.fromkeys(MUXERS, "video"),
    ".npy": "npy",
    ".tif": "tiff",
    ".tiff": "tiff",
}


@dataclass(frozen=True)
class Destination:
    kind: str
    """A field of `Outputs`."""
    form: Form
    path: Path

    @property
    def label(self) -> str:
        return "standard output" if self.form == "pipe" else str(self.path)


def destinations(job: VideoJob) -> list[Destination]:
    """The job's outputs, checked against each other."""
    named = job.outputs.named()
    found = [Destination(kind, _form(kind, name), Path(name)) for kind, name in named.items()]
    taken: set[object] = set()
    for destination in found:
        if destination.form == "pipe" and destination.kind != "events" and job.segment:
            raise VidrpcaError("standard output cannot be split into segments")
        place = PIPE if destination.form == "pipe" else os.path.realpath(destination.path)
        if place in taken:
            raise VidrpcaError(f"{destination.label} is named for two outputs")
        taken.add(place)
        is_webm = destination.path.suffix.lower() == ".webm" and destination.form == "video"
        if is_webm and job.quality.bits > 8 and destination.kind not in ("mask", "digest"):
            raise VidrpcaError(f"{destination.label}: WebM is written in 8 bits; use .mp4 or .mov")
    return found


def layers_of(job: VideoJob) -> tuple[set[Layer], set[Layer]]:
    """The layers that the job needs, and those among them that it needs unrounded."""
    layers, unrounded = set[Layer](), set[Layer]()
    for destination in destinations(job):
        if destination.kind in ("events", "clips"):
            layers.add("identities" if job.events.min_event else "boxes")
        elif destination.kind in MADE_OF:
            layers |= MADE_OF[destination.kind]
        elif destination.kind in get_args(Layer):
            layer = cast(Layer, destination.kind)
            layers.add(layer)
            if is_cut_out(destination, job.settings):
                layers.add("mask")
            if destination.form == "npy" and layer != "mask":
                unrounded.add(layer)
    return layers, unrounded


def foreground_is_residual(settings: Settings) -> bool:
    """Rather than the objects on black."""
    return settings.foreground == "sparse"


def is_cut_out(destination: Destination, settings: Settings) -> bool:
    """Whether it holds the objects on black without loss, and so is exactly black around them."""
    lossless = destination.form in ("folder", "npy", "tiff")
    return lossless and destination.kind == "foreground" and not foreground_is_residual(settings)


def _form(kind: str, name: Name) -> Form:
    if is_address(name):
        raise VidrpcaError(f"{redact(str(name))}: an output must be a file, a folder or -")
    if not os.fspath(name):
        raise VidrpcaError(f"the name of the {kind} output is empty")
    path = Path(name)
    suffix = path.suffix.lower()
    if name == PIPE:
        if kind in ("report", "tracks", "clips", "cutout", "still", "save_model"):
            raise VidrpcaError(
                f"the {kind.removeprefix('save_')} cannot go to standard output; give a name"
            )
        return "pipe"
    suffixes = (TABLE_SUFFIXES | {"digest": DIGEST_SUFFIXES, "still": STILL_SUFFIXES}).get(kind)
    if suffixes and suffix not in suffixes:
        raise VidrpcaError(f"{name}: the {kind} file must end in {' or '.join(suffixes)}")
    if kind == "clips" and suffix in MUXERS and not path.is_dir():
        raise VidrpcaError(f"{name}: clips go into a folder; for one video of them, use --digest")
    if kind in get_args(Form):
        return cast(Form, kind)
    if kind == "cutout" and suffix in PICTURE_FORMS.keys() - ALPHA_SUFFIXES:
        raise VidrpcaError(
            f"{name}: a cutout's alpha needs .mov, .webm, or a folder for PNG frames"
        )
    if suffix in PICTURE_FORMS:
        return PICTURE_FORMS[suffix]
    if not suffix or os.fspath(name).endswith(("/", os.sep)) or os.path.isdir(path):  # noqa: PTH112
        return "folder"
    raise VidrpcaError(
        f"{name}: unknown extension {suffix}; use {' '.join(PICTURE_FORMS)}, or none for PNG frames"
    )
