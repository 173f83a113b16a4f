"""What all picture writers share."""

import operator
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Protocol

import numpy as np

from vidrpca.core.blas import THREAD_PREFIX
from vidrpca.core.frames import Array, Frame, Planes
from vidrpca.core.options import Quality
from vidrpca.media.formats import Calibration, PictureFormat


@dataclass(frozen=True)
class Track:
    """A series of pictures to be written."""

    format: PictureFormat
    rate: Fraction
    time_base: Fraction
    expected_frames: int | None = None
    shown_range: tuple[float, float] = (0.0, 255.0)
    """The values that become black and white where a file cannot hold them as they are."""
    quality: Quality = field(default_factory=Quality)
    signed: bool = False
    """Unrounded planes are differences between pictures, with black at 0."""
    lossless: bool = False
    """Asks for no loss, where the kind of file offers it."""
    still: bool = False
    """The picture seldom changes, and is looked at for long."""
    streaming: bool = False
    """The file must be playable at any moment."""
    rebased: bool = False
    """Times count from the first frame written."""
    threads: int = 1
    calibration: Calibration | None = None


class Writer(Protocol):
    def write(self, planes: Planes, frame: Frame) -> None:
        """Add a picture that belongs to this input frame."""

    def close(self) -> None:
        """Finish the file. It is called only after at least one picture."""


class Behind:
    """Writes a picture on another thread, while the caller makes the next."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._pool = writer, ThreadPoolExecutor(1, THREAD_PREFIX + "encode")
        self._writing: deque[Future[None]] = deque()

    def write(self, planes: Planes, frame: Frame) -> None:
        self._writing.append(self._pool.submit(self._writer.write, planes, frame))
        if len(self._writing) > 2:
            self._writing.popleft().result()

    def close(self) -> None:
        self._pool.shutdown()
        with closing(self._writer):
            for written in self._writing:
                written.result()


class LastResult[Converted]:
    """Converts planes, unless they are the same as last time, as a still background is."""

    def __init__(self, convert: Callable[[Planes], Converted]) -> None:
        self._convert = convert
        self._last: tuple[Planes, Converted] | None = None

    def __call__(self, planes: Planes) -> Converted:
        if self._last is None or not all(map(operator.is_, self._last[0], planes, strict=True)):
            self._last = (planes, self._convert(planes))
        return self._last[1]


def value_range(frames: Sequence[Frame]) -> tuple[float, float]:
    """The span of measured values, less stray pixels, with room to spare on both sides."""
    samples = np.concatenate([frame.planes[0][::2, ::2].ravel() for frame in frames])
    low, high = np.percentile(samples.astype(np.float64), [0.01, 99.99]).tolist()
    margin = (high - low) / 20 or abs(high) or 1.0
    return low - margin if low < 0 else max(low - margin, 0.0), high + margin


def stretch(values: Array, shown: tuple[float, float], dtype: type[np.integer]) -> Array:
    """Map a range of values onto the whole of an integer type."""
    top = np.iinfo(dtype).max
    scaled = (values.astype(np.float64) - shown[0]) * (top / (shown[1] - shown[0]))
    return np.rint(scaled.clip(0, top)).astype(dtype)
