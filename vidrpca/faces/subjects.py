"""Works through the subjects, and writes each one's results."""

import json
import math
from collections import Counter
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from vidrpca.core.blas import limited_blas
from vidrpca.core.errors import VidrpcaError, explain
from vidrpca.core.frames import Array
from vidrpca.core.machine import available_cores, available_memory
from vidrpca.faces.alignment import Alignment, align
from vidrpca.faces.contact_sheet import contact_sheet
from vidrpca.faces.lighting import STRANGE, FacesJob, portrait, remove_shadows, strangeness
from vidrpca.faces.loader import Faces, read_faces
from vidrpca.media.read.stills.folder import read_header
from vidrpca.outputs.protection import Protection
from vidrpca.outputs.small_files import as_path_cell, write_file, write_table
from vidrpca.solvers import warn_unless_converged

BYTES_A_SAMPLE = 48
"""The peak memory of two solves, for each entry of the matrix."""

LOW_RANK, SPARSE, ALIGNED = "low_rank", "sparse", "aligned"
TRANSFORMS, TRANSFORMS_VERSION = "transforms.json", 1
SHEET, PORTRAIT, OUTLIERS = "contact_sheet.png", "portrait.png", "outliers.csv"


@dataclass(frozen=True)
class SubjectSummary:
    images: int = 0
    notes: list[str] = field(default_factory=list)
    error: str = ""
    """Why the subject failed, if it did."""
    outliers: list[tuple[Path, float]] = field(default_factory=list)
    """By Outlier Pursuit: each image that does not belong, and its distance over the median's."""


def run_subjects(
    root: Path, subjects: dict[Path, list[Path]], out: Path, job: FacesJob
) -> Generator[SubjectSummary]:
    """Write each subject's results, and yield their summaries in order."""

    def attempt(name: Path) -> SubjectSummary:
        try:
            faces = read_faces(root / name, subjects[name], BYTES_A_SAMPLE)
            protection = Protection(job.overwrite, faces.paths)
            alignment = align(faces, job.align)
            faces, outliers = alignment.faces, _run(alignment, out / name, job, protection)
            return SubjectSummary(len(faces.paths), faces.notes, "", outliers)
        except (VidrpcaError, OSError) as error:
            return SubjectSummary(error=explain(error))

    # A subject to a core wastes less than sharing out each solve, where the memory allows it.
    cores = available_cores()
    if not 1 < cores <= len(subjects) or cores * _most_bytes(subjects) > available_memory():
        yield from map(attempt, subjects)
        return
    with limited_blas(1, rescan=True), ThreadPoolExecutor(cores) as pool:
        yield from pool.map(attempt, subjects)


def _most_bytes(subjects: dict[Path, list[Path]]) -> float:
    """About what the largest subject needs, judging each by its middle image."""
    most = 0
    for paths in subjects.values():
        with suppress(VidrpcaError):
            if header := read_header(paths[len(paths) // 2]):
                most = max(most, len(paths) * math.prod(header.size) * (3 if header.colour else 1))
    return most * BYTES_A_SAMPLE


def _run(
    alignment: Alignment, out: Path, job: FacesJob, protection: Protection
) -> list[tuple[Path, float]]:
    """Write one subject's results under `out`, and return its outliers."""
    faces, moved = alignment.faces, alignment.covered is not None
    names, folders = _output_names(faces.paths), [LOW_RANK, SPARSE] + [ALIGNED] * moved
    targets = [out / SHEET, out / PORTRAIT, *(out / f / name for f in folders for name in names)]
    table = [out / OUTLIERS] if job.method == "outlier-pursuit" else []
    _prepare([*targets, out / TRANSFORMS, *table], protection)
    result = warn_unless_converged(remove_shadows(faces.matrix, job, alignment.covered))
    before, after = _images(faces.matrix, faces), _images(result.low_rank, faces)
    removed = [cv2.absdiff(*pair) for pair in zip(before, after, strict=True)]
    overviews = contact_sheet(before, after, faces.white), portrait(after, faces.white)
    with ThreadPoolExecutor(available_cores()) as pool:  # `before` has targets only if it moved
        list(pool.map(_write_png, targets, [*overviews, *after, *removed, *before]))
    _write_transforms(out / TRANSFORMS, alignment)
    if not table:
        return []
    assert result.basis is not None
    return _write_outliers(table[0], faces.paths, strangeness(faces, result.basis))


def _output_names(paths: list[Path]) -> list[str]:
    """The input's stem, or its whole name where two inputs share a stem."""
    stems = Counter(path.stem.casefold() for path in paths)
    taken = {path.name.casefold() for path in paths if stems[path.stem.casefold()] > 1}
    clashing = [stems[p.stem.casefold()] > 1 or p.stem.casefold() in taken for p in paths]
    return [f"{p.name if clash else p.stem}.png" for p, clash in zip(paths, clashing, strict=True)]


def _prepare(targets: list[Path], protection: Protection) -> None:
    """Refuse, before the work, what could not or should not be written."""
    for target in targets:
        protection.check_file(target)
    for folder in dict.fromkeys(target.parent for target in targets):
        protection.check_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)


def _images(matrix: Array, faces: Faces) -> Array:
    """The columns as a stack of pictures of the input's depth."""
    levels = np.rint(matrix.clip(0, faces.white)).astype(np.min_scalar_type(faces.white))
    return cv2.transpose(levels).reshape(-1, *faces.shape)


def _write_png(path: Path, picture: Array) -> None:
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    write_file(path, cv2.imencode(".png", picture)[1].tobytes(), durable=False)


def _write_transforms(path: Path, alignment: Alignment) -> None:
    pairs = zip(alignment.faces.paths, alignment.transforms.round(6).tolist(), strict=True)
    content = {
        "format_version": TRANSFORMS_VERSION,
        "transforms": {p.name: rows for p, rows in pairs},
    }
    write_file(path, json.dumps(content).encode(), durable=False)


def _write_outliers(path: Path, images: list[Path], scores: Array) -> list[tuple[Path, float]]:
    """Rank every image, the strangest first, and return those that do not belong."""
    ranked = sorted(zip(images, scores.tolist(), strict=True), key=lambda pair: -pair[1])
    rows = [(as_path_cell(p.name), round(score, 2), int(score > STRANGE)) for p, score in ranked]
    write_table(path, ("image", "score", "outlier"), rows)
    return [(image, score) for image, score in ranked if score > STRANGE]
