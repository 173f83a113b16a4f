"""Reads uncompressed pictures straight from a file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from vidrpca.core.frames import Array


@dataclass(frozen=True)
class RawStack:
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
