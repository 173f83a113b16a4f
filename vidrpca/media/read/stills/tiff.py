"""Reads the frames of one TIFF: the pages of one series and one channel, in the order of time."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array
from vidrpca.core.options import LEAST_FPS, MOST_FPS, ReadOptions
from vidrpca.media.formats import check_size
from vidrpca.media.read.source import check_choice, unchosen
from vidrpca.media.read.stills.raw import RawStack
from vidrpca.media.read.stills.tiff_metadata import named_series, read_metadata

PLAIN_PHOTOMETRICS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
PILLOW_COMPRESSIONS = {1, 2, 3, 4, 5, 6, 7, 8, 32773, 32946, 34925, 50000}
"""The classic schemes, LZMA and Zstandard."""
AXIS_NAMES = {"T": "time points", "C": "channels", "Z": "slices", "Q": "unnamed planes"}
MOST_CHANNELS = 7
"""As many as ImageJ can merge. tifffile calls any axis that was given no name channels."""


class TiffFrames:
    """It holds no file open between `close` and the next `load`, so a folder may have thousands."""

    def __init__(self, path: Path, options: ReadOptions, alone: bool = True) -> None:
        """A file that is not `alone` may be one time point among others."""
        self.name, self._options, self._alone = str(path), options, alone
        self.files = [path]
        """An OME-TIFF may go on in others."""
        self.notes: list[str] = []
        self.truncated = False
        self._lock = threading.Lock()
        self._pillow: tuple[str, Image.Image] | None = None
        self._raw: RawStack | None = None
        try:
            with tifffile.TiffFile(path.absolute()) as self._tiff:
                self._index()
        except VidrpcaError, PermissionError, MemoryError:
            raise
        except Exception as error:  # a damaged directory can make the parser fail in any way
            raise DamagedTiff(f"{path}: the TIFF's directory is truncated or damaged") from error

    def __len__(self) -> int:
        return len(self._numbers)

    def load(self, index: int) -> Array | None:
        """Grey or RGB; None if it is damaged."""
        number = int(self._numbers[index])
        if self._raw:
            return self._chosen_samples(self._raw.load(number))
        with self._lock:
            try:
                return self._chosen_samples(self._decode(number))
            except VidrpcaError, MemoryError:
                raise
            except Exception:  # each codec has its own errors
                return None

    def close(self) -> None:
        with self._lock:
            self._close_pillow()

    def _index(self) -> None:
        tiff, choice = self._tiff, self._options.stream
        images = named_series(tiff)
        check_choice(self.name, "stream", choice, max(len(images), 1))
        if len(images) > 1 and choice is None:
            self.notes.append(unchosen("stream", [image.name for image in images], 0))
        self._series = images[choice or 0] if images else None
        first = tiff.pages.first if self._series is None else self._series.keyframe
        check_size(self.name, first.imagewidth, first.imagelength)
        _check_compression(self.name, first)
        self.size = first.imagewidth, first.imagelength
        metadata = read_metadata(self.name, tiff, (choice or 0) if images else None)
        self.calibration, self.fps = metadata.calibration, self._rate(metadata.interval)
        present = self._find_pages(first, metadata.pages)
        channels, stride = self._channel_axis(metadata.axes)
        # Channels that are no axis of the pages may be samples of each pixel.
        samples = first.samplesperpixel if channels == 1 else 1
        self.colour = first.photometric == tifffile.PHOTOMETRIC.PALETTE or (
            first.samplesperpixel >= 3
            and first.photometric != tifffile.PHOTOMETRIC.MINISBLACK
            and (samples == 1 or self._options.channel is None)
        )
        channel = self._channel(
            max(channels, 1 if self.colour else samples), metadata.channel_names
        )
        self._sample = channel if samples > 1 and not self.colour else None
        numbers, pages = np.arange(present), max(present, metadata.pages)
        self._numbers = (
            numbers[numbers // stride % channels == channel] if channels > 1 else numbers
        )
        self.declared = max(pages // channels, len(self._numbers))
        self.is_one_picture = max(pages, len(images)) <= 1 and self._sample is None

    def _rate(self, interval: float | None) -> float | None:
        if interval is None or LEAST_FPS <= 1 / interval <= MOST_FPS:
            return interval and 1 / interval
        if self._options.fps is None:
            self.notes.append("the stated frame interval or its unit makes no sense; give --fps")
        return None

    def _find_pages(self, first: tifffile.TiffPage, declared: int) -> int:
        """How many there are, of all channels."""
        tiff = self._tiff
        if self._series is None:
            self._pages = [i for i in range(len(tiff.pages)) if not self._is_thumbnail(i)]
            count = len(self._pages)
        else:
            count = len(self._series)
            if self._series.is_multifile:
                paths = (Path(page.parent.filehandle.path) for page in filter(None, self._series))
                self.files = list(dict.fromkeys(paths))
        # ImageJ and tifffile put all pixels in one block, and the later directories after it.
        if declared > count and first.is_final and first.dtype and first.axes != "SYX":
            dtype = first.dtype.newbyteorder(tiff.byteorder)
            shape = (declared, *first.shape)
            self._raw = RawStack(self.files[0], first.dataoffsets[0], dtype, shape)
            return self._raw.whole_frames()
        if self._series is None:
            size = tiff.tiff.offsetsize
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            self.truncated = tiff.filehandle.read(size) != bytes(size)
        return count

    def _is_thumbnail(self, number: int) -> bool:
        try:
            page = self._tiff.pages[number]
        except Exception:  # it counts as a lost frame when its turn comes
            return False
        return number > 0 and bool(page.keyframe and page.keyframe.is_reduced)

    def _channel_axis(self, axes: list[tuple[str, int]]) -> tuple[int, int]:
        """The number of channels, and the pages from one to the next. What is left must be time."""
        letters = [letter for letter, _ in axes]
        channels, stride, rest = 1, 1, axes
        if "C" in letters:
            place = letters.index("C")
            length = axes[place][1]
            lone = len(axes) == 1 and self._options.channel is None
            if not (lone and (self._alone or length > MOST_CHANNELS)):
                channels, stride = length, math.prod(n for _, n in axes[place + 1 :])
                rest = axes[:place] + axes[place + 1 :]
        found = " by ".join(f"{n} {AXIS_NAMES.get(x, f'planes along {x}')}" for x, n in rest)
        if len(rest) > 1 or (rest and rest[0][0] == "Z" and not self._alone):
            where = "" if len(rest) > 1 else " in each of several files"
            raise VidrpcaError(
                f"{self.name}: it has {found}{where}, but a video has one picture at each time; "
                "save one slice or a projection, with the axes TYX"
            )
        if rest and rest[0][0] not in "TQI":
            self.notes.append(f"the stack has no time axis; its {found} are read as frames")
        return channels, stride

    def _channel(self, count: int, names: Sequence[str]) -> int:
        choice = self._options.channel
        check_choice(self.name, "channel", choice, count)
        if count > 1 and choice is None:
            self.notes.append(
                unchosen("channel", names if len(names) == count else [""] * count, 0)
            )
        return choice or 0

    def _chosen_samples(self, pixels: Array) -> Array:
        return pixels if self._sample is None else pixels[..., self._sample]

    def _decode(self, number: int) -> Array:
        with _opened(self._tiff):
            page: Any = (
                self._series[number] if self._series else self._tiff.pages[self._pages[number]]
            )
        key = page.keyframe
        check_size(self.name, key.imagewidth, key.imagelength)
        if key.compression in tifffile.TIFF.DECOMPRESSORS and key.photometric in PLAIN_PHOTOMETRICS:
            with _opened(page.parent):
                pixels: Array = page.asarray(maxworkers=1)
            return np.moveaxis(pixels, 0, -1) if key.axes == "SYX" else pixels
        # LZW, JPEG and palettes, which tifffile leaves to a package larger than all of ours.
        path = page.parent.filehandle.path
        if not self._pillow or self._pillow[0] != path:
            self._close_pillow()
            self._pillow = path, Image.open(path)
        image = self._pillow[1]
        image.seek(page.index)
        return np.array(image.convert("RGB") if image.mode in ("P", "CMYK", "YCbCr") else image)

    def _close_pillow(self) -> None:
        if self._pillow:
            self._pillow[1].close()
        self._pillow = None


class DamagedTiff(VidrpcaError):
    pass


@contextmanager
def _opened(tiff: tifffile.TiffFile) -> Iterator[None]:
    tiff.filehandle.open()
    try:
        yield
    finally:
        tiff.filehandle.close()


def _check_compression(name: str, page: tifffile.TiffPage) -> None:
    scheme = page.compression
    if scheme not in PILLOW_COMPRESSIONS and scheme not in tifffile.TIFF.DECOMPRESSORS:
        raise VidrpcaError(
            f"{name}: its compression, {getattr(scheme, 'name', scheme)}, cannot be read; "
            "save it with none, or install the imagecodecs package"
        )
