"""A pose is the 2 × 3 similarity from reference pixels to frame pixels; None means unmoved."""

import cv2
import numpy as np

from vidrpca.core.frames import Array

IDENTITY = np.eye(2, 3)
WIDE_GAP = 4.0


def corner_moves(pose: Array | None, shape: tuple[int, ...]) -> Array:
    """How the pose moves the picture's four corners, in pixels: (4, 2)."""
    if pose is None:
        return np.zeros((4, 2))
    height, width = shape[-2:]
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]])
    return corners @ (pose - IDENTITY).T


def displacement(pose: Array | None, shape: tuple[int, ...], since: Array | None = None) -> float:
    """The most pixels that a corner moves along an axis."""
    if pose is since:
        return 0.0
    return float(np.abs(corner_moves(pose, shape) - corner_moves(since, shape)).max())


def warped(
    plane: Array,
    pose: Array | None,
    shape: tuple[int, ...],
    *,
    back: bool,
    beyond: Array | None = None,
) -> Array:
    """A plane of any size moved into the reference's position, or `back` into the frame's.

    `shape` is that of the pictures on which the pose was measured. What the plane does not
    reach repeats its edge, or comes from `beyond` if that is given and the gap is wide.
    """
    if pose is None:
        return plane
    height, width = plane.shape[:2]
    scale = np.array([width / shape[-1], height / shape[-2]])
    linear = pose[:, :2] * scale[:, None] / scale
    matrix = np.column_stack([linear, pose[:, 2] * scale])
    flags = cv2.INTER_LINEAR | (0 if back else cv2.WARP_INVERSE_MAP)
    if beyond is not None and displacement(pose, shape) > WIDE_GAP:
        canvas = beyond.astype(plane.dtype)
        return cv2.warpAffine(plane, matrix, (width, height), canvas, flags, cv2.BORDER_TRANSPARENT)
    return cv2.warpAffine(
        plane, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def aligned(picture: Array, pose: Array | None) -> Array:
    if pose is None:
        return picture
    return np.stack([warped(channel, pose, picture.shape, back=False) for channel in picture])


def unseen(pose: Array, shape: tuple[int, ...]) -> Array:
    """The part of the reference that a frame with this pose does not show: bool (h, w)."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(np.ones(shape[-2:], np.uint8), pose, shape[:-3:-1], flags=flags) == 0
