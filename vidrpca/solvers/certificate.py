"""The duality gap: a bound on how far a result's objective is above the optimum."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidrpca.frames import Array
from vidrpca.solvers.device import MOST_GRAM_COLUMNS
from vidrpca.solvers.models import Model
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
    hope: float
    """The gap that repairing Y might give."""
    dual_scale: float
    """What turns the workspace's best U into the feasible Y."""
    balance: float
    """The part of the gap that a larger ρ would shrink, over the part that a smaller ρ would."""


class Certifier:
    """Keeps the best lower bound of a solve: the dual value does not rise at every step."""

    def __init__(self, work: Workspace, model: Model) -> None:
        self._work, self._model = work, model
        self._bound, self._dual_scale = -math.inf, 0.0

    def certify(
        self, rho: float, tol: float, nuclear: float, on_data: float, on_residual: float
    ) -> Certificate:
        """Value the workspace's D − L and Y = ρU, given ‖L‖*, ⟨Y, D⟩ and ⟨Y, D − L⟩.

        Y is feasible but for ‖Y‖₂ ≤ 1. Scaling all of it down costs far more than shrinking only
        the directions that are too long, so that is tried where it could meet the tolerance.
        """
        work, model = self._work, self._model
        cost = model.cost(work)
        primal = nuclear + cost
        allowance = rounding(work.data.dtype, work.data.shape[1]) * primal
        enough = primal + allowance - tol * primal
        repairs = _MOST_REPAIRS * (model.entrywise and work.data.shape[1] <= MOST_GRAM_COLUMNS)
        for repaired in range(repairs + 1):
            gram = _dual_gram(work)
            gram *= rho**2
            norm = math.sqrt(float(gram.trace(dtype=float)))
            scale = 1 / max(1.0, work.device.top_eigenvalue(gram) ** 0.5, norm / model.dual_limit())
            bound = scale * on_data - model.dual_cost(scale * norm)
            if not repaired:
                slack = max(cost + model.dual_cost(norm) - on_residual, 0) + allowance
                rest = max(primal - bound - slack, allowance)
            hope = bound + _REPAIR_YIELD * (1 - scale) * on_data * bool(repairs)
            if repaired == repairs or not max(bound, self._bound) < enough <= hope:
                break
            on_data = rho * _repair(work, model, gram)
        if bound > self._bound:
            self._bound, self._dual_scale = bound, scale * rho
            work.dual, work.best_dual = work.best_dual, work.dual
        if primal == 0:
            return Certificate(0.0, 0.0, 0.0, 0.0, 1.0)
        gap, near = ((max(primal - b, 0) + allowance) / primal for b in (self._bound, hope))
        return Certificate(primal, gap, min(gap, near), self._dual_scale, slack / rest)


def rounding(dtype: Any, columns: int) -> float:
    """How much storing L and Y in this type can add to the relative gap."""
    return float(np.finfo(dtype).eps) * (16 + 2 * math.sqrt(columns))


def _dual_gram(work: Workspace) -> Array:
    if work.dual.shape[1] > MOST_GRAM_COLUMNS:  # in float64 it could be twice the size of D
        return work.dual.T @ work.dual
    return work.sweep(lambda rows: work.device.gram(work.dual[rows], False))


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
