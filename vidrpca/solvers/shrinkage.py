"""Shrinking the singular values of a tall matrix M, without its SVD."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.protocol import MOST_GRAM_COLUMNS, Device
from vidrpca.solvers.steps import DualStep
from vidrpca.solvers.workspace import Block, Workspace

_SPARE_VECTORS = 12


class Sketch(NamedTuple):
    """What `Shrinkage.fit` needs from M, to be summed while each block is in the cache."""

    subspace: Array | None
    precise: bool

    def of(self, device: Device, reflection: Array) -> Array:
        if self.subspace is None:
            return device.gram(reflection, self.precise)
        return reflection.T @ (reflection @ self.subspace)


class Shrinkage:
    """L = M·W·diag(1 − threshold/σ)·Wᵀ over the right singular vectors W with σ above it.

    W comes from the Gram matrix of M. With many columns and a low rank it comes from a subspace
    that follows M by one power step an iteration. Either way `values` are L's singular values, so
    the certificate does not rest on that subspace being right.
    """

    def __init__(self, work: Workspace) -> None:
        self._work, self._columns, self._xp = work, work.columns, work.algebra.xp
        self._random = np.random.default_rng(0) if self._columns > MOST_GRAM_COLUMNS else None
        self._subspace = self._widened(self._xp.empty((self._columns, 0)), 4 * _SPARE_VECTORS)
        self.span: Array | None = None
        """Orthonormal vectors of the subspace in which L was last found, if it was in one."""
        self.largest = 0.0
        """M's largest singular value."""

    def sketch(self, precise: bool) -> Sketch:
        return Sketch(None if self._subspace is None else self._cast(self._subspace), precise)

    def fit(self, sketched: Array, step: DualStep, threshold: float) -> list[Array]:
        """The factors that turn M into L."""
        work, xp = self._work, self._xp
        if self._subspace is None:
            squares, vectors = xp.linalg.eigh(work.algebra.adopt(sketched))
            self.span = None
        else:
            span = xp.linalg.qr(sketched.astype(float))[0]
            self.span = self._cast(span)
            squares, rotation = xp.linalg.eigh(work.sweep(partial(_gram_in, self.span, step)))
            vectors = span @ rotation
        self.rank = int((squares > threshold**2).sum())
        self.largest = max(float(squares[-1]), 0.0) ** 0.5
        first = len(squares) - self.rank
        singular, self.right = xp.sqrt(squares[first:]), vectors[:, first:]
        self.values = singular - threshold
        factors = [self.right * (self.values / singular), self.right.T]
        if not self.rank or 2.5 * self.rank > self._columns or not work.device.in_cache:
            factors = [factors[0] @ factors[1]]
        if self._random is not None:
            spare = _SPARE_VECTORS + self.rank // 8 if first else self.rank
            self._subspace = self._widened(vectors[:, ::-1], self.rank + spare)
        return [self._cast(factor) for factor in factors]

    def _cast(self, matrix: Array) -> Array:
        return self._work.device.adopt(matrix.astype(self._work.data.dtype, order="C"))

    def _widened(self, vectors: Array, count: int) -> Array | None:
        """The first `count` vectors, made up with random ones; None if a Gram matrix is better."""
        if self._random is None or count > self._columns // 2:
            return None
        fresh = self._random.standard_normal((self._columns, max(count - vectors.shape[1], 0)))
        return self._xp.hstack([vectors[:, :count], self._xp.asarray(fresh / self._columns**0.5)])


def _gram_in(span: Array, step: DualStep, block: Block) -> Any:
    return block.device.gram(step.reflection(block) @ span, True)
