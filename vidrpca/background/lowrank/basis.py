"""Each window's convex solve, and the temporal basis of its L."""

from dataclasses import replace
from functools import partial

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.runlog import WindowRecord
from vidrpca.core.settings import Settings
from vidrpca.core.stored import State, Stored, checked
from vidrpca.solvers import Decomposition, solve

GAP = 1e-3
MOST_COMPONENTS = 5
FAINTEST = 0.6
"""Root mean square, in grey levels, below which a component of L is not worth lifting."""


class WindowSolver(Stored):
    """Solves one shot's windows in turn, each from the solution of the one before."""

    def __init__(self, settings: Settings, levels_per_unit: float) -> None:
        self._settings = settings
        sigma = None if settings.sigma is None else settings.sigma * levels_per_unit
        mu = settings.mu
        if mu and settings.method == "stable-pcp":  # its μ is an inverse noise level
            mu /= levels_per_unit
        self._solve = partial(
            solve, settings.method, sigma=sigma, lam=settings.lam, mu=mu, tol=settings.tol or GAP
        )
        self._last: Decomposition | None = None

    def basis(self, matrix: Array, earlier: Array, first_frame: int) -> tuple[Array, WindowRecord]:
        """The leading right singular vectors of L, as (columns, rank)."""
        warm = None if self._last is None else self._last.carried(earlier)
        result = self._last = self._solve(matrix, warm_start=warm)
        visible = np.count_nonzero(result.singular_values**2 > FAINTEST**2 * matrix.size)
        rank = min(int(visible), MOST_COMPONENTS)
        columns = matrix.shape[1]
        vectors = result.right_vectors[:, :rank] if rank else np.full((columns, 1), columns**-0.5)
        record = WindowRecord(
            first_frame, len(matrix), columns, vectors.shape[1], result.iterations, result.gap
        )
        return np.ascontiguousarray(vectors, np.float32), record

    def state(self) -> State:
        assert self._last is not None
        return {name: getattr(self._last, name) for name in ("low_rank", "dual", "rho")}

    def restore(self, state: State) -> None:
        assert self._last is not None
        like = self._last.low_rank
        low_rank = checked(state["low_rank"], like.dtype, (len(like), None))
        dual = checked(state["dual"], self._last.dual.dtype, low_rank.shape)
        self._last = replace(self._last, low_rank=low_rank, dual=dual, rho=float(state["rho"]))

    def low_rank(
        self, matrix: Array, observed: Array, first_frame: int
    ) -> tuple[Array, WindowRecord]:
        """L of a matrix with missing entries, whose last column is whole."""
        if self._settings.method == "outlier-pursuit":  # it has no missing entries
            result = self._solve(np.where(observed, matrix, matrix[:, -1:]))
        else:
            result = self._solve(matrix, observed=observed)
        record = WindowRecord(
            first_frame, len(matrix), matrix.shape[1], result.rank, result.iterations, result.gap
        )
        return result.low_rank, record
