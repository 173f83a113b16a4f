"""The matrices of one solve, and the way to pass over them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from vidrpca.core.frames import Array
from vidrpca.solvers.devices.cpu import Cpu
from vidrpca.solvers.devices.protocol import MOST_GRAM_COLUMNS, Device
from vidrpca.solvers.storage.protocol import Matrix, Storage


class Block(NamedTuple):
    """The same rows of each of the workspace's matrices."""

    device: Device
    data: Array
    observed: Array | None
    state: Array
    reflection: Array | None
    dual: Array
    best_dual: Array
    sparse: Array


_NAMES = Block._fields[1:]


@dataclass
class Workspace:
    """C-ordered matrices of one shape and type, at least as tall as wide.

    An iteration reads D and rewrites X. The others are made only when they are needed.
    """

    storage: Storage
    data: Matrix
    """D, with zeros for missing entries. Never written to."""
    observed: Matrix | None
    state: Matrix = None
    """X, which converges to D − L + Y/ρ."""
    reflection: Matrix = None
    """M, kept where reading it is quicker than working it out again."""
    dual: Matrix = None
    """A U that is being repaired."""
    best_dual: Matrix = None
    """The U that has given the highest lower bound so far."""
    sparse: Matrix = None

    def __post_init__(self) -> None:
        self.device = self.storage.device
        self.columns: int = self.data.shape[1]
        self.algebra = Cpu() if self.columns <= MOST_GRAM_COLUMNS else self.device
        """Where Gram matrices are decomposed. A CPU does a small one in a third of a GPU's time."""

    def sweep(self, work: Callable[[Block], Any], *written: str) -> Any:
        """The total of `work` over all blocks. It may change the matrices named."""
        for name in written:
            if getattr(self, name) is None:
                setattr(self, name, self.storage.empty(self.data.shape, self.data.dtype))
        sums, matrices = self.storage.sweep(
            partial(_on_block, work, self.device),
            [getattr(self, name) for name in _NAMES],
            [_NAMES.index(name) for name in written],
        )
        vars(self).update(zip(_NAMES, matrices, strict=True))
        return sums


def _on_block(work: Callable[[Block], Any], device: Device, *parts: Any) -> Any:
    return work(Block(device, *parts))
