"""The memory that an exact window takes. It imports nothing heavy, so a batch can plan with it."""

from typing import NamedTuple

from vidrpca.core.settings import Settings

SOLVER_MATRICES = 5
"""D and the four parts of the result."""


class Footprint(NamedTuple):
    """Bytes for each sample of each frame in the window."""

    host: int
    device: int


def exact_footprint(
    settings: Settings, sample: int = 1, real: int = 4, layers: int = 2
) -> Footprint:
    """From the bytes of an input sample, of the solver's numbers, and of a sample in all layers."""
    # Frames wait before the solve, and the last window's pictures may still be in use.
    waiting = 2 * (sample + layers)
    solving = sample + real * (SOLVER_MATRICES + (settings.method == "outlier-pursuit"))
    return Footprint(waiting + solving * (settings.device == "cpu"), solving + layers)
