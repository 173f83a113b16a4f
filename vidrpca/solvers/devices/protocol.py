"""What the engine needs of the processor that holds its arrays."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import reduce
from typing import Any, Protocol

from vidrpca.core.frames import Array

Sweep = Callable[[Callable[[slice], Any]], Any]
"""Calls a function on every block of rows, and gives the `total` of what it returns."""

MOST_GRAM_COLUMNS = 256
"""With more, an eigendecomposition is dear, and the BLAS's own threads suit the products."""


class Device(Protocol):
    xp: Any
    """The array module: NumPy or CuPy."""
    block_entries: int
    in_cache: bool
    """Whether a sweep's blocks are small enough to stay in the cache."""

    def run(self, kernel: str, *arguments: Any) -> Any:
        """Call one of the kernels on C-ordered blocks of one shape."""

    def gram(self, block: Array, precise: bool) -> Array:
        """blockᵀ·block in float64; its products are in float64 too when `precise`."""

    def dot(self, a: Array, b: Array) -> float:
        """Σ a·b, with no long sum in float32."""

    def squares(self, block: Array, axis: int) -> Array:
        """The sums of squares along an axis, in float64."""

    def top_eigenvalue(self, gram: Array) -> float:
        """It may overwrite `gram`."""

    def adopt(self, array: Any) -> Array:
        """The array on this device."""

    def to_host(self, array: Array) -> Array:
        """The array in main memory."""

    def free_bytes(self) -> float: ...

    def sweeping(self, shape: tuple[int, ...]) -> AbstractContextManager[Sweep]:
        """The way to pass over matrices of this shape."""

    def spare(self, like: Array, slot: int) -> Array:
        """Room for a block, until this thread next asks for the same slot."""
        return self.xp.empty_like(like)

    def blocks(self, shape: tuple[int, ...]) -> list[slice]:
        """The rows in parts, for work that makes temporary arrays."""
        return row_blocks(shape, self.block_entries)


def row_blocks(shape: tuple[int, ...], entries: int) -> list[slice]:
    height = max(entries // shape[1], 1)
    return [slice(top, top + height) for top in range(0, shape[0], height)]


def total(values: Iterable[Any]) -> Any:
    """Numbers and arrays add up, lists join in order, and tuples do so item by item."""
    return reduce(_added, values)


def _added(a: Any, b: Any) -> Any:
    if isinstance(a, tuple):
        return tuple(map(_added, a, b, strict=True))
    return None if a is None else a + b


def on_gpu(array: Any) -> bool:
    return hasattr(array, "__cuda_array_interface__")
