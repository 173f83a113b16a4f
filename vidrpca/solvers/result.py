"""What a solve returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vidrpca.core.frames import Array
from vidrpca.solvers.diagnostics import Diagnostics, diagnose


class ConvergenceWarning(UserWarning):
    """A solve ran out of iterations before its gap reached the tolerance."""


class WarmStart(NamedTuple):
    """An earlier L, Y and ρ, and for each column of the next matrix its earlier index, or −1."""

    low_rank: Array
    dual: Array
    rho: float
    columns: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Decomposition:
    """D = low_rank + sparse + noise on the observed entries, with a proof of optimality."""

    low_rank: Array = field(repr=False)
    sparse: Array = field(repr=False)
    noise: Array = field(repr=False)
    dual: Array = field(repr=False)
    """A feasible point of the dual problem, whose value bounds the optimum from below."""
    objective: float
    gap: float
    """(objective − dual value)/objective."""
    converged: bool
    stopped: bool = field(default=False, repr=False)
    """Whether the callback ended the solve."""
    iterations: int
    rank: int
    singular_values: Array = field(repr=False)
    """The non-zero singular values of `low_rank`, largest first."""
    right_vectors: Array = field(repr=False)
    """(columns, rank): its right singular vectors, in that order."""
    weights: dict[str, float]
    """The model's weights as used: `lam`, and `mu`, `sigma` or `delta` where it has them."""
    rho: float = field(repr=False)
    """The solver's last step size, for warm starts."""
    outliers: Array | None = field(default=None, repr=False)
    """Outlier Pursuit: the indices of the outlier columns, in order."""
    scores: Array | None = field(default=None, repr=False)
    """Outlier Pursuit: each column's distance from the span of `basis`."""
    basis: Array | None = field(default=None, repr=False)
    """Outlier Pursuit: orthonormal columns that span the other columns' subspace."""

    def carried(self, columns: ArrayLike) -> WarmStart:
        """A warm start for a matrix with the same rows.

        Its column j was column `columns[j]` of this matrix, or is new where that is −1.
        """
        indices, count = np.asarray(columns), self.low_rank.shape[1]
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise ValueError("columns must be a sequence of integers")
        if ((indices < -1) | (indices >= count)).any():
            raise ValueError(f"columns must lie between -1 and {count - 1}")
        return WarmStart(self.low_rank, self.dual, self.rho, indices.astype(np.intp))

    def diagnostics(self) -> Diagnostics:
        """The incoherence of L and the ambiguity of S. They are 0 for a part that is zero."""
        return diagnose(
            self.low_rank, self.sparse, self.right_vectors, self.singular_values, self.outliers
        )
