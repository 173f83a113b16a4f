"""Sources whose pictures are NumPy arrays, at a constant rate."""

from abc import abstractmethod
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice, takewhile
from typing import Any, Literal

import cv2
import numpy as np

from vidrpca.core.errors import VidrpcaError
from vidrpca.core.frames import Array, Frame
from vidrpca.core.options import DEFAULT_FPS, ReadOptions
from vidrpca.media.formats import PictureFormat, check_size, scaled_side
from vidrpca.media.read.source import Source, as_rate, spread

LOOK_AHEAD_BYTES = 256 << 20
LOOK_AHEAD_FRAMES = 300
"""An iterator has no second pass, so sampling ahead keeps frames in memory, up to both limits."""


def as_samples(name: str, picture: Any) -> Array:
    """A picture as (h, w) or (h, w, 3), in uint8, uint16 or float32. It may be a view."""
    array = np.asarray(picture)
    if array.ndim == 3 and array.shape[2] in (1, 3, 4):
        array = array[..., 0] if array.shape[2] == 1 else array[..., :3]
    elif array.ndim != 2:
        raise VidrpcaError(f"{name} has shape {array.shape}, not (h, w) or (h, w, 3)")
    if array.dtype.kind not in "buif" or not array.size:
        raise VidrpcaError(f"{name} is no picture: it holds {array.size} values of {array.dtype}")
    check_size(name, array.shape[1], array.shape[0])
    if array.dtype.kind == "b":
        return array * np.uint8(255)
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return array.astype(f"u{array.itemsize}", copy=False)  # in this machine's byte order
    with np.errstate(over="ignore"):
        array = array.astype(np.float32, copy=False)
    if not np.isfinite(array).all():
        raise VidrpcaError(f"{name} holds NaN or infinite values")
    return array


class ArraySource(Source):
    """Gives every picture its time, and holds it to the shape and type of the first."""

    channel_order: Literal["rgb", "bgr"] = "rgb"

    def __init__(self, name: str, options: ReadOptions) -> None:
        super().__init__(name, options)
        self._set_rate(None)

    def _set_rate(self, stated_fps: float | None) -> None:
        options = self.options
        self.rate = as_rate(options.fps or stated_fps or DEFAULT_FPS)
        self.time_base = 1 / self.rate
        self._first_index = self._frames_before(options.start)
        self._end_index = None if options.end is None else self._frames_before(options.end)

    def _label(self, index: int) -> str:
        return f"{self.name}: frame {index}"

    def _adopt_format(self, index: int, picture: Any) -> None:
        first = as_samples(self._label(index), picture)
        self.first_time = float(index * self.time_base)
        self._shape, self._dtype = first.shape, first.dtype
        height, width = (scaled_side(side, self.options.scale) for side in first.shape[:2])
        check_size(self.name, width, height)
        space = "grey" if first.ndim == 2 else self.channel_order
        self.format = PictureFormat(width, height, space, 8 * first.itemsize)
        if self.calibration and self.options.scale != 1:
            across, down = self.calibration.resolution or (1, 1)
            resolution = across * width / first.shape[1], down * height / first.shape[0]
            self.calibration = replace(self.calibration, resolution=resolution)

    def _frame(self, index: int, picture: Any, borrowed: bool) -> Frame:
        """A `borrowed` picture is copied, as its owner may fill it again."""
        array = as_samples(self._label(index), picture)
        if (array.shape, array.dtype) != (self._shape, self._dtype):
            raise VidrpcaError(
                f"{self._label(index)} is {array.shape} {array.dtype}, "
                f"but the first is {self._shape} {self._dtype}"
            )
        array = (
            np.array(array, order="C") if borrowed else np.require(array, requirements=["C", "W"])
        )
        if self.options.scale != 1:
            method = cv2.INTER_AREA if self.options.scale < 1 else cv2.INTER_LINEAR
            array = cv2.resize(array, (self.format.width, self.format.height), interpolation=method)
        length = float(self.time_base)
        stamp = ((index - self._first_index) * length, length)
        time = float(index * self.time_base)
        return Frame((array,), self.format.layout, index, time, stamp, self._clock_of(index, time))

    def _clock_of(self, index: int, time: float) -> datetime | None:
        return self._clock_at(time)


