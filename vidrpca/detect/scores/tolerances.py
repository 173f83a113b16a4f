"""How far a pixel may differ from the background.

A residual counts in units of its tolerance: a floor in grey levels, plus a share of the brightness,
plus a multiple of the pixel's own mean absolute deviation.
"""

from vidrpca.core.jit import Scalar, float32s, inlined

LUMA_FLOOR, LUMA_SHARE, LUMA_DEVIATIONS = float32s(9.0, 0.1, 1.9)
COLOUR_FLOOR, COLOUR_SHARE, COLOUR_DEVIATIONS = float32s(9.5, 0.09, 3.5)


@inlined
def luma_tolerance(then: Scalar, mad: Scalar, floors: Scalar) -> Scalar:
    return LUMA_FLOOR * floors + LUMA_SHARE * abs(then) + LUMA_DEVIATIONS * mad


@inlined
def colour_tolerance(mad: Scalar, floors: Scalar) -> Scalar:
    return COLOUR_FLOOR * floors + COLOUR_DEVIATIONS * mad
