"""Reads aligned photos of faces, such as Extended Yale B, as the columns of a matrix."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array
from vidrpca.core.machine import available_memory
from vidrpca.media.read.stills.folder import list_images, read_header, read_image
from vidrpca.media.read.tree import walk

FEWEST_IMAGES = 3
"""With fewer, no majority can tell a shadow from the face."""
BYTES_A_SAMPLE = 8
"""While loading: the decoded images, their stack and the matrix."""
LIGHT = re.compile(r"A([+-][0-9]{3})E([+-][0-9]{2})")
POSE = re.compile(r"^yaleB[0-9]+_(P[0-9]{2})")


@dataclass(frozen=True, eq=False)
class Faces:
    """Photos of one size. Every sequence has one entry for each column of the matrix."""

    matrix: Array = field(repr=False)
    """(samples, images) float32. `matrix[:, j].reshape(shape)` is image j."""
    shape: tuple[int, ...]
    """(height, width) for grey, and (height, width, 3) for RGB."""
    white: int
    """The top of the scale: 255, or 65535 if any image has 16 bits."""
    paths: list[Path] = field(repr=False)
    azimuth: Array = field(repr=False)
    elevation: Array = field(repr=False)
    """The light's direction in degrees, or NaN where the name does not hold it."""
    notes: list[str]
    """What was left out, and why."""

    @property
    def names(self) -> list[str]:
        """The files' names, without their extensions."""
        return [path.stem for path in self.paths]

    @property
    def subjects(self) -> list[str]:
        """The name of each image's folder."""
        return [path.absolute().parent.name for path in self.paths]


def load_faces(folder: str | os.PathLike[str]) -> Faces:
    """Read one subject's folder, or a whole tree of them, into one matrix."""
    subjects = find_subjects(Path(folder))
    return read_faces(Path(folder), [path for paths in subjects.values() for path in paths])


def find_subjects(root: Path, skip: Path | None = None) -> dict[Path, list[Path]]:
    """The images of each folder under `root`, by its path from there.

    The uncropped Yale B keeps several poses in a folder. They are not aligned with each other, so
    each pose is a subject of its own.
    """
    subjects = {}
    skipped = skip and skip.resolve()
    for folder, _ in walk(root, lambda child: child.resolve() == skipped, _refuse):
        poses = defaultdict(list)
        for path in list_images(folder):
            pose = POSE.match(path.name)
            poses[pose[1] if pose else ""].append(path)
        if len(poses.keys() - {""}) == 1:
            poses = defaultdict(list, {"": list_images(folder)})
        for name, paths in poses.items():
            subjects[folder.relative_to(root) / name] = paths
    if not subjects:
        raise VidrpcaError(f"{root}: no PNG, JPEG or PGM images in this folder")
    return subjects


def read_faces(folder: Path, paths: list[Path], bytes_a_sample: int = BYTES_A_SAMPLE) -> Faces:
    """Read the images of the most common size, and note the others. `folder` is for messages.

    They are refused unread unless there is so much memory for each of their samples.
    """
    headers = {path: header for path in paths if (header := read_header(path))}
    size = _common_size(folder, [header.size for header in headers.values()])
    colour = any(header.colour for header in headers.values() if header.size == size)
    _check_memory(folder, len(headers) * size[0] * size[1] * (1 + 2 * colour) * bytes_a_sample)
    notes = [note for parent in dict.fromkeys(p.parent for p in paths) for note in _absent(parent)]
    images = {}
    for path in paths:
        if path in headers and headers[path].size != size:
            other = headers[path].size
            notes.append("{}: left out: it is {}x{}, not {}x{}".format(path, *other, *size))
            continue
        image = read_image(path, colour) if path in headers else None
        if image is None or image.shape[1::-1] != size or image.dtype.kind != "u":
            notes.append(f"{path}: left out: it cannot be read as an image of 8 or 16 bits")
        else:
            images[path] = image[..., ::-1] if colour else image
            if headers[path].has_more:
                notes.append(f"{path}: only its first page was read")
    if len(images) < FEWEST_IMAGES:
        raise VidrpcaError(
            f"{folder}: too few images: {len(images)} usable, and {FEWEST_IMAGES} are needed"
        )
    return _as_faces(images, notes)


def _as_faces(images: dict[Path, Array], notes: list[str]) -> Faces:
    pictures = list(images.values())
    whites = np.array([np.iinfo(picture.dtype).max for picture in pictures])
    matrix = np.stack(pictures).reshape(len(pictures), -1).T.astype(np.float32, order="C")
    matrix *= whites.max() // whites
    lights = [LIGHT.search(path.stem) for path in images]
    angles = np.array([light.groups() if light else (np.nan, np.nan) for light in lights], float)
    shape, white = pictures[0].shape, int(whites.max())
    return Faces(matrix, shape, white, list(images), angles[:, 0], angles[:, 1], notes)


def _common_size(folder: Path, sizes: list[tuple[int, int]]) -> tuple[int, int]:
    """The size that most of the images have."""
    counts = Counter(sizes).most_common(3)
    if len(counts) > 1 and 2 * counts[0][1] <= len(sizes):
        found = ", ".join("{} of {}x{}".format(count, *size) for size, count in counts)
        raise VidrpcaError(f"{folder}: the images have no common size ({found}); crop them alike")
    return counts[0][0] if counts else (0, 0)


def _check_memory(folder: Path, needed: int) -> None:
    if needed > (free := available_memory()):
        raise VidrpcaError(
            f"{folder}: these images need {needed / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB is free; use fewer or smaller ones"
        )


def _absent(folder: Path) -> list[str]:
    """Notes on the images that Yale B marks as bad, or lists in an `.info` file but lacks."""
    present = {path.name for path in folder.iterdir()}
    bad = {name.removesuffix(".bad") for name in present if name.endswith(".bad")} - present
    listed = {
        name
        for info in folder.glob("yaleB*.info")
        for name in info.read_text(errors="replace").split()
    }
    notes = [f"{folder / name}.bad: left out: it is marked as bad" for name in sorted(bad)]
    if missing := listed - present - bad:
        notes.append(f"{folder}: {len(missing)} of the images in its .info file are missing")
    return notes


def _refuse(error: OSError) -> NoReturn:
    raise VidrpcaError(f"{error.filename}: {error.strerror}") from error
