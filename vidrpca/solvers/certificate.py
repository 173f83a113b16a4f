"""The duality gap: a bound on how far a result's objective is above the optimum."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.protocol import MOST_GRAM_COLUMNS
from vidrpca.solvers.models import Gauge, Model
from vidrpca.solvers.shrinkage import Shrinkage
from vidrpca.solvers.steps import DualStep, Iterate
from vidrpca.solvers.workspace import Block, Workspace

_MOST_REPAIRS = 5
_REPAIR_YIELD = 0.87  # the share of the loss from scaling Y that repairs can be hoped to win back
_OVERSHOOT = 1.3  # clipping undoes part of a repair
_MOST_REPAIRED = 20  # gaps, in tolerances, that repairs may close
_WORTH_KEEPING = 2.0  # gaps, in tolerances: a worse Y is of no use to a later L either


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
    slack: float
    """The first of those parts, relative to `primal`."""


class _Sums(NamedTuple):
    """⟨U, D⟩, ‖U‖² and the Gram matrix of U, or of its part along a probe."""

    on_data: float
    squares: float
    gram: Array


class _Dual(NamedTuple):
    """‖Y‖_F, the factor that makes Y feasible, its lower bound, and what repairs might give."""

    norm: float
    scale: float
    bound: float
    hope: float


class Certifier:
    """Keeps the best lower bound of a solve: the dual value does not rise at every step.

    It only reads the matrices until the end is near, since a write may be one to disk.
    """

    def __init__(self, work: Workspace, model: Model, shrinkage: Shrinkage) -> None:
        self._work, self._model, self._shrinkage = work, model, shrinkage
        self._repairable = model.entrywise and work.columns <= MOST_GRAM_COLUMNS
        self._bound, self._dual_scale = -math.inf, 0.0

    def certify(self, iterate: Iterate, rho: float, tol: float, last: bool) -> Certificate:
        """Value the iterate's L and Y = ρU. With a `tol` of 0 it changes nothing.

        With many columns ‖Y‖₂ is dear. If its part along L's subspace already shows that the
        tolerance is not met, that estimate is returned, and it proves nothing.
        """
        work, model = self._work, self._model
        probe = self._shrinkage.span if tol and not last else None
        measured: list[Any] = []

        def residual(gauge: Gauge) -> Any:
            if measured:
                return work.sweep(partial(_gauged, iterate, gauge))
            measured.extend(work.sweep(partial(_measured, iterate, gauge, probe)))
            return measured[0]

        cost = model.cost(residual)
        on_residual, sums = rho * measured[1], _Sums(*measured[2])
        primal = float(self._shrinkage.values.sum()) + cost
        allowance = rounding(work.data.dtype, work.columns) * primal
        enough = primal + allowance - tol * primal
        first = best = self._valued(rho, sums)
        spare = (_WORTH_KEEPING - 1) * tol * primal if probe is None else 0
        within_reach = primal - first.bound <= _MOST_REPAIRED * tol * primal
        final = last or (tol > 0 and within_reach and first.hope + spare >= enough)
        if final and probe is not None:
            sums = _Sums(*work.sweep(partial(_unprobed, iterate.step)))
            first = self._valued(rho, sums)
        if final and self._bound < min(enough, first.hope):
            best = self._raise_bound(iterate.step, rho, enough, first, sums.gram)
        bound = self._bound if final else max(self._bound, first.bound)
        if primal == 0:
            return Certificate(0.0, 0.0, 0.0, 0.0, 1.0, 0.0)
        slack = max(cost + model.dual_cost(first.norm) - on_residual, 0) + allowance
        balance = slack / max(primal - first.bound - slack, allowance)
        gap, hope = ((max(primal - value, 0) + allowance) / primal for value in (bound, best.hope))
        return Certificate(primal, gap, min(gap, hope), self._dual_scale, balance, slack / primal)

    def promote(self, rho: float) -> None:
        """Value the best Y again in float64, shortened by what float32 may have added to it."""
        work = self._work
        scale = np.float64(self._dual_scale / rho * (1 - 4 * np.finfo(np.float32).eps))
        widened = partial(np.multiply, scale)
        work.best_dual = work.storage.made(widened, work.columns, np.float64, work.best_dual)
        value = self._valued(rho, _Sums(*work.sweep(_best_sums)))
        self._bound, self._dual_scale = value.bound, value.scale * rho

    def _raise_bound(
        self, step: DualStep, rho: float, enough: float, value: _Dual, gram: Array
    ) -> _Dual:
        """Keep Y if it is the best so far. Returns its last value.

        Y is feasible but for ‖Y‖₂ ≤ 1. Scaling all of it down costs far more than shrinking only
        the directions that are too long, so that is tried where it could be enough.
        """
        work, repairs = self._work, 0
        while repairs < _MOST_REPAIRS and value.bound < enough <= value.hope:
            repair = partial(_repaired, step, self._shrink(rho, gram), repairs > 0)
            sums = _Sums(*work.sweep(repair, "dual"))
            value, gram, repairs = self._valued(rho, sums), sums.gram, repairs + 1
        if value.bound > self._bound:
            if not repairs:
                work.sweep(partial(_store, step), "dual")
            self._bound, self._dual_scale = value.bound, value.scale * rho
            work.dual, work.best_dual = work.best_dual, work.dual
        return value

    def _valued(self, rho: float, sums: _Sums) -> _Dual:
        model, algebra, on_data = self._model, self._work.algebra, rho * sums.on_data
        norm = rho * sums.squares**0.5
        spectral = rho * algebra.top_eigenvalue(algebra.adopt(sums.gram)) ** 0.5
        scale = 1 / max(1.0, spectral, norm / model.dual_limit())
        bound = scale * on_data - model.dual_cost(scale * norm)
        hope = bound + self._repairable * _REPAIR_YIELD * (1 - scale) * on_data
        return _Dual(norm, scale, bound, hope)

    def _shrink(self, rho: float, gram: Array) -> Array:
        """The map that shrinks Y's singular values above 1."""
        work = self._work
        squares, vectors = np.linalg.eigh(rho**2 * work.algebra.adopt(gram))
        shrink = (vectors * np.maximum(squares, 1) ** (-_OVERSHOOT / 2)) @ vectors.T
        return work.device.adopt(shrink.astype(work.data.dtype))


