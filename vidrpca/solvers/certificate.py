"""The duality gap: a bound on how far a result's objective is above the optimum."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidrpca.frames import Array
from vidrpca.solvers.models import Model
from vidrpca.solvers.shrinkage import MOST_GRAM_COLUMNS
from vidrpca.solvers.workspace import Workspace

_MOST_REPAIRS = 3
_REPAIR_YIELD = 0.75  # the share of the loss from scaling Y that repairs can be hoped to win back
_OVERSHOOT = 1.6  # clipping undoes part of a repair


@dataclass(frozen=True)
class Certificate:
    """Bounds on the optimum, from a feasible L and a feasible Y."""

    primal: float
    gap: float
    """(primal − dual)/primal, with an allowance for rounding."""
    dual_scale: float
    """What turns the workspace's U into the feasible Y."""
    balance: float
    """The part of the gap that a larger ρ would shrink, over the part that a smaller ρ would."""


def certify(
    work: Workspace, model: Model, rho: float, tol: float, sums: tuple[float, float, float]
) -> Certificate:
    """Value the workspace's L and Y = ρU, given `sums`: ‖L‖*, ⟨Y, D⟩ and ⟨Y, D − L⟩.

    Y is feasible but for ‖Y‖₂ ≤ 1. Scaling all of it down costs far more than shrinking only the
    directions that are too long, so that is tried where it could meet the tolerance.
    """
    nuclear, on_data, on_residual = sums
    cost = model.cost(work)
    primal = nuclear + cost
    if primal == 0:
        return Certificate(0.0, 0.0, 0.0, 1.0)
    allowance = rounding(work.data.dtype, work.data.shape[1]) * primal
    repairs = _MOST_REPAIRS * (model.entrywise and work.data.shape[1] <= MOST_GRAM_COLUMNS)
    for repaired in range(repairs + 1):
        gram = work.sweep(lambda rows: work.device.gram(work.dual[rows], False))
        gram *= rho**2
        norm = math.sqrt(float(gram.trace()))
        scale = 1 / max(1.0, work.device.top_eigenvalue(gram) ** 0.5, norm / model.dual_limit())
        gap = max(primal - scale * on_data + model.dual_cost(scale * norm), 0) + allowance
        if not repaired:
            slack = max(cost + model.dual_cost(norm) - on_residual, 0) + allowance
            balance = slack / max(gap - slack, allowance)
        hope = gap - _REPAIR_YIELD * (1 - scale) * on_data
        if repaired == repairs or not hope <= tol * primal < gap:
            break
        on_data = rho * _repair(work, model, gram)
    return Certificate(primal, gap / primal, scale * rho, balance)


def rounding(dtype: Any, columns: int) -> float:
    """How much storing L and Y in this type can add to the relative gap."""
    return float(np.finfo(dtype).eps) * (8 + 2 * math.sqrt(columns))


def _repair(work: Workspace, model: Model, gram: Array) -> float:
    """Shrink Y's singular values above 1, and clip its entries again. Returns ⟨U, D⟩."""
    device = work.device
    squares, vectors = device.eigh(gram)
    shrink = (vectors * device.xp.maximum(squares, 1) ** (-_OVERSHOOT / 2)) @ vectors.T
    shrink = shrink.astype(work.data.dtype)

    def repair(rows: slice) -> float:
        u = work.dual[rows]
        device.run("dual", u @ shrink, work.seen(rows), 1.0, model.bound, u)
        return device.dot(u, work.data[rows])

    return work.sweep(repair)
