"""The models. Each minimises ‖L‖* + g(D − L), and gives the engine the steps that depend on g.

U = Y/ρ is the scaled dual variable: the proximal step of g's conjugate at the state X.
"""

import math
from abc import ABC, abstractmethod

from vidrpca.core.frames import Array
from vidrpca.solvers.workspace import Workspace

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
    def prepare(self, work: Workspace, rho: float) -> None:
        """Find whatever the dual step needs to know of the whole state."""

    @abstractmethod
    def cost(self, work: Workspace) -> float:
        """g of the residual in `work.scratch`, or a little more."""

    def dual_limit(self) -> float:
        """The largest feasible ‖Y‖_F."""
        return math.inf

    def dual_cost(self, norm: float) -> float:
        """g's conjugate at a feasible Y with ‖Y‖_F = norm."""
        return 0.0

    def noise_bound(self) -> float:
        """Z is the residual clipped to this, in the split that `cost` last valued."""
        return 0.0

    def group_size(self, work: Workspace) -> int:
        """How many entries share one bound λ."""
        return 1

    def dual(self, work: Workspace, rows: slice) -> None:
        """Write U to `work.dual`."""
        work.device.run("dual", *self._dual_step(work, rows), work.dual[rows])

    def reflect(self, work: Workspace, rows: slice) -> None:
        """Write D − X + 2U to `work.scratch`."""
        step = self._dual_step(work, rows)
        work.device.run("reflect", work.data[rows], *step, work.scratch[rows])

    def relax(self, work: Workspace, rows: slice, low: Array, step: float, drift: float) -> None:
        """Add step·(D − L − X + U) + drift·U to the state."""
        work.device.run("relax", work.data[rows], *self._dual_step(work, rows), low, step, drift)

    @abstractmethod
    def _dual_step(self, work: Workspace, rows: slice) -> tuple[Array, Array | None, float, float]:
        """X, w, t and b for these rows, such that U = clip(t·w·X, ±b)."""


class Pcp(Model):
    """g = λ‖·‖₁. The other entry-wise models share its U = clip(t·X, ±λ/ρ), with t below 1."""

    t = 1.0

    def prepare(self, work: Workspace, rho: float) -> None:
        noise_bound, self.bound = self.noise_bound(), self.lam / rho
        self.t = 1 / (1 + noise_bound / self.bound)
        self.t = self._find_t(work, rho)

    def cost(self, work: Workspace) -> float:
        level = self.noise_bound()
        excess, inside, count = _clip_sums(work, work.scratch, level)
        return self.lam * excess + self._noise_cost(math.sqrt(inside + count * level**2))

    def noise_bound(self) -> float:
        return 0.0 if self.t == 1 else (1 / self.t - 1) * self.bound

    def _dual_step(self, work: Workspace, rows: slice) -> tuple[Array, Array | None, float, float]:
        return work.state[rows], work.seen(rows), self.t, self.bound

    def _find_t(self, work: Workspace, rho: float) -> float:
        return 1.0

    def _noise_cost(self, norm: float) -> float:
        return 0.0


class SqrtPcp(Pcp):
    """g = min λ‖S‖₁ + μ‖Z‖_F."""

    def __init__(self, lam: float, mu: float) -> None:
        super().__init__(lam)
        self.mu = mu

    def dual_limit(self) -> float:
        return self.mu

    def _find_t(self, work: Workspace, rho: float) -> float:
        """The largest t ≤ 1 with ‖Y‖_F ≤ μ: Newton's method on ‖U‖², which is concave in t²."""
        t = self.t
        for _ in range(_MOST_SEARCH_STEPS):
            _, inside, count = _clip_sums(work, work.state, self.bound / t)
            room = (self.mu / rho) ** 2 - count * self.bound**2
            last = t
            t = t / 4 if room <= 0 else 1.0 if inside <= room else math.sqrt(room / inside)
            if abs(t - last) <= _SEARCH_TOLERANCE * t:
                break
        return t

    def _noise_cost(self, norm: float) -> float:
        return self.mu * norm


class PenalisedPcp(Pcp):
    """g = min λ‖S‖₁ + (μ/2)‖Z‖²_F."""

    def __init__(self, lam: float, mu: float) -> None:
        super().__init__(lam)
        self.mu = mu

    def dual_cost(self, norm: float) -> float:
        return norm**2 / (2 * self.mu)

    def _find_t(self, work: Workspace, rho: float) -> float:
        return self.mu / (self.mu + rho)

    def _noise_cost(self, norm: float) -> float:
        return self.mu / 2 * norm**2


class ConstrainedPcp(Pcp):
    """g = min λ‖S‖₁ with ‖Z‖_F ≤ δ."""

    def __init__(self, lam: float, delta: float) -> None:
        super().__init__(lam)
        self.delta = delta
        self._level = 0.0

    def cost(self, work: Workspace) -> float:
        """Clips the residual at the highest level that keeps Z feasible.

        ‖Z‖² is concave in the level's square, so every Newton step lands on the feasible side.
        """
        level = self._level
        for step in range(_MOST_SEARCH_STEPS):
            excess, inside, count = _clip_sums(work, work.scratch, level)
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

    def prepare(self, work: Workspace, rho: float) -> None:
        """Finds t with (1/t − 1)‖U‖_F = δ, or 0 if ‖X‖_F ≤ δ."""
        self.bound = self.lam / rho
        t = self.t or 1.0
        for _ in range(_MOST_SEARCH_STEPS):
            _, inside, count = _clip_sums(work, work.state, self.bound / t)
            last, t = t, self._root(inside, count * self.bound**2)
            if t == 0 or abs(t - last) <= _SEARCH_TOLERANCE * t:
                break
        self.t = t

    def _root(self, inside: float, outside: float) -> float:
        """Solves (1/t − 1)²(t²·inside + outside) = δ² by bisection; the left side falls with t."""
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

    def prepare(self, work: Workspace, rho: float) -> None:
        xp, self.bound = work.device.xp, self.lam / rho
        shrink = self.bound / xp.maximum(self._lengths(work, work.state), self.bound)
        shrink = xp.expand_dims(shrink.astype(work.data.dtype), self.axis)
        self._shrink = xp.broadcast_to(shrink, work.data.shape)

    def cost(self, work: Workspace) -> float:
        return self.lam * float(self._lengths(work, work.scratch).sum())

    def group_size(self, work: Workspace) -> int:
        return work.data.shape[self.axis]

    def _dual_step(self, work: Workspace, rows: slice) -> tuple[Array, Array | None, float, float]:
        return work.state[rows], self._shrink[rows], 1.0, self.bound

    def _lengths(self, work: Workspace, matrix: Array) -> Array:
        if self.axis:
            return work.device.squares(matrix, 1) ** 0.5
        return work.sweep(lambda rows: work.device.squares(matrix[rows], 0)) ** 0.5


def _clip_sums(work: Workspace, matrix: Array, level: float) -> list[float]:
    sums = work.sweep(
        lambda rows: work.device.run("clip_sums", matrix[rows], work.seen(rows), level)
    )
    return sums.tolist()
