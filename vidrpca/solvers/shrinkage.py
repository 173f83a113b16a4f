"""Shrinking the singular values of a tall matrix M, without its SVD."""

from typing import Any

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.cpu import MOST_GRAM_COLUMNS
from vidrpca.solvers.workspace import Workspace

_SPARE_VECTORS = 12


class Shrinkage:
    """L = M·W·diag(1 − threshold/σ)·Wᵀ over the right singular vectors W with σ above it.

    W comes from the Gram matrix of M. With many columns and a low rank it comes from a subspace
    that follows M by one power step an iteration. Either way `values` are L's singular values, so
    the certificate does not rest on that subspace being right.
    """

    def __init__(self, work: Workspace) -> None:
        self._work = work
        self._random = np.random.default_rng(0) if self._columns > MOST_GRAM_COLUMNS else None
        self._subspace = self._widened(work.data[:0].T, 4 * _SPARE_VECTORS)
        self.span: Array | None = None
        """Orthonormal vectors of the subspace in which L was last found, if it was in one."""
        self.largest = 0.0
        """M's largest singular value."""

    @property
    def _columns(self) -> int:
        return self._work.data.shape[1]

    def gram(self, block: Array, precise: bool) -> Any:
        """What `fit` needs from a block of M's rows, to be summed while it is in the cache."""
        if self._subspace is None:
            return self._work.device.gram(block, precise)
        return block.T @ (block @ self._subspace)

    def fit(self, gram: Array, threshold: float) -> None:
        """Find the map from M, in the workspace's scratch matrix, to L."""
        work, xp = self._work, self._work.device.xp
        if self._subspace is None:
            squares, vectors = work.device.eigh(gram)
            self.span = None
        else:
            span = xp.linalg.qr(gram.astype(float))[0]
            cast = self.span = span.astype(work.data.dtype)
            small = work.sweep(lambda rows: work.device.gram(work.scratch[rows] @ cast, True))
            squares, rotation = work.device.eigh(small)
            vectors = span @ rotation
        self.rank = int((squares > threshold**2).sum())
        self.largest = max(float(squares[-1]), 0.0) ** 0.5
        first = len(squares) - self.rank
        singular, self.right = xp.sqrt(squares[first:]), vectors[:, first:]
        self.values = singular - threshold
        factors = [self.right * (self.values / singular), self.right.T]
        if not self.rank or 2.5 * self.rank > self._columns or not work.device.in_cache:
            factors = [factors[0] @ factors[1]]
        self._factors = [factor.astype(work.data.dtype, order="C") for factor in factors]
        if self._random is not None:
            spare = _SPARE_VECTORS + self.rank // 8 if first else self.rank
            self._subspace = self._widened(vectors[:, ::-1], self.rank + spare)

    def apply(self, block: Array, out: Array | None = None) -> Array:
        """A block of L from the same block of M."""
        for factor in self._factors[:-1]:
            block = block @ factor
        return self._work.device.xp.matmul(block, self._factors[-1], out=out)

    def _widened(self, vectors: Array, count: int) -> Array | None:
        """The first `count` vectors, made up with random ones; None if a Gram matrix is better."""
        if self._random is None or count > self._columns // 2:
            return None
        xp = self._work.device.xp
        fresh = self._random.standard_normal((self._columns, max(count - vectors.shape[1], 0)))
        both = xp.hstack([vectors[:, :count], xp.asarray(fresh / self._columns**0.5)])
        return both.astype(self._work.data.dtype)
