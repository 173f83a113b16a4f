"""Matrices in shards of rows that stay on the workers of a Dask cluster.

No task changes its inputs, so the scheduler can make a lost worker's shards again from D.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from operator import itemgetter
from typing import Any, NamedTuple

import dask.array
import numpy as np
from distributed import Client

from vidrpca.solvers.devices.cpu import Cpu
from vidrpca.solvers.devices.protocol import total
from vidrpca.solvers.storage.local import Memory
from vidrpca.solvers.storage.protocol import Matrix, Storage, Work

_SHARD_ENTRIES = 1 << 24


class _Shards(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    futures: list[Any] | None = None
    """None until the matrix is written."""


class Cluster(Storage):
    def __init__(self, client: Client, shape: tuple[int, ...]) -> None:
        self.device, self._client = Cpu(), client
        threads = [worker for worker, count in client.nthreads().items() for _ in range(count)]
        rows, lanes = shape[0], max(len(threads), 1)
        count = min(math.ceil(math.prod(shape) / _SHARD_ENTRIES / lanes) * lanes, rows)
        self._heights = tuple(np.diff(np.arange(count + 1) * rows // count).tolist())
        self._homes = threads or [None]

    def placed(self, array: Any) -> Matrix:
        """Deals the shards out evenly. Later tasks go where their inputs are."""
        array = dask.array.asarray(array).rechunk((self._heights, -1))
        parts = self._client.compute(array.to_delayed().ravel().tolist())
        futures = [
            self._client.submit(np.array, part, workers=home, allow_other_workers=True)
            for part, home in zip(parts, cycle(self._homes), strict=False)
        ]
        return _Shards(array.shape, array.dtype, futures)

    def picked(self, array: Any, rows: Any) -> Matrix:
        return self.placed(dask.array.asarray(array)[rows])

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Matrix:
        return _Shards(shape, np.dtype(dtype))

    zeros = empty

    def sweep(
        self, work: Work, matrices: Sequence[Matrix | None], written: Sequence[int] = ()
    ) -> tuple[Any, Sequence[Matrix]]:
        client = self._client
        handles: list[Any] = list(matrices)
        unwritten = {
            i: (m.shape[1], m.dtype) for i, m in enumerate(matrices) if m and not m.futures
        }
        inputs = [(m and m.futures) or [None] * len(self._heights) for m in matrices]
        task = partial(_sweep_shard, work, written, unwritten)
        results = client.map(task, self._heights, *inputs, key="vidrpca-sweep", pure=False)
        for place, index in enumerate(written, 1):
            futures = client.map(itemgetter(place), results, key="vidrpca-shard", pure=False)
            handles[index] = handles[index]._replace(futures=futures)
        if written:
            results = client.map(itemgetter(slice(1)), results, key="vidrpca-sums", pure=False)
        return total(result[0] for result in client.gather(results)), handles

    def array(self, matrix: Matrix) -> Any:
        if matrix.futures is None:
            return dask.array.zeros(matrix.shape, dtype=matrix.dtype, chunks=(self._heights, -1))
        parts = zip(matrix.futures, self._heights, strict=True)
        return dask.array.concatenate(
            [dask.array.from_delayed(part, (n, matrix.shape[1]), matrix.dtype) for part, n in parts]
        )


def _sweep_shard(
    work: Work, written: Sequence[int], unwritten: dict[int, Any], height: int, *inputs: Any
) -> tuple[Any, ...]:
    """The total, and then the shards that were written."""
    shards = [s.copy() if i in written and s is not None else s for i, s in enumerate(inputs)]
    for index, (columns, dtype) in unwritten.items():
        shards[index] = np.zeros((height, columns), dtype)
    device, widest = Cpu(), max(shard.shape[1] for shard in shards if shard is not None)
    with device.sweeping((height, widest)) as sweep:
        return Memory(device, sweep).total(work, *shards), *(shards[i] for i in written)
