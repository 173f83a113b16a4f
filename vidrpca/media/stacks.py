"""Reads stacks of pictures held in one file: NumPy arrays and multi-page TIFFs."""

import logging
import math
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tifffile
from numpy.lib import format as npy
from PIL import Image

from vidrpca.errors import VidrpcaError
from vidrpca.frames import Array
from vidrpca.media.arrays import IndexedSource, check_stack_shape
from vidrpca.media.options import ReadOptions
from vidrpca.media.pictures import check_size

PLAIN_PHOTOMETRICS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)

# tifffile logs each fault that it meets; we report damage ourselves.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class _RawStack:
    """Uncompressed pictures in one block of a file."""

    path: Path
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"

    def whole_frames(self) -> int:
        frame_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        count = min((self.path.stat().st_size - self.offset) // max(frame_bytes, 1), self.shape[0])
        return count if self.order == "C" or count == self.shape[0] else 0

    def load(self, index: int) -> Array:
        """Mapped anew each time, so that the pages that were read do not stay in memory."""
        shape = (index + 1, *self.shape[1:]) if self.order == "C" else self.shape
        return np.array(
            np.memmap(self.path, self.dtype, "r", self.offset, shape, self.order)[index]
        )


class _Stack(IndexedSource):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(str(path), options)
        self.files = [path]

    def _begin_with(self, present: int, declared: int) -> None:
        if present < declared and (self._end_index is None or self._end_index > present):
            self.log.truncated, self.log.lost_frames = True, declared - present
        if declared and present < 1:
            raise VidrpcaError(f"{self.name}: truncated before the end of its first frame")
        self._begin(present, threads=1)


class NpyStack(_Stack):
    """An array of shape (frames, h, w) or (frames, h, w, 3)."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        with path.open("rb") as file:
            try:
                old = npy.read_magic(file) == (1, 0)
                read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                shape, fortran, dtype = read_header(file)
            except Exception as error:  # the header is Python text, and can fail as any can
                raise VidrpcaError(f"{path}: the array's header is damaged") from error
            self._raw = _RawStack(path, file.tell(), dtype, shape, "F" if fortran else "C")
        check_stack_shape(f"{path}: the array", shape)
        if dtype.kind not in "buif" or min(shape) < 1:
            raise VidrpcaError(f"{path}: no pictures in an array of {dtype} with shape {shape}")
        check_size(self.name, shape[2], shape[1])
        self._begin_with(self._raw.whole_frames(), shape[0])

    def _load(self, index: int) -> Array:
        return self._raw.load(index)


class TiffStack(_Stack):
    """One frame a page. Thumbnails are left out."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._lock = threading.Lock()
        self._file = path.open("rb")
        self._pillow: Image.Image | None = None
        try:
            self._begin_with(*self._index_pages())
        except Exception as error:  # a damaged directory can make the parser fail in any way
            self.close()
            if isinstance(error, VidrpcaError):
                raise
            raise VidrpcaError(f"{path}: the TIFF's directory is truncated or damaged") from error

    def close(self) -> None:
        self._file.close()
        if self._pillow:
            self._pillow.close()

    def _index_pages(self) -> tuple[int, int]:
        """How many frames there are, and how many there should be."""
        self._tiff = tiff = tifffile.TiffFile(self._file)
        first = tiff.pages.first
        check_size(self.name, first.imagewidth, first.imagelength)
        self._page_shape = first.shape
        self._pages = [i for i in range(len(tiff.pages)) if not self._is_thumbnail(i)]
        declared = max(self._declared_frames(), len(self._pages))
        self._raw = None
        # ImageJ and tifffile put all pixels in one block, and the later directories after it.
        if declared > len(self._pages) and first.is_final and first.dtype and first.axes != "SYX":
            dtype = first.dtype.newbyteorder(tiff.byteorder)
            self._raw = _RawStack(
                self.files[0], first.dataoffsets[0], dtype, (declared, *first.shape)
            )
            return self._raw.whole_frames(), declared
        self._file.seek(tiff.pages.next_page_offset or 0)
        self.log.truncated = self._file.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)
        return len(self._pages), declared

    def _is_thumbnail(self, number: int) -> bool:
        try:
            page = self._tiff.pages[number]
        except Exception:  # it counts as a lost frame when its turn comes
            return False
        return number > 0 and bool(page.keyframe and page.keyframe.is_reduced)

    def _declared_frames(self) -> int:
        tiff = self._tiff
        if tiff.imagej_metadata:
            return int(tiff.imagej_metadata.get("images", 1))
        if description := tiff.pages.first.shaped_description:
            shape = tifffile.tifffile.shaped_description_metadata(description)["shape"]
            return int(math.prod(shape) // math.prod(self._page_shape))
        return 0

    def _load(self, index: int) -> Array | None:
        if self._raw:
            return self._raw.load(index)
        with self._lock:
            try:
                return self._decode(self._pages[index])
            except VidrpcaError:
                raise
            except Exception:  # each codec has its own errors
                return None

    def _decode(self, number: int) -> Array:
        page = self._tiff.pages[number].aspage()
        check_size(self.name, page.imagewidth, page.imagelength)
        if (
            page.compression in tifffile.TIFF.DECOMPRESSORS
            and page.photometric in PLAIN_PHOTOMETRICS
        ):
            pixels = page.asarray(maxworkers=1)
            return np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels
        # LZW, JPEG and palettes, which tifffile leaves to a package larger than all of ours.
        self._pillow = image = self._pillow or Image.open(self.files[0])
        image.seek(number)
        return np.array(image.convert("RGB") if image.mode in ("P", "CMYK", "YCbCr") else image)
