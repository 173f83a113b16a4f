"""One background, rendered at each size only when it is asked for, and only once."""

import cv2

from vidrpca.background.lowrank.subspace_fit import Light
from vidrpca.background.scheduler import Learner
from vidrpca.core.frames import Array, Planes
from vidrpca.imaging.analysis_frame import View
from vidrpca.imaging.warps import warped

UNNOTICED = 1.0
"""Grey levels by which the light may drift before the background is rendered again."""


class Backdrop:
    """Frames in the same light share one, which also lets the encoder skip them."""

    def __init__(self, learner: Learner, light: Light) -> None:
        self._subspace, self._plate, self._light = learner.scene.subspace, learner.plate, light
        self.picture: Array = self._subspace.render(light)
        self._planes: dict[bool, Planes] = {}

    def serves(self, learner: Learner, light: Light) -> bool:
        drift = cv2.norm(light.samples, self._light.samples, cv2.NORM_INF)
        return learner.scene.subspace is self._subspace and drift < UNNOTICED

    def planes(self, view: View, *, unrounded: bool) -> Planes:
        """At full size, in the view's own position."""
        assert self._plate is not None
        if unrounded not in self._planes:
            self._planes[unrounded] = self._plate.render(self.picture, unrounded=unrounded)
        planes = self._planes[unrounded]
        if view.pose is None:
            return planes
        return tuple(
            warped(plane, view.pose, self.picture.shape, back=True, beyond=own)
            for plane, own in zip(planes, view.frame.planes, strict=True)
        )
