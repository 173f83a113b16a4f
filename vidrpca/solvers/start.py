"""Where the iteration starts: the state X and the step size ρ."""

from typing import Any

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.models import Model
from vidrpca.solvers.problem import Problem
from vidrpca.solvers.result import WarmStart
from vidrpca.solvers.workspace import Workspace

_SAMPLE_ENTRIES = 1 << 14
_FEWEST_SAMPLE_ROWS = 200
_FIRST_BOUND = 0.6  # λ/ρ, in root mean squares of the starting residual
_LEAST_RESIDUAL = 0.003  # of the data's root mean square: a smaller bound gains nothing
_STALE = 3.0  # a warm start whose residual is this many times a cold one's is of another scene


def start(
    work: Workspace, problem: Problem, model: Model, warm: WarmStart | None
) -> tuple[float, bool]:
    """Fill the state. Returns ρ, and whether the warm start was used."""
    rows = _sample(work.data)
    typical = _rms(_cold_residual(work, rows))
    typical = max(typical, _LEAST_RESIDUAL * _rms(work.data[rows])) or problem.peak or 1.0
    rho = model.lam / (_FIRST_BOUND * typical * model.group_size(work) ** 0.5)
    if warm is not None:
        # The earlier ρ suits the columns that stay; new ones want what a cold start would choose.
        pull = 0.6 * float((warm.columns < 0).mean())
        earlier = min(max(warm.rho * problem.unit, rho / 100), rho * 100)
        warm_rho = earlier ** (1 - pull) * rho**pull
        if _start_warm(work, problem, warm, warm_rho) <= _STALE * typical:
            return warm_rho, True

    def fill(rows: slice) -> int:
        _cold_residual(work, rows, work.state[rows])
        return 0

    work.sweep(fill)
    return rho, False


def _cold_residual(work: Workspace, rows: slice, out: Array | None = None) -> Array:
    """D less each row's median, taken as a median of three medians of three."""
    xp, block = work.device.xp, work.data[rows]
    nine = block[:, xp.arange(9) * block.shape[1] // 9].T
    a, b, c = _median(xp, nine[:3], nine[3:6], nine[6:])
    return xp.subtract(block, _median(xp, a, b, c)[:, None], out=out)


def _median(xp: Any, a: Array, b: Array, c: Array) -> Array:
    return xp.maximum(xp.minimum(a, b), xp.minimum(xp.maximum(a, b), c))


def _start_warm(work: Workspace, problem: Problem, warm: WarmStart, rho: float) -> float:
    """X = D − L + Y/ρ, where a new column takes L and Y from the earlier one nearest to it.

    Returns the typical size of D − L.
    """
    shape = warm.low_rank.shape[0], len(warm.columns)
    if shape != problem.shape:
        raise ValueError(f"warm_start is for a matrix of shape {shape}, but D has {problem.shape}")
    xp = work.device.xp
    low_rank, dual = work.device.adopt(warm.low_rank), work.device.adopt(warm.dual)
    data, state = problem.turned(work.data), problem.turned(work.state)
    rows, columns = _sample(data), xp.array(warm.columns)
    old, some = low_rank[rows].astype(float) / problem.unit, data[rows].astype(float)
    if (warm.columns < 0).any():
        distances = (old * old).sum(0) - 2 * some[:, columns < 0].T @ old
        columns[columns < 0] = distances.argmin(1)
    with np.errstate(over="ignore", invalid="ignore"):  # a stale start is thrown away
        for block in work.device.blocks(shape):
            offset = dual[block] / rho - low_rank[block] / problem.unit
            xp.add(data[block], offset.take(columns, axis=1), out=state[block])
    residual = some - old[:, columns]
    if work.observed is not None:
        residual *= problem.turned(work.observed)[rows]
    return _rms(residual)


def _sample(matrix: Array) -> slice:
    """Evenly spread rows. The stride is odd, so as not to follow one column of a picture."""
    count = max(_SAMPLE_ENTRIES // matrix.shape[1], _FEWEST_SAMPLE_ROWS)
    return slice(None, None, len(matrix) // count | 1)


def _rms(matrix: Array) -> float:
    return float((matrix * matrix).mean()) ** 0.5
