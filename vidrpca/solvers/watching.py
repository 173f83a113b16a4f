"""What a caller sees of a running solve: a callback, and a progress bar."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from vidrpca.solvers.certificate import Certificate
from vidrpca.solvers.engine import Engine

_QUIET_SECONDS = 3.0


class Progress(NamedTuple):
    """One iteration. Its objective is at most `gap × objective` above the optimum."""

    iteration: int
    objective: float
    gap: float


Callback = Callable[[Progress], bool | None]


class Watcher:
    """The bar shows on a terminal only. It fills as the gap's logarithm falls to `tol`'s."""

    def __init__(self, callback: Callback | None, bar: bool, tol: float, unit: float) -> None:
        self._callback, self._tol, self._unit = callback, tol, unit
        wanted = bar and sys.stderr is not None and sys.stderr.isatty()
        self._shown_from = time.monotonic() + _QUIET_SECONDS if wanted else math.inf
        self._bar: Any = None
        self._gap, self._called = 1.0, 0

    def __call__(self, engine: Engine, proof: Certificate | None) -> bool:
        """True if the callback wants the solve to stop."""
        self._gap = min(self._gap, proof.hope if proof else 1.0)
        if time.monotonic() >= self._shown_from:
            self._show(engine.iterations)
        if self._callback is None:
            return False
        proof = engine.certifier.certify(engine.iterate, engine.rho, 0.0, last=False)
        return self.report(engine.iterations, proof)

    def report(self, iteration: int, proof: Certificate) -> bool:
        if self._callback is None or iteration == self._called:
            return False
        self._called = iteration
        return bool(self._callback(Progress(iteration, proof.primal * self._unit, proof.gap)))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _show(self, iterations: int) -> None:
        if self._bar is None:
            from tqdm import tqdm

            class Bar(tqdm):
                monitor_interval = 0  # its thread would outlive it, and slow later solves

            self._bar = Bar(total=1, leave=False, bar_format="{l_bar}{bar}| {elapsed}{postfix}")
        self._bar.n = min(math.log(self._gap) / math.log(min(self._tol, 0.5)), 1)
        self._bar.set_postfix_str(f"iteration {iterations}, gap {self._gap:.1e}")
