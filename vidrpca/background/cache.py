"""The rendered background, kept for as long as the illumination stays the same."""

from functools import cached_property

import cv2

from vidrpca.background.lowrank.subspace_fit import SubspaceFit
from vidrpca.background.scheduler import UpdateScheduler
from vidrpca.core.frames import Array, Planes
from vidrpca.imaging.analysis_frame import AnalysisFrame
from vidrpca.imaging.warps import warped

MAX_DRIFT = 1.0
"""Grey levels by which a frame's fit may drift before the background is rendered again."""


class BackgroundCache:
    """Frames with nearly the same fit share its planes, which lets the encoder skip them."""

    def __init__(self, scheduler: UpdateScheduler, fit: SubspaceFit) -> None:
        self._subspace, self.fit = scheduler.model.subspace, fit
        self._full_size, self._detail = scheduler.full_size, scheduler.detail
        self._downscaler = scheduler.downscaler
        self.picture: Array = self._subspace.render(fit)
        self._planes: dict[bool, Planes] = {}

    def is_valid_for(self, scheduler: UpdateScheduler, fit: SubspaceFit) -> bool:
        drift = cv2.norm(fit.samples, self.fit.samples, cv2.NORM_INF)
        return scheduler.model.subspace is self._subspace and drift < MAX_DRIFT

    @cached_property
    def detail(self) -> Array:
        """Luma at the size of the detail: float32, in the source's own units."""
        if self._detail is not None:
            return self._detail.render(self.picture, unrounded=True)[0]
        return self._downscaler.in_own_units(self.picture[0])

    def forget_planes(self) -> None:
        self._planes = {}

    def planes(self, analysed: AnalysisFrame, *, unrounded: bool) -> Planes:
        """At full size, warped into the frame's own position."""
        assert self._full_size is not None
        if unrounded not in self._planes:
            self._planes[unrounded] = self._full_size.render(self.picture, unrounded=unrounded)
        planes = self._planes[unrounded]
        if analysed.pose is None:
            return planes
        return tuple(
            warped(plane, analysed.pose, self.picture.shape, back=True, beyond=own)
            for plane, own in zip(planes, analysed.frame.planes, strict=True)
        )
