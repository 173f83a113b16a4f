"""The duality gap: a bound on how far a result's objective is above the optimum."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.cpu import MOST_GRAM_COLUMNS
from vidrpca.solvers.models import Model
from vidrpca.solvers.workspace import Workspace

_MOST_REPAIRS = 5
_REPAIR_YIELD = 0.87  # the share of the loss from scaling Y that repairs can be hoped to win back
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


class Sums(NamedTuple):
    """‖L‖*, ⟨Y, D⟩ and ⟨Y, D − L⟩."""

    nuclear: float
    on_data: float
    on_residual: float


class _Dual(NamedTuple):
    """‖Y‖_F, the factor that makes Y feasible, and the lower bound that it then gives."""

    norm: float
    scale: float
    bound: float


class Certifier:
    """Keeps the best lower bound of a solve: the dual value does not rise at every step."""

    def __init__(self, work: Workspace, model: Model) -> None:
        self._work, self._model = work, model
        self._bound, self._dual_scale = -math.inf, 0.0

    def certify(self, rho: float, tol: float, sums: Sums, probe: Array | None) -> Certificate:
        """Value the workspace's D − L and Y = ρU.

        With many columns ‖Y‖₂ is dear. If its part along `probe` already shows that the tolerance
        is not met, that estimate is returned, and it proves nothing.
        """
        work, model = self._work, self._model
        cost = model.cost(work)
        primal = sums.nuclear + cost
        allowance = rounding(work.data.dtype, work.data.shape[1]) * primal
        enough = primal + allowance - tol * primal
        if probe is not None:
            first = self._valued(rho, sums.on_data, work.device.gram(work.dual @ probe, False))
            bound = hope = first.bound
        if probe is None or bound >= enough:
            first, hope = self._raise_bound(rho, sums.on_data, enough)
            bound = self._bound
        if primal == 0:
            return Certificate(0.0, 0.0, 0.0, 0.0, 1.0)
        slack = max(cost + model.dual_cost(first.norm) - sums.on_residual, 0) + allowance
        balance = slack / max(primal - first.bound - slack, allowance)
        gap, near = ((max(primal - value, 0) + allowance) / primal for value in (bound, hope))
        return Certificate(primal, gap, min(gap, near), self._dual_scale, balance)

    def _raise_bound(self, rho: float, on_data: float, enough: float) -> tuple[_Dual, float]:
        """Keep Y if it is the best so far. Returns its first value, and the bound to hope for.

        Y is feasible but for ‖Y‖₂ ≤ 1. Scaling all of it down costs far more than shrinking only
        the directions that are too long, so that is tried where it could be enough.
        """
        work, values = self._work, []
        repairable = self._model.entrywise and work.data.shape[1] <= MOST_GRAM_COLUMNS
        while True:
            gram = _dual_gram(work)
            values.append(value := self._valued(rho, on_data, gram))
            hope = value.bound + repairable * _REPAIR_YIELD * (1 - value.scale) * on_data
            if len(values) > _MOST_REPAIRS or not max(value.bound, self._bound) < enough <= hope:
                break
            on_data = rho * _repair(work, self._model, rho**2 * gram)
        if value.bound > self._bound:
            self._bound, self._dual_scale = value.bound, value.scale * rho
            work.dual, work.best_dual = work.best_dual, work.dual
        return values[0], hope

    def _valued(self, rho: float, on_data: float, gram: Array) -> _Dual:
        work, model = self._work, self._model
        whole = len(gram) == work.dual.shape[1]
        squares = float(gram.trace(dtype=float)) if whole else work.device.dot(work.dual, work.dual)
        norm, spectral = rho * squares**0.5, rho * work.device.top_eigenvalue(gram) ** 0.5
        scale = 1 / max(1.0, spectral, norm / model.dual_limit())
        return _Dual(norm, scale, scale * on_data - model.dual_cost(scale * norm))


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
