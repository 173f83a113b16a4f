"""What a frame is compared with, and how far it may differ.

A difference counts in units of its tolerance: a floor in grey levels, plus a share of what the
difference grows with, plus a multiple of the pixel's own spread.
"""

from typing import NamedTuple

import numpy as np

from vidrpca.frames import Array
from vidrpca.jit import Scalar, inlined, singles

LUMA_FLOOR, LUMA_SHARE, LUMA_SPREADS = singles(9.0, 0.1, 1.9)
COLOUR_FLOOR, COLOUR_SHARE, COLOUR_SPREADS = singles(8.5, 0.09, 3.5)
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


@inlined
def luma_tolerance(then: Scalar, unrest: Scalar, floors: Scalar) -> Scalar:
    return LUMA_FLOOR * floors + LUMA_SHARE * abs(then) + LUMA_SPREADS * unrest


@inlined
def colour_tolerance(unrest: Scalar, floors: Scalar) -> Scalar:
    return COLOUR_FLOOR * floors + COLOUR_SPREADS * unrest
