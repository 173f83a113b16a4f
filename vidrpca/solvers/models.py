"""The models. Each minimises ‖L‖* + g(D − L), and gives the engine the steps that depend on g.

U = Y/ρ is the scaled dual variable: the proximal step of g's conjugate at the state X.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from vidrpca.core.frames import Array
from vidrpca.solvers.steps import DualStep, GroupStep
from vidrpca.solvers.workspace import Block

Gauge = Callable[[Block, Array], Any]
"""Sums over a block of some matrix."""
Measure = Callable[[Gauge], Any]
"""A gauge's total over that matrix, at the cost of a sweep."""

_MOST_SEARCH_STEPS = 60
_SEARCH_TOLERANCE = 0.02  # the searches converge quadratically, so the error left is far smaller


class Model(ABC):
    """A penalty g on the residual, with the weight λ on its sparse part."""

    entrywise = True

    def __init__(self, lam: float) -> None:
        self.lam = lam
        self.bound = math.inf
        """λ/ρ."""

    @abstractmethod
    def guess(self, rho: float) -> DualStep:
        """Move to this ρ, and foresee the dual step at a state that is yet to be made."""

    @abstractmethod
    def search(self, state: Measure, sums: Array | None, slack: float) -> DualStep | None:
        """The dual step at the state, or None if the guess is within `slack` of it.

        `sums` are the state's `clip_sums` at the guess, if they are known.
        """

    @abstractmethod
    def cost(self, residual: Measure) -> float:
        """g of the residual, or a little more."""

    def dual_limit(self) -> float:
        """The largest feasible ‖Y‖_F."""
        return math.inf

    def dual_cost(self, norm: float) -> float:
        """g's conjugate at a feasible Y with ‖Y‖_F = norm."""
        return 0.0

    def noise_bound(self) -> float:
        """Z is the residual clipped to this, in the split that `cost` last valued."""
        return 0.0

    def group_size(self, shape: tuple[int, ...]) -> int:
        """How many entries share one bound λ."""
        return 1


class Pcp(Model):
    """g = λ‖·‖₁. The other entry-wise models share its U = clip(t·X, ±λ/ρ), with t below 1."""

    t = 1.0

    def guess(self, rho: float) -> DualStep:
        self.bound = self.lam / rho
        return DualStep(self.t, self.bound)

    def search(self, state: Measure, sums: Array | None, slack: float) -> DualStep | None:
        return None

    def cost(self, residual: Measure) -> float:
        level = self.noise_bound()
        excess, inside, count = residual(partial(_clip_sums, level)).tolist()
        return self.lam * excess + self._noise_cost(math.sqrt(inside + count * level**2))

    def noise_bound(self) -> float:
        return 0.0 if self.t == 1 else (1 / self.t - 1) * self.bound

    def _noise_cost(self, norm: float) -> float:
        return 0.0


class _SearchedPcp(Pcp):
    """A model whose t depends on the whole state, and is found by Newton's method."""

    def guess(self, rho: float) -> DualStep:
        """Keeps the level at which Z is clipped."""
        level, self.bound = self.noise_bound(), self.lam / rho
        self.t = 1 / (1 + level / self.bound)
        return DualStep(self.t, self.bound)

    def search(self, state: Measure, sums: Array | None, slack: float) -> DualStep | None:
        guessed = self.t
        for steps in range(_MOST_SEARCH_STEPS):
            if steps or sums is None:
                sums = state(partial(_clip_sums, self.bound / self.t))
            last, self.t = self.t, self._newton_step(*sums[1:].tolist())
            if self.t == 0 or abs(self.t - last) <= _SEARCH_TOLERANCE * self.t:
                break
        return None if abs(self.t - guessed) <= slack * self.t else DualStep(self.t, self.bound)

    @abstractmethod
    def _newton_step(self, inside: float, count: float) -> float:
        """The next t, from Σ x² over the entries that t leaves unclipped, and the others' count."""


