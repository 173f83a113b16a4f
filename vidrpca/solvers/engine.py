"""The one loop: relaxed two-block ADMM, stopped by the duality gap.

U = the model's dual step at X
L = SVT(D − X + 2U, 1/ρ)
X = X + α·(D − L − X + U)

One sweep makes the new X and, with a guess at its dual step, what the next SVT needs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.solvers.certificate import Certificate, Certifier
from vidrpca.solvers.models import Gauge, Model
from vidrpca.solvers.schedule import Schedule
from vidrpca.solvers.shrinkage import Shrinkage, Sketch
from vidrpca.solvers.steps import DualStep, Iterate, room_for_reflection
from vidrpca.solvers.storage.protocol import Matrix
from vidrpca.solvers.workspace import Block, Workspace

_SLACK = 0.3  # a guessed dual step's error, in gaps: with 5 the iteration oscillates

Watcher = Callable[["Engine", Certificate | None], bool]
"""Sees each iteration, with its certificate if it has one. True stops the solve."""


class Engine:
    """Iterates on a workspace whose state holds the starting point."""

    def __init__(self, work: Workspace, model: Model, rho: float, warm: bool) -> None:
        self.work, self.model, self.rho = work, model, rho
        self.shrinkage = Shrinkage(work)
        self.certifier = Certifier(work, model, self.shrinkage)
        self.iterations = 1
        self.stopped = False
        self._schedule = Schedule(rho, warm)
        self._precise = False
        self._kept = () if work.device.in_cache else ("reflection",)
        self._fit(model.guess(rho), None, None)

    def run(self, tol: float, max_iterations: int, watcher: Watcher) -> Certificate:
        """Iterate until the gap is at most `tol`. The workspace then holds the best U."""
        while True:
            last, proof = self.stopped or self.iterations >= max_iterations, None
            if last or self.iterations >= self._schedule.next_check:
                proof = self._certify(tol, last)
                if proof.gap <= tol or last:
                    return proof
                self._schedule.plan(proof, tol, self.iterations, self.rho)
            self.stopped = watcher(self, proof)
            if not self.stopped:
                self.step(tol)

    def step(self, tol: float) -> None:
        """One iteration."""
        growth = self._schedule.growth
        self.rho *= growth
        self.iterations += 1
        checked = self.iterations >= self._schedule.next_check
        gap = self._schedule.gap
        self._precise = self._gram_error() > min(3 * gap, 10 * tol if checked else 0.01)
        guess = self.model.guess(self.rho)
        sketch = self.shrinkage.sketch(self._precise) if self._guessed_well else None
        advance = partial(
            _advance, self.iterate, (self._schedule.relaxation, 1 / growth - 1), guess, sketch
        )
        sums, sketched = self.work.sweep(advance, "state", *self._kept)
        self._fit(guess, sums, sketched, 0 if checked or gap > 1 else _SLACK * min(gap, 0.03))

    def promote(self, data: Matrix) -> None:
        """Go on with D in float64, beginning with a check."""
        work = self.work
        work.data, work.reflection, work.dual = data, None, None
        work.state = work.storage.made(np.positive, work.columns, data.dtype, work.state)
        self.certifier.promote(self.rho)
        self._precise = False
        self._schedule.next_check = self.iterations
        self._fit(self.model.guess(self.rho), None, None)

    def _fit(
        self, guess: DualStep, sums: Array | None, sketched: Array | None, slack: float = 0
    ) -> None:
        """Find the iterate at the state, from a sketch that was taken with a guessed dual step."""
        work = self.work
        found = self.model.search(lambda gauge: work.sweep(partial(_gauged, gauge)), sums, slack)
        self._guessed_well = found is None
        if found or sketched is None:
            sketched = self._sketched(found or guess)
        self._shrink(found or guess, sketched)

    def _sketched(self, step: DualStep) -> Array:
        sketch = self.shrinkage.sketch(self._precise)
        return self.work.sweep(partial(_sketch, step, sketch), *self._kept)

    def _shrink(self, step: DualStep, sketched: Array) -> None:
        self.iterate = Iterate(step, self.shrinkage.fit(sketched, step, 1 / self.rho))

    def _gram_error(self) -> float:
        """About how far a Gram matrix in the working precision moves ‖Y‖₂.

        The rounding errors of its blocks are independent, so they matter less with more rows.
        """
        eps = float(np.finfo(self.work.data.dtype).eps)
        return (
            min(0.05, 4 / self.work.data.shape[0] ** 0.5)
            * eps
            * (self.shrinkage.largest * self.rho) ** 2
        )

    def _certify(self, tol: float, last: bool) -> Certificate:
        # Squaring loses the small singular values, and the objective must not depend on that.
        if not self._precise and self._gram_error() > 10 * tol:
            self._precise = True
            self._shrink(self.iterate.step, self._sketched(self.iterate.step))
        return self.certifier.certify(self.iterate, self.rho, tol, last)


def _advance(
    iterate: Iterate,
    pace: tuple[float, float],
    guess: DualStep,
    sketch: Sketch | None,
    block: Block,
) -> tuple[Array, Array | None]:
    """`pace` is α, and the change in U that keeps Y as ρ moves."""
    device, low = block.device, iterate.low_rank(block)
    following = room_for_reflection(block)
    arguments = block.data, low, *pace, guess.t, guess.bound, following
    sums = device.run("relax", *iterate.step.arguments(block), *arguments)
    return sums, sketch and sketch.of(device, following)


def _sketch(step: DualStep, sketch: Sketch, block: Block) -> Array:
    return sketch.of(block.device, step.reflect(block))


def _gauged(gauge: Gauge, block: Block) -> Any:
    return gauge(block, block.state)
