"""The four models. D holds one image (or any sample) a column, and is never changed.

All four take:

- `lam`: the weight of the sparse part.
- `tol`: the relative duality gap at which to stop.
- `max_iterations`: reaching it gives a `ConvergenceWarning` and the result so far.
- `warm_start`: an earlier result of the same shape, or its `carried(columns)`.
- `device`: "cpu" or "cuda"; by default where D is. The result's arrays are of D's kind: NumPy,
  `np.memmap`, CuPy or Dask.
- `workdir`: the folder for the work on a memmap, or on a matrix whose solve outgrows the memory.
- `callback`: gets each iteration's `Progress`, and stops the solve by returning True.
- `progress`: whether a long solve shows a bar on a terminal.

The entry-wise models also take `observed`, which is false for missing entries. Below, n₁ and n₂
are D's longer and shorter side, and p is the share of entries observed.
"""

import math
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from vidrpca.core.settings import Method
from vidrpca.solvers import models
from vidrpca.solvers.driver import Course, decompose
from vidrpca.solvers.noise import estimate_sigma
from vidrpca.solvers.problem import Problem, pose, require_positive
from vidrpca.solvers.result import ConvergenceWarning, Decomposition, WarmStart
from vidrpca.solvers.watching import Callback

TOL = 1e-4
MAX_ITERATIONS = 5000

_MODELS: dict[str, Callable[..., Decomposition]] = {}


def _model[**Arguments](
    solver: Callable[Arguments, Decomposition],
) -> Callable[Arguments, Decomposition]:
    """Lists a solver for `solve`, and has it warn those who call it directly."""
    _MODELS[solver.__name__.replace("_", "-")] = solver

    @wraps(solver)
    def warning(*arguments: Arguments.args, **options: Arguments.kwargs) -> Decomposition:
        result = solver(*arguments, **options)
        return result if result.stopped else warn_unless_converged(result)

    return warning


def warn_unless_converged(result: Decomposition) -> Decomposition:
    if not result.converged:
        message = f"stopped after {result.iterations} iterations at a gap of {result.gap:.2e}"
        warnings.warn(f"{message}, above tol", ConvergenceWarning, stacklevel=3)
    return result


