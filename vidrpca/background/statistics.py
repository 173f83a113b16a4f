"""x"""

from typing import NamedTuple

from vidrpca.core.frames import Array


class Expectation(NamedTuple):
    background: Array
    spread: Array
    """(2, h, w): the mean size of the residual in luma and in chroma, when nothing is there."""
    noise: float
    """The spread of luma in the picture's calm parts."""
    shadow: float
    """The share of the light that a shadow may take."""
