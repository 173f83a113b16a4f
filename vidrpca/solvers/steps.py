"""An iteration's two steps, as small values that can be applied to any block of rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from vidrpca.core.frames import Array
from vidrpca.solvers.workspace import Block

REFLECTION, LOW_RANK, DUAL = range(3)
"""The spare blocks in which each is worked out."""


@dataclass(frozen=True)
class DualStep:
    """U = clip(t·w·X, ±bound), where w is 0 for a missing entry and otherwise 1."""

    t: float
    bound: float

    def weights(self, block: Block) -> Array | None:
        return block.observed

    def arguments(self, block: Block) -> tuple[Any, ...]:
        """The first four of each kernel."""
        return block.state, self.weights(block), self.t, self.bound

    def dual(self, block: Block, out: Array | None = None) -> Array:
        out = block.device.spare(block.data, DUAL) if out is None else out
        block.device.run("dual", *self.arguments(block), out)
        return out

    def reflect(self, block: Block) -> Array:
        """M = D − X + 2U, which is kept if the workspace has room for it."""
        out = room_for_reflection(block)
        block.device.run("reflect", *self.arguments(block), block.data, out)
        return out

    def reflection(self, block: Block) -> Array:
        """M, once a sweep has called `reflect`."""
        return self.reflect(block) if block.reflection is None else block.reflection


@dataclass(frozen=True)
class GroupStep(DualStep):
    """w shortens each column to `bound`, given their `lengths`; without those, each row."""

    lengths: Array | None = None

    def weights(self, block: Block) -> Array:
        xp, lengths = block.device.xp, self.lengths
        if lengths is None:
            lengths = block.device.squares(block.state, 1)[:, None] ** 0.5
        shrink = (self.bound / xp.maximum(lengths, self.bound)).astype(block.data.dtype)
        return xp.broadcast_to(shrink, block.data.shape)


class Iterate(NamedTuple):
    """What turns a block of D and X into its U and L. L is M times each of `factors` in turn."""

    step: DualStep
    factors: list[Array]

    def low_rank(self, block: Block, out: Array | None = None) -> Array:
        matrix = self.step.reflection(block)
        for factor in self.factors[:-1]:
            matrix = matrix @ factor
        out = block.device.spare(block.data, LOW_RANK) if out is None else out
        return block.device.xp.matmul(matrix, self.factors[-1], out=out)

    def residual(self, block: Block) -> Array:
        """D − L."""
        low_rank = self.low_rank(block)
        return block.device.xp.subtract(block.data, low_rank, out=low_rank)


def room_for_reflection(block: Block) -> Array:
    kept = block.reflection
    return block.device.spare(block.data, REFLECTION) if kept is None else kept
