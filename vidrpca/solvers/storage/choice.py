"""Picks the storage for a matrix, or says at once that none will hold its solve."""

import mmap
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from vidrpca.solvers.devices.cpu import Cpu
from vidrpca.solvers.devices.protocol import Device, on_gpu
from vidrpca.solvers.storage.local import Disk, Memory
from vidrpca.solvers.storage.protocol import Storage, is_dask

_SURE_TO_FIT = 32 << 20  # bytes; finding the free memory would take a small solve's time
_HEADROOM = 0.9


@contextmanager
def open_storage(
    like: Any, device: Device, needed: int = 0, workdir: str | Path | None = None
) -> Iterator[Storage]:
    """For matrices with the rows of `like`, which will take `needed` bytes in all."""
    if isinstance(device, Cpu) and is_dask(like) and (client := _client()):
        from vidrpca.solvers.storage.cluster import Cluster

        yield Cluster(client, like.shape)
        return
    fits = needed <= _SURE_TO_FIT or needed <= _HEADROOM * device.free_bytes()
    if not fits and not isinstance(device, Cpu):
        raise MemoryError(
            f"the solve needs {_gigabytes(needed)} of GPU memory, and "
            f'{_gigabytes(device.free_bytes())} is free; device="cpu" can work from disk'
        )
    on_disk = isinstance(device, Cpu) and (isinstance(like, np.memmap) or not fits)
    folder = _folder_with_room(workdir, needed) if on_disk else None
    with device.sweeping(like.shape) as sweep:
        yield Disk(device, sweep, folder) if folder else Memory(device, sweep)


def free_disk(workdir: str | Path | None = None) -> int:
    """In bytes."""
    return shutil.disk_usage(workdir or tempfile.gettempdir()).free


def of_kind(array: Any, like: Any, device: Device) -> Any:
    """An array from `device`, as a CuPy or Dask array if `like` is one, and otherwise in NumPy."""
    if on_gpu(like):
        import cupy

        return cupy.asarray(array)
    if is_dask(array):
        return array
    array = device.to_host(array)
    return _as_dask(array) if is_dask(like) and array.ndim == 2 and array.size else array


def _as_dask(array: Any) -> Any:
    """`from_array` would copy it into memory."""
    import dask.array

    def part(block_info: Any = None) -> Any:
        return np.asarray(array[tuple(slice(*ends) for ends in block_info[None]["array-location"])])

    chunks = dask.array.empty(array.shape, dtype=array.dtype).chunks
    meta = np.empty((0, 0), array.dtype)
    return dask.array.map_blocks(part, chunks=chunks, meta=meta, name=uuid4().hex)


def _client() -> Any:
    """Dask's current client, if there is one."""
    if "distributed" not in sys.modules:
        return None
    from distributed import get_client

    try:
        return get_client()
    except ValueError:
        return None


def _folder_with_room(workdir: str | Path | None, needed: int) -> Path:
    folder = Path(workdir or tempfile.gettempdir())
    others = "use fewer rows or columns, float32, or a Dask array on a cluster"
    if needed > (free := free_disk(folder)):
        raise MemoryError(
            f"the solve needs {_gigabytes(needed)} on disk, and {folder} has {_gigabytes(free)}; "
            f"give a workdir with more room, or {others}"
        )
    with tempfile.TemporaryFile(dir=folder) as file:
        file.truncate(needed + 1)
        try:
            mmap.mmap(file.fileno(), 0).close()
        except OSError as error:
            raise MemoryError(
                f"the solve needs {_gigabytes(needed)} of address space, more than this process "
                f"may have; raise its limit (ulimit -v), or {others}"
            ) from error
    return folder


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:.3g} GB"
