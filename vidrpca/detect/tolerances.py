"""What a frame is compared with, and how far it may differ.

A difference counts in units of its tolerance: a floor in grey levels, plus a share of what the
difference grows with, plus a multiple of the pixel's own spread.
"""

from vidrpca.core.jit import Scalar, inlined, singles

LUMA_FLOOR, LUMA_SHARE, LUMA_SPREADS = singles(9.0, 0.1, 1.9)
COLOUR_FLOOR, COLOUR_SHARE, COLOUR_SPREADS = singles(8.5, 0.09, 3.5)


@inlined
def luma_tolerance(then: Scalar, unrest: Scalar, floors: Scalar) -> Scalar:
    return LUMA_FLOOR * floors + LUMA_SHARE * abs(then) + LUMA_SPREADS * unrest


@inlined
def colour_tolerance(unrest: Scalar, floors: Scalar) -> Scalar:
    return COLOUR_FLOOR * floors + COLOUR_SPREADS * unrest
