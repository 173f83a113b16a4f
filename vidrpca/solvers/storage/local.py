"""Matrices on this machine: in a device's memory, or in temporary files that are mapped to it."""

import math
import mmap
import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vidrpca.solvers.devices.protocol import Device, Sweep
from vidrpca.solvers.storage.protocol import Matrix, Storage, Work, is_dask


class Memory(Storage):
    def __init__(self, device: Device, sweep: Sweep) -> None:
        self.device, self._sweep = device, sweep

    def placed(self, array: Any) -> Matrix:
        return self.device.adopt(array)

    def picked(self, array: Any, rows: Any) -> Matrix:
        if is_dask(array):
            return self.placed(array[rows])
        source = self.placed(array)
        return self.made(source.__getitem__, array.shape[1], array.dtype, self.placed(rows))

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Matrix:
        return self.device.xp.empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Matrix:
        return self.device.xp.zeros(shape, dtype)

    def sweep(
        self, work: Work, matrices: Sequence[Matrix | None], written: Sequence[int] = ()
    ) -> tuple[Any, Sequence[Matrix]]:
        # Slicing a memmap is slower than slicing a plain view of it.
        views = [m.view(np.ndarray) if isinstance(m, np.memmap) else m for m in matrices]
        sums = self._sweep(lambda rows: work(*[m if m is None else m[rows] for m in views]))
        return sums, matrices

    def array(self, matrix: Matrix) -> Any:
        return matrix


class Disk(Memory):
    """The files have no name, so the system frees each with its last array, even after a crash."""

    def __init__(self, device: Device, sweep: Sweep, folder: Path) -> None:
        super().__init__(device, sweep)
        self._folder = folder

    def placed(self, array: Any) -> Matrix:
        if not is_dask(array):
            return super().placed(array)
        stored = self.empty(array.shape, array.dtype)
        array.store(_Target(stored), lock=False, scheduler="threads")
        return stored

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Matrix:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if not size:
            return np.empty(shape, dtype)
        with tempfile.TemporaryFile(dir=self._folder) as file:
            if hasattr(os, "posix_fallocate"):  # a full disk would later kill the process
                os.posix_fallocate(file.fileno(), 0, size)
            matrix = np.memmap(file, dtype, "w+", shape=shape)
        # A page faults again each time it is written out. Small ones slow a sweep fivefold.
        if hasattr(mmap, "MADV_HUGEPAGE") and isinstance(matrix.base, mmap.mmap):
            with suppress(OSError):
                matrix.base.madvise(mmap.MADV_HUGEPAGE)
        return matrix

    zeros = empty


class _Target:
    """Hides an array from Dask, which would read all of it to give it a name."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __setitem__(self, where: Any, values: Any) -> None:
        self._array[where] = values

    def __dask_tokenize__(self) -> int:
        return id(self)
