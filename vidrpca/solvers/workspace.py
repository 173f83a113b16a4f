"""The matrices of one solve."""

from dataclasses import dataclass

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.protocol import Device, Sweep


@dataclass
class Workspace:
    """C-ordered matrices of one shape and type, at least as tall as wide."""

    device: Device
    sweep: Sweep
    data: Array
    """D, with zeros for missing entries. Never written to."""
    observed: Array | None
    state: Array
    """X, which converges to D − L + Y/ρ."""
    scratch: Array
    """The matrix to be shrunk; after a certified step, D − L."""
    dual: Array
    """U of a certified step, and free between them."""
    best_dual: Array
    """The U that has given the highest lower bound so far."""

    def spare(self, rows: slice) -> Array | None:
        """Room for a block of an L that is not kept; None where a new block is quicker."""
        return None if self.device.in_cache and rows != slice(None) else self.dual[rows]

    def seen(self, rows: slice) -> Array | None:
        return None if self.observed is None else self.observed[rows]