def rounding(dtype: Any, columns: int) -> float:
    """How much storing L and Y in this type can add to the relative gap."""
    return float(np.finfo(dtype).eps) * (16 + 2 * math.sqrt(columns))


def _gauged(iterate: Iterate, gauge: Gauge, block: Block) -> Any:
    return gauge(block, iterate.residual(block))


def _measured(iterate: Iterate, gauge: Gauge, probe: Array | None, block: Block) -> Any:
    """The gauge of D − L, ⟨U, D − L⟩, and U's sums."""
    residual, u = iterate.residual(block), iterate.step.dual(block)
    return gauge(block, residual), block.device.dot(u, residual), _sums(block, u, probe)


def _sums(block: Block, u: Array, probe: Array | None = None) -> _Sums:
    device = block.device
    if probe is not None:
        return _Sums(device.dot(u, block.data), device.dot(u, u), device.gram(u @ probe, False))
    # In float64, the Gram matrix of many columns could be twice the size of D.
    # A GPU's blocks are tall, and their float32 sums err by more than `rounding` allows.
    gram = u.T @ u if u.shape[1] > MOST_GRAM_COLUMNS else device.gram(u, not device.in_cache)
    return _Sums(device.dot(u, block.data), float(gram.trace(dtype=float)), gram)


def _best_sums(block: Block) -> _Sums:
    return _sums(block, block.best_dual)


def _unprobed(step: DualStep, block: Block) -> _Sums:
    return _sums(block, step.dual(block))


def _store(step: DualStep, block: Block) -> None:
    step.dual(block, block.dual)


def _repaired(step: DualStep, shrink: Array, again: bool, block: Block) -> _Sums:
    """Shrink U, or the last repair's result, and clip its entries again."""
    u = block.dual if again else step.dual(block)
    block.device.run("dual", u @ shrink, block.observed, 1.0, step.bound, block.dual)
    return _sums(block, block.dual)