class IndexedSource(ArraySource):
    """Pictures that can be loaded in any order, and so on several threads."""

    borrowed = False

    def _begin(self, count: int, threads: int) -> None:
        """To be called once `_load` works."""
        self._count, self._indices = count, range(count)[self._first_index : self._end_index]
        self.expected_frames, self._threads = len(self._indices), threads
        self._wants_the_end = self._end_index is None or self._end_index > count
        if not self._indices:
            raise self._nothing_in_range() if count else VidrpcaError(f"{self.name}: no frames")
        for index in self._indices:
            if (picture := self._load(index)) is not None:
                return self._adopt_format(index, picture)
        raise VidrpcaError(f"{self.name}: no frame can be read: it is damaged")

    @abstractmethod
    def _load(self, index: int) -> Any | None:
        """None for a damaged picture."""

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._read_all(self._indices):
            if frame is None:
                self.log.lost_frames += 1
            else:
                yield frame

    def sample_ahead(self, start: float, seconds: float, count: int) -> list[Frame]:
        first = max(self._frames_before(start), self._indices.start)
        end = self._frames_before(min(start + seconds, self._count / self.fps))
        chosen = [first + step for step in spread(end - first, count)]
        return [frame for frame in self._read_all(chosen) if frame]

    def replay(self, start: float) -> Generator[Frame]:
        first = max(self._frames_before(start), self._indices.start)
        yield from filter(None, map(self._read, range(first, self._indices.stop)))

    def close(self) -> None:
        pass

    def _read(self, index: int) -> Frame | None:
        picture = self._load(index)
        return None if picture is None else self._frame(index, picture, self.borrowed)

    def _read_all(self, indices: Sequence[int]) -> Iterator[Frame | None]:
        if self._threads == 1:
            yield from map(self._read, indices)
            return
        with ThreadPoolExecutor(self._threads, "vidrpca-load") as pool:
            tasks = (pool.submit(self._read, index) for index in indices)
            pending = deque(islice(tasks, self._threads))
            while pending:
                pending.extend(islice(tasks, 1))
                yield pending.popleft().result()


class ArraySequence(IndexedSource):
    """A list of pictures, or one array with the frames along its first axis."""

    borrowed = True

    def __init__(self, pictures: Sequence[Any] | Array, options: ReadOptions) -> None:
        super().__init__("the input", options)
        if isinstance(pictures, np.ndarray):
            check_stack_shape(self.name, pictures.shape)
        self._pictures = pictures
        self._begin(len(pictures), threads=1)

    def _load(self, index: int) -> Any:
        return np.asarray(self._pictures[index])


class ArrayIterator(ArraySource):
    """Pictures that come once. Use it from one thread: iteration and sampling share a buffer."""

    def __init__(self, pictures: Iterable[Any], options: ReadOptions) -> None:
        super().__init__("the input", options)
        numbered = islice(enumerate(pictures), self._first_index, self._end_index)
        first = next(numbered, None)
        if first is None:
            raise self._nothing_in_range()
        self._adopt_format(*first)
        self._rest = (self._frame(*item, borrowed=True) for item in chain([first], numbered))
        self._ahead: deque[Frame] = deque()

    def __iter__(self) -> Iterator[Frame]:
        while frame := self._ahead.popleft() if self._ahead else next(self._rest, None):
            yield frame

    def sample_ahead(self, start: float, seconds: float, count: int) -> list[Frame]:
        """Only frames that the iteration has not given yet."""
        end = start + seconds
        room = min(LOOK_AHEAD_BYTES // self.format.frame_bytes, LOOK_AHEAD_FRAMES)
        for frame in islice(self._rest, max(room - len(self._ahead), 0)):
            self._ahead.append(frame)
            if frame.time >= end:
                break
        span = [f for f in takewhile(lambda f: f.time < end, self._ahead) if f.time >= start]
        return [span[position] for position in spread(len(span), count)]

    def close(self) -> None:
        self._ahead.clear()


def check_stack_shape(name: str, shape: tuple[int, ...]) -> None:
    """Refuse an array that is no stack of pictures, such as one picture or a data matrix."""
    grey = len(shape) == 3 and shape[2] not in (3, 4)
    if not grey and not (len(shape) == 4 and shape[3] in (1, 3, 4)):
        raise VidrpcaError(f"{name} has shape {shape}, not (frames, h, w) or (frames, h, w, 3)")
