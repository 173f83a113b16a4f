"""The one loop: relaxed two-block ADMM, stopped by the duality gap.

U = the model's dual step at X
L = SVT(D − X + 2U, 1/ρ)
X = X + α·(D − L − X + U)
"""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidrpca.solvers.models import Model
from vidrpca.solvers.shrinkage import Shrinkage
from vidrpca.solvers.workspace import Workspace

T: Any = dict(
    alpha=1.7, bal=1.0, dead=3.0, pw=0.5, mx=3.0, first=3, every=5, trace=0, b0=1.0, noise=0.3
)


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


class Engine:
    """Iterates on a workspace whose state holds the starting point."""

    def __init__(self, work: Workspace, model: Model, rho: float) -> None:
        self.work, self.model, self.rho = work, model, rho
        self.shrinkage = Shrinkage(work)
        self.iterations = 0
        self._eps = float(np.finfo(work.data.dtype).eps)
        self._precise = True

    def run(self, tol: float, max_iterations: int) -> Certificate:
        """Iterate until the gap is at most `tol`. The workspace then holds L, D − L and U."""
        wait = T["first"]
        changes = 0
        while True:
            for _ in range(min(wait, max_iterations - self.iterations) - 1):
                self.step()
            proof = self._certified_step()
            if T["trace"]:
                print(
                    self.iterations,
                    f"gap {proof.gap:.2e} bal {proof.balance:.2g} bound {self.model.bound:.3g} rank {self.shrinkage.rank} t {getattr(self.model, 't', 0):.3f}",
                    self._precise,
                )
            if proof.gap <= tol or self.iterations >= max_iterations:
                return proof
            b = proof.balance / T["bal"]
            if not 1 / T["dead"] < b < T["dead"]:
                f = min(max(b ** T["pw"], 1 / T["mx"]), T["mx"])
                changes += 1
                self._scale_rho(f ** min(1, 8 / changes))
            wait = T["every"]
            self._precise = (
                T["noise"] * self._eps * (self.shrinkage.largest * self.rho) ** 2 > proof.gap
            )

    def step(self) -> None:
        """One iteration."""
        work = self.work
        self._fit()

        def advance(rows: slice) -> int:
            self.model.relax(work, rows, self.shrinkage.apply(work.scratch[rows]), T["alpha"])
            return 0

        work.sweep(advance)

    def _fit(self) -> None:
        def reflect(rows: slice) -> Any:
            self.model.reflect(self.work, rows)
            return self.shrinkage.gram(self.work.scratch[rows], self._precise)

        self.iterations += 1
        self.model.prepare(self.work, self.rho)
        self.shrinkage.fit(self.work.sweep(reflect), 1 / self.rho)

    def _certified_step(self) -> Certificate:
        """One iteration that keeps its L and U, and values them."""
        work, device = self.work, self.work.device
        self._fit()

        def advance(rows: slice) -> Any:
            data, residual, u = work.data[rows], work.scratch[rows], work.dual[rows]
            low_rank = self.shrinkage.apply(residual, out=work.low_rank[rows])
            self.model.dual(work, rows)
            self.model.relax(work, rows, low_rank, T["alpha"])
            device.xp.subtract(data, low_rank, out=residual)
            return np.array([device.dot(u, data), device.dot(u, residual)])

        on_data, on_residual = (self.rho * work.sweep(advance)).tolist()
        gram = work.sweep(lambda rows: device.gram(work.dual[rows], False))
        spectral = self.rho * max(float(device.xp.linalg.eigvalsh(gram)[-1]), 0.0) ** 0.5
        norm = self.rho * float(gram.trace()) ** 0.5
        scale = 1 / max(1.0, spectral, norm / self.model.dual_limit())
        cost = self.model.cost(work)
        primal = float(self.shrinkage.values.sum()) + cost
        if primal == 0:
            return Certificate(0.0, 0.0, 0.0, 1.0)
        gap = primal - (scale * on_data - self.model.dual_cost(scale * norm))
        slack = max(cost + self.model.dual_cost(norm) - on_residual, 0) + self._eps * primal
        balance = slack / (max(gap - slack, 0) + self._eps * primal)
        gap = max(gap, 0) / primal + rounding(work.data.dtype, work.data.shape[1])
        return Certificate(primal, gap, scale * self.rho, balance)

    def _scale_rho(self, factor: float) -> None:
        """Change ρ, keeping Y and X − Y/ρ."""
        work = self.work
        self.model.prepare(work, self.rho)

        def rescale(rows: slice) -> int:
            self.model.dual(work, rows)
            work.state[rows] += (1 / factor - 1) * work.dual[rows]
            return 0

        work.sweep(rescale)
        self.rho *= factor


def rounding(dtype: Any, columns: int) -> float:
    """How much storing L and Y in this type can add to the relative gap."""
    return float(np.finfo(dtype).eps) * (8 + 2 * math.sqrt(columns))
