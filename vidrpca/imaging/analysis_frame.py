"""A frame at the analysis size, with its registration."""

from functools import cached_property

import numpy as np

from vidrpca.core.frames import Array, Frame
from vidrpca.imaging.downscaling import Downscaler, luma_rows
from vidrpca.imaging.filters import dilate, halved_picture, replaced, resize
from vidrpca.imaging.mesh import Step
from vidrpca.imaging.packing import packed, texture_of
from vidrpca.imaging.warps import aligned, unseen, warped


class AnalysisFrame:
    """Registration and the subspace fit need only samples, so pictures are made on demand."""

    def __init__(
        self, frame: Frame, downscaler: Downscaler, offset: float = 0.0, *, is_idle: bool = False
    ) -> None:
        self.offset, self.time = offset, frame.time + offset
        """The model's clock runs on from one clip to the next, `offset` ahead of the clip's."""
        self.frame, self.shape, self.downscaler = frame, downscaler.shape, downscaler
        self.is_idle = is_idle
        """Whether it is like the frames around it, and may never be looked at."""
        self.shot: int | None = None
        """None while the camera moves."""
        self.pose: Array | None = None
        self.registered = False
        """Whether it was registered to its shot, and so may update the model."""
        self.step: Step | None = None
        """The scene's motion since the frame before, where that was needed and could be found."""
        self.has_step = False
        """Whether it has been looked for."""
        self.known: Array | None = None
        """A region of any size that the caller knows to be foreground."""

    @cached_property
    def _reduced(self) -> tuple[Array, Array]:
        """The compact frame, and the luma at the size of the detail."""
        downscaler, (first, *others) = self.downscaler, self.frame.planes
        step = downscaler.first_step(first)
        compact = downscaler.compact((step, *others))
        is_small = downscaler.detail_shape == self.shape
        return compact, downscaler.luma(compact) if is_small else downscaler.detail(step)

    @property
    def _compact(self) -> Array:
        return self._reduced[0]

    @property
    def luma(self) -> Array:
        """That of `raw`, but in the source's own units."""
        return self.downscaler.luma(self._compact)

    @cached_property
    def detail(self) -> Array:
        """The same at the size of the detail."""
        return self._reduced[1]

    @cached_property
    def raw_samples(self) -> Array:
        return self.downscaler.samples(self._compact)

    @cached_property
    def raw(self) -> Array:
        return self.downscaler.expand(self._compact)

    @cached_property
    def pixels(self) -> Array:
        """`raw`, packed."""
        return packed(self.downscaler.expand(self._compact))

    @cached_property
    def texture(self) -> Array:
        """What the scene's motion is measured on."""
        return texture_of(self.pixels)

    @cached_property
    def picture(self) -> Array:
        """`raw`, moved into the position of its shot."""
        return aligned(self.raw, self.pose)

    @property
    def samples(self) -> Array:
        """The picture at the sampled rows."""
        return self.raw_samples if self.pose is None else self.picture.take(self.downscaler.rows)

    def known_objects(self) -> Array | None:
        """`known`, at the analysis size and in the position of its shot."""
        if self.known is None:
            return None
        known = dilate(resize(self.known * np.uint8(255), self.shape), 1)
        return warped(known, self.pose, self.shape, back=False)

    def is_in_range(self) -> bool:
        """Whether its values lie in the range that the downscaler maps to grey levels."""
        values = self.downscaler.range
        return values is None or values.suits(self.raw_samples[: luma_rows(self.shape)])

    def place(self, shot: int | None, pose: Array | None, *, registered: bool = True) -> None:
        self.shot, self.pose, self.registered = shot, pose, registered and shot is not None
        vars(self).pop("picture", None)

    def drop_pictures(self) -> None:
        """Drop the pictures for a long wait. Making them again is quicker than a cache miss."""
        vars(self).pop("raw", None)
        if self.pose is None:
            vars(self).pop("picture", None)

    def completed(self, background: Array, *, half: bool = False) -> Array:
        """The picture or its half, with the background where a moved camera did not look."""
        if self.pose is None:
            return self.downscaler.expand(self._compact, half=True) if half else self.picture
        picture = replaced(self.picture, background, unseen(self.pose, background.shape))
        return halved_picture(picture) if half else picture
