"""Robust PCA as a scikit-learn transformer. Importing this module needs scikit-learn."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from vidrpca.core.frames import Array
from vidrpca.core.settings import Method, Settings
from vidrpca.solvers import MAX_ITERATIONS, TOL, Decomposition, WarmStart, solve
from vidrpca.solvers.projection import Projector

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.validation import check_array, check_is_fitted, check_scalar, validate_data
except ImportError as error:
    raise ImportError(
        "RobustPCA needs scikit-learn 1.6 or later: vidrpca's sklearn extra"
    ) from error

_FLOATS = [np.float64, np.float32]


class RobustPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Splits X, with one sample in each row, into a low-rank part, sparse errors and noise.

    Nothing is centred: a mean is one more component. NaN marks a missing entry, but for Outlier
    Pursuit. `method`, `lam`, `mu`, `sigma` and `tol` are those of the solvers. `n_components` is
    the most to keep, by default the low-rank part's rank. `partial_fit` solves each batch with
    the samples before it, up to `window` in all.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: Method = Settings.method,
        lam: float | None = None,
        mu: float | None = None,
        sigma: float | None = None,
        tol: float = TOL,
        max_iter: int = MAX_ITERATIONS,
        window: int = 256,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.lam = lam
        self.mu = mu
        self.sigma = sigma
        self.tol = tol
        self.max_iter = max_iter
        self.window = window

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        samples = self._validated(X, reset=True)
        return self._fit(samples, len(samples), None)

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """`low_rank_` and `sparse_` then hold the rows of this batch."""
        if not hasattr(self, "components_"):
            return self.fit(X)
        batch = self._validated(X, reset=False)
        earlier = self._warm.columns[max(len(self._recent) + len(batch) - self.window, 0) :]
        warm = self._warm._replace(columns=np.concatenate([earlier, np.full(len(batch), -1)]))
        return self._fit(np.vstack([self._recent[earlier], batch]), len(batch), warm)

    def transform(self, X: ArrayLike) -> Array:
        """Each sample's coordinates along `components_`, which its sparse errors do not pull."""
        check_is_fitted(self)
        samples = self._validated(X, reset=False)
        if self._projector is None:  # whole samples are outliers, not entries
            return samples @ self.components_.T.astype(samples.dtype)
        return self._projector.coordinates(samples)[:, : self.n_components_]

    def inverse_transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return check_array(X, dtype=_FLOATS, ensure_min_features=0) @ self.components_

    def score_samples(self, X: ArrayLike) -> Array:
        """Minus each sample's distance from its reconstruction: the lower, the more abnormal."""
        rebuilt = self.inverse_transform(self.transform(X))
        return -np.sqrt(np.nansum((self._validated(X, reset=False) - rebuilt) ** 2, axis=1))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.method != "outlier-pursuit"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: ArrayLike, reset: bool) -> Array:
        finite = self.method == "outlier-pursuit" or "allow-nan"
        return validate_data(self, X, reset=reset, dtype=_FLOATS, ensure_all_finite=finite)

    def _fit(self, samples: Array, new: int, warm: WarmStart | None) -> Self:
        """The last `new` samples are the caller's."""
        check_scalar(self.window, "window", Integral, min_val=1)
        if self.n_components is not None:
            check_scalar(self.n_components, "n_components", Integral, min_val=1)
        result = self._solve(samples, warm)
        if result.basis is None:
            left = result.low_rank @ (result.right_vectors / result.singular_values)
            left = _signed(left.astype(samples.dtype))
            noise = float(max(result.noise.max(), -result.noise.min()))
            lam = result.weights["lam"]
            self._projector: Projector | None = Projector(
                left, result.singular_values, lam, result.rho, noise
            )
        else:
            assert result.scores is not None and result.outliers is not None
            left, self._projector = _signed(result.basis.astype(samples.dtype)), None
            self.outlier_scores_ = result.scores[-new:]
            self.outliers_ = np.flatnonzero(
                np.isin(np.arange(len(samples))[-new:], result.outliers)
            )
        self.components_ = left.T[: self.n_components]
        self.n_components_ = len(self.components_)
        self.singular_values_ = result.singular_values[: self.n_components_]
        self.low_rank_, self.sparse_ = result.low_rank.T[-new:], result.sparse.T[-new:]
        self.n_iter_, self.gap_ = result.iterations, result.gap
        self._recent = samples[-self.window :].copy()
        low_rank, dual = (part[:, -self.window :].copy() for part in (result.low_rank, result.dual))
        self._warm = WarmStart(low_rank, dual, result.rho, np.arange(len(self._recent)))
        return self

    def _solve(self, samples: Array, warm: WarmStart | None) -> Decomposition:
        options: dict[str, Any] = {"lam": self.lam, "mu": self.mu, "sigma": self.sigma}
        if (missing := np.isnan(samples)).any():
            options["observed"] = ~missing.T
        limits: dict[str, Any] = {"tol": self.tol, "max_iterations": self.max_iter}
        result = solve(self.method, samples.T, warm_start=warm, progress=True, **options, **limits)
        if not result.converged:
            message = f"stopped at a gap of {result.gap:.2e}, above tol; raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return result


def _signed(vectors: Array) -> Array:
    """Each column with its largest entry positive, so that a fit does not flip them at random."""
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
