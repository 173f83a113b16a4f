"""Decides whether a subject's photos are out of line, and moves them if they are."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress, repeat
from typing import Any, NamedTuple

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.settings import Align
from vidrpca.faces.loader import FEWEST_IMAGES, Faces
from vidrpca.faces.registration import Stage, matrices, refine

SCREENING = (Stage(24, 1, 4), Stage(32, 3, 3), Stage(48, 4, 4))
SEARCH = (Stage(64, 1, 5, 2), Stage(96, 1, 5, 1), Stage(96, 1, 4, 1), Stage(48, 4, 3))
CHECK, FINISH = Stage(96, 2, 5), Stage(180, 1, 4)
TYPICAL_SHIFT, LARGEST_SHIFT = 0.012, 0.022
"""Of the mean side. With a smaller median and a smaller largest, photos count as aligned."""
NOTED_SHIFT = 0.009
MISFIT, FINE_MISFIT = 0.88, 0.96
"""A photo cannot be aligned if a larger share of its coarse or fine detail is left over."""


class Alignment(NamedTuple):
    faces: Faces
    """Moved, with notes on what was done, and without the photos that could not be."""
    transforms: Array
    """(photos, 2, 3): from each photo's pixels to the aligned frame's."""
    covered: Array | None
    """Of the matrix's entries, those that a photo reaches. None if nothing was moved."""


def align(faces: Faces, when: Align = "auto") -> Alignment:
    count, (height, width) = len(faces.paths), faces.shape[:2]
    unmoved = Alignment(faces, np.tile(np.eye(2, 3), (count, 1, 1)), None)
    if when == "never":
        return unmoved
    images = cv2.transpose(faces.matrix).reshape(count, *faces.shape)
    grey = images.mean(axis=3) if images.ndim == 4 else images
    folder = faces.paths[0].parent
    motions, misfits = refine(grey, np.zeros((count, 4)), SCREENING)
    if when == "always" or misfits.max() >= MISFIT or not _in_line(motions):
        motions, misfits = refine(grey, motions, SEARCH)
    kept = misfits < MISFIT
    if _enough(kept) and (when == "always" or not _in_line(motions[kept])):
        motions[kept], misfits = refine(grey[kept], motions[kept], [CHECK])
        kept[kept] = misfits < FINE_MISFIT
    if not _enough(kept):
        return _noted(unmoved, f"{folder}: the photos are too unlike each other to be aligned")
    typical, strays = np.median(_shifts(motions[kept])), list(compress(faces.paths, ~kept))
    found = (
        f"{folder}: the photos are about {typical * (height * width) ** 0.5:.1f} pixels out of line"
    )
    if when == "auto" and _in_line(motions[kept]):
        notes = [f"{path}: it does not line up with the others" for path in strays]
        notes += [f"{found}; --align always would move them"] * bool(typical >= NOTED_SHIFT)
        return _noted(unmoved, *notes)
    to_photos = matrices(refine(grey[kept], motions[kept], [FINISH])[0], (width, height))
    notes = [f"{path}: left out: it cannot be aligned with the others" for path in strays]
    return _noted(_moved(faces, images, kept, to_photos), f"{found}, and were aligned", *notes)


def _enough(kept: Array) -> bool:
    return bool(kept.sum() >= max(FEWEST_IMAGES, len(kept) / 2))


def _in_line(motions: Array) -> bool:
    shifts = _shifts(motions)
    return bool(np.median(shifts) < TYPICAL_SHIFT and shifts.max() < LARGEST_SHIFT)


def _moved(faces: Faces, images: Array, kept: Array, to_photos: Array) -> Alignment:
    def columns(pictures: Iterable[Array], flags: int, border: int) -> Array:
        options: dict[str, Any] = {"flags": flags | cv2.WARP_INVERSE_MAP, "borderMode": border}
        pairs = zip(pictures, to_photos, strict=False)
        moved = [cv2.warpAffine(*pair, faces.shape[1::-1], **options).ravel() for pair in pairs]
        return cv2.transpose(np.stack(moved))

    whole = repeat(np.ones(faces.shape, np.uint8))
    faces = replace(
        faces,
        matrix=columns(compress(images, kept), cv2.INTER_CUBIC, cv2.BORDER_REPLICATE),
        paths=list(compress(faces.paths, kept)),
        azimuth=faces.azimuth[kept],
        elevation=faces.elevation[kept],
    )
    transforms = np.array([cv2.invertAffineTransform(matrix) for matrix in to_photos])
    return Alignment(faces, transforms, columns(whole, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT) > 0)


def _noted(alignment: Alignment, *notes: str) -> Alignment:
    faces = alignment.faces
    return alignment._replace(faces=replace(faces, notes=[*faces.notes, *notes]))


def _shifts(motions: Array) -> Array:
    """How far each photo is from their mean, as a root mean square over the picture."""
    offsets = motions - motions.mean(axis=0)
    return np.sqrt(offsets**2 @ [1 / 6, 1 / 6, 1, 1])
