"""Reads a folder of numbered images as a video."""

import re
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from vidrpca.errors import VidrpcaError
from vidrpca.frames import Array
from vidrpca.media.arrays import IndexedSource
from vidrpca.media.options import ReadOptions
from vidrpca.media.pictures import check_size

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pnm", ".webp"}
QUARTER_TURNS = range(5, 9)
"""The EXIF orientations that swap width and height."""
PARALLEL_PIXELS = 200_000
"""Smaller images decode faster than threads can share them out."""


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `2.png` before `10.png`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def list_images(folder: Path) -> list[Path]:
    """The images in natural order, without hidden and other files."""
    images = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "." and path.is_file()
    ]
    return sorted(images, key=lambda path: natural_key(path.name))


def read_image(path: Path, colour: bool) -> Array | None:
    """Grey or BGR, upright, at its own depth; None if it cannot be decoded."""
    flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
    try:
        return cv2.imdecode(np.fromfile(path, np.uint8), flags)
    except (OSError, cv2.error):
        return None


def read_header(path: Path) -> tuple[tuple[int, int], bool] | None:
    """An image's upright size and whether it has colour, without decoding it."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            width, height = image.size
            # Pillow turns a TIFF's size itself, and would decode a whole PNG to look for a tag.
            tags = image.getexif() if "exif" in image.info else {}
            if tags.get(ExifTags.Base.Orientation) in QUARTER_TURNS:
                width, height = height, width
            colour = image.mode == "P" or Image.getmodebase(image.mode) != "L"
    except Image.DecompressionBombError as error:
        raise VidrpcaError(f"{path}: the picture is too large: the limit is 8K") from error
    except (OSError, SyntaxError, ValueError):
        return None
    check_size(str(path), width, height)
    return (width, height), colour


class ImageFolder(IndexedSource):
    """All headers are read on opening, so that a misfit is refused before the work starts."""

    channel_order = "bgr"

    def __init__(self, folder: Path, options: ReadOptions, threads: int) -> None:
        super().__init__(str(folder), options)
        self._images = list_images(folder)
        if not self._images:
            raise VidrpcaError(f"{folder}: no images in this folder")
        self.files = [folder, *self._images]
        self._colour = False
        width, height = self._common_size(self._images[self._first_index : self._end_index])
        self._begin(len(self._images), threads if width * height >= PARALLEL_PIXELS else 1)

    def _common_size(self, images: list[Path]) -> tuple[int, int]:
        first: tuple[Path, tuple[int, int]] | None = None
        for path in images:
            if header := read_header(path):
                size, colour = header
                self._colour |= colour
                first = first or (path, size)
                if size != first[1]:
                    raise VidrpcaError(
                        "{}: its size is {}x{}, but that of {} is {}x{}".format(
                            path, *size, first[0].name, *first[1]
                        )
                    )
        return first[1] if first else (0, 0)

    def _label(self, index: int) -> str:
        return str(self._images[index])

    def _load(self, index: int) -> Array | None:
        return read_image(self._images[index], self._colour)
