"""When the gap is checked, and how the step size ρ and the relaxation α move between checks.

A large ρ soon gives a good L, and a small one a good Y. L stays good as ρ falls again, so ρ rises
until L is good enough, and then falls. The numbers are measured on faces, video and planted
problems; their optimum is broad.
"""

import math

from vidrpca.solvers.certificate import Certificate

_FIRST_CHECK_COLD, _FIRST_CHECK_WARM = 6, 3
_BALANCES = (0.05, 0.7)  # those aimed at before and after L is good enough
_GOOD_ENOUGH = 1.8  # L's part of the gap, in tolerances
_GAIN = 0.09  # the power of the balance's error by which ρ moves in an iteration
_MOST_GROWTH = 1.13
_RELAXATIONS = (1.7, 1.9)  # α cannot shrink an error faster than by α − 1 an iteration
_ADAPTIVE_ITERATIONS = 100  # after these ρ's steps die away, so that it settles
_RHO_RANGE = 1e3


class Schedule:
    def __init__(self, rho: float, warm: bool) -> None:
        self.next_check = self._wait = _FIRST_CHECK_WARM if warm else _FIRST_CHECK_COLD
        self.growth = 1.0 if warm else 1.03
        """ρ's factor an iteration."""
        self.relaxation = _RELAXATIONS[0]
        self.gap = math.inf
        """The last that was hoped for."""
        self._first_rho = rho

    def plan(self, proof: Certificate, tol: float, iterations: int, rho: float) -> None:
        """Set the next check for when the gap should be met, and ρ's course until then.

        A jump in ρ would spoil the dual for several iterations, so it glides.
        """
        rate = math.log(self.gap / proof.hope) / self._wait if self.gap < math.inf else 0.3
        needed = math.log(proof.hope / tol) / max(rate, 3 / iterations)
        self._wait = int(min(max(needed, 3), 8 + iterations // 6))
        self.next_check, self.gap = iterations + self._wait, proof.hope
        self.relaxation = min(max(2 - 4.5 * rate, _RELAXATIONS[0]), _RELAXATIONS[1])
        growth = (proof.balance / _BALANCES[proof.slack < _GOOD_ENOUGH * tol]) ** _GAIN
        growth = min(max(growth, 1 / _MOST_GROWTH), _MOST_GROWTH)
        if not 1 / _RHO_RANGE < rho * growth**self._wait / self._first_rho < _RHO_RANGE:
            growth = 1.0
        self.growth = growth ** min(1, _ADAPTIVE_ITERATIONS / iterations)