class SqrtPcp(_SearchedPcp):
    """g = min λ‖S‖₁ + μ‖Z‖_F."""

    def __init__(self, lam: float, mu: float) -> None:
        super().__init__(lam)
        self.mu = mu

    def dual_limit(self) -> float:
        return self.mu

    def _newton_step(self, inside: float, count: float) -> float:
        """Towards the largest t ≤ 1 with ‖Y‖_F ≤ μ. ‖U‖² is concave in t²."""
        room = ((self.mu / self.lam) ** 2 - count) * self.bound**2
        return self.t / 4 if room <= 0 else 1.0 if inside <= room else math.sqrt(room / inside)

    def _noise_cost(self, norm: float) -> float:
        return self.mu * norm


class PenalisedPcp(Pcp):
    """g = min λ‖S‖₁ + (μ/2)‖Z‖²_F."""

    def __init__(self, lam: float, mu: float) -> None:
        super().__init__(lam)
        self.mu = mu

    def dual_cost(self, norm: float) -> float:
        return norm**2 / (2 * self.mu)

    def guess(self, rho: float) -> DualStep:
        self.t = self.mu / (self.mu + rho)
        return super().guess(rho)

    def _noise_cost(self, norm: float) -> float:
        return self.mu / 2 * norm**2


class ConstrainedPcp(_SearchedPcp):
    """g = min λ‖S‖₁ with ‖Z‖_F ≤ δ."""

    def __init__(self, lam: float, delta: float) -> None:
        super().__init__(lam)
        self.delta = delta
        self._level = 0.0

    def guess(self, rho: float) -> DualStep:
        self.t = self.t or 1.0
        return Pcp.guess(self, rho)

    def cost(self, residual: Measure) -> float:
        """Clips the residual at the highest level that keeps Z feasible.

        ‖Z‖² is concave in the level's square, so every Newton step lands on the feasible side.
        """
        level = self._level
        for step in range(_MOST_SEARCH_STEPS):
            excess, inside, count = residual(partial(_clip_sums, level)).tolist()
            room = self.delta**2 - inside
            better = 0.0 if room < 0 else math.sqrt(room / count) if count else level
            if room >= 0 and (step or not count) and better <= level * (1 + 1e-9):
                break
            level = better
        self._level = level
        return self.lam * excess

    def dual_cost(self, norm: float) -> float:
        return self.delta * norm

    def noise_bound(self) -> float:
        return self._level

    def _newton_step(self, inside: float, count: float) -> float:
        """Towards the t with (1/t − 1)‖U‖_F = δ, which is 0 if ‖X‖_F ≤ δ.

        Solves (1/t − 1)²(t²·inside + outside) = δ² by bisection; the left side falls with t.
        """
        outside = count * self.bound**2
        if not outside and inside <= self.delta**2:
            return 0.0
        low, high = 0.0, 1.0
        for _ in range(52):
            t = (low + high) / 2
            too_small = (1 - t) ** 2 * (inside + outside / t**2) > self.delta**2
            low, high = (t, high) if too_small else (low, t)
        return high


class ColumnPcp(Model):
    """Outlier Pursuit: g = λ × the sum of the lengths of the vectors that run along `axis`."""

    entrywise = False

    def __init__(self, lam: float, axis: int) -> None:
        super().__init__(lam)
        self.axis = axis

    def guess(self, rho: float) -> DualStep:
        self.bound = self.lam / rho
        return DualStep(1.0, self.bound)

    def search(self, state: Measure, sums: Array | None, slack: float) -> DualStep:
        return GroupStep(1.0, self.bound, None if self.axis else state(_column_squares) ** 0.5)

    def cost(self, residual: Measure) -> float:
        lengths = residual(_row_lengths) if self.axis else residual(_column_squares) ** 0.5
        return self.lam * float(lengths.sum())

    def group_size(self, shape: tuple[int, ...]) -> int:
        return shape[self.axis]


def _clip_sums(level: float, block: Block, matrix: Array) -> Array:
    return block.device.run("clip_sums", matrix, block.observed, level)


def _column_squares(block: Block, matrix: Array) -> Array:
    return block.device.squares(matrix, 0)


def _row_lengths(block: Block, matrix: Array) -> Array:
    """Their sum."""
    return cast(Array, (block.device.squares(matrix, 1) ** 0.5).sum())
