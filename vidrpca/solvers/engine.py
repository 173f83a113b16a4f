"""The one loop: relaxed two-block ADMM, stopped by the duality gap.

U = the model's dual step at X
L = SVT(D − X + 2U, 1/ρ)
X = X + α·(D − L − X + U)
"""

import math
from typing import Any

import numpy as np

from vidrpca.solvers.certificate import Certificate, Certifier, Sums
from vidrpca.solvers.models import Model
from vidrpca.solvers.shrinkage import Shrinkage
from vidrpca.solvers.workspace import Workspace

_RELAXATION = 1.7
_FIRST_CHECK_COLD, _FIRST_CHECK_WARM = 6, 3
_BEST_BALANCE = (0.1, 0.4)  # measured on faces, video and planted problems; the optimum is broad
_SLOW_AFTER = 30  # iterations, from which a solve does better with a balance that rises
_RHO_STEPS = (1 / 3, 2.0)  # the most that ρ falls or rises between checks
_ADAPTIVE_ITERATIONS = 100  # after these ρ's steps die away, so that it settles
_RHO_RANGE = 1e3


class Engine:
    """Iterates on a workspace whose state holds the starting point."""

    def __init__(self, work: Workspace, model: Model, rho: float, warm: bool) -> None:
        self.work, self.model, self.rho = work, model, rho
        self.shrinkage = Shrinkage(work)
        self.iterations = 0
        self._certifier = Certifier(work, model)
        self._first_rho = rho
        self._wait = _FIRST_CHECK_WARM if warm else _FIRST_CHECK_COLD
        self._growth = 1.0 if warm else 1.03  # ρ's factor an iteration
        self._last_gap: float | None = None
        self._precise = False

    def run(self, tol: float, max_iterations: int) -> Certificate:
        """Iterate until the gap is at most `tol`. The workspace then holds D − L and U."""
        while True:
            for _ in range(min(self._wait, max_iterations - self.iterations) - 1):
                self.step()
            proof = self._certified_step(tol, last=self.iterations + 1 >= max_iterations)
            if proof.gap <= tol or self.iterations >= max_iterations:
                return proof
            self._plan(proof, tol)

    def step(self) -> None:
        """One iteration."""
        work, drift = self.work, 1 / self._growth - 1
        self._fit()

        def advance(rows: slice) -> int:
            low_rank = self.shrinkage.apply(work.scratch[rows], work.spare(rows))
            self.model.relax(work, rows, low_rank, _RELAXATION, drift)
            return 0

        work.sweep(advance)
        self.rho *= self._growth

    def _fit(self) -> None:
        def reflect(rows: slice) -> Any:
            self.model.reflect(self.work, rows)
            return self.shrinkage.gram(self.work.scratch[rows], self._precise)

        self.iterations += 1
        self.model.prepare(self.work, self.rho)
        self.shrinkage.fit(self.work.sweep(reflect), 1 / self.rho)
        if not self._precise and self._gram_error() > min(self._last_gap or 1, 0.01):
            self._precise = True

    def _gram_error(self) -> float:
        """About how far a Gram matrix in the working precision moves ‖Y‖₂."""
        eps = float(np.finfo(self.work.data.dtype).eps)
        return 0.05 * eps * (self.shrinkage.largest * self.rho) ** 2

    def _certified_step(self, tol: float, last: bool) -> Certificate:
        """One iteration that keeps its D − L and U, and values them."""
        work, device = self.work, self.work.device
        # Squaring loses the small singular values, and the objective must not depend on that.
        self._precise |= self._gram_error() > 10 * tol or not self.iterations
        self._fit()

        def advance(rows: slice) -> Any:
            data, residual, u = work.data[rows], work.scratch[rows], work.dual[rows]
            device.xp.subtract(data, self.shrinkage.apply(residual, u), out=residual)
            self.model.dual(work, rows)
            device.run("advance", work.state[rows], residual, u, _RELAXATION)
            return np.array([device.dot(u, data), device.dot(u, residual)])

        on_data, on_residual = (self.rho * work.sweep(advance)).tolist()
        sums = Sums(float(self.shrinkage.values.sum()), on_data, on_residual)
        return self._certifier.certify(self.rho, tol, sums, None if last else self.shrinkage.span)

    def _plan(self, proof: Certificate, tol: float) -> None:
        """Set the next check for when the gap should be met, and ρ's course until then.

        A jump in ρ would spoil the dual for several iterations, so it glides.
        """
        rate = math.log(self._last_gap / proof.hope) / self._wait if self._last_gap else 0.3
        needed = math.log(proof.hope / tol) / max(rate, 3 / self.iterations)
        self._wait = int(min(max(needed, 3), 8 + self.iterations // 6))
        self._last_gap = proof.hope
        least, most = _BEST_BALANCE
        balance = min(least * max(self.iterations / _SLOW_AFTER, 1) ** 2, most)
        factor = min(max((proof.balance / balance) ** 0.4, _RHO_STEPS[0]), _RHO_STEPS[1])
        moved = self.rho * factor / self._first_rho
        factor *= min(max(moved, 1 / _RHO_RANGE), _RHO_RANGE) / moved
        damping = min(1, _ADAPTIVE_ITERATIONS / self.iterations)
        self._growth = factor ** (damping / max(self._wait, 8))
