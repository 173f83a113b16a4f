"""Reads a folder of numbered images as a video."""

import threading
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image

from vidrpca.core.clocks import is_pattern, time_by_pattern
from vidrpca.core.errors import VidrpcaError, check_memory
from vidrpca.core.frames import Array
from vidrpca.core.options import ReadOptions
from vidrpca.media.formats import check_size
from vidrpca.media.read.source import VIDEO_NAME, check_choice
from vidrpca.media.read.stills.arrays import IndexedSource
from vidrpca.media.read.tree import natural_key

if TYPE_CHECKING:
    from vidrpca.media.read.stills.tiff import TiffFrames

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pnm", ".webp"}
TIFF_SUFFIXES = (".tif", ".tiff")
QUARTER_TURNS = range(5, 9)
"""The EXIF orientations that swap width and height."""
PARALLEL_PIXELS = 200_000
"""Smaller images decode faster than threads can share them out."""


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
    except OSError, cv2.error:
        check_memory()
        return None


class Header(NamedTuple):
    size: tuple[int, int]
    """Upright."""
    colour: bool
    has_more: bool
    """Whether further pages or frames follow the first."""
    taken: datetime | None = None


def read_header(path: Path) -> Header | None:
    """What is known of an image without decoding it; None if it is damaged."""
    try:
        with Image.open(path) as image:
            width, height = image.size
            # Pillow turns a TIFF's size itself, and would decode a whole PNG to look for a tag.
            tags = image.getexif() if "exif" in image.info else Image.Exif()
            if tags.get(ExifTags.Base.Orientation) in QUARTER_TURNS:
                width, height = height, width
            colour = image.mode == "P" or Image.getmodebase(image.mode) != "L"
            # The further pictures of a camera's JPEG are previews and depth maps.
            has_more = image.format != "MPO" and getattr(image, "is_animated", False)
            taken = _time_taken(tags)
    except Image.DecompressionBombError as error:
        raise VidrpcaError(f"{path}: the picture is too large: the limit is 8K") from error
    except OSError, SyntaxError, ValueError:
        return None
    check_size(str(path), width, height)
    return Header((width, height), colour, has_more, taken)


def _time_taken(tags: Image.Exif) -> datetime | None:
    """The plain `DateTime` is not used: an editor sets it when it saves."""
    exif, names = tags.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
    time, fraction, zone = (
        str(exif.get(tag, "")).strip(" \0")
        for tag in (names.DateTimeOriginal, names.SubsecTimeOriginal, names.OffsetTimeOriginal)
    )
    time = time.replace(":", "-", 2) + f".{fraction}" * fraction.isdigit()
    try:
        return datetime.fromisoformat(time + zone * zone.startswith(("+", "-")))
    except ValueError:
        return None


class ImageFolder(IndexedSource):
    """Every frame of every image, in order. A TIFF may hold many.

    The headers are read on opening, so that a misfit is refused before the work starts.
    """

    channel_order = "bgr"

    def __init__(self, folder: Path, options: ReadOptions, threads: int) -> None:
        super().__init__(str(folder), options)
        self._folder, self._images = folder, list_images(folder)
        if not self._images:
            raise VidrpcaError(f"{folder}: {_why_empty(folder)}")
        self.files = [folder, *self._images]
        self._stacks: dict[Path, TiffFrames] = {}
        self._in_use: TiffFrames | None = None
        self._lock = threading.Lock()
        self._entries = self._list_frames()
        if not self._stacks:
            check_choice(self.name, "stream", options.stream, 1)
            check_choice(self.name, "channel", options.channel, 1)
        self._colour, self._taken = False, dict[Path, datetime | None]()
        wanted = self._entries[self._first_index : self._end_index]
        width, height = self._common_size(list(dict.fromkeys(path for path, _ in wanted)))
        if not self.clock_source and any(self._taken.values()):
            self.clock_source = "name" if is_pattern(options.clock) else "exif"
        self._begin(len(self._entries), threads if width * height >= PARALLEL_PIXELS else 1)

    def close(self) -> None:
        if self._in_use is not None:
            self._in_use.close()

    def _is_growing(self) -> bool:
        return self._wants_the_end and list_images(self._folder)[-1:] != self._images[-1:]

    def _list_frames(self) -> list[tuple[Path, int]]:
        """Each frame's file, and its number in that file."""
        entries: list[tuple[Path, int]] = []
        continued: set[Path] = set()
        for path in self._images:
            if continued and path.resolve() in continued:
                continue
            stack = self._open_stack(path) if path.suffix.lower() in TIFF_SUFFIXES else None
            entries += [(path, number) for number in range(1 if stack is None else len(stack))]
            if stack is not None and len(stack.files) > 1:
                continued.update(file.resolve() for file in stack.files)
        return entries

    def _open_stack(self, path: Path) -> TiffFrames | None:
        """None for a TIFF that is read as any image is."""
        from vidrpca.media.read.stills.tiff import DamagedTiff, TiffFrames

        try:
            stack = TiffFrames(path, self.options, alone=len(self._images) == 1)
        except DamagedTiff:
            return None
        if path == self._images[0]:
            self.calibration = stack.calibration
            self._set_rate(stack.fps)
        for note in stack.notes:
            self.log.note(note)
        self.log.lost_frames += stack.declared - len(stack)
        self.log.truncated |= stack.truncated or stack.declared > len(stack)
        if stack.is_one_picture:
            return None
        self._stacks[path] = stack
        return stack

    def _common_size(self, images: list[Path]) -> tuple[int, int]:
        first: tuple[Path, tuple[int, int]] | None = None
        for path in images:
            stack = self._stacks.get(path)
            header = read_header(path) if stack is None else Header(stack.size, stack.colour, False)
            if header is None:
                continue
            if header.has_more and path.suffix.lower() not in TIFF_SUFFIXES:
                raise VidrpcaError(f"{path}: it is an animation; move it away, or name it alone")
            self._colour |= header.colour
            self._taken[path] = header.taken
            if is_pattern(pattern := self.options.clock):
                self._taken[path] = time_by_pattern(path, str(pattern))
            first = first or (path, header.size)
            if header.size != first[1]:
                raise VidrpcaError(
                    "{}: its size is {}x{}, but that of {} is {}x{}".format(
                        path, *header.size, first[0].name, *first[1]
                    )
                )
        return first[1] if first else (0, 0)

    def image_of(self, index: int) -> Path:
        return self._entries[index][0]

    def _clock_of(self, index: int, time: float) -> datetime | None:
        return self._clock_at(time) or self._taken.get(self.image_of(index))

    def _label(self, index: int) -> str:
        path, number = self._entries[index]
        return f"{path}: frame {number}" if path in self._stacks else str(path)

    def _load(self, index: int) -> Array | None:
        path, number = self._entries[index]
        if (stack := self._stacks.get(path)) is None:
            return read_image(path, self._colour)
        with self._lock:
            if stack is not self._in_use:
                self.close()
                self._in_use = stack
            pixels = stack.load(number)
        if pixels is None or not self._colour:
            return pixels
        return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels[..., 2::-1]


def _why_empty(folder: Path) -> str:
    names = [path.name for path in folder.iterdir() if path.name[0] != "."]
    if any(VIDEO_NAME.fullmatch(name) for name in names):
        return "no images in this folder, but videos; name one, or use vidrpca batch"
    kinds = Counter(Path(name).suffix.lower() for name in names if Path(name).suffix)
    if not kinds:
        return "no images in this folder"
    return (
        f"no images in this folder in a format that vidrpca reads: it holds "
        f"{kinds.most_common(1)[0][0]} files; save them as PNG or TIFF"
    )
