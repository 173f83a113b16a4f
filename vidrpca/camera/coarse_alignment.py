"""Aligns a whole frame to a reference by template matching, at a quarter of the analysis size."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from vidrpca.core.frames import Array
from vidrpca.imaging.filters import halved, local_mean, logs
from vidrpca.imaging.warps import warped

SEARCH = 0.1
"""The share of the width within which a shift is looked for."""
FAINT = 0.04
"""Texture is clipped to this, in log luma, so that an object's edges do not outvote the scene."""
CLEARLY_BETTER = 0.9
SAME_LEVEL, SAME_SHARE = 0.06, 0.65
"""Two views are one if this share of their thumbnails is within that much log luma."""
SAME_TEXTURE = 0.7
"""A correlation."""


class CoarseAligner:
    def __init__(self, luma: Array) -> None:
        self._luma = luma

    @cached_property
    def _logs(self) -> Array:
        return _quarter_logs(self._luma)

    @cached_property
    def _texture(self) -> Array:
        return _texture(self._logs)

    def shift(self, luma: Array) -> Array:
        """The pose without roll or zoom that fits best, to within a pixel or two."""
        height, width = self._texture.shape
        reach = min(round(SEARCH * width), height // 4)
        middle = self._texture[reach : height - reach, reach : width - reach]
        scores = cv2.matchTemplate(_texture(_quarter_logs(luma)), middle, cv2.TM_CCORR)
        x, y = cv2.minMaxLoc(cv2.resize(scores, None, None, 4, 4, cv2.INTER_CUBIC))[3]
        return np.array([[1, 0, x - 1.5 - 4 * reach], [0, 1, y - 1.5 - 4 * reach]])

    def best(self, luma: Array, poses: Sequence[Array]) -> Array | None:
        """The pose that fits best; None unless that is clearly better than no move at all."""
        texture = _texture(_quarter_logs(luma))
        errors = [
            cv2.norm(warped(texture, pose, luma.shape, back=False), self._texture, cv2.NORM_L1)
            for pose in (None, *poses)
        ]
        errors[0] *= CLEARLY_BETTER
        return (None, *poses)[int(np.argmin(errors))]

    def resembles(self, luma: Array, pose: Array | None) -> bool:
        ratio = warped(_quarter_logs(luma), pose, luma.shape, back=False) - self._logs
        ratio = halved(halved(ratio))
        return bool(np.mean(np.abs(ratio - np.median(ratio)) < SAME_LEVEL) > SAME_SHARE)

    def shares_detail(self, luma: Array, pose: Array | None) -> bool:
        """Whether most places that have texture in either picture have the same, in any light."""
        planes = (logs(halved(p)) for p in (self._luma, warped(luma, pose, luma.shape, back=False)))
        ours, theirs = (plane - local_mean(plane, 7) for plane in planes)
        both, first, second = (local_mean(p, 7) for p in (ours * theirs, ours**2, theirs**2))
        textured = np.maximum(first, second) > (FAINT / 2) ** 2
        alike = textured & (both > SAME_TEXTURE * np.sqrt(first * second))
        return bool(2 * np.count_nonzero(alike) > np.count_nonzero(textured))


def _quarter_logs(luma: Array) -> Array:
    return logs(halved(halved(luma)))


def _texture(plane: Array) -> Array:
    return np.clip(plane - local_mean(plane, 7), -FAINT, FAINT)
