"""Where the iteration starts: the state X and the step size ρ."""

from functools import partial

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.models import Model
from vidrpca.solvers.problem import Problem
from vidrpca.solvers.result import WarmStart
from vidrpca.solvers.storage.protocol import Matrix

_SAMPLE_ENTRIES = 1 << 14
_FEWEST_SAMPLE_ROWS = 200
_MOST_CANDIDATES = 256  # earlier columns that a new one is compared with
_FIRST_BOUND = 0.6  # λ/ρ, in root mean squares of the starting residual
_LEAST_RESIDUAL = 0.003  # of the data's root mean square: a smaller bound gains nothing
_STALE = 3.0  # a warm start whose residual is this many times a cold one's is of another scene


def start(
    problem: Problem, data: Matrix, model: Model, warm: WarmStart | None
) -> tuple[Matrix, float, bool]:
    """The state for `data`, which is D in any precision; ρ; and whether the warm start was used."""
    storage, columns, rows = problem.storage, data.shape[1], _sample(data.shape)
    some = problem.sample(data, rows)
    typical = max(_rms(_cold_residual(some)), _LEAST_RESIDUAL * _rms(some)) or problem.peak or 1.0
    rho = model.lam / (_FIRST_BOUND * typical * model.group_size(data.shape) ** 0.5)
    if warm is not None:
        low_rank, dual, order = _carried(problem, warm, rows, some)
        residual = some - problem.sample(low_rank, rows)[:, order].astype(float) / problem.unit
        if problem.observed is not None:
            residual *= problem.sample(problem.observed, rows)
        if _rms(residual) <= _STALE * typical:
            # The earlier ρ suits the columns that stay; new ones want what a cold start would.
            pull = 0.6 * float((warm.columns < 0).mean())
            earlier = min(max(warm.rho * problem.unit, rho / 100), rho * 100)
            rho = earlier ** (1 - pull) * rho**pull
            state = partial(_warm_state, storage.loaded(order), rho, problem.unit)
            return storage.made(state, columns, data.dtype, data, low_rank, dual), rho, True
    return storage.made(_cold_residual, columns, data.dtype, data), rho, False


def _cold_residual(block: Array) -> Array:
    """D less each row's median, taken as a median of three medians of three."""
    nine = block[:, [i * block.shape[1] // 9 for i in range(9)]].T
    return block - _median(*_median(nine[:3], nine[3:6], nine[6:]))[:, None]


def _median(a: Array, b: Array, c: Array) -> Array:
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def _warm_state(
    order: Array, rho: float, unit: float, data: Array, low_rank: Array, dual: Array
) -> Array:
    """X = D − L + Y/ρ."""
    return data + (dual / rho - low_rank / unit).take(order, axis=1)


def _carried(
    problem: Problem, warm: WarmStart, rows: slice, some: Array
) -> tuple[Matrix, Matrix, Array]:
    """The earlier L and Y with the engine's rows, and which of their columns each of its takes.

    A new column of D takes those of the earlier one that is nearest to it.
    """
    shape = warm.low_rank.shape[0], len(warm.columns)
    if shape != problem.shape:
        raise ValueError(f"warm_start is for a matrix of shape {shape}, but D has {problem.shape}")
    storage, columns, new = problem.storage, warm.columns.copy(), warm.columns < 0
    stride = -(-warm.low_rank.shape[1] // _MOST_CANDIDATES)
    if not problem.transposed:
        low_rank = storage.placed(warm.low_rank)
        if new.any():
            old = problem.sample(low_rank, np.s_[rows, ::stride]).astype(float) / problem.unit
            columns[new] = stride * _nearest(old, some.T[new])[0]
        return low_rank, storage.placed(warm.dual), columns
    if new.any():
        old = storage.loaded(warm.low_rank[:, ::stride]).astype(float) / problem.unit
        nearest = map(storage.device.to_host, storage.total(partial(_nearest, old), problem.data))
        columns[new] = stride * np.concatenate(list(nearest))[new]
    low_rank, dual = (storage.picked(part.T, columns) for part in (warm.low_rank, warm.dual))
    return low_rank, dual, np.arange(shape[0])


def _nearest(old: Array, new: Array) -> list[Array]:
    """For each row of `new`, a column of `old`."""
    return [((old * old).sum(0) - 2 * new @ old).argmin(1)]


def _sample(shape: tuple[int, ...]) -> slice:
    """Evenly spread rows. The stride is odd, so as not to follow one column of a picture."""
    count = max(_SAMPLE_ENTRIES // shape[1], _FEWEST_SAMPLE_ROWS)
    return slice(None, None, shape[0] // count | 1)


def _rms(matrix: Array) -> float:
    return float((matrix * matrix).mean()) ** 0.5
