"""What a frame is compared with, and how far it may differ.

A difference counts in units of its tolerance: a floor in grey levels, plus a share of what the
difference grows with, plus a multiple of the pixel's own spread.
"""

from typing import NamedTuple

import numpy as np

from vidrpca.frames import Array

DAYLIGHT = 110.0
"""The mean luma from which the floors apply in full; a darker scene has less contrast."""


class Expectation(NamedTuple):
    background: Array
    spread: Array
    """(2, h, w): the mean size of the residual in luma and in chroma, when nothing is there."""
    noise: float
    """The spread of luma in the picture's calm parts."""
    shadow: float
    """The share of the light that a shadow may take."""


def contrast(background: Array) -> np.float32:
    """The factor on the floors."""
    samples = background[0, ::16, ::16]
    return np.float32(min(max(float(samples.sum()) / samples.size / DAYLIGHT, 0.3), 1.0))
