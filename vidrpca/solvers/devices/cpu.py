"""The engine's operations on the CPU."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from vidrpca.core.blas import blas_threads, limited_blas, may_limit
from vidrpca.core.frames import Array
from vidrpca.core.machine import available_memory
from vidrpca.solvers.devices import kernels
from vidrpca.solvers.devices.protocol import Device, Sweep, on_gpu

MOST_GRAM_COLUMNS = 256
"""With more, an eigendecomposition is dear, and the BLAS's own threads suit the products."""

_BLOCK_ENTRIES = 1 << 16  # a block and its products stay in the cache
_BLOCK_ROWS = (512, 4096)  # fewer make slow products, and more make float32 sums inexact
_SHARES = 8  # fixed, so that sums are the same for any number of threads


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
        return getattr(kernels, kernel)(*flat)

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
            yield lambda work: work(slice(None))
            return
        count = -(-rows // (height * _SHARES)) * _SHARES if rows > _SHARES * height else 2
        blocks = [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]
        shares = [blocks[i::_SHARES] for i in range(min(_SHARES, count))]
        threads = blas_threads()
        if threads == 1 or not may_limit():  # threads of ours and the BLAS's own would fight
            yield lambda work: sum(_total(work, share) for share in shares)
            return
        with limited_blas(1), ThreadPoolExecutor(min(threads, _SHARES)) as pool:
            yield lambda work: sum(pool.map(lambda share: _total(work, share), shares))


def _total(work: Callable[[slice], Any], blocks: list[slice]) -> Any:
    return sum(map(work, blocks))