@_model
def sqrt_pcp(
    D: ArrayLike,
    *,
    lam: float | None = None,
    mu: float | None = None,
    observed: ArrayLike | None = None,
    tol: float = TOL,
    max_iterations: int = MAX_ITERATIONS,
    warm_start: Decomposition | WarmStart | None = None,
    device: str | None = None,
    workdir: str | Path | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Decomposition:
    """Minimise ‖L‖* + λ‖S‖₁ + μ‖D − L − S‖_F, which needs no noise level.

    By default λ = 1/√(p·n₁) and μ = √(n₂/2). Zhang, Yan and Wright, "Square Root Principal
    Component Pursuit", NeurIPS 2021.
    """
    require_positive(lam=lam, mu=mu)
    course = Course(tol, max_iterations, warm_start, callback, progress)
    with pose(D, observed, tol, device, workdir) as problem:
        weights = {"lam": _lam(problem, lam), "mu": float(mu or math.sqrt(min(problem.shape) / 2))}
        return decompose(problem, models.SqrtPcp(**weights), weights, course)


@_model
def stable_pcp(
    D: ArrayLike,
    *,
    sigma: float | None = None,
    delta: float | None = None,
    lam: float | None = None,
    mu: float | None = None,
    observed: ArrayLike | None = None,
    tol: float = TOL,
    max_iterations: int = MAX_ITERATIONS,
    warm_start: Decomposition | WarmStart | None = None,
    device: str | None = None,
    workdir: str | Path | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Decomposition:
    """Minimise ‖L‖* + λ‖S‖₁ + (μ/2)‖Z‖²_F, or with `delta` ‖L‖* + λ‖S‖₁ under ‖Z‖_F ≤ δ.

    Z = D − L − S. Give at most one of `sigma`, `mu` and `delta`; with none, the noise level σ is
    estimated. By default λ = 1/√(p·n₁) and μ = 1/(σ√p(√n₁ + √n₂)). Zhou, Li, Wright, Candès and
    Ma, "Stable Principal Component Pursuit", ISIT 2010.
    """
    if sum(value is not None for value in (sigma, delta, mu)) > 1:
        raise ValueError("give at most one of sigma, mu and delta")
    require_positive(lam=lam, mu=mu, sigma=sigma or None, delta=delta or None)
    course = Course(tol, max_iterations, warm_start, callback, progress)
    with pose(D, observed, tol, device, workdir) as problem:
        lam = _lam(problem, lam)
        model = models.Pcp(lam)  # what both forms are without noise
        if delta is not None:
            weights = {"lam": lam, "delta": float(delta)}
            if delta:
                model = models.ConstrainedPcp(lam, float(delta) / problem.unit)
        else:
            edge = math.sqrt(problem.share) * sum(map(math.sqrt, problem.shape))
            if sigma is None:
                sigma = 1 / (mu * edge) if mu else estimate_sigma(problem)
            sigma = float(sigma)
            weights = {"lam": lam, "mu": 1 / (sigma * edge) if sigma else math.inf, "sigma": sigma}
            if math.isfinite(weights["mu"] * problem.unit):
                model = models.PenalisedPcp(lam, weights["mu"] * problem.unit)
        return decompose(problem, model, weights, course)


@_model
def pcp(
    D: ArrayLike,
    *,
    lam: float | None = None,
    observed: ArrayLike | None = None,
    tol: float = TOL,
    max_iterations: int = MAX_ITERATIONS,
    warm_start: Decomposition | WarmStart | None = None,
    device: str | None = None,
    workdir: str | Path | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Decomposition:
    """Minimise ‖L‖* + λ‖S‖₁ with L + S = D.

    By default λ = 1/√(p·n₁). Candès, Li, Ma and Wright, "Robust Principal Component Analysis?",
    JACM 2011.
    """
    require_positive(lam=lam)
    course = Course(tol, max_iterations, warm_start, callback, progress)
    with pose(D, observed, tol, device, workdir) as problem:
        weights = {"lam": _lam(problem, lam)}
        return decompose(problem, models.Pcp(**weights), weights, course)


@_model
def outlier_pursuit(
    D: ArrayLike,
    *,
    lam: float | None = None,
    tol: float = TOL,
    max_iterations: int = MAX_ITERATIONS,
    warm_start: Decomposition | WarmStart | None = None,
    device: str | None = None,
    workdir: str | Path | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> Decomposition:
    """Minimise ‖L‖* + λ Σⱼ‖S[:, j]‖₂ with L + S = D, and find the outlier columns.

    By default λ = 1/√(log of the number of columns). Zhang, Lin, Zhang and Chang, "Exact
    Recoverability of Robust PCA via Outlier Pursuit with Relatively Dense Outliers", AAAI 2015.
    """
    require_positive(lam=lam)
    course = Course(tol, max_iterations, warm_start, callback, progress)
    with pose(D, None, tol, device, workdir) as problem:
        weights = {"lam": float(lam or 1 / math.sqrt(math.log(max(problem.shape[1], 2))))}
        model = models.ColumnPcp(weights["lam"], axis=int(problem.transposed))
        return decompose(problem, model, weights, course)


def solve(
    method: Method,
    D: ArrayLike,
    *,
    sigma: float | None = None,
    mu: float | None = None,
    **options: Any,
) -> Decomposition:
    """Call a model by its command-line name, with `sigma` and `mu` if it takes them.

    It shows no bar, and it never warns, since hiding a warning would take the whole process's
    filters: see `converged`.
    """
    if method not in _MODELS:
        raise ValueError(f"method must be {', '.join(_MODELS)}; not {method!r}")
    taken = {"stable-pcp": {"sigma": sigma, "mu": mu}, "sqrt-pcp": {"mu": mu}}.get(method, {})
    return _MODELS[method](D, **{"progress": False} | options | taken)


def _lam(problem: Problem, lam: float | None) -> float:
    return float(lam or 1 / math.sqrt(problem.share * max(problem.shape)))
