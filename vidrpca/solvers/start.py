"""Where the iteration starts: the state X and the step size ρ."""

from typing import Any

from vidrpca.frames import Array
from vidrpca.solvers.engine import T
from vidrpca.solvers.models import ColumnPcp, Model
from vidrpca.solvers.problem import Problem
from vidrpca.solvers.result import WarmStart
from vidrpca.solvers.workspace import Workspace

_MEDIAN_COLUMNS = 15
_SAMPLE_ENTRIES = 1 << 16


def start_cold(work: Workspace, model: Model) -> float:
    """Take each row's median for L. Returns ρ."""
    xp = work.device.xp

    def subtract(rows: slice) -> int:
        xp.subtract(work.data[rows], row_medians(work.data[rows], xp), out=work.state[rows])
        return 0

    work.sweep(subtract)
    stride = max(work.data.size // _SAMPLE_ENTRIES, 1)
    typical = float(abs(work.state[::stride]).mean())
    typical = max(typical, 1e-2 * float(abs(work.data[::stride]).mean()))
    typical = typical or float(abs(work.data).max()) or 1.0
    if isinstance(model, ColumnPcp):
        typical *= work.data.shape[model.axis] ** 0.5
    return model.lam / (typical * T["b0"])


def start_warm(work: Workspace, problem: Problem, warm: WarmStart) -> float:
    """Take L and Y from the earlier result, and predict them for new columns. Returns ρ."""
    xp, earlier = work.device.xp, warm.earlier
    if (earlier.low_rank.shape[0], len(warm.columns)) != problem.shape:
        shape = earlier.low_rank.shape[0], len(warm.columns)
        raise ValueError(f"warm_start is for a matrix of shape {shape}, but D has {problem.shape}")
    data, state = problem.turned(work.data), problem.turned(work.state)
    low_rank, dual = xp.asarray(earlier.low_rank), xp.asarray(earlier.dual)
    columns = xp.asarray(warm.columns)
    state[...] = data + (dual[:, columns] / earlier.rho - low_rank[:, columns]) / problem.unit
    new = columns < 0
    state[:, new] = data[:, new] - row_medians(low_rank, xp) / problem.unit
    return earlier.rho * problem.unit


def row_medians(matrix: Array, xp: Any) -> Array:
    """(rows, 1): the median over a few columns spread evenly."""
    some = matrix[:, :: -(-matrix.shape[1] // _MEDIAN_COLUMNS)].copy()
    some.sort(axis=1)
    return some[:, some.shape[1] // 2, None]
