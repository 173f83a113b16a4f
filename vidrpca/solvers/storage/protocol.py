"""What a solve needs of the place that keeps its matrices."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from vidrpca.solvers.devices.protocol import Device

Matrix = Any
"""A storage's own handle, with `shape` and `dtype`. Those of one storage have the same rows."""

Work = Callable[..., Any]
"""A function of the same rows of some matrices. A cluster pickles it, so it holds no matrix."""


class Storage(Protocol):
    device: Device

    def placed(self, array: Any) -> Matrix:
        """An array of any kind, to be read by sweeps."""

    def picked(self, array: Any, rows: Any) -> Matrix:
        """`array[rows]`, placed."""

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Matrix:
        """A C-ordered matrix for a sweep to fill."""

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Matrix: ...

    def sweep(
        self, work: Work, matrices: Sequence[Matrix | None], written: Sequence[int] = ()
    ) -> tuple[Any, Sequence[Matrix]]:
        """Call `work` on every block. It may change the matrices whose indices are `written`.

        Returns the total of its results, and the handles that replace `matrices`.
        """

    def array(self, matrix: Matrix) -> Any:
        """The matrix as an array that can be transposed and sliced."""

    def loaded(self, array: Any) -> Any:
        """A small array of any kind, in the device's memory."""
        return self.device.adopt(array)

    def total(self, work: Work, *matrices: Matrix | None) -> Any:
        return self.sweep(work, matrices)[0]

    def made(self, work: Work, columns: int, dtype: Any, *matrices: Matrix | None) -> Matrix:
        """A new matrix, whose blocks are what `work` returns."""

        def fill(out: Any, *blocks: Any) -> None:
            out[...] = work(*blocks)

        rows = next(matrix.shape[0] for matrix in matrices if matrix is not None)
        return self.sweep(fill, [self.empty((rows, columns), dtype), *matrices], [0])[1][0]

    def times(self, matrix: Matrix, factor: Any) -> Matrix:
        """The product with a small array."""
        factor = factor.astype(matrix.dtype)
        return self.made(lambda block: block @ factor, factor.shape[1], matrix.dtype, matrix)


def is_dask(array: Any) -> bool:
    return hasattr(array, "rechunk") and hasattr(array, "__dask_graph__")
