"""The engine's operations on the CPU."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from vidrpca.core.blas import THREAD_PREFIX, blas_threads, limited_blas, may_limit
from vidrpca.core.frames import Array
from vidrpca.core.machine import available_memory
from vidrpca.solvers.devices import cpu_kernels
from vidrpca.solvers.devices.protocol import (
    MOST_GRAM_COLUMNS,
    Device,
    Sweep,
    on_gpu,
    row_blocks,
    total,
)

_BLOCK_ENTRIES = 1 << 16  # a block and its products stay in the cache
_BLOCK_ROWS = (512, 4096)  # fewer make slow products, and more make float32 sums inexact
_WIDE_BLOCK_ENTRIES = 1 << 23  # with many columns, blocks only bound the temporary arrays
_SHARES = 8  # fixed, so that sums are the same for any number of threads
_SPARE_BYTES = 1 << 20
_thread = threading.local()


class Cpu(Device):
    """NumPy arrays, Numba kernels, and row blocks spread over as many threads as the BLAS has."""

    xp: Any = np
    block_entries = _BLOCK_ENTRIES
    in_cache = True

    def run(self, kernel: str, *arguments: Any) -> Any:
        real = arguments[0].dtype.type
        flat = [
            a.reshape(-1) if isinstance(a, np.ndarray) else a if a is None else real(a)
            for a in arguments
        ]
        return getattr(cpu_kernels, kernel)(*flat)

    def spare(self, like: Array, slot: int) -> Array:
        """Reused, since an allocator may map fresh pages for each block, as on Dask's workers."""
        if like.nbytes > _SPARE_BYTES:
            return np.empty_like(like)
        if not hasattr(_thread, "spares"):
            _thread.spares = np.empty((3, _SPARE_BYTES), np.uint8)
        return _thread.spares[slot, : like.nbytes].view(like.dtype).reshape(like.shape)

    def gram(self, block: Array, precise: bool) -> Array:
        block = block.astype(np.float64, copy=False) if precise else block
        return (block.T @ block).astype(np.float64, copy=False)

    def dot(self, a: Array, b: Array) -> float:
        """Σ a·b, with no float32 sum longer than a row."""
        return float(np.vecdot(a, b).sum(dtype=np.float64))

    def squares(self, block: Array, axis: int) -> Array:
        return np.einsum("ij,ij->" + "ji"[axis], block, block, dtype=np.float64)

    def top_eigenvalue(self, gram: Array) -> float:
        """A Gram matrix of more than MOST_GRAM_COLUMNS is overwritten, to save a copy."""
        if len(gram) <= MOST_GRAM_COLUMNS:
            return max(float(np.linalg.eigvalsh(gram)[-1]), 0.0)
        from scipy.linalg import eigvalsh

        with limited_blas(1, rescan=True):  # SciPy's own BLAS threads would fight with NumPy's
            return max(float(eigvalsh(gram.T, overwrite_a=True, check_finite=False)[-1]), 0.0)

    def adopt(self, array: Any) -> Array:
        return array.get() if on_gpu(array) else np.asarray(array)

    def to_host(self, array: Array) -> Array:
        return array

    def free_bytes(self) -> float:
        return available_memory()

    @contextmanager
    def sweeping(self, shape: tuple[int, ...]) -> Iterator[Sweep]:
        rows, columns = shape
        height = min(max(_BLOCK_ENTRIES // columns, _BLOCK_ROWS[0]), _BLOCK_ROWS[1])
        if rows < 2 * height or columns > MOST_GRAM_COLUMNS:
            blocks = row_blocks(shape, _WIDE_BLOCK_ENTRIES)
            yield lambda work: total(map(work, blocks))
            return
        parts = _SHARES if rows > _SHARES * height else 2
        count = -(-rows // (height * _SHARES)) if parts == _SHARES else 1
        edges = [rows * i // (parts * count) for i in range(parts * count + 1)]
        blocks = list(starmap(slice, pairwise(edges)))
        shares = [blocks[first : first + count] for first in range(0, len(blocks), count)]
        threads = blas_threads()
        if threads == 1 or not may_limit():  # threads of ours and the BLAS's own would fight
            yield lambda work: total(total(map(work, share)) for share in shares)
            return
        with limited_blas(1), ThreadPoolExecutor(min(threads, parts), THREAD_PREFIX) as pool:
            yield lambda work: total(pool.map(lambda share: total(map(work, share)), shares))
