"""Reads stacks of pictures held in one file: NumPy arrays and multi-page TIFFs."""

from pathlib import Path

from numpy.lib import format as npy

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array
from vidrpca.core.options import ReadOptions
from vidrpca.media.formats import check_size
from vidrpca.media.read.growth import GrowthWatch
from vidrpca.media.read.stills.arrays import IndexedSource, check_stack_shape
from vidrpca.media.read.stills.raw import RawStack
from vidrpca.media.read.stills.tiff import TiffFrames


class _Stack(IndexedSource):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(str(path), options)
        self.files, self._watch = [path], GrowthWatch(path)

    def _is_growing(self) -> bool:
        return self._wants_the_end and self._watch.has_grown()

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
            self._raw = RawStack(path, file.tell(), dtype, shape, "F" if fortran else "C")
        check_stack_shape(f"{path}: the array", shape)
        if dtype.kind not in "buif" or min(shape) < 1:
            raise VidrpcaError(f"{path}: no pictures in an array of {dtype} with shape {shape}")
        check_size(self.name, shape[2], shape[1])
        self._begin_with(self._raw.whole_frames(), shape[0])

    def _load(self, index: int) -> Array:
        return self._raw.load(index)


class TiffStack(_Stack):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._frames = frames = TiffFrames(path, options)
        self.files, self.calibration = frames.files, frames.calibration
        self.log.notes, self.log.truncated = list(frames.notes), frames.truncated
        self._set_rate(frames.fps)
        try:
            self._begin_with(len(frames), frames.declared)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._frames.close()

    def _load(self, index: int) -> Array | None:
        return self._frames.load(index)
