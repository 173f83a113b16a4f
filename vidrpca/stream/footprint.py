"""The memory that an exact window takes. It imports nothing heavy, so a batch can plan with it."""

from typing import NamedTuple

from vidrpca.core.settings import Settings

SOLVER_MATRICES = {"cpu": 5, "cuda": 7}
"""D and the four parts of the result. A GPU's temporary arrays are whole matrices too."""


class Footprint(NamedTuple):
    """Bytes for each sample of each frame in the window."""

    frames: int
    """In main memory, wherever the solver works."""
    solver: int


def exact_footprint(
    settings: Settings, sample: int = 1, real: int = 4, layers: int = 2
) -> Footprint:
    """From the bytes of an input sample, of the solver's numbers, and of a sample in all layers."""
    # Frames wait before the solve, and the last window's pictures may still be in use.
    waiting = 2 * (sample + layers)
    matrices = SOLVER_MATRICES[settings.device] + (settings.method == "outlier-pursuit")
    if settings.device == "cpu":
        return Footprint(waiting + sample, real * matrices)
    return Footprint(waiting + 2 * sample, real * matrices + sample + layers)
