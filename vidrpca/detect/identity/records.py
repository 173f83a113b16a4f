"""What the kernels know of a frame's regions and of each identity, and sums on their boxes."""

import numpy as np

from vidrpca.core.frames import Array
from vidrpca.core.jit import Scalar, inlined
from vidrpca.detect.identity.appearance import SIDE

SIGHTING = np.dtype(
    [
        ("box", "f8", 4),  # left, top, right and bottom
        ("colour", "f8", 3),  # all 0 where it is not measured
        ("area", "f8"),
        ("track", "i8"),
        ("region", "i8"),  # filled in: the given sighting that it is, or is a part of
        ("owner", "i8"),  # filled in: the identity that it is, or is a piece of
        ("is_cut", "i8"),  # filled in: whether a newcomer was taken out, so that its box is a guess
        ("members", "i8"),  # filled in: how many objects it holds
    ]
)
IDENTITY = np.dtype(
    [
        ("box", "f8", 4),
        ("size", "f8", 2),  # its usual width and height
        ("edge", "f8", 2),  # -1 at the picture's left or top, 1 at its right or bottom
        ("velocity", "f8", 2),  # in a second
        ("colour", "f8", 3),
        ("template", "f4", (SIDE, SIDE, 4)),
        ("area", "f8"),
        ("bulk", "f8"),  # its largest area of late, as before it went behind something
        ("age", "f8"),  # the seconds for which it has been seen alone
        ("alone", "f8"),  # when it last was
        ("seen", "f8"),  # when it was last in any region
        ("host", "i8"),  # the sighting that holds it now, or -1
        ("shown", "i8"),
        ("track", "i8"),
        ("id", "i8"),
    ]
)
ESTABLISHED = 0.4
"""Seconds alone, after which an object is looked for within others."""
WITHIN = 0.6
"""The share of a box that another must cover to hold it."""
LOST_SECONDS = 2.5
"""How long an unseen object is taken to go on its way."""


@inlined
def extent(box: Array) -> Scalar:
    return (box[2] - box[0]) * (box[3] - box[1])


@inlined
def overlap(first: Array, second: Array) -> Scalar:
    across = min(first[2], second[2]) - max(first[0], second[0])
    return max(across, 0.0) * max(min(first[3], second[3]) - max(first[1], second[1]), 0.0)


@inlined
def enclose(box: Array, other: Array) -> None:
    for axis in range(2):
        box[axis], box[axis + 2] = min(box[axis], other[axis]), max(box[axis + 2], other[axis + 2])


@inlined
def gap(first: Array, second: Array) -> Scalar:
    return max(
        first[0] - second[2], second[0] - first[2], first[1] - second[3], second[1] - first[3]
    )
